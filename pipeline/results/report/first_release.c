/* Release 0.1.0 noted no checksums of its reports, so they have to be told from a user's files by
 * what they hold. */
#include "io/file/path.h"
#include "pipeline/results/report/files.h"
#include "pipeline/results/report/report.h"

/* Every page of that release is the same before and after its cases. */
enum { PAGE_HEAD_BYTES = 5037, PAGE_TAIL_BYTES = 12587 };
#define PAGE_FRAME_CHECKSUM "xxh3:d3c5e42430e536c88c82a4fa956f6f7c"

static ctpipe_status check_page(const char *path, ct_file_facts *facts, bool *is,
                                ctpipe_error *error) {
    ct_infile *file;
    CT_TRY(ct_infile_open(path, &file, error));
    char frame[PAGE_HEAD_BYTES + PAGE_TAIL_BYTES];
    int64_t tail = ct_infile_facts(file)->bytes - PAGE_TAIL_BYTES;
    *is = tail > PAGE_HEAD_BYTES && ct_infile_peek(file, 0, frame, PAGE_HEAD_BYTES) &&
          ct_infile_peek(file, tail, frame + PAGE_HEAD_BYTES, PAGE_TAIL_BYTES) &&
          strcmp(ct_checksum_of(frame, sizeof frame).text, PAGE_FRAME_CHECKSUM) == 0;
    ctpipe_status status = *is ? ct_infile_finish(file, facts, error) : CTPIPE_OK;
    ct_infile_close(file);
    return status;
}

static ctpipe_status summarise(ct_summary *summary, const char *folder, ctpipe_error *error) {
    char **paths;
    size_t count;
    CT_TRY(ct_record_list(&summary->arena, folder, &paths, &count, error));
    CT_TRY(ct_summary_reserve(summary, count, error));
    for (size_t i = 0; i < count; i++) {
        ct_arena arena = {0};
        ct_record record;
        ctpipe_status status = ct_record_load(&arena, paths[i], &record, error);
        if (status == CTPIPE_OK)
            status = ct_summary_add(summary, &record, error);
        ct_arena_free(&arena);
        CT_TRY(status);
    }
    return ct_summary_flag_outliers(summary, error);
}

/* People add notes to a table, so only the very text that the records give will do. */
static ctpipe_status check_table(const char *folder, const char *path, ct_file_facts *facts,
                                 bool *is, ctpipe_error *error) {
    CT_TRY(ct_file_checksum(path, facts, error));
    ct_summary summary = {.is_as_first_release = true};
    ct_text text = {0};
    ctpipe_status status = summarise(&summary, folder, error);
    ct_csv_header(&text, &summary);
    for (size_t i = 0; status == CTPIPE_OK && i < summary.row_count; i++)
        ct_csv_row(&text, &summary, &summary.rows[i]);
    *is = !text.failed &&
          strcmp(ct_checksum_of(text.data, text.length).text, facts->checksum.text) == 0;
    ct_text_free(&text);
    ct_arena_free(&summary.arena);
    return status;
}

bool ct_report_is_from_first_release(const char *folder, const char *name, ct_checksum *checksum) {
    ct_arena arena = {0};
    ctpipe_error ignored;
    ct_file_facts facts = {0};
    bool is = false;
    const char *path = ct_path_join(&arena, folder, name, &ignored);
    ctpipe_status status = CTPIPE_ERROR_MEMORY;
    if (path)
        status = strcmp(name, CT_REPORT_PAGE) == 0
                     ? check_page(path, &facts, &is, &ignored)
                     : check_table(folder, path, &facts, &is, &ignored);
    ct_arena_free(&arena);
    *checksum = facts.checksum;
    return status == CTPIPE_OK && is;
}
