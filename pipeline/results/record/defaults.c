#include "pipeline/results/record/defaults.h"

#include "pipeline/config/parameters/values.h"
#include "pipeline/results/json.h"
#include "pipeline/results/record/parse.h"

#include <string.h>

/* These return a new reference, or NULL when memory ran out. */
static json_t *fill_value(const ct_document *document, const ctpipe_parameter *row, json_t *value);

static json_t *default_of(const ct_document *document, const ctpipe_parameter *row) {
    ctpipe_value value = {0};
    return ct_read_default(document, row, &value) == CTPIPE_OK ? ct_json_value(&value) : NULL;
}

static json_t *fill_fields(const ct_document *document, const ctpipe_parameter *table,
                           json_t *recorded) {
    json_t *filled = json_object();
    CT_EACH_ROW(row, table) {
        json_t *member = json_object_get(recorded, row->name);
        if (member)
            filled = ct_json_put(filled, row->name, fill_value(document, row, member));
        else if (row->fallback)
            filled = ct_json_put(filled, row->name, default_of(document, row));
    }
    /* Members that the table does not know stay, since they make a difference. */
    if (filled && json_object_update_missing(filled, recorded) != 0) {
        json_decref(filled);
        return NULL;
    }
    return filled;
}

static json_t *fill_value(const ct_document *document, const ctpipe_parameter *row, json_t *value) {
    if (row->kind == CTPIPE_PARAMETER_FIELDS && json_is_object(value))
        return fill_fields(document, row->parts, value);
    if (row->kind == CTPIPE_PARAMETER_LIST && row->parts && json_is_array(value)) {
        json_t *filled = json_array();
        for (size_t i = 0; i < json_array_size(value); i++)
            filled =
                ct_json_push(filled, fill_value(document, row->parts, json_array_get(value, i)));
        return filled;
    }
    if (row->kind == CTPIPE_PARAMETER_ONE_OF) {
        CT_EACH_ROW(part, row->parts) {
            const char *first_key = json_object_iter_key(json_object_iter(value));
            if (part->kind == CTPIPE_PARAMETER_FIELDS
                    ? first_key && ct_parameter_find(part->parts, first_key)
                    : part->kind == CTPIPE_PARAMETER_LIST && json_is_array(value))
                return fill_value(document, part, value);
        }
    }
    return json_incref(value);
}

ctpipe_status ct_fill_recorded_defaults(ct_arena *arena, const ctpipe_parameter *table,
                                        const char *recorded, const char **filled,
                                        ctpipe_error *error) {
    json_t *before;
    CT_TRY(ct_parse_json(recorded, strlen(recorded), &before, error));
    json_t *after = fill_fields(&(ct_document){arena, "", error}, table, before);
    *filled = ct_json_text(arena, after, error);
    json_decref(before);
    json_decref(after);
    return *filled ? CTPIPE_OK : CTPIPE_ERROR_MEMORY;
}
