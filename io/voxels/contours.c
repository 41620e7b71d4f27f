/* Contours are first placed: turned into voxel indices, and each given to the slice that it lies
 * in. Then they are filled without sorting any edges. Wherever an edge crosses a row of voxel
 * centres, it flips one bit: that of the first voxel on or beyond the crossing. Read from left to
 * right, the set bits of a row are then the starts and ends of its runs, by turns. Holes and
 * islands need no care, since every contour flips the same bits. */
#include "io/voxels/contours.h"

#include "core/base/text.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* In slice steps: how far a contour may be from a slice and still lie in it. Both positions are
 * rounded when they are written. */
#define SLICE_TOLERANCE 0.25
/* In mm: contours whose heights differ by more were drawn on different slices. */
#define PLANE_TOLERANCE 0.05
/* In voxels. No scan reaches this far, and below it the arithmetic stays finite. */
#define FURTHEST_POINT 1e9
/* Indices are rounded to this fraction of a voxel, so that a point that lies exactly on a voxel's
 * centre is not moved to either side by the last bits of a matrix. */
#define GRAIN 0x1p-24

typedef struct placed_contour {
    ct_contour contour;
    int64_t plane;
    double offset; /* from that plane, in mm */
} placed_contour;

typedef struct tally {
    size_t given, between, beyond;
} tally;

typedef struct drawing {
    const ct_planes *planes;
    placed_contour *contours; /* by structure, then by plane */
    size_t count;
    tally *tallies;  /* for each structure */
    uint64_t *flips; /* for each thread, a bit for each voxel of a slice and one more in each row */
    size_t row_words;
    size_t empty_count; /* of structures that give no voxel */
} drawing;

/* ---- Filling ---- */

/* The first whole number that is not below `position`, kept within 0 and `size`. */
static int64_t first_from(double position, int64_t size) {
    if (!(position > 0))
        return 0;
    if (position >= (double)size)
        return size;
    int64_t whole = (int64_t)position;
    return whole + ((double)whole < position);
}

/* From `begin` up to `end`. */
typedef struct row_range {
    int64_t begin, end;
} row_range;

/* A row through an edge's lower end counts as crossed, and one through its upper end does not, so
 * a row through a corner is crossed once, or twice where the contour turns back. */
static row_range rows_crossed(const double *a, const double *b, int64_t height) {
    return (row_range){first_from(CT_MIN(a[1], b[1]), height),
                       first_from(CT_MAX(a[1], b[1]), height)};
}

static void flip_edges(const drawing *self, const ct_contour *contour, uint64_t *flips,
                       row_range *touched) {
    const int64_t *size = self->planes->grid.size;
    for (size_t i = 0, before = contour->count - 1; i < contour->count; before = i++) {
        const double *a = contour->points[before], *b = contour->points[i];
        row_range rows = rows_crossed(a, b, size[1]);
        if (rows.begin == rows.end)
            continue;
        /* From the lower end, so that an edge that is walked there and back cancels exactly. */
        const double *low = a[1] < b[1] ? a : b, *high = a[1] < b[1] ? b : a;
        double run = high[0] - low[0], rise = high[1] - low[1];
        for (int64_t y = rows.begin; y < rows.end; y++) {
            int64_t x = first_from(low[0] + ((double)y - low[1]) * run / rise, size[0]);
            flips[(size_t)y * self->row_words + (size_t)x / 64] ^= (uint64_t)1 << x % 64;
        }
        touched->begin = CT_MIN(touched->begin, rows.begin);
        touched->end = CT_MAX(touched->end, rows.end);
    }
}

/* Clears the bits again, and says whether there was a run. `brush` may be NULL. */
static bool paint_rows(const drawing *self, uint64_t *flips, row_range rows, ct_brush *brush) {
    bool has_run = false;
    for (int64_t y = rows.begin; y < rows.end; y++) {
        uint64_t *row = flips + (size_t)y * self->row_words;
        int64_t row_start = y * self->planes->grid.size[0], run_start = -1;
        for (size_t word = 0; word < self->row_words; word++) {
            for (; row[word]; row[word] &= row[word] - 1) {
                int64_t voxel = row_start + (int64_t)word * 64 + __builtin_ctzll(row[word]);
                if (run_start >= 0 && brush)
                    ct_brush_run(brush, run_start, voxel);
                run_start = run_start < 0 ? voxel : -1;
                has_run = true;
            }
        }
    }
    return has_run;
}

/* The index of the first contour that does not come before this structure and plane. */
static size_t first_at(const drawing *self, size_t structure, int64_t plane) {
    size_t low = 0, high = self->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        const placed_contour *at = &self->contours[middle];
        if (at->contour.structure != structure ? at->contour.structure < structure
                                               : at->plane < plane)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool fill(const drawing *self, size_t structure, int64_t plane, ct_brush *brush,
                 int thread) {
    int64_t height = self->planes->grid.size[1];
    uint64_t *flips = self->flips + (size_t)thread * self->row_words * (size_t)height;
    row_range touched = {height, 0};
    size_t end = first_at(self, structure, plane + 1);
    for (size_t i = first_at(self, structure, plane); i < end; i++)
        flip_edges(self, &self->contours[i].contour, flips, &touched);
    return paint_rows(self, flips, touched, brush);
}

static void draw(void *context, size_t structure, int64_t z, ct_brush *brush, int thread) {
    const drawing *self = context;
    fill(self, structure, ct_plane_of_slice(self->planes, z), brush, thread);
}

/* ---- Placing ---- */

/* False if a point is no number, or absurdly far away. */
static bool turn_into_indices(const ct_planes *planes, const ct_contour *contour, double *lowest,
                              double *highest) {
    *lowest = INFINITY;
    *highest = -INFINITY;
    for (size_t i = 0; i < contour->count; i++) {
        double index[3];
        ct_planes_index(planes, contour->points[i], index);
        for (int axis = 0; axis < 3; axis++) {
            if (!(fabs(index[axis]) < FURTHEST_POINT))
                return false;
            contour->points[i][axis] = rint(index[axis] / GRAIN) * GRAIN;
        }
        *lowest = CT_MIN(*lowest, index[2]);
        *highest = CT_MAX(*highest, index[2]);
    }
    return true;
}

static ctpipe_status place(drawing *self, const ct_scan *scan, const ct_contour *contour,
                           ctpipe_error *error) {
    const ct_planes *planes = self->planes;
    double lowest, highest;
    if (!turn_into_indices(planes, contour, &lowest, &highest))
        return ct_refuse_structure(scan, contour->structure,
                                   "a contour has a point that is no number, or is far from any "
                                   "scan; export the file again",
                                   error);
    tally *counts = &self->tallies[contour->structure];
    counts->given++;
    double middle = (lowest + highest) / 2;
    int64_t plane = ct_planes_find(planes, middle);
    double height = ct_planes_height(planes, plane);
    if (fmax(highest - height, height - lowest) <= SLICE_TOLERANCE * ct_planes_step(planes, plane))
        self->contours[self->count++] =
            (placed_contour){*contour, plane, (middle - height) * planes->grid.spacing[2]};
    else if (highest < ct_planes_height(planes, 0) ||
             lowest > ct_planes_height(planes, planes->count - 1))
        counts->beyond++;
    else
        counts->between++;
    return CTPIPE_OK;
}

static int compare_places(const void *left, const void *right) {
    const placed_contour *a = left, *b = right;
    if (a->contour.structure != b->contour.structure)
        return a->contour.structure < b->contour.structure ? -1 : 1;
    if (a->plane != b->plane)
        return a->plane < b->plane ? -1 : 1;
    if (fabs(a->offset) != fabs(b->offset))
        return fabs(a->offset) < fabs(b->offset) ? -1 : 1;
    return (a->offset > b->offset) - (a->offset < b->offset);
}

/* Contours from a series of thinner slices can crowd into one of ours, where the even-odd rule
 * would make them cancel. Only those at the nearest height stay. */
static void keep_nearest(drawing *self) {
    qsort(self->contours, self->count, sizeof *self->contours, compare_places);
    size_t kept = 0;
    placed_contour nearest = {.plane = -1};
    for (size_t i = 0; i < self->count; i++) {
        const placed_contour each = self->contours[i];
        if (each.contour.structure != nearest.contour.structure || each.plane != nearest.plane)
            nearest = each;
        if (fabs(each.offset - nearest.offset) <= PLANE_TOLERANCE)
            self->contours[kept++] = each;
        else
            self->tallies[each.contour.structure].between++;
    }
    self->count = kept;
}

/* ---- Checking ---- */

static ctpipe_status check_work(const drawing *self, const ct_scan *scan, ctpipe_error *error) {
    int64_t crossings = 0;
    for (size_t k = 0; k < self->count; k++) {
        const ct_contour *contour = &self->contours[k].contour;
        for (size_t i = 0, before = contour->count - 1; i < contour->count; before = i++) {
            row_range rows = rows_crossed(contour->points[before], contour->points[i],
                                          self->planes->grid.size[1]);
            crossings += rows.end - rows.begin;
        }
    }
    if (crossings <= CT_MAX_ROW_CROSSINGS)
        return CTPIPE_OK;
    return ct_fail_input(
        error, CT_CAUSE_PAST_LIMIT,
        "%s: its contours cross rows of voxels more often than the limit of %" PRId64
        " times; choose fewer structures with 'segments', in %s",
        scan->path, CT_MAX_ROW_CROSSINGS, ct_place_of_keys(&scan->settings));
}

static const char *why_off_every_slice(const tally *counts) {
    if (counts->between == 0)
        return CT_BEYOND_THE_ENDS;
    return "it lies off every slice: its contours are between the slices, or at an angle to them; "
           "give the series that it was drawn on as the image";
}

/* A marker or a couch that gives no voxel does not fail a case in which nobody asked for it. */
static ctpipe_status tell_of_no_voxels(drawing *self, const ct_scan *scan, size_t structure,
                                       ctpipe_error *error) {
    const char *cause = "no voxel's centre is inside it, as it lies outside the image or is "
                        "smaller than a voxel";
    if (scan->settings.segments || ++self->empty_count == scan->structures->stroke_count)
        return ct_refuse_structure(scan, structure, cause, error);
    return ct_warn(scan->warnings, error, "structure_empty", "%s: structure %s: %s", scan->path,
                   ct_structure_name_of(scan, structure).text, cause);
}

static ctpipe_status check_structure(drawing *self, const ct_scan *scan, size_t structure,
                                     ctpipe_error *error) {
    const tally *counts = &self->tallies[structure];
    size_t begin = first_at(self, structure, 0), end = first_at(self, structure + 1, 0);
    if (begin == end)
        return ct_refuse_structure(scan, structure, why_off_every_slice(counts), error);
    bool has_voxels = false;
    int64_t plane_count = 0, smallest_gap = INT64_MAX;
    for (size_t i = begin; i < end; i++) {
        int64_t plane = self->contours[i].plane;
        int64_t gap = i > begin ? plane - self->contours[i - 1].plane : INT64_MAX;
        if (gap == 0)
            continue;
        plane_count++;
        smallest_gap = CT_MIN(smallest_gap, gap);
        has_voxels = has_voxels ||
                     (ct_planes_show(self->planes, plane) && fill(self, structure, plane, NULL, 0));
    }
    if (!has_voxels)
        return tell_of_no_voxels(self, scan, structure, error);
    ct_structure_name name = ct_structure_name_of(scan, structure);
    if (counts->between + counts->beyond > 0)
        CT_TRY(ct_warn(scan->warnings, error, "contours_off_slices",
                       "%s: structure %s: of its %zu contours, %zu between the slices and %zu "
                       "beyond the ends of the scan are left out",
                       scan->path, name.text, counts->given, counts->between, counts->beyond));
    if (plane_count < 3 || smallest_gap == 1)
        return CTPIPE_OK;
    return ct_warn(scan->warnings, error, "contours_skip_slices",
                   "%s: structure %s has no contours on neighbouring slices, so its label is "
                   "striped; it may have been drawn on a series of thicker slices",
                   scan->path, name.text);
}

static ctpipe_status prepare(ct_exec *exec, drawing *self, const ct_scan *scan,
                             const ct_contour *contours, size_t count) {
    const ct_structures *all = scan->structures;
    const int64_t *size = self->planes->grid.size;
    self->row_words = (size_t)size[0] / 64 + 1;
    self->contours = ct_alloc(count + 1, sizeof *self->contours, exec->error);
    self->tallies = ct_alloc(all->count + 1, sizeof *self->tallies, exec->error);
    self->flips = ct_alloc((size_t)ct_threads(exec) * (size_t)size[1] * self->row_words,
                           sizeof *self->flips, exec->error);
    if (!self->contours || !self->tallies || !self->flips)
        return CTPIPE_ERROR_MEMORY;
    for (size_t i = 0; i < count; i++)
        if (contours[i].count > 0)
            CT_TRY(place(self, scan, &contours[i], exec->error));
    keep_nearest(self);
    CT_TRY(check_work(self, scan, exec->error));
    for (size_t i = 0; i < all->stroke_count; i++)
        CT_TRY(check_structure(self, scan, all->strokes[i].structure, exec->error));
    return CTPIPE_OK;
}

ctpipe_status ct_paint_contours(ct_exec *exec, const ct_scan *scan, const ct_planes *planes,
                                const ct_contour *contours, size_t count,
                                const ct_voxel_observer *observer, ctpipe_volume *volume) {
    drawing self = {.planes = planes};
    ctpipe_status status = prepare(exec, &self, scan, contours, count);
    if (status == CTPIPE_OK)
        status = ct_paint_structures(exec, scan, draw, &self, observer, volume);
    ct_free(self.contours);
    ct_free(self.tallies);
    ct_free(self.flips);
    return status;
}
