#include "pipeline/results/tables/tables.h"

#include "pipeline/api/context.h"
#include "pipeline/results/folder/place.h"
#include "pipeline/results/report/files.h"

/* A record is untrusted, so it can only choose among these. */
static const struct {
    const char *name, *file;
} known[CT_TABLE_COUNT] = {{CT_LABEL_STATS_TABLE, CT_LABEL_STATS_TABLE CT_TABLE_EXTENSION},
                           {CT_PATCHES_TABLE, CT_PATCHES_TABLE CT_TABLE_EXTENSION}};

static bool feeds(const ct_record_stage *stage, int table) {
    return stage->table.name && strcmp(stage->table.name, known[table].name) == 0;
}

/* ---- What there is to join ---- */

static ctpipe_status append(ct_arena *arena, const char ***list, size_t *count, const char *text,
                            ctpipe_error *error) {
    const char **grown = text ? ct_arena_grow(arena, *list, *count, sizeof *grown, error) : NULL;
    if (!grown)
        return CTPIPE_ERROR_MEMORY;
    grown[(*count)++] = text;
    *list = grown;
    return CTPIPE_OK;
}

static ctpipe_status note_columns(ct_arena *arena, ct_joined_table *table, const ct_rows *rows,
                                  ctpipe_error *error) {
    for (size_t i = 0; i < rows->column_count; i++) {
        const ct_rows so_far = {.columns = table->columns, .column_count = table->column_count};
        if (ct_rows_column(&so_far, rows->columns[i]) < 0)
            CT_TRY(append(arena, &table->columns, &table->column_count,
                          ct_arena_printf(arena, error, "%s", rows->columns[i]), error));
    }
    return CTPIPE_OK;
}

ctpipe_status ct_tables_note(ct_tables *tables, const ct_record *record, ctpipe_error *error) {
    for (int index = 0; index < CT_TABLE_COUNT; index++) {
        ct_joined_table *table = &tables->tables[index];
        size_t stages = 0;
        for (size_t i = 0; i < record->stage_count; i++) {
            const ct_record_stage *stage = &record->stages[i];
            table->may_be_input |= strstr(stage->parameters, known[index].file) != NULL;
            if (!feeds(stage, index))
                continue;
            CT_TRY(note_columns(&tables->arena, table, &stage->table, error));
            stages++;
        }
        table->has_several_stages |= stages > 1;
    }
    return CTPIPE_OK;
}

/* ---- Joining ---- */

enum { FLUSH_BYTES = 256 << 10 };

typedef struct joining {
    int index;
    const ct_joined_table *table;
    int *sources; /* for each column of the file, the column of the stage at hand, or -1 */
    ct_text pending;
    ct_outfile *file;
    ct_exec *exec;
} joining;

static void add_header(joining *self) {
    ct_text_add(&self->pending, self->table->has_several_stages ? "case,stage" : "case");
    for (size_t i = 0; i < self->table->column_count; i++) {
        ct_text_add(&self->pending, ",");
        ct_csv_cell(&self->pending, self->table->columns[i]);
    }
    ct_text_add(&self->pending, "\n");
}

/* Text that is a number, such as a cell of -1.5 from a user's table, cannot be a formula. */
static void add_cell(ct_text *text, ct_cell cell) {
    double number;
    if (!cell.text)
        ct_text_add(text, cell.digits);
    else if (cell.text[0] == '-' && ct_parse_number(cell.text, &number))
        ct_text_add(text, cell.text);
    else
        ct_csv_cell(text, cell.text);
}

static void add_rows(joining *self, const ct_record *record, size_t stage) {
    const ct_rows *rows = &record->stages[stage].table;
    ct_text *text = &self->pending;
    for (size_t i = 0; i < self->table->column_count; i++)
        self->sources[i] = ct_rows_column(rows, self->table->columns[i]);
    for (size_t row = 0; row < rows->row_count; row++) {
        ct_csv_cell(text, record->name);
        if (self->table->has_several_stages)
            ct_text_printf(text, ",%zu", stage);
        for (size_t i = 0; i < self->table->column_count; i++) {
            ct_text_add(text, ",");
            if (self->sources[i] >= 0)
                add_cell(text, ct_rows_cell(rows, row, self->sources[i]));
        }
        ct_text_add(text, "\n");
    }
}

static ctpipe_status flush(joining *self) {
    size_t length = self->pending.length;
    if (self->pending.failed)
        return ct_fail_memory(self->exec->error);
    self->pending.length = 0;
    CT_TRY(ct_outfile_append(self->file, self->pending.data, length, self->exec->error));
    return ct_poll(self->exec);
}

/* Another run may have replaced the record since it was noted. That run writes the tables too. */
static ctpipe_status add_record(void *user, const char *path, const ct_brief *brief,
                                const char *damage) {
    joining *self = user;
    if (!brief || brief->record.status != CT_RECORD_OK)
        return CTPIPE_OK;
    for (size_t i = 0; i < brief->record.stage_count; i++)
        if (feeds(&brief->record.stages[i], self->index))
            add_rows(self, &brief->record, i);
    return self->pending.length >= FLUSH_BYTES ? flush(self) : CTPIPE_OK;
}

static ctpipe_status fill(joining *self, const ct_brief_source *source) {
    add_header(self);
    CT_TRY(ct_each_brief(source, false, add_record, self));
    return flush(self);
}

static ctpipe_status write_table(ct_tables *tables, int index, const ct_brief_source *source,
                                 ct_warnings *warnings) {
    ct_exec *exec = source->exec;
    joining self = {.index = index, .table = &tables->tables[index], .exec = exec};
    self.sources =
        ct_arena_alloc(&tables->arena, self.table->column_count, sizeof *self.sources, exec->error);
    if (!self.sources)
        return CTPIPE_ERROR_MEMORY;
    ct_placement place;
    CT_TRY(ct_place_begin(&place, exec, source->folder->path, known[index].file));
    ctpipe_status status =
        ct_outfile_create(place.staged_path, place.final_path, &self.file, exec->error);
    if (status == CTPIPE_OK)
        status = ct_outfile_finish(self.file, fill(&self, source), NULL, exec->error);
    ct_text_free(&self.pending);
    return ct_place_end(&place, status, warnings);
}

ctpipe_status ct_tables_write(ct_tables *tables, ctpipe_context *context,
                              const ct_brief_source *source) {
    ct_warnings warnings = {.arena = &tables->arena};
    ctpipe_status status = CTPIPE_OK;
    for (int index = 0; index < CT_TABLE_COUNT && status == CTPIPE_OK; index++) {
        const ct_joined_table *table = &tables->tables[index];
        if (table->column_count > 0)
            status = write_table(tables, index, source, &warnings);
        else if (!table->may_be_input)
            status = ct_place_withdraw(source->exec, source->folder->path, known[index].file);
    }
    ct_context_emit_warnings(context, NULL, &warnings);
    return status;
}
