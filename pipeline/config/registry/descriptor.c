#include "pipeline/config/registry/descriptor.h"

#include "pipeline/config/parameters/values.h"
#include "pipeline/config/registry/declarations.h"

#include <string.h>

#define END_OF(type, field) (offsetof(type, field) + sizeof(((type *)0)->field))

/* Where the structs ended in the first release of this ABI. These stay when fields are appended. */
#define FIRST_STAGE_SIZE END_OF(ctpipe_stage, map_cuda)
#define FIRST_PARAMETER_SIZE END_OF(ctpipe_parameter, max_count)

#define NEWER "uses a feature of a newer ctpipe than this one (" CT_VERSION ")"

enum {
    KNOWN_STAGE_FLAGS = 2 * CTPIPE_STAGE_ORDERS_AXES - 1,
    KNOWN_PARAMETER_FLAGS = 2 * CTPIPE_FLAG_CAPTURES_FIRST - 1,
    MAX_STRUCT_SIZE = 4096,
    MAX_ROWS = 256,
    MAX_NESTING = 8,
    MAX_NAME = 63
};

typedef struct importer {
    ct_arena *arena;
    size_t row_size;
    ctpipe_error *error;
} importer;

ctpipe_status ct_descriptor_check_abi(const ctpipe_plugin_descriptor *plugin, ctpipe_error *error) {
    if (plugin->abi_version != CTPIPE_ABI_VERSION)
        return ct_fail(error, CTPIPE_ERROR_USAGE,
                       "built for plugin ABI %u, but this ctpipe has ABI %d; rebuild it against "
                       "the installed headers",
                       plugin->abi_version, CTPIPE_ABI_VERSION);
    if (plugin->stage_size < FIRST_STAGE_SIZE || plugin->parameter_size < FIRST_PARAMETER_SIZE ||
        CT_MAX(plugin->stage_size, plugin->parameter_size) > MAX_STRUCT_SIZE)
        return ct_fail(error, CTPIPE_ERROR_USAGE,
                       "its struct sizes (stage %u, parameter %u) do not fit this ctpipe's (%zu, "
                       "%zu); rebuild it against the installed headers",
                       plugin->stage_size, plugin->parameter_size, sizeof(ctpipe_stage),
                       sizeof(ctpipe_parameter));
    if (!plugin->stages || !plugin->stages[0])
        return ct_fail(error, CTPIPE_ERROR_USAGE, "it lists no stages");
    return CTPIPE_OK;
}

/* False if the foreign struct is longer and sets a field past ours. */
static bool copy_struct(void *ours, size_t our_size, const char *foreign, size_t foreign_size) {
    memset(ours, 0, our_size);
    memcpy(ours, foreign, CT_MIN(our_size, foreign_size));
    for (size_t i = our_size; i < foreign_size; i++)
        if (foreign[i])
            return false;
    return true;
}

static bool is_name(const char *name) {
    return name && name[0] >= 'a' && name[0] <= 'z' && strlen(name) <= MAX_NAME &&
           !name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_")];
}

static bool is_number(const ctpipe_parameter *row) {
    return row->kind == CTPIPE_PARAMETER_INTEGER || row->kind == CTPIPE_PARAMETER_NUMBER;
}

static bool is_scalar(const ctpipe_parameter *row) {
    return row->kind <= CTPIPE_PARAMETER_CHOICE && !(row->flags & CTPIPE_FLAG_TRIPLE);
}

static bool has_empty_choice(const ctpipe_parameter *row) {
    for (ct_choice choice = {0}; ct_choice_next(row, &choice);)
        if (choice.length == 0)
            return true;
    return !row->choices;
}

/* Each of these gives what is wrong, or NULL. */
static const char *fault_of_row(const ctpipe_parameter *row, int depth) {
    bool is_file =
        row->kind == CTPIPE_PARAMETER_VOLUME_FILE || row->kind == CTPIPE_PARAMETER_OUTPUT_PATH;
    ct_bounds bounds = ct_parameter_bounds(row);
    if ((unsigned)row->kind > CTPIPE_PARAMETER_ONE_OF || (row->flags & ~KNOWN_PARAMETER_FLAGS))
        return NEWER;
    if (depth && (is_file || (row->flags & CTPIPE_FLAG_NAMES_ROLE)))
        return "files and roles cannot stand inside another parameter";
    if ((row->flags & CTPIPE_FLAG_TRIPLE) && !is_number(row))
        return "only a number can be a triple";
    if ((row->flags & CTPIPE_FLAG_NUMBERED) && row->kind != CTPIPE_PARAMETER_OUTPUT_PATH)
        return "only an output path can be numbered";
    if ((row->flags & CTPIPE_FLAG_REQUIRED) && row->fallback)
        return "it is required and yet has a default";
    if (!(bounds.min <= bounds.max))
        return "its `min` is above its `max`";
    if (row->min_count < 0 || (row->max_count && row->max_count < row->min_count))
        return "its `min_count` and `max_count` leave no length";
    if (row->kind == CTPIPE_PARAMETER_CHOICE && has_empty_choice(row))
        return "it needs `choices`, none of them empty";
    return NULL;
}

static const char *fault_of_parts(const ctpipe_parameter *row, int count) {
    if (row->kind == CTPIPE_PARAMETER_LIST && count != 1)
        return "a list needs one row in `parts`";
    if (row->kind == CTPIPE_PARAMETER_TABLE && (count != 2 || !is_scalar(row->parts)))
        return "a table needs two rows in `parts`, the first for a plain key";
    if (count == 0)
        return "it needs `parts`";
    return NULL;
}

static const char *fault_of_stage(const ctpipe_stage *stage) {
    if ((stage->flags & ~KNOWN_STAGE_FLAGS) ||
        ((stage->reads | stage->replaces) & ~(CTPIPE_USES_ALL | CTPIPE_USES_NOTHING)))
        return NEWER;
    if (!stage->summary)
        return "it needs a `summary`";
    if (!stage->run == !stage->map)
        return "it needs either `run` or `map`";
    if ((stage->run_cuda && !stage->run) || (stage->map_cuda && !stage->map))
        return "`run_cuda` goes with `run`, and `map_cuda` with `map`";
    if ((stage->flags & CTPIPE_STAGE_MEASURES_GRID) && !stage->measure)
        return "CTPIPE_STAGE_MEASURES_GRID needs `measure`";
    if ((stage->flags & CTPIPE_STAGE_JOINS_CHANNELS) && ct_stage_replaces(stage, CTPIPE_IMAGE))
        return "CTPIPE_STAGE_JOINS_CHANNELS needs a `replaces` without the image";
    return NULL;
}

static ctpipe_status refuse(ctpipe_error *error, const char *fault) {
    return fault ? ct_fail(error, CTPIPE_ERROR_USAGE, "%s", fault) : CTPIPE_OK;
}

static ctpipe_status import_table(const importer *self, const ctpipe_parameter **table, int *count,
                                  bool named, int depth);

static ctpipe_status import_row(const importer *self, ctpipe_parameter *row, int depth) {
    CT_TRY(refuse(self->error, fault_of_row(row, depth)));
    if (row->kind >= CTPIPE_PARAMETER_LIST) {
        int count;
        CT_TRY(import_table(self, &row->parts, &count, row->kind == CTPIPE_PARAMETER_FIELDS,
                            depth + 1));
        CT_TRY(refuse(self->error, fault_of_parts(row, count)));
    } else {
        row->parts = NULL;
    }
    ctpipe_value value;
    return row->name && row->fallback
               ? ct_read_default(&(ct_document){self->arena, "", self->error}, row, &value)
               : CTPIPE_OK;
}

static int count_rows(const importer *self, const char *foreign) {
    int count = 0;
    for (ctpipe_parameter row; foreign && count <= MAX_ROWS; count++, foreign += self->row_size) {
        copy_struct(&row, sizeof row, foreign, self->row_size);
        if (!row.kind && !row.name)
            break;
    }
    return count;
}

/* Points `table` at the copy. */
static ctpipe_status import_table(const importer *self, const ctpipe_parameter **table, int *count,
                                  bool named, int depth) {
    const char *foreign = (const char *)*table;
    *count = count_rows(self, foreign);
    if (*count > MAX_ROWS || depth > MAX_NESTING)
        return ct_fail(self->error, CTPIPE_ERROR_USAGE,
                       "a table may have %d rows and %d levels of `parts`", MAX_ROWS, MAX_NESTING);
    ctpipe_parameter *rows =
        ct_arena_alloc(self->arena, (size_t)*count + 1, sizeof *rows, self->error);
    if (!rows)
        return CTPIPE_ERROR_MEMORY;
    *table = rows;
    for (int i = 0; i < *count; i++, foreign += self->row_size) {
        ctpipe_parameter row;
        const char *fault = NULL;
        if (!copy_struct(&row, sizeof row, foreign, self->row_size))
            fault = NEWER;
        else if (!row.kind)
            fault = "it needs a `kind`";
        else if (named && !is_name(row.name))
            fault = "it needs a lower_case `name`";
        else if (named && ct_parameter_find(rows, row.name))
            fault = "it is listed twice";
        if (refuse(self->error, fault) != CTPIPE_OK || import_row(self, &row, depth) != CTPIPE_OK)
            return named && is_name(row.name) ? ct_blame(self->error, "parameter '%s'", row.name)
                                              : ct_blame(self->error, "row %d", i + 1);
        rows[i] = row;
    }
    return CTPIPE_OK;
}

ctpipe_status ct_descriptor_import(ct_arena *arena, const ctpipe_plugin_descriptor *plugin,
                                   const void *foreign, const ctpipe_stage **stage,
                                   ctpipe_error *error) {
    ctpipe_stage *copy = ct_arena_alloc(arena, 1, sizeof *copy, error);
    if (!copy)
        return CTPIPE_ERROR_MEMORY;
    bool is_known = copy_struct(copy, sizeof *copy, foreign, plugin->stage_size);
    if (!is_name(copy->name))
        return ct_fail(error, CTPIPE_ERROR_USAGE, "a stage needs a lower_case `name`, not '%.80s'",
                       copy->name ? copy->name : "");
    if (!copy->example)
        copy->example = copy->name;
    const importer self = {arena, plugin->parameter_size, error};
    int count;
    if (refuse(error, is_known ? fault_of_stage(copy) : NEWER) != CTPIPE_OK ||
        import_table(&self, &copy->parameters, &count, true, 0) != CTPIPE_OK)
        return ct_blame(error, "stage '%s'", copy->name);
    *stage = copy;
    return CTPIPE_OK;
}
