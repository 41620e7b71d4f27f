#include "pipeline/config/segments.h"

#include "io/voxels/structures.h"
#include "pipeline/config/parameters/parameter.h"

#include <string.h>

#define LABEL                                                                                      \
    { .kind = CTPIPE_PARAMETER_INTEGER, .min = INT32_MIN, .max = INT32_MAX }

static const ctpipe_parameter one_glob[] = {{.kind = CTPIPE_PARAMETER_TEXT}, {0}};

const ctpipe_parameter ct_segment_entry[] = {
    LABEL, {.kind = CTPIPE_PARAMETER_LIST, .parts = one_glob, .min_count = 1}, {0}};
const ctpipe_parameter ct_label_name_entry[] = {LABEL, {.kind = CTPIPE_PARAMETER_TEXT}, {0}};

static ctpipe_status read_entry(const ct_document *document, const ctpipe_value *list,
                                ct_segment *segment) {
    const char **globs =
        ct_arena_alloc(document->arena, (size_t)list->count, sizeof *globs, document->error);
    if (!globs)
        return CTPIPE_ERROR_MEMORY;
    *segment = (ct_segment){(int32_t)list->key->number, globs, (size_t)list->count};
    for (const ctpipe_value *glob = list->first; glob; glob = glob->next)
        *globs++ = glob->text;
    return CTPIPE_OK;
}

ctpipe_status ct_read_segments(const ct_document *document, const ctpipe_value *map,
                               ct_input_settings *input) {
    const ctpipe_value *names = ct_value_member(map, "label_names");
    for (const ctpipe_value *name = names ? names->first : NULL; name; name = name->next)
        CT_TRY(ct_label_names_set(document->arena, &input->label_names, (int32_t)name->key->number,
                                  name->text, document->error));

    const ctpipe_value *table = ct_value_member(map, "segments");
    if (!table)
        return CTPIPE_OK;
    if (input->labels_are_masks)
        return ct_fail_at(document, table,
                          "input: 'segments' chooses among the structures of one file, and "
                          "'labels' gives a file for each label; keep one of the two");
    ct_segments *segments = ct_arena_alloc(document->arena, 1, sizeof *segments, document->error);
    ct_segment *entries =
        ct_arena_alloc(document->arena, (size_t)table->count, sizeof *entries, document->error);
    if (!segments || !entries)
        return CTPIPE_ERROR_MEMORY;
    const char *missing = ct_value_member(map, "missing_segments")->text;
    *segments = (ct_segments){entries, (size_t)table->count, strcmp(missing, "allow") == 0};
    input->read.segments = segments;
    for (const ctpipe_value *list = table->first; list; list = list->next)
        CT_TRY(read_entry(document, list, entries++));
    return CTPIPE_OK;
}
