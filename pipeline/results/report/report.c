#include "pipeline/results/report/report.h"

#include "pipeline/api/context.h"
#include "pipeline/results/folder/place.h"
#include "pipeline/results/report/files.h"
#include "pipeline/results/tables/tables.h"

enum { RECORDS_AT_ONCE = 64, FLUSH_BYTES = 256 << 10 };

typedef struct loaded_record {
    const char *path;
    ct_arena arena;
    ct_record record;
    ctpipe_error error;
} loaded_record;

typedef struct report {
    ctpipe_context *context;
    ct_exec exec;
    const char *folder;
    bool thumbnails;
    char **paths;
    size_t count;
    ct_summary summary;
    ct_tables tables;
    ct_outfile *file;
    ct_text pending; /* for `file` */
    loaded_record loaded[RECORDS_AT_ONCE];
} report;

static void warn(report *self, const char *name, const char *code, const char *message) {
    ct_context_emit(self->context, &(ctpipe_event){.kind = CTPIPE_EVENT_WARNING,
                                                   .name = name,
                                                   .code = code,
                                                   .message = message});
}

/* Writes what is pending, if that is at least `least` bytes. */
static ctpipe_status flush(report *self, size_t least) {
    if (self->pending.failed)
        return ct_fail_memory(self->exec.error);
    if (self->pending.length < least)
        return CTPIPE_OK;
    CT_TRY(
        ct_outfile_append(self->file, self->pending.data, self->pending.length, self->exec.error));
    self->pending.length = 0;
    return ct_poll(&self->exec);
}

/* ---- Reading the records ---- */

static void load_records(void *context, int64_t begin, int64_t end, int thread) {
    for (loaded_record *one = (loaded_record *)context + begin; begin < end; begin++, one++)
        one->error.status = ct_record_load(&one->arena, one->path, &one->record, &one->error);
}

static ctpipe_status take_record(report *self, const loaded_record *one) {
    ctpipe_error *error = self->exec.error;
    if (one->error.status == CTPIPE_ERROR_MEMORY)
        return ct_fail_memory(error);
    bool is_read = one->error.status == CTPIPE_OK;
    ct_page_thumbnail(&self->pending, is_read && self->thumbnails ? one->record.thumbnail : NULL);
    CT_TRY(flush(self, FLUSH_BYTES));
    if (is_read) {
        CT_TRY(ct_tables_note(&self->tables, one->path, &one->record, error));
        return ct_summary_add(&self->summary, &one->record, error);
    }
    warn(self, NULL, "unreadable_record", one->error.message);
    return ct_summary_add_unreadable(&self->summary, one->path, one->error.message, error);
}

static ctpipe_status read_records(report *self) {
    ctpipe_status status = ct_summary_reserve(&self->summary, self->count, self->exec.error);
    for (size_t first = 0; first < self->count && status == CTPIPE_OK; first += RECORDS_AT_ONCE) {
        size_t count = CT_MIN(self->count - first, RECORDS_AT_ONCE);
        for (size_t i = 0; i < count; i++)
            self->loaded[i].path = self->paths[first + i];
        status = ct_parallel(&self->exec, (int64_t)count, 1, load_records, self->loaded);
        for (size_t i = 0; i < count; i++) {
            if (status == CTPIPE_OK)
                status = take_record(self, &self->loaded[i]);
            ct_arena_free(&self->loaded[i].arena);
        }
    }
    return status;
}

static void emit_batch_warnings(report *self) {
    for (size_t i = 0; i < self->summary.row_count; i++) {
        const ct_summary_row *row = &self->summary.rows[i];
        for (size_t k = 0; k < row->warnings.count; k++) {
            const ct_warning *warning = &row->warnings.items[k];
            if (strncmp(warning->code, CT_OUTLIER_PREFIX, strlen(CT_OUTLIER_PREFIX)) == 0)
                warn(self, row->name, warning->code, warning->message);
        }
    }
    ct_context_emit_warnings(self->context, NULL, &self->summary.warnings);
    if (self->summary.has_more_results)
        warn(self, NULL, "too_many_results",
             "the reports show the first 1000 kinds of result; the records hold them all");
}

/* ---- Writing the files ---- */

typedef void row_function(ct_text *text, const ct_summary *summary, const ct_summary_row *row);

static ctpipe_status write_rows(report *self, row_function *add_row) {
    for (size_t i = 0; i < self->summary.row_count; i++) {
        add_row(&self->pending, &self->summary, &self->summary.rows[i]);
        CT_TRY(flush(self, FLUSH_BYTES));
    }
    return CTPIPE_OK;
}

/* Fills the summary on the way. */
static ctpipe_status write_page(report *self) {
    ct_page_begin(&self->pending);
    CT_TRY(read_records(self));
    CT_TRY(ct_summary_flag_outliers(&self->summary, self->exec.error));
    CT_TRY(ct_summary_flag_mixtures(&self->summary, self->exec.error));
    emit_batch_warnings(self);
    ct_page_header(&self->pending, &self->summary);
    CT_TRY(write_rows(self, ct_page_row));
    ct_page_end(&self->pending);
    return flush(self, 1);
}

static ctpipe_status write_csv(report *self) {
    ct_csv_header(&self->pending, &self->summary);
    CT_TRY(write_rows(self, ct_csv_row));
    return flush(self, 1);
}

static ctpipe_status replace_file(report *self, const char *name,
                                  ctpipe_status (*fill)(report *self)) {
    ctpipe_error *error = self->exec.error;
    ct_placement place;
    CT_TRY(ct_place_begin(&place, &self->exec, self->folder, name));
    ctpipe_status status =
        ct_outfile_create(place.staged_path, place.final_path, &self->file, error);
    if (status == CTPIPE_OK)
        status = ct_outfile_finish(self->file, fill(self), NULL, error);
    ct_warnings warnings = {.arena = &self->summary.arena};
    status = ct_place_end(&place, status, &warnings);
    ct_context_emit_warnings(self->context, NULL, &warnings);
    return status;
}

static ctpipe_status write_files(report *self, ctpipe_error *error) {
    CT_TRY(ct_context_exec(self->context, &self->exec, error));
    CT_TRY(ct_record_list(&self->summary.arena, self->folder, &self->paths, &self->count, error));
    CT_TRY(replace_file(self, CT_REPORT_PAGE, write_page));
    CT_TRY(replace_file(self, CT_REPORT_TABLE, write_csv));
    return ct_tables_write(&self->tables, self->context, &self->exec, self->folder);
}

ctpipe_status ct_report_write(ctpipe_context *context, const char *folder, bool thumbnails,
                              ctpipe_totals *totals, ctpipe_error *error) {
    report *self = ct_alloc(1, sizeof *self, error);
    if (!self)
        return CTPIPE_ERROR_MEMORY;
    self->context = context;
    self->summary.registry = &context->registry;
    self->folder = folder;
    self->thumbnails = thumbnails;
    ctpipe_status status = write_files(self, error);
    if (totals)
        *totals = self->summary.totals;
    ct_text_free(&self->pending);
    ct_arena_free(&self->tables.arena);
    ct_arena_free(&self->summary.arena);
    ct_free(self);
    return status;
}
