#include "pipeline/commands/compare/folders.h"

#include "pipeline/commands/compare/listing.h"
#include "pipeline/commands/compare/pair.h"

#include <string.h>

typedef enum verdict { SAME, DIFFERENT, ONLY_IN_A, ONLY_IN_B, UNREADABLE, VERDICT_COUNT } verdict;

static const struct {
    const char *code, *text;
} VERDICTS[] = {{"same", "same"},
                {"different", "different"},
                {"only_in_a", "only in A"},
                {"only_in_b", "only in B"},
                {"unreadable", "unreadable"}};

typedef struct folders {
    ctpipe_context *context;
    ct_exec *exec;
    const ctpipe_compare_options *options;
    ct_listing listings[2];
    size_t counts[VERDICT_COUNT];
    ct_text text;
    json_t *files; /* for JSON, in place of the text */
} folders;

/* ---- What is said ---- */

static void add_indented(ct_text *text, const ct_pair *pair) {
    ct_text lines = {0};
    ct_pair_add_text(pair, &lines);
    text->failed |= lines.failed;
    for (size_t start = 0, length; !lines.failed && start < lines.length; start += length) {
        length = strcspn(lines.data + start, "\n") + 1;
        ct_text_add(text, "  ");
        ct_text_append(text, lines.data + start, length);
    }
    ct_text_free(&lines);
}

/* `pair` is NULL for a file that was not compared. */
static void report(folders *self, const char *path, verdict outcome, const ct_pair *pair) {
    const char *cause = outcome == UNREADABLE ? self->exec->error->message : NULL;
    self->counts[outcome]++;
    if (self->options->format == CTPIPE_FORMAT_JSON) {
        json_t *file =
            json_pack("{s:o, s:s}", "path", ct_json_string(path), "status", VERDICTS[outcome].code);
        file = cause ? ct_json_put(file, "error", ct_json_string(cause)) : file;
        self->files = ct_json_push(self->files, pair ? ct_pair_add_json(pair, file) : file);
        return;
    }
    if (outcome == SAME && pair->outcome != CT_BY_LABEL)
        return;
    ct_text_printf(&self->text, "%s: ", VERDICTS[outcome].text);
    ct_text_add_printable(&self->text, cause ? cause : path);
    ct_text_add(&self->text, "\n");
    if (pair)
        add_indented(&self->text, pair);
}

static ctpipe_status finish(folders *self, const char *const paths[2], bool *same, char **text) {
    size_t total = 0;
    for (verdict each = SAME; each < VERDICT_COUNT; each++)
        total += self->counts[each];
    *same = self->counts[SAME] == total;
    if (self->options->format != CTPIPE_FORMAT_JSON) {
        ct_text_printf(&self->text, "%zu file%s: %zu same", total, total == 1 ? "" : "s",
                       self->counts[SAME]);
        for (verdict each = DIFFERENT; each < VERDICT_COUNT; each++)
            if (self->counts[each] > 0)
                ct_text_printf(&self->text, ", %zu %s", self->counts[each], VERDICTS[each].text);
        ct_text_add(&self->text, "\n");
        return ct_text_finish(&self->text, text, self->exec->error);
    }
    json_t *counts = json_object();
    for (verdict each = SAME; each < VERDICT_COUNT; each++)
        counts =
            ct_json_put(counts, VERDICTS[each].code, json_integer((json_int_t)self->counts[each]));
    json_t *all =
        json_pack("{s:o, s:o, s:b, s:o, s:O}", "a", ct_json_string(paths[0]), "b",
                  ct_json_string(paths[1]), "same", *same, "counts", counts, "files", self->files);
    ctpipe_status status = ct_json_dump(all, text, self->exec->error);
    json_decref(all);
    return status;
}

/* ---- Pairing ---- */

/* Results often hold images beside their labels, and Dice would say little about those. */
static ct_pair_reading reading_of(const folders *self, const ct_listed_file *a,
                                  const ct_listed_file *b) {
    if (!self->options->as_labels || a->is_picture)
        return CT_READ_AS_VALUES;
    bool are_recorded = self->listings[0].has_labels || self->listings[1].has_labels;
    return !are_recorded || a->is_labels || b->is_labels ? CT_READ_AS_LABELS_IF_FIT
                                                         : CT_READ_AS_VALUES;
}

static ctpipe_status compare_files(folders *self, const ct_listed_file *a,
                                   const ct_listed_file *b) {
    ct_arena arena = {0};
    ct_warnings warnings = {.arena = &arena};
    ct_pair pair;
    ctpipe_status status = ct_compare_pair(self->exec, (const char *[]){a->path, b->path},
                                           self->options, reading_of(self, a, b), &warnings, &pair);
    if (status == CTPIPE_OK)
        report(self, a->relative, pair.same ? SAME : DIFFERENT, &pair);
    if (status == CTPIPE_ERROR_INPUT) {
        report(self, a->relative, UNREADABLE, NULL);
        status = self->exec->error->status = CTPIPE_OK;
    }
    ct_context_emit_warnings(self->context, NULL, &warnings);
    ct_arena_free(&arena);
    return status;
}

static ctpipe_status compare_all(folders *self) {
    const ct_listing *a = &self->listings[0], *b = &self->listings[1];
    for (size_t i = 0, k = 0; i < a->count || k < b->count;) {
        int order = i == a->count   ? 1
                    : k == b->count ? -1
                                    : strcmp(a->files[i].relative, b->files[k].relative);
        if (order < 0)
            report(self, a->files[i++].relative, ONLY_IN_A, NULL);
        else if (order > 0)
            report(self, b->files[k++].relative, ONLY_IN_B, NULL);
        else
            CT_TRY(compare_files(self, &a->files[i++], &b->files[k++]));
    }
    return CTPIPE_OK;
}

ctpipe_status ct_compare_folders(ctpipe_context *context, ct_exec *exec, ct_arena *arena,
                                 const char *const paths[2], const ctpipe_compare_options *options,
                                 bool *same, char **text) {
    folders self = {.context = context, .exec = exec, .options = options};
    for (int side = 0; side < 2; side++) {
        CT_TRY(ct_list_results(exec, arena, paths[side], &self.listings[side]));
        if (options->as_labels)
            CT_TRY(ct_mark_labels(paths[side], &self.listings[side], exec->error));
    }
    if (self.listings[0].count + self.listings[1].count == 0)
        return ct_fail(exec->error, CTPIPE_ERROR_INPUT,
                       "%s and %s: there is nothing to compare; each must hold volumes or "
                       "pictures, or directly the files of a DICOM series",
                       paths[0], paths[1]);
    if (options->format == CTPIPE_FORMAT_JSON && !(self.files = json_array()))
        return ct_fail_memory(exec->error);
    ctpipe_status status = compare_all(&self);
    if (status == CTPIPE_OK)
        status = finish(&self, paths, same, text);
    json_decref(self.files);
    ct_text_free(&self.text);
    return status;
}
