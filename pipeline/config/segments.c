#include "pipeline/config/segments.h"

#include "io/file/text_file.h"
#include "io/voxels/structures.h"
#include "pipeline/config/parameters/values.h"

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

static ctpipe_status add_names(const ct_document *document, const ctpipe_value *table,
                               ct_label_names *names) {
    for (const ctpipe_value *name = table ? table->first : NULL; name; name = name->next)
        CT_TRY(ct_label_names_set(document->arena, names, (int32_t)name->key->number, name->text,
                                  document->error));
    return CTPIPE_OK;
}

ctpipe_status ct_read_label_names_file(ct_arena *arena, const char *path, ct_label_names *names,
                                       ctpipe_error *error) {
    static const ctpipe_parameter rows[] = {
        {"names", CTPIPE_PARAMETER_TABLE, .parts = ct_label_name_entry}, {0}};
    const ct_document document = {arena, path, error};
    char *text;
    const ct_node *root;
    CT_TRY(ct_text_file_read(arena, path, CT_MAX_CONFIG_BYTES, NULL, &text, error));
    CT_TRY(ct_yaml_parse(&document, text, &root));
    if (root->kind != CT_NODE_MAP)
        return ct_fail_at(&document, root, "it should map label values to names, as in {1: liver}");
    /* Values are read as the members of a map, so the file is made the one member of one. */
    ct_member member = {.key = &(ct_node){CT_NODE_SCALAR, .text = "names"}, .value = root};
    ctpipe_value map;
    CT_TRY(ct_read_fields(&document, "label values and their names", rows,
                          &(ct_node){CT_NODE_MAP, "", .first = &member, .count = 1}, &map));
    return add_names(&document, ct_value_member(&map, "names"), names);
}

ctpipe_status ct_read_segments(const ct_document *document, const ctpipe_value *map,
                               ct_input_settings *input) {
    CT_TRY(add_names(document, ct_value_member(map, "label_names"), &input->label_names));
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
