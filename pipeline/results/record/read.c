/* From untrusted text to a record. Members that this version does not know are passed over. */
#include "core/volume/grid.h"
#include "core/volume/volume.h"
#include "pipeline/results/json.h"
#include "pipeline/results/record/parse.h"
#include "pipeline/results/record/record.h"

#include <stdio.h>
#include <string.h>

#define HEX_DIGITS "0123456789abcdef"

enum { MAX_PARAMETER_DEPTH = 32 };

/* The first failure is kept, and reading goes on with harmless values. */
typedef struct reader {
    ct_arena *arena;
    ctpipe_error *error;
    ctpipe_status status;
} reader;

static void require(reader *in, bool condition, const char *key) {
    if (!condition && in->status == CTPIPE_OK)
        in->status = ct_fail(in->error, CTPIPE_ERROR_INPUT,
                             "not a ctpipe record: \"%s\" is missing or wrong", key);
}

static void *allocate(reader *in, size_t count, size_t size) {
    void *block =
        in->status == CTPIPE_OK ? ct_arena_alloc(in->arena, count + 1, size, in->error) : NULL;
    if (!block && in->status == CTPIPE_OK)
        in->status = CTPIPE_ERROR_MEMORY;
    return block;
}

static const char *keep(reader *in, const char *string) {
    char *copy = allocate(in, strlen(string), 1);
    return copy ? memcpy(copy, string, strlen(string) + 1) : "";
}

/* NULL for a member that is absent or null. */
static json_t *member(const json_t *object, const char *key) {
    json_t *value = json_object_get(object, key);
    return json_is_null(value) ? NULL : value;
}

static const char *string_at(reader *in, const json_t *object, const char *key) {
    const char *string = json_string_value(member(object, key));
    require(in, string != NULL, key);
    return string ? keep(in, string) : "";
}

static const char *optional_string_at(reader *in, const json_t *object, const char *key) {
    return member(object, key) ? string_at(in, object, key) : NULL;
}

static int hex_value(char digit) {
    return digit <= '9' ? digit - '0' : digit - 'a' + 10;
}

static const char *name_at(reader *in, const json_t *object, const char *key, const char *hex_key) {
    const char *hex = optional_string_at(in, object, hex_key);
    if (!hex)
        return string_at(in, object, key);
    size_t length = strlen(hex) / 2;
    require(in, strspn(hex, HEX_DIGITS) == 2 * length && !hex[2 * length], hex_key);
    char *name = allocate(in, length, 1);
    for (size_t i = 0; name && i < length; i++)
        name[i] = (char)(16 * hex_value(hex[2 * i]) + hex_value(hex[2 * i + 1]));
    require(in, name && strlen(name) == length, hex_key);
    return name ? name : "";
}

static double number_at(reader *in, const json_t *object, const char *key) {
    require(in, json_is_number(member(object, key)), key);
    return json_number_value(member(object, key));
}

static int64_t integer_in(reader *in, const json_t *value, int64_t min, int64_t max,
                          const char *key) {
    int64_t integer = json_integer_value(value);
    bool is_valid = json_is_integer(value) && integer >= min && integer <= max;
    require(in, is_valid, key);
    return is_valid ? integer : min;
}

/* Room for the list's entries; `count` is 0 after a failure. */
static void *entries_for(reader *in, const json_t *list, const char *key, size_t size,
                         size_t *count) {
    require(in, json_is_array(list), key);
    for (size_t i = 0; i < json_array_size(list); i++)
        require(in, json_object_size(json_array_get(list, i)) >= 2, key);
    void *entries = allocate(in, json_array_size(list), size);
    *count = entries ? json_array_size(list) : 0;
    return entries;
}

static bool is_shallow(json_t *value, int levels) {
    const char *key;
    json_t *inner;
    bool shallow = levels > 0;
    json_object_foreach(value, key, inner) {
        shallow = shallow && is_shallow(inner, levels - 1);
    }
    for (size_t i = 0; i < json_array_size(value); i++)
        shallow = shallow && is_shallow(json_array_get(value, i), levels - 1);
    return shallow;
}

static const char *object_text_at(reader *in, const json_t *object, const char *key) {
    json_t *value = member(object, key);
    require(in, !value || (json_is_object(value) && is_shallow(value, MAX_PARAMETER_DEPTH)), key);
    if (!value || in->status != CTPIPE_OK)
        return "{}";
    const char *text = ct_json_text(in->arena, value, in->error);
    if (!text)
        in->status = CTPIPE_ERROR_MEMORY;
    return text;
}

/* ---- Volumes and files ---- */

static void read_numbers(reader *in, const json_t *list, const char *key, double *numbers,
                         size_t count) {
    require(in, json_array_size(list) == count, key);
    for (size_t i = 0; i < count; i++) {
        require(in, json_is_number(json_array_get(list, i)), key);
        numbers[i] = json_number_value(json_array_get(list, i));
    }
}

static bool read_volume(reader *in, const json_t *object, ctpipe_type *type, ctpipe_grid *grid) {
    const json_t *size = member(object, "size"), *affine = member(object, "affine");
    if (!size)
        return false;
    require(in, json_array_size(size) == 3, "size");
    require(in, json_array_size(affine) == 4, "affine");
    read_numbers(in, member(object, "spacing"), "spacing", grid->spacing, 3);
    for (size_t axis = 0; axis < 3; axis++) {
        grid->size[axis] = integer_in(in, json_array_get(size, axis), 1, CT_MAX_AXIS, "size");
        read_numbers(in, json_array_get(affine, axis), "affine", grid->affine[axis], 4);
        require(in, grid->spacing[axis] > 0, "spacing");
    }
    grid->space_code =
        (int32_t)integer_in(in, member(object, "space_code"), INT32_MIN, INT32_MAX, "space_code");
    if (in->status == CTPIPE_OK)
        in->status = ct_grid_check(grid, CTPIPE_ERROR_INPUT, in->error);
    const char *name = json_string_value(member(object, "type"));
    for (ctpipe_type known = CTPIPE_UINT8; name && known <= CTPIPE_RGBA32; known++)
        if (strcmp(name, ct_type_name(known)) == 0)
            *type = known;
    require(in, *type != CTPIPE_ABSENT, "type");
    return true;
}

static void read_file(reader *in, const json_t *object, size_t stage_count, ct_record_file *file) {
    ct_file_facts *facts = &file->facts;
    facts->path = name_at(in, object, "path", "path_hex");
    facts->bytes = integer_in(in, member(object, "bytes"), 0, INT64_MAX, "bytes");
    facts->mtime_ns = integer_in(in, member(object, "mtime_ns"), INT64_MIN, INT64_MAX, "mtime_ns");
    const char *checksum = optional_string_at(in, object, "checksum");
    if (checksum)
        require(in,
                (size_t)snprintf(facts->checksum.text, sizeof facts->checksum.text, "%s",
                                 checksum) < sizeof facts->checksum.text,
                "checksum");
    file->role = optional_string_at(in, object, "role");
    file->series = optional_string_at(in, object, "series");
    if (member(object, "acquisition"))
        file->acquisition =
            (int32_t)integer_in(in, member(object, "acquisition"), 1, INT32_MAX, "acquisition");
    const json_t *stage = member(object, "stage");
    file->stage = stage ? (int)integer_in(in, stage, 0, (int64_t)stage_count - 1, "stage") : -1;
    file->is_volume = read_volume(in, object, &file->type, &file->grid);
    const json_t *channels = member(object, "channels");
    const char **names = channels ? allocate(in, json_array_size(channels), sizeof *names) : NULL;
    file->channels = names;
    for (; names && file->channel_count < json_array_size(channels); file->channel_count++) {
        const char *name = json_string_value(json_array_get(channels, file->channel_count));
        require(in, name != NULL, "channels");
        *names++ = keep(in, name ? name : "");
    }
}

static ct_record_file *read_files(reader *in, const json_t *root, const char *key,
                                  size_t stage_count, size_t *count) {
    const json_t *list = member(root, key);
    ct_record_file *files = entries_for(in, list, key, sizeof *files, count);
    for (size_t i = 0; i < *count; i++)
        read_file(in, json_array_get(list, i), stage_count, &files[i]);
    return files;
}

/* ---- Stages ---- */

/* Only counts them while `results` is NULL. What is no number is passed over. */
static size_t read_results(reader *in, json_t *object, const char *group, ct_recorded *results) {
    size_t count = 0;
    const char *key;
    json_t *value;
    json_object_foreach(object, key, value) {
        if (json_is_object(value) && !group)
            count += read_results(in, value, results ? keep(in, key) : key,
                                  results ? results + count : NULL);
        if (json_is_number(value) && results)
            results[count] = (ct_recorded){group, keep(in, key), json_number_value(value)};
        count += json_is_number(value);
    }
    return count;
}

static ct_cell read_cell(reader *in, const json_t *value) {
    require(in, json_is_string(value) || json_is_number(value) || json_is_null(value), "rows");
    return (ct_cell){json_is_string(value) ? keep(in, json_string_value(value)) : NULL,
                     json_is_number(value) ? json_number_value(value) : NAN, NULL};
}

static void read_table(reader *in, const json_t *object, ct_rows *table) {
    const json_t *columns = member(object, "columns"), *rows = member(object, "rows");
    size_t width = json_array_size(columns), count = json_array_size(rows);
    require(in, width > 0 && width <= CT_MAX_TABLE_COLUMNS, "columns");
    require(in, json_is_array(rows), "rows");
    for (size_t i = 0; i < count; i++)
        require(in, json_array_size(json_array_get(rows, i)) == width, "rows");
    const char **names = allocate(in, width, sizeof *names);
    ct_cell *cells = allocate(in, count * width, sizeof *cells);
    if (!names || !cells)
        return;
    *table = (ct_rows){string_at(in, object, "name"), names, width, count, cells};
    for (size_t i = 0; i < width; i++) {
        const char *name = json_string_value(json_array_get(columns, i));
        require(in, name != NULL, "columns");
        names[i] = keep(in, name ? name : "");
    }
    for (size_t i = 0; i < count * width; i++)
        cells[i] = read_cell(in, json_array_get(json_array_get(rows, i / width), i % width));
}

static void read_stage(reader *in, const json_t *object, ct_record_stage *stage) {
    stage->name = string_at(in, object, "name");
    stage->parameters = object_text_at(in, object, "parameters");
    stage->plugin = optional_string_at(in, object, "plugin");
    stage->depends_on = optional_string_at(in, object, "depends_on");
    /* Release 0.1.0 did not record this, so for a built-in stage its descriptor is asked too. */
    const ctpipe_stage *built_in = stage->plugin ? NULL : ct_built_in_stage(stage->name);
    stage->is_irreversible = json_is_true(member(object, "irreversible")) ||
                             (built_in && (built_in->flags & CTPIPE_STAGE_IRREVERSIBLE));
    json_t *found = member(object, "results");
    require(in, json_is_object(found), "results");
    ct_recorded *results = allocate(in, read_results(in, found, NULL, NULL), sizeof *results);
    stage->results = results;
    stage->result_count = results ? read_results(in, found, NULL, results) : 0;
    if (member(object, "table"))
        read_table(in, member(object, "table"), &stage->table);
    stage->seconds = number_at(in, object, "seconds");
    stage->has_run = read_volume(in, object, &stage->type, &stage->grid);
}

/* ---- Whole records ---- */

static void read_channels(reader *in, const json_t *list, ct_record *record) {
    record->channels =
        entries_for(in, list, "channels", sizeof *record->channels, &record->channel_count);
    for (size_t i = 0; i < record->channel_count; i++) {
        const json_t *object = json_array_get(list, i);
        ct_record_channel *channel = &record->channels[i];
        channel->name = string_at(in, object, "name");
        channel->values.min = number_at(in, object, "min");
        channel->values.max = number_at(in, object, "max");
        channel->values.mean = number_at(in, object, "mean");
    }
}

static ct_record_status read_status(reader *in, const json_t *root) {
    const char *name = json_string_value(member(root, "status"));
    for (ct_record_status known = CT_RECORD_OK; name && known <= CT_RECORD_INCOMPLETE; known++)
        if (strcmp(name, ct_record_status_name(known)) == 0)
            return known;
    require(in, false, "status");
    return CT_RECORD_INCOMPLETE;
}

static void read_warnings(reader *in, const json_t *list, ct_record *record) {
    ct_warning *warnings =
        entries_for(in, list, "warnings", sizeof *warnings, &record->warning_count);
    for (size_t i = 0; i < record->warning_count; i++) {
        warnings[i].code = string_at(in, json_array_get(list, i), "code");
        warnings[i].message = string_at(in, json_array_get(list, i), "message");
    }
    record->warnings = warnings;
}

static const ct_binding *read_captures(reader *in, json_t *captures) {
    const ct_binding *first = NULL;
    const char *key;
    json_t *value;
    json_object_foreach(captures, key, value) {
        ct_binding *binding = allocate(in, 1, sizeof *binding);
        if (binding && json_is_string(value)) {
            *binding = (ct_binding){keep(in, key), keep(in, json_string_value(value)), first};
            first = binding;
        }
    }
    return first;
}

static void read_label_names(reader *in, json_t *object, ct_label_names *names) {
    const char *key;
    json_t *name;
    json_object_foreach(object, key, name) {
        double value = 0;
        require(in,
                json_is_string(name) && ct_parse_number(key, &value) &&
                    ct_type_holds(CTPIPE_INT32, value),
                "label_names");
        const char *kept = in->status == CTPIPE_OK ? keep(in, json_string_value(name)) : NULL;
        if (in->status == CTPIPE_OK)
            in->status = ct_label_names_set(in->arena, names, (int32_t)value, kept, in->error);
    }
}

static ct_tag tag_of(reader *in, const char *name, const json_t *value) {
    if (json_is_number(value))
        return (ct_tag){name, keep(in, ct_number(json_number_value(value)).text), CT_TAG_NUMBER};
    if (json_is_boolean(value))
        return (ct_tag){name, json_is_true(value) ? "true" : "false", CT_TAG_BOOLEAN};
    return (ct_tag){name, json_is_string(value) ? keep(in, json_string_value(value)) : "",
                    CT_TAG_FREE_TEXT};
}

static void read_acquisition(reader *in, json_t *object, ct_record *record) {
    ct_tag *tags = allocate(in, json_object_size(object), sizeof *tags);
    const char *key;
    json_t *value;
    record->acquisition = tags;
    json_object_foreach(object, key, value) {
        if (tags)
            tags[record->acquisition_count++] = tag_of(in, keep(in, key), value);
    }
}

static void read_record(reader *in, const json_t *root, ct_record *record) {
    int64_t format = integer_in(in, member(root, "format"), 1, INT32_MAX, "format");
    if (format != CT_RECORD_FORMAT)
        in->status = ct_fail(in->error, CTPIPE_ERROR_INPUT,
                             "a record of format %d needs a newer ctpipe", (int)format);
    record->name = name_at(in, root, "case", "case_hex");
    record->status = read_status(in, root);
    record->error = optional_string_at(in, root, "error");
    record->cause = optional_string_at(in, root, "cause");
    read_warnings(in, member(root, "warnings"), record);
    record->device = optional_string_at(in, root, "device");
    record->version = string_at(in, root, "version");
    record->is_private = json_is_true(member(root, "private"));
    read_acquisition(in, member(root, "acquisition"), record);
    record->settings = object_text_at(in, root, "settings");
    record->captures = read_captures(in, member(member(root, "settings"), "captures"));
    const json_t *intensity = member(root, "intensity"), *stages = member(root, "stages");
    if ((record->has_intensity = intensity != NULL)) {
        record->min = number_at(in, intensity, "min");
        record->max = number_at(in, intensity, "max");
        record->mean = number_at(in, intensity, "mean");
    }
    if (member(root, "channels"))
        read_channels(in, member(root, "channels"), record);
    if ((record->has_mask = member(root, "mask_ml") != NULL))
        record->mask_ml = number_at(in, root, "mask_ml");
    read_label_names(in, member(root, "label_names"), &record->label_names);
    record->stages =
        entries_for(in, stages, "stages", sizeof *record->stages, &record->stage_count);
    for (size_t i = 0; i < record->stage_count; i++)
        read_stage(in, json_array_get(stages, i), &record->stages[i]);
    record->inputs = read_files(in, root, "inputs", record->stage_count, &record->input_count);
    record->outputs = read_files(in, root, "outputs", record->stage_count, &record->output_count);
    const char *picture = record->thumbnail = optional_string_at(in, root, "thumbnail");
    require(in, !picture || !picture[strspn(picture, CT_BASE64_DIGITS)], "thumbnail");
}

ctpipe_status ct_record_parse(ct_arena *arena, const char *text, size_t size, ct_record *record,
                              ctpipe_error *error) {
    *record = (ct_record){0};
    json_t *root;
    reader in = {arena, error, ct_parse_json(text, size, &root, error)};
    if (in.status == CTPIPE_OK)
        read_record(&in, root, record);
    else if (in.status == CTPIPE_ERROR_INPUT)
        (void)ct_blame(error, "not a ctpipe record");
    json_decref(root);
    if (in.status != CTPIPE_OK)
        *record = (ct_record){0};
    return in.status;
}

ctpipe_status ct_record_load(ct_arena *arena, const char *path, ct_record *record,
                             ctpipe_error *error) {
    *record = (ct_record){0};
    ct_arena scratch = {0};
    char *text;
    size_t size;
    ctpipe_status status = ct_file_slurp(&scratch, path, CT_MAX_RECORD_BYTES, &text, &size, error);
    if (status == CTPIPE_OK && ct_record_parse(arena, text, size, record, error) != CTPIPE_OK)
        status = ct_blame(error, "%s", path);
    ct_arena_free(&scratch);
    return status;
}

const ct_record_file *ct_record_image(const ct_record *record) {
    for (size_t i = 0; i < record->input_count; i++) {
        const ct_record_file *file = &record->inputs[i];
        if (file->is_volume && file->stage < 0 && file->role && strcmp(file->role, "image") == 0)
            return file;
    }
    return NULL;
}
