#include "io/formats/nrrd/axes.h"

#include "core/base/text.h"
#include "core/volume/grid.h"

#include <math.h>
#include <string.h>

/* A space may have time as a fourth coordinate, which is dropped. */
enum { MAX_COORDINATES = 4 };

typedef struct axes {
    ct_nrrd_header *header;
    ct_scan *scan;
    ctpipe_error *error;
    int count;
    ct_nrrd_items kinds, directions, spacings;
    int spatial[3], spatial_count; /* which of the file's axes are x, y and z */
} axes;

static ctpipe_status refuse_field(const axes *self, ct_nrrd_field field) {
    return ct_nrrd_refuse(self->error, "its '%s' cannot be \"%.200s\"", ct_nrrd_field_name(field),
                          self->header->fields[field]);
}

/* ---- Which axes are space ---- */

static bool is_unset(const char *item) {
    return !*item || ct_nrrd_is_one_of(item, "none|nan|???|(nan,nan)|(nan,nan,nan)");
}

static bool is_spatial(const axes *self, int axis) {
    const char *kind = self->kinds.items[axis];
    if (!is_unset(kind) && !ct_nrrd_is_one_of(kind, "domain|space"))
        return false;
    if (self->directions.count > 0)
        return !is_unset(self->directions.items[axis]);
    return self->count <= 3 || self->spacings.count == 0 || !is_unset(self->spacings.items[axis]);
}

static ctpipe_status sort_axes(axes *self, ct_nrrd_components *components) {
    ct_scan *scan = self->scan;
    ct_nrrd_items sizes;
    CT_TRY(ct_nrrd_split(self->header, CT_NRRD_SIZES, self->count, &sizes, self->error));
    *components = (ct_nrrd_components){.count = 1};
    scan->grid.size[2] = 1;
    bool is_in_order = true;
    for (int axis = 0; axis < self->count; axis++) {
        int64_t size;
        if (!ct_nrrd_parse_whole(sizes.items[axis], 1, 0x1p53, &size))
            return refuse_field(self, CT_NRRD_SIZES);
        if (self->spatial_count < 3 && is_spatial(self, axis)) {
            is_in_order &= scan->frames == 1;
            scan->grid.size[self->spatial_count] = size;
            self->spatial[self->spatial_count++] = axis;
        } else if (self->spatial_count == 0 && components->count == 1) {
            const char *colours = size == 3   ? "RGB-color|RGBcolor|RGB|3-color|vector"
                                  : size == 4 ? "RGBA-color|RGBAcolor|RGBA|4-color|vector"
                                              : "";
            *components =
                (ct_nrrd_components){size, ct_nrrd_is_one_of(self->kinds.items[axis], colours)};
        } else if (__builtin_mul_overflow(scan->frames, size, &scan->frames)) {
            return ct_nrrd_refuse(self->error, "its dimensions overflow");
        }
    }
    if (self->spatial_count < 2 || !is_in_order)
        return ct_nrrd_refuse(self->error,
                              "it needs two or three axes of space that follow one another, and "
                              "its 'kinds' and 'space directions' give none such");
    return CTPIPE_OK;
}

/* ---- Position, in the file's own space and units ---- */

/* "(1, 0, 0)" */
static bool parse_vector(const char *item, double vector[MAX_COORDINATES]) {
    if (*item != '(')
        return false;
    for (int i = 0; i < MAX_COORDINATES; i++) {
        char word[64] = "";
        item += 1 + strspn(item + 1, " \t");
        size_t length = strcspn(item, ",) \t");
        memcpy(word, item, length < sizeof word ? length : 0);
        if (!ct_parse_number(word, &vector[i]))
            return false;
        item += length + strspn(item + length, " \t");
        if (*item != ',')
            return *item == ')' && i > 0;
    }
    return false;
}

static ctpipe_status set_column(axes *self, ct_nrrd_field field, const char *item, int column) {
    double vector[MAX_COORDINATES] = {0};
    if (!parse_vector(item, vector))
        return refuse_field(self, field);
    for (int row = 0; row < 3; row++)
        self->scan->grid.affine[row][column] = vector[row];
    return CTPIPE_OK;
}

static ctpipe_status place_by_directions(axes *self) {
    for (int i = 0; i < self->spatial_count; i++)
        CT_TRY(set_column(self, CT_NRRD_DIRECTIONS, self->directions.items[self->spatial[i]], i));
    return CTPIPE_OK;
}

/* The older way, without directions. An axis begins at the edge of its first cell. */
static ctpipe_status place_by_spacings(axes *self) {
    ct_nrrd_items mins, centers;
    CT_TRY(ct_nrrd_split(self->header, CT_NRRD_AXIS_MINS, self->count, &mins, self->error));
    CT_TRY(ct_nrrd_split(self->header, CT_NRRD_CENTERS, self->count, &centers, self->error));
    ct_scan *scan = self->scan;
    for (int i = 0; i < self->spatial_count; i++) {
        int axis = self->spatial[i];
        double *row = scan->grid.affine[i];
        row[i] = 1;
        if (is_unset(self->spacings.items[axis]))
            CT_TRY(ct_warn(scan->warnings, self->error, "bad_spacing",
                           "%s: it lacks a spacing, which is taken as 1 mm", scan->path));
        else if (!ct_parse_number(self->spacings.items[axis], &row[i]))
            return refuse_field(self, CT_NRRD_SPACINGS);
        if (is_unset(mins.items[axis]))
            continue;
        if (!ct_parse_number(mins.items[axis], &row[3]))
            return refuse_field(self, CT_NRRD_AXIS_MINS);
        row[3] += ct_nrrd_is_one_of(centers.items[axis], "node") ? 0 : row[i] / 2;
    }
    return CTPIPE_OK;
}

/* ---- To RAS and mm ---- */

static double millimetres(const char *unit) {
    return !*unit || ct_nrrd_is_one_of(unit, "mm|millimeter|millimeters|millimetre") ? 1
           : ct_nrrd_is_one_of(unit, "cm")                                           ? 10
           : ct_nrrd_is_one_of(unit, "m")                                            ? 1000
           : ct_nrrd_is_one_of(unit, "um|\u00b5m|\u03bcm|micron|microns|micrometer") ? 0.001
                                                                                     : 0;
}

static ctpipe_status convert_units(axes *self) {
    ct_scan *scan = self->scan;
    bool of_space = self->directions.count > 0;
    ct_nrrd_items units;
    CT_TRY(ct_nrrd_split(self->header, of_space ? CT_NRRD_SPACE_UNITS : CT_NRRD_UNITS, 0, &units,
                         self->error));
    for (int row = 0; row < (of_space ? 3 : self->spatial_count); row++) {
        const char *unit = units.items[of_space ? row : self->spatial[row]];
        double factor = millimetres(unit);
        if (factor == 0)
            CT_TRY(ct_warn(scan->warnings, self->error, "bad_spacing",
                           "%s: its unit \"%.40s\" is not known, and is taken as mm", scan->path,
                           unit));
        for (int column = 0; column < 4 && factor != 0; column++)
            scan->grid.affine[row][column] *= factor;
    }
    return CTPIPE_OK;
}

/* A 2D file is one slice of 1 mm, at right angles to its plane. */
static void add_third_axis(ctpipe_grid *grid) {
    double cofactors[3][3];
    (void)ct_grid_cofactors(grid, cofactors);
    for (int row = 0; row < 3; row++)
        grid->affine[row][2] = cofactors[row][2];
    double length = ct_grid_column_length(grid, 2);
    for (int row = 0; row < 3 && length > 0; row++)
        grid->affine[row][2] /= length;
}

#define SPACE(short_name, name) short_name "|" short_name "T|" name "|" name "-time"

static ctpipe_status convert_space(axes *self) {
    static const struct {
        const char *names;
        double signs[3];
    } SPACES[] = {
        {SPACE("LPS", "left-posterior-superior") "|left posterior superior", {-1, -1, 1}},
        {SPACE("RAS", "right-anterior-superior") "|right anterior superior", {1, 1, 1}},
        {SPACE("LAS", "left-anterior-superior") "|left anterior superior", {-1, 1, 1}},
    };
    const char *space = self->header->fields[CT_NRRD_SPACE];
    ct_scan *scan = self->scan;
    const double *signs = SPACES[0].signs;
    for (size_t i = 0; i < CT_COUNT(SPACES) && space && self->directions.count > 0; i++) {
        if (ct_nrrd_is_one_of(space, SPACES[i].names)) {
            signs = SPACES[i].signs;
            scan->grid.space_code = 1;
        }
    }
    /* Adding 0 turns -0 into 0. */
    for (int row = 0; row < 3; row++)
        for (int column = 0; column < 4; column++)
            scan->grid.affine[row][column] = scan->grid.affine[row][column] * signs[row] + 0;
    if (scan->grid.space_code != 0)
        return CTPIPE_OK;
    return ct_warn(scan->warnings, self->error, "no_orientation",
                   "%s: it gives no directions in a space of the patient, so it is taken as LPS, "
                   "as ITK does",
                   scan->path);
}

static ctpipe_status place(axes *self) {
    ctpipe_grid *grid = &self->scan->grid;
    const char *origin = self->header->fields[CT_NRRD_ORIGIN];
    CT_TRY(self->directions.count > 0 ? place_by_directions(self) : place_by_spacings(self));
    if (origin && !is_unset(origin))
        CT_TRY(set_column(self, CT_NRRD_ORIGIN, origin, 3));
    CT_TRY(convert_units(self));
    if (self->spatial_count == 2)
        add_third_axis(grid);
    CT_TRY(convert_space(self));
    for (int axis = 0; axis < 3; axis++)
        grid->spacing[axis] = ct_grid_column_length(grid, axis);
    return CTPIPE_OK;
}

ctpipe_status ct_nrrd_read_axes(ct_nrrd_header *header, ct_scan *scan,
                                ct_nrrd_components *components, ctpipe_error *error) {
    axes self = {.header = header, .scan = scan, .error = error};
    int64_t count;
    if (!ct_nrrd_parse_whole(header->fields[CT_NRRD_DIMENSION], 2, CT_NRRD_MAX_AXES, &count))
        return refuse_field(&self, CT_NRRD_DIMENSION);
    self.count = (int)count;
    CT_TRY(ct_nrrd_split(header, CT_NRRD_KINDS, self.count, &self.kinds, error));
    CT_TRY(ct_nrrd_split(header, CT_NRRD_DIRECTIONS, self.count, &self.directions, error));
    CT_TRY(ct_nrrd_split(header, CT_NRRD_SPACINGS, self.count, &self.spacings, error));
    CT_TRY(sort_axes(&self, components));
    return place(&self);
}
