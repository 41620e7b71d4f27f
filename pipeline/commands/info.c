/* Describes a scan: its header, orientation, values and warnings. */
#include "core/volume/grid.h"
#include "core/volume/volume.h"
#include "io/formats/dicom/dicom.h"
#include "io/voxels/structures.h"
#include "pipeline/api/context.h"
#include "pipeline/commands/inspect.h"
#include "pipeline/results/json.h"

#include <inttypes.h>

typedef struct description {
    const ct_source *source;
    const char *problem;             /* of one series among several; nothing below is set then */
    const ct_structures *structures; /* NULL if it names none */
    bool is_structure_set;           /* which has no voxels, so nothing below is set */
    ct_inspected read;
    ct_warnings warnings;
    double min, max, mean; /* of the finite values; not finite if there are none */
    int64_t non_finite;
} description;

static ctpipe_status measure(ct_exec *exec, description *d) {
    double values[CT_INSPECT_TILE], min = INFINITY, max = -INFINITY, sum = 0;
    int64_t total = ct_inspected_count(&d->read);
    for (int64_t first = 0; first < total; first += CT_INSPECT_TILE) {
        CT_TRY(ct_poll(exec));
        int64_t count = ct_inspected_values(exec, &d->read, first, values), finite = 0;
        for (int64_t i = 0; i < count; i++)
            if (isfinite(values[i])) {
                min = CT_MIN(min, values[i]);
                max = CT_MAX(max, values[i]);
                sum += values[i];
                finite++;
            }
        d->non_finite += count - finite;
    }
    d->min = min;
    d->max = max;
    d->mean = total > d->non_finite ? sum / (double)(total - d->non_finite) : NAN;
    return CTPIPE_OK;
}

/* Only the names matter, so none is chosen, and a structure set may lie on any grid. */
static ctpipe_status list_structures(ct_arena *arena, description *d, ctpipe_error *error) {
    const ctpipe_grid anywhere = ct_grid_make((int64_t[]){1, 1, 1}, (double[]){1, 1, 1});
    const ct_read_settings settings = {.as_labels = true,
                                       .image_grid = &anywhere,
                                       .segments = &(ct_segments){.allows_missing = true}};
    ct_scan scan;
    CT_TRY(ct_scan_open(d->source, &settings, &(ct_warnings){.arena = arena}, &scan, error));
    d->structures = scan.structures;
    return CTPIPE_OK;
}

static ctpipe_status read_voxels(ct_exec *exec, description *d) {
    ctpipe_status status = ct_inspect_read(exec, d->source, &d->warnings, &d->read);
    if (status == CTPIPE_OK)
        status = measure(exec, d);
    exec->host->give(exec->host, d->read.volume.voxels);
    d->structures = d->read.scan.structures;
    return status;
}

static ctpipe_status describe(ct_exec *exec, ct_arena *arena, bool among_several, description *d) {
    const ct_dicom_series *series = d->source->series;
    d->warnings.arena = arena;
    d->is_structure_set =
        series && series->object_count > 0 && series->objects->kind == CT_DICOM_STRUCTURE_SET;
    ctpipe_status status =
        d->is_structure_set ? list_structures(arena, d, exec->error) : read_voxels(exec, d);
    if (status != CTPIPE_ERROR_INPUT || !among_several)
        return status;
    const char *message = exec->error->message;
    d->problem = ct_arena_copy(arena, message, strlen(message), exec->error);
    return d->problem ? CTPIPE_OK : CTPIPE_ERROR_MEMORY;
}

static const char *space_name(int code) {
    static const char *const NAMES[] = {"unknown",   "scanner", "aligned",
                                        "Talairach", "MNI 152", "template"};
    return NAMES[(size_t)code < CT_COUNT(NAMES) ? code : 0];
}

enum { TEXT_FIELD_COUNT = 4 };

typedef struct text_field {
    const char *name;
    char value[81];
} text_field;

/* In the file they need not end with a zero. */
static text_field get_text_field(const ct_metadata *m, int index) {
    const struct {
        const char *name, *value;
        int size;
    } fields[TEXT_FIELD_COUNT] = {{"descrip", m->descrip, sizeof m->descrip},
                                  {"aux_file", m->aux_file, sizeof m->aux_file},
                                  {"db_name", m->db_name, sizeof m->db_name},
                                  {"intent_name", m->intent_name, sizeof m->intent_name}};
    text_field field = {.name = fields[index].name};
    memcpy(field.value, fields[index].value, (size_t)fields[index].size);
    return field;
}

/* ---- As JSON ---- */

/* Takes both references. */
static json_t *merge(json_t *object, json_t *more) {
    if (json_object_update_new(object, more) == 0)
        return object;
    json_decref(object);
    return NULL;
}

static json_t *position_json(const ctpipe_grid *grid) {
    char orientation[4];
    ct_grid_orientation(grid, orientation);
    return json_pack("{s:o, s:s, s:s, s:o, s:o}", "spacing", ct_json_spacing(grid), "orientation",
                     orientation, "space", space_name(grid->space_code), "shear_degrees",
                     ct_json_number(ct_grid_shear_degrees(grid)), "affine", ct_json_affine(grid));
}

static json_t *values_json(const description *d) {
    const ct_scan *scan = &d->read.scan;
    return json_pack("{s:s, s:o, s:o, s:s, s:o, s:o, s:o, s:I}", "stored_type", scan->stored_type,
                     "slope", ct_json_number(scan->slope), "intercept",
                     ct_json_number(scan->intercept), "type", ct_type_name(d->read.volume.type),
                     "min", ct_json_number(d->min), "max", ct_json_number(d->max), "mean",
                     ct_json_number(d->mean), "non_finite", (json_int_t)d->non_finite);
}

static json_t *metadata_json(const ct_metadata *metadata) {
    json_t *object = json_object();
    for (int i = 0; i < TEXT_FIELD_COUNT; i++) {
        text_field field = get_text_field(metadata, i);
        if (field.value[0])
            object = ct_json_put(object, field.name, ct_json_string(field.value));
    }
    return ct_json_put(object, "extension_bytes",
                       ct_json_number((double)metadata->extension_bytes));
}

static json_t *structures_json(const ct_structures *all) {
    json_t *list = json_array();
    for (size_t i = 0; i < all->count; i++)
        list = ct_json_push(list, json_pack("{s:i, s:o}", "number", all->items[i].number, "name",
                                            ct_json_string(all->items[i].name)));
    return list;
}

static json_t *description_json(const description *d) {
    const ct_dicom_series *series = d->source->series;
    const ct_scan *scan = &d->read.scan;
    json_t *object = json_pack("{s:o}", "path", ct_json_string(d->source->path));
    if (series)
        object =
            merge(object, json_pack("{s:I, s:o, s:o}", "series_number", (json_int_t)series->number,
                                    "modality", ct_json_string(series->modality), "description",
                                    ct_json_string(series->description)));
    if (d->problem)
        return ct_json_put(object, "error", ct_json_string(d->problem));
    if (d->structures)
        object = ct_json_put(object, "structures", structures_json(d->structures));
    if (d->is_structure_set)
        return object;
    object = merge(object, json_pack("{s:s, s:b, s:o, s:I}", "format", scan->format, "compressed",
                                     scan->compressed, "size", ct_json_size(&scan->grid), "frames",
                                     (json_int_t)scan->frames));
    if (d->read.scan.has_position)
        object = merge(object, position_json(&scan->grid));
    object = merge(object, values_json(d));
    return merge(object, json_pack("{s:o, s:o}", "metadata", metadata_json(&scan->metadata),
                                   "warnings", ct_json_warnings(&d->warnings)));
}

static ctpipe_status as_json(const description *all, size_t count, char **text,
                             ctpipe_error *error) {
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        list = ct_json_push(list, description_json(&all[i]));
    json_t *folder =
        json_pack("{s:o, s:O}", "path", ct_json_string(all->source->path), "series", list);
    ctpipe_status status = ct_json_dump(count == 1 ? json_array_get(list, 0) : folder, text, error);
    json_decref(folder);
    json_decref(list);
    return status;
}

/* ---- As text ---- */

static void start_row(ct_text *text, const char *name) {
    ct_text_printf(text, "\n  %-12s ", name);
}

static void add_position(ct_text *text, const ctpipe_grid *grid) {
    for (int extent = 0; extent < 2; extent++) {
        start_row(text, extent ? "extent" : "spacing");
        for (int axis = 0; axis < 3; axis++) {
            double length = grid->spacing[axis] * (extent ? (double)grid->size[axis] : 1);
            ct_text_printf(text, "%s %s", ct_rounded(length, 6).text, axis < 2 ? "x " : "mm");
        }
    }
    char orientation[4];
    ct_grid_orientation(grid, orientation);
    start_row(text, "orientation");
    ct_text_printf(text, "%s, in %s space", orientation, space_name(grid->space_code));
    if (ct_grid_shear_degrees(grid) > 0)
        ct_text_printf(text, ", sheared by %s degrees",
                       ct_rounded(ct_grid_shear_degrees(grid), 3).text);
    for (int row = 0; row < 3; row++) {
        start_row(text, row == 0 ? "affine" : "");
        for (int column = 0; column < 4; column++)
            ct_text_printf(text, column < 3 ? "%-12s " : "%s",
                           ct_rounded(grid->affine[row][column], 6).text);
    }
}

static void add_values(ct_text *text, const description *d) {
    const ct_scan *scan = &d->read.scan;
    const char *type = ct_type_name(d->read.volume.type);
    bool scaled = scan->slope != 1 || scan->intercept != 0;
    start_row(text, "type");
    ct_text_add(text, type);
    if (scaled || strcmp(type, scan->stored_type) != 0)
        ct_text_printf(text, ", stored as %s", scan->stored_type);
    if (scaled)
        ct_text_printf(text, " with slope %s and intercept %s", ct_rounded(scan->slope, 7).text,
                       ct_rounded(scan->intercept, 7).text);
    int digits = d->read.volume.type == CTPIPE_FLOAT32 ? 7 : 10;
    start_row(text, "values");
    if (isfinite(d->mean))
        ct_text_printf(text, "%s to %s, mean %s%s", ct_rounded(d->min, digits).text,
                       ct_rounded(d->max, digits).text, ct_rounded(d->mean, 6).text,
                       d->non_finite > 0 ? "; " : "");
    if (d->non_finite > 0)
        ct_text_printf(text, "%" PRId64 " NaN or infinite", d->non_finite);
}

static void add_metadata(ct_text *text, const ct_metadata *metadata) {
    for (int i = 0; i < TEXT_FIELD_COUNT; i++) {
        text_field field = get_text_field(metadata, i);
        if (field.value[0]) {
            start_row(text, field.name);
            ct_text_add_printable(text, field.value);
        }
    }
    if (metadata->extension_bytes > 0) {
        start_row(text, "extensions");
        ct_text_add(text, ct_byte_size(metadata->extension_bytes).text);
    }
}

static void add_structures(ct_text *text, const ct_structures *all) {
    for (size_t i = 0; all && i < all->count; i++) {
        start_row(text, i == 0 ? "structures" : "");
        ct_text_printf(text, "%" PRId32 " ", all->items[i].number);
        ct_text_add_printable(text, all->items[i].name);
    }
}

static void add_scan(ct_text *text, const description *d) {
    const ct_scan *scan = &d->read.scan;
    const int64_t *size = scan->grid.size;
    start_row(text, "format");
    ct_text_printf(text, "%s%s", scan->format, scan->compressed ? ", compressed" : "");
    if (scan->file_count > 1)
        ct_text_printf(text, ", %zu files", scan->file_count);
    start_row(text, "size");
    ct_text_printf(text, "%" PRId64 " x %" PRId64 " x %" PRId64, size[0], size[1], size[2]);
    if (scan->frames > 1)
        ct_text_printf(text, ", %" PRId64 " frames", scan->frames);
    if (d->read.scan.has_position)
        add_position(text, &scan->grid);
    add_values(text, d);
    add_metadata(text, &scan->metadata);
    add_structures(text, d->structures);
    for (size_t i = 0; i < d->warnings.count; i++) {
        start_row(text, "warning");
        ct_text_printf(text, "[%s] ", d->warnings.items[i].code);
        ct_text_add_printable(text, d->warnings.items[i].message);
    }
}

static ctpipe_status as_text(const description *all, size_t count, char **string,
                             ctpipe_error *error) {
    ct_text text = {0};
    for (const description *d = all; d < all + count; d++) {
        const ct_dicom_series *series = d->source->series;
        ct_text_add_printable(&text, d->source->path);
        if (series) {
            start_row(&text, "series");
            ct_text_printf(&text, "%" PRId64 " (", series->number);
            ct_text_add_printable(&text, series->modality);
            ct_text_add(&text, *series->description ? ") " : ")");
            ct_text_add_printable(&text, series->description);
        }
        if (d->problem) {
            start_row(&text, "error");
            ct_text_add_printable(&text, d->problem);
        } else if (d->is_structure_set) {
            add_structures(&text, d->structures);
        } else {
            add_scan(&text, d);
        }
        ct_text_add(&text, d + 1 < all + count ? "\n\n" : "\n");
    }
    return ct_text_finish(&text, string, error);
}

static ctpipe_status describe_path(ct_exec *exec, ct_arena *arena, const char *path,
                                   ctpipe_format format, char **text) {
    ct_source *sources;
    size_t count;
    CT_TRY(ct_inspect_find(exec, arena, path, &sources, &count));
    description *all = ct_arena_alloc(arena, count, sizeof *all, exec->error);
    if (!all)
        return CTPIPE_ERROR_MEMORY;
    for (size_t i = 0; i < count; i++) {
        all[i].source = &sources[i];
        CT_TRY(describe(exec, arena, count > 1, &all[i]));
    }
    return (format == CTPIPE_FORMAT_JSON ? as_json : as_text)(all, count, text, exec->error);
}

ctpipe_status ctpipe_describe_file(ctpipe_context *context, const char *path, ctpipe_format format,
                                   char **text, ctpipe_error *error) {
    *text = NULL;
    ct_exec exec;
    CT_TRY(ct_context_exec(context, &exec, error));
    ct_arena arena = {0};
    ctpipe_status status = describe_path(&exec, &arena, path, format, text);
    ct_scratch_release(&exec, NULL);
    ct_arena_free(&arena);
    return status;
}
