#include "pipeline/results/report/report.h"

#include "pipeline/api/context.h"
#include "pipeline/results/cache/briefs.h"
#include "pipeline/results/folder/place.h"
#include "pipeline/results/report/files.h"
#include "pipeline/results/tables/tables.h"

enum { FLUSH_BYTES = 256 << 10, PIECES_AT_ONCE = 16, ROWS_IN_A_PIECE = 64 };
/* With more records the thumbnails are files beside the page, which would be slow to write and to
 * open with all of them inside. */
enum { MOST_EMBEDDED_THUMBNAILS = 2500 };

typedef struct report {
    ctpipe_context *context;
    ct_exec exec;
    const ct_folder *folder;
    bool thumbnails, has_picture_files;
    ct_pictures pictures;
    char **paths;
    size_t count;
    ct_summary summary;
    ct_tables tables;
    ct_outfile *file;
    ct_text pending; /* for `file` */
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

static ctpipe_status take_brief(void *user, const char *path, const ct_brief *brief,
                                const char *damage) {
    report *self = user;
    ctpipe_error *error = self->exec.error;
    if (brief && brief->picture && self->has_picture_files)
        ct_page_picture_file(&self->pending, brief->picture);
    else
        ct_page_thumbnail(&self->pending,
                          brief && self->thumbnails ? brief->record.thumbnail : NULL);
    CT_TRY(flush(self, FLUSH_BYTES));
    if (brief) {
        CT_TRY(ct_tables_note(&self->tables, &brief->record, error));
        return ct_summary_add_brief(&self->summary, brief, error);
    }
    warn(self, NULL, "unreadable_record", damage);
    return ct_summary_add_unreadable(&self->summary, path, damage, error);
}

static ct_brief_source source_of(report *self) {
    return (ct_brief_source){.exec = &self->exec,
                             .folder = self->folder,
                             .paths = self->paths,
                             .count = self->count,
                             .keeps_thumbnails = self->count <= MOST_EMBEDDED_THUMBNAILS,
                             .pictures = self->has_picture_files ? &self->pictures : NULL};
}

static ctpipe_status read_records(report *self) {
    CT_TRY(ct_summary_reserve(&self->summary, self->count, self->exec.error));
    ct_brief_source source = source_of(self);
    return ct_each_brief(&source, true, take_brief, self);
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

typedef struct formatting {
    const ct_summary *summary;
    row_function *add_row;
    size_t first;
    ct_text pieces[PIECES_AT_ONCE];
} formatting;

static void format_pieces(void *context, int64_t begin, int64_t end, int thread) {
    formatting *work = context;
    for (int64_t piece = begin; piece < end; piece++) {
        ct_text text = work->pieces[piece]; /* a copy, since neighbours share a cache line */
        size_t first = work->first + (size_t)piece * ROWS_IN_A_PIECE;
        for (size_t i = first; i < CT_MIN(first + ROWS_IN_A_PIECE, work->summary->row_count); i++)
            work->add_row(&text, work->summary, &work->summary->rows[i]);
        work->pieces[piece] = text;
    }
}

/* Most of the time goes into turning numbers into text, so all threads share that. */
static ctpipe_status write_rows(report *self, row_function *add_row) {
    formatting work = {.summary = &self->summary, .add_row = add_row};
    ctpipe_status status = CTPIPE_OK;
    while (status == CTPIPE_OK && work.first < self->summary.row_count) {
        size_t pieces = (self->summary.row_count - work.first - 1) / ROWS_IN_A_PIECE + 1;
        status = ct_parallel(&self->exec, (int64_t)CT_MIN(pieces, PIECES_AT_ONCE), 1, format_pieces,
                             &work);
        for (ct_text *piece = work.pieces; piece < work.pieces + PIECES_AT_ONCE; piece++) {
            self->pending.failed |= piece->failed;
            ct_text_append(&self->pending, piece->data, piece->length);
            piece->length = 0;
        }
        if (status == CTPIPE_OK)
            status = flush(self, FLUSH_BYTES);
        work.first += (size_t)PIECES_AT_ONCE * ROWS_IN_A_PIECE;
    }
    for (size_t i = 0; i < PIECES_AT_ONCE; i++)
        ct_text_free(&work.pieces[i]);
    return status;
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
    CT_TRY(ct_place_begin(&place, &self->exec, self->folder->path, name));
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
    CT_TRY(ct_record_list(&self->summary.arena, self->folder->path, &self->paths, &self->count,
                          error));
    self->has_picture_files = self->thumbnails && self->count > MOST_EMBEDDED_THUMBNAILS;
    if (self->thumbnails)
        CT_TRY(ct_pictures_open(&self->pictures, self->folder, error));
    CT_TRY(replace_file(self, CT_REPORT_PAGE, write_page));
    ct_pictures_remove_unneeded(&self->pictures);
    CT_TRY(replace_file(self, CT_REPORT_TABLE, write_csv));
    ct_brief_source source = source_of(self);
    return ct_tables_write(&self->tables, self->context, &source);
}

ctpipe_status ct_report_write(ctpipe_context *context, const ct_folder *folder, bool thumbnails,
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
    ct_arena_free(&self->pictures.arena);
    ct_arena_free(&self->summary.arena);
    ct_free(self);
    return status;
}
