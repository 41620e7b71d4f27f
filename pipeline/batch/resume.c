#include "pipeline/batch/resume.h"

#include "io/file/path.h"
#include "pipeline/results/record/defaults.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

ctpipe_status ct_earlier_record(ct_arena *arena, const char *output_folder, const char *name,
                                ct_record *record, ctpipe_error *error) {
    *record = (ct_record){0};
    const char *path = ct_record_path(arena, output_folder, name, error);
    if (!path)
        return CTPIPE_ERROR_MEMORY;
    struct stat facts;
    if (stat(path, &facts) != 0)
        return errno == ENOENT ? CTPIPE_OK : ct_fail_errno(error, CTPIPE_ERROR_INPUT, "open", path);
    if (!S_ISREG(facts.st_mode) || (size_t)facts.st_size > CT_MAX_RECORD_BYTES)
        return CTPIPE_OK;
    char *text;
    size_t size;
    CT_TRY(ct_file_slurp(arena, path, CT_MAX_RECORD_BYTES, &text, &size, error));
    ctpipe_error damage;
    ctpipe_status status = ct_record_parse(arena, text, size, record, &damage);
    if (status == CTPIPE_OK && strcmp(record->name, name) != 0)
        *record = (ct_record){0};
    return status == CTPIPE_ERROR_MEMORY ? ct_fail_memory(error) : CTPIPE_OK;
}

static bool same_text(const char *a, const char *b) {
    return a && b ? strcmp(a, b) == 0 : a == b;
}

static bool equal_stages(const ct_record *a, const ct_record *b) {
    if (a->stage_count != b->stage_count)
        return false;
    for (size_t i = 0; i < a->stage_count; i++) {
        const ct_record_stage *first = &a->stages[i], *second = &b->stages[i];
        if (!same_text(first->name, second->name) || !same_text(first->plugin, second->plugin) ||
            !same_text(first->parameters, second->parameters))
            return false;
    }
    return true;
}

/* Where a stage differs from the planned one only by defaults that it has gained since, the record
 * is brought up to date. */
static ctpipe_status adopt_new_defaults(ct_case *item, const ct_record *planned, ct_record *earlier,
                                        ctpipe_error *error) {
    for (size_t i = 0; i < CT_MIN(planned->stage_count, earlier->stage_count); i++) {
        const ct_record_stage *now = &planned->stages[i];
        ct_record_stage *then = &earlier->stages[i];
        if (!same_text(now->name, then->name) || same_text(now->parameters, then->parameters))
            continue;
        const char *filled;
        CT_TRY(ct_fill_recorded_defaults(&item->arena, item->config->steps[i].stage->parameters,
                                         then->parameters, &filled, error));
        if (same_text(filled, now->parameters))
            then->parameters = now->parameters;
    }
    return CTPIPE_OK;
}

ctpipe_status ct_same_stages(ct_case *item, const ct_record *planned, ct_record *earlier,
                             bool *same, ctpipe_error *error) {
    CT_TRY(adopt_new_defaults(item, planned, earlier, error));
    *same = equal_stages(planned, earlier);
    return CTPIPE_OK;
}

static bool has_contents(const char *path, const ct_file_facts *recorded) {
    ct_file_facts facts;
    ctpipe_error ignored;
    return ct_file_checksum(path, &facts, &ignored) == CTPIPE_OK &&
           facts.bytes == recorded->bytes &&
           strcmp(facts.checksum.text, recorded->checksum.text) == 0;
}

typedef struct judge {
    const ct_exec *exec;
    bool is_touched;
} judge;

/* Two files can share a size and a time, so one at another path has to be read as well. */
static bool is_unchanged(judge *state, const ct_file_facts *present, bool is_moved,
                         ct_file_facts *recorded) {
    if (present->bytes != recorded->bytes)
        return false;
    if (present->mtime_ns == recorded->mtime_ns && !is_moved)
        return true;
    if (state->exec && (ct_cancelled(state->exec) || !has_contents(present->path, recorded)))
        return false;
    state->is_touched = true;
    recorded->mtime_ns = present->mtime_ns;
    return true;
}

static bool same_inputs(judge *state, const ct_record *planned, ct_record *earlier) {
    if (planned->input_count != earlier->input_count)
        return false;
    for (size_t i = 0; i < planned->stage_count; i++)
        if (!same_text(planned->stages[i].depends_on, earlier->stages[i].depends_on))
            return false;
    for (size_t i = 0; i < planned->input_count; i++) {
        const ct_file_facts *present = &planned->inputs[i].facts;
        ct_file_facts *recorded = &earlier->inputs[i].facts;
        const char *path = ct_recorded_path(&planned->inputs[i]);
        if (!same_text(planned->inputs[i].role, earlier->inputs[i].role) ||
            planned->inputs[i].acquisition != earlier->inputs[i].acquisition ||
            !is_unchanged(state, present, !same_text(path, recorded->path), recorded))
            return false;
        recorded->path = path;
        earlier->inputs[i].series = planned->inputs[i].series;
    }
    return true;
}

static ctpipe_status check_outputs(judge *state, ct_arena *arena, const char *output_folder,
                                   ct_record *earlier, bool *same, ctpipe_error *error) {
    for (size_t i = 0; *same && i < earlier->output_count; i++) {
        ct_file_facts *recorded = &earlier->outputs[i].facts, present;
        char *relative = ct_arena_copy(arena, recorded->path, strlen(recorded->path), error);
        char *path = relative ? ct_path_join(arena, output_folder, relative, error) : NULL;
        if (!path)
            return CTPIPE_ERROR_MEMORY;
        ctpipe_error ignored;
        *same = ct_output_path_check(relative, &ignored) == CTPIPE_OK &&
                ct_file_stat(path, &present, &ignored) == CTPIPE_OK &&
                is_unchanged(state, &present, false, recorded);
    }
    return CTPIPE_OK;
}

ctpipe_status ct_judge_record(ct_case *item, const ct_exec *exec, const char *output_folder,
                              ct_record *earlier, ct_verdict *verdict, ctpipe_error *error) {
    *verdict = CT_VERDICT_REDO;
    if (!earlier->name || earlier->status != CT_RECORD_OK)
        return CTPIPE_OK;
    ct_record planned;
    CT_TRY(ct_record_of_case(item, &planned, error));
    bool same;
    CT_TRY(ct_same_stages(item, &planned, earlier, &same, error));
    judge state = {.exec = exec};
    same = same && same_text(planned.settings, earlier->settings) &&
           same_inputs(&state, &planned, earlier);
    CT_TRY(check_outputs(&state, &item->arena, output_folder, earlier, &same, error));
    /* Other tags in the record are no reason to compute the case again. */
    if (same && !ct_record_same_acquisition(&planned, earlier)) {
        state.is_touched = true;
        earlier->acquisition = planned.acquisition;
        earlier->acquisition_count = planned.acquisition_count;
    }
    if (same)
        *verdict = state.is_touched ? CT_VERDICT_TOUCHED : CT_VERDICT_CURRENT;
    return CTPIPE_OK;
}

bool ct_looks_current(ct_case *item, const char *output_folder) {
    ct_record earlier;
    ct_verdict verdict;
    ctpipe_error error;
    return ct_earlier_record(&item->arena, output_folder, item->input->name, &earlier, &error) ==
               CTPIPE_OK &&
           ct_judge_record(item, NULL, output_folder, &earlier, &verdict, &error) == CTPIPE_OK &&
           verdict != CT_VERDICT_REDO;
}
