/* A record as text. */
#include "core/volume/volume.h"
#include "pipeline/results/json.h"
#include "pipeline/results/record/parse.h"
#include "pipeline/results/record/private.h"

#include <string.h>

const char *ct_record_status_name(ct_record_status status) {
    static const char *const names[] = {"ok", "failed", "skipped", "incomplete"};
    return names[status];
}

/* JSON cannot hold a name that is not UTF-8, so its bytes go in a second member. */
static json_t *put_name(json_t *object, const char *key, const char *hex_key, const char *name) {
    object = ct_json_put(object, key, ct_json_string(name));
    if (ct_is_utf8(name))
        return object;
    ct_text hex = {0};
    for (const char *at = name; *at; at++)
        ct_text_printf(&hex, "%02x", (unsigned char)*at);
    object = ct_json_put(object, hex_key, hex.failed ? NULL : json_string(hex.data));
    ct_text_free(&hex);
    return object;
}

static json_t *put_volume(json_t *object, ctpipe_type type, const ctpipe_grid *grid) {
    object = ct_json_put(object, "type", json_string(ct_type_name(type)));
    object = ct_json_put(object, "size", ct_json_size(grid));
    object = ct_json_put(object, "spacing", ct_json_spacing(grid));
    object = ct_json_put(object, "space_code", json_integer(grid->space_code));
    return ct_json_put(object, "affine", ct_json_affine(grid));
}

static json_t *object_from(const char *text) {
    json_t *object;
    ctpipe_error ignored;
    if (!text)
        return json_object();
    return ct_parse_json(text, strlen(text), &object, &ignored) == CTPIPE_OK ? object : NULL;
}

static json_t *file_object(const ct_record_file *file) {
    const ct_file_facts *facts = &file->facts;
    json_t *object = put_name(json_object(), "path", "path_hex", facts->path);
    if (file->role)
        object = ct_json_put(object, "role", ct_json_string(file->role));
    if (file->series)
        object = ct_json_put(object, "series", ct_json_string(file->series));
    if (file->acquisition > 0)
        object = ct_json_put(object, "acquisition", json_integer(file->acquisition));
    if (file->stage >= 0)
        object = ct_json_put(object, "stage", json_integer(file->stage));
    object = ct_json_put(object, "bytes", json_integer(facts->bytes));
    object = ct_json_put(object, "mtime_ns", json_integer(facts->mtime_ns));
    object = ct_json_put(object, "checksum",
                         ct_json_string(facts->checksum.text[0] ? facts->checksum.text : NULL));
    if (file->channel_count > 0) {
        json_t *names = json_array();
        for (size_t i = 0; i < file->channel_count; i++)
            names = ct_json_push(names, ct_json_string(file->channels[i]));
        object = ct_json_put(object, "channels", names);
    }
    return file->is_volume ? put_volume(object, file->type, &file->grid) : object;
}

static json_t *file_list(const ct_record_file *files, size_t count) {
    json_t *list = json_array();
    for (size_t i = 0; list && i < count; i++)
        list = ct_json_push(list, file_object(&files[i]));
    return list;
}

static json_t *results_object(const ct_record_stage *stage) {
    json_t *results = json_object();
    for (size_t i = 0; results && i < stage->result_count; i++) {
        const ct_recorded *result = &stage->results[i];
        json_t *number = ct_json_number(result->value);
        if (!result->group) {
            results = ct_json_put(results, result->name, number);
            continue;
        }
        json_t *group = json_object_get(results, result->group);
        group = json_is_object(group) ? json_incref(group) : json_object();
        results = ct_json_put(results, result->group, ct_json_put(group, result->name, number));
    }
    return results;
}

static json_t *table_object(const ct_rows *table) {
    json_t *columns = json_array(), *rows = json_array();
    for (size_t i = 0; i < table->column_count; i++)
        columns = ct_json_push(columns, ct_json_string(table->columns[i]));
    const ct_cell *cell = table->cells;
    for (size_t i = 0; rows && i < table->row_count; i++) {
        json_t *row = json_array();
        for (size_t k = 0; k < table->column_count; k++, cell++)
            row = ct_json_push(row, cell->text ? ct_json_string(cell->text)
                                               : ct_json_number(cell->number));
        rows = ct_json_push(rows, row);
    }
    json_t *object = ct_json_put(json_object(), "name", ct_json_string(table->name));
    return ct_json_put(ct_json_put(object, "columns", columns), "rows", rows);
}

static json_t *stage_object(const ct_record_stage *stage) {
    json_t *object = ct_json_put(json_object(), "name", ct_json_string(stage->name));
    object = ct_json_put(object, "parameters", object_from(stage->parameters));
    if (stage->plugin)
        object = ct_json_put(object, "plugin", ct_json_string(stage->plugin));
    if (stage->depends_on)
        object = ct_json_put(object, "depends_on", ct_json_string(stage->depends_on));
    if (stage->is_irreversible)
        object = ct_json_put(object, "irreversible", json_true());
    object = ct_json_put(object, "results", results_object(stage));
    if (stage->table.name)
        object = ct_json_put(object, "table", table_object(&stage->table));
    object = ct_json_put(object, "seconds", ct_json_number(stage->seconds));
    return stage->has_run ? put_volume(object, stage->type, &stage->grid) : object;
}

static json_t *stage_list(const ct_record *record) {
    json_t *list = json_array();
    for (size_t i = 0; list && i < record->stage_count; i++)
        list = ct_json_push(list, stage_object(&record->stages[i]));
    return list;
}

static json_t *put_values(json_t *object, ct_input_values values) {
    object = ct_json_put(object, "min", ct_json_number(values.min));
    object = ct_json_put(object, "max", ct_json_number(values.max));
    return ct_json_put(object, "mean", ct_json_number(values.mean));
}

static json_t *intensity_object(const ct_record *record) {
    if (!record->has_intensity)
        return json_null();
    return put_values(json_object(), (ct_input_values){record->min, record->max, record->mean});
}

static json_t *channel_list(const ct_record *record) {
    json_t *list = json_array();
    for (size_t i = 0; i < record->channel_count; i++) {
        json_t *named =
            ct_json_put(json_object(), "name", ct_json_string(record->channels[i].name));
        list = ct_json_push(list, put_values(named, record->channels[i].values));
    }
    return list;
}

static json_t *tag_value(const ct_tag *tag) {
    double number;
    if (tag->kind == CT_TAG_NUMBER && ct_parse_number(tag->text, &number))
        return ct_json_number(number);
    if (tag->kind == CT_TAG_BOOLEAN)
        return json_boolean(strcmp(tag->text, "true") == 0);
    return ct_json_string(*tag->text ? tag->text : NULL);
}

static json_t *acquisition_object(const ct_record *record) {
    json_t *object = json_object();
    for (size_t i = 0; i < record->acquisition_count; i++)
        object =
            ct_json_put(object, record->acquisition[i].name, tag_value(&record->acquisition[i]));
    return object;
}

bool ct_record_same_acquisition(const ct_record *a, const ct_record *b) {
    json_t *first = acquisition_object(a), *second = acquisition_object(b);
    bool is_same = json_equal(first, second);
    json_decref(first);
    json_decref(second);
    return is_same;
}

static ctpipe_status format(const ct_record *record, char **text, ctpipe_error *error) {
    ct_warnings warnings = {.items = (ct_warning *)record->warnings,
                            .count = record->warning_count};
    json_t *root = ct_json_put(json_object(), "format", json_integer(CT_RECORD_FORMAT));
    root = put_name(root, "case", "case_hex", record->name);
    root = ct_json_put(root, "status", json_string(ct_record_status_name(record->status)));
    root = ct_json_put(root, "error", ct_json_string(record->error));
    if (ct_record_cause(record))
        root = ct_json_put(root, "cause", ct_json_string(ct_record_cause(record)));
    root = ct_json_put(root, "warnings", ct_json_warnings(&warnings));
    root = ct_json_put(root, "device", ct_json_string(record->device));
    root = ct_json_put(root, "version", ct_json_string(record->version));
    if (record->is_private)
        root = ct_json_put(root, "private", json_true());
    if (record->acquisition_count > 0)
        root = ct_json_put(root, "acquisition", acquisition_object(record));
    root = ct_json_put(root, "settings", object_from(record->settings));
    root = ct_json_put(root, "inputs", file_list(record->inputs, record->input_count));
    root = ct_json_put(root, "intensity", intensity_object(record));
    if (record->channel_count > 0)
        root = ct_json_put(root, "channels", channel_list(record));
    if (record->label_names.count > 0)
        root = ct_json_put(root, "label_names", ct_json_label_names(&record->label_names));
    if (record->has_mask)
        root = ct_json_put(root, "mask_ml", ct_json_number(record->mask_ml));
    root = ct_json_put(root, "stages", stage_list(record));
    root = ct_json_put(root, "outputs", file_list(record->outputs, record->output_count));
    root = ct_json_put(root, "thumbnail", ct_json_string(record->thumbnail));
    ctpipe_status status = ct_json_dump(root, text, error);
    json_decref(root);
    return status;
}

ctpipe_status ct_record_format(const ct_record *record, char **text, ctpipe_error *error) {
    ct_arena arena = {0};
    ct_record shown = *record;
    ctpipe_status status = shown.is_private ? ct_record_withhold(&arena, &shown, error) : CTPIPE_OK;
    if (status == CTPIPE_OK)
        status = format(&shown, text, error);
    ct_arena_free(&arena);
    return status;
}
