/* What shows only when the cases of a folder are seen together: that they were made by different
 * stages, lie differently, or claim one file. */
#include "core/volume/grid.h"
#include "pipeline/results/record/defaults.h"
#include "pipeline/results/report/summary.h"

#include <stdlib.h>
#include <xxhash.h>

/* ---- Noting each record ---- */

/* Recorded parameters are spread over indented lines. */
static void add_on_one_line(ct_text *text, const char *json) {
    while (*json) {
        size_t length = strcspn(json, "\n");
        ct_text_append(text, json, length);
        json += length;
        if (!*json)
            break;
        ct_text_add(text, length > 0 && json[-1] == ',' ? " " : "");
        json += 1 + strspn(json + 1, " ");
    }
}

/* With a registry, the defaults that built-in stages have gained since are filled in, so that old
 * and new records of one config give one text. */
static ctpipe_status describe_stages(ct_text *text, const ct_record *record,
                                     const ct_registry *registry, ct_arena *scratch,
                                     ctpipe_error *error) {
    ct_text_add(text, record->stage_count == 0 ? "no stages" : "");
    for (size_t i = 0; i < record->stage_count; i++) {
        const ct_record_stage *stage = &record->stages[i];
        const ct_registered_stage *known =
            registry && !stage->plugin ? ct_registry_find(registry, stage->name) : NULL;
        const char *parameters = stage->parameters;
        if (known && !known->plugin)
            CT_TRY(ct_fill_recorded_defaults(scratch, known->stage->parameters, stage->parameters,
                                             &parameters, error));
        ct_text_add(text, i > 0 ? "; " : "");
        ct_text_add(text, stage->name);
        ct_text_add(text, " ");
        if (stage->plugin)
            ct_text_printf(text, "(plugin %s) ", stage->plugin);
        add_on_one_line(text, parameters);
    }
    return text->failed ? ct_fail_memory(error) : CTPIPE_OK;
}

/* Filling in defaults is slow, and most records are like the one before. */
static ctpipe_status note_stages(ct_summary *summary, const ct_record *record, ct_summary_row *row,
                                 ctpipe_error *error) {
    ct_text text = {0};
    ct_arena scratch = {0};
    ctpipe_status status = describe_stages(&text, record, NULL, &scratch, error);
    uint64_t key = status == CTPIPE_OK ? XXH3_64bits(text.data, text.length) : 0;
    if (status == CTPIPE_OK && summary->latest_stages && key == summary->latest_stages_key) {
        status = ct_tally_add(&summary->stages, &summary->arena, summary->latest_stages, error);
    } else if (status == CTPIPE_OK) {
        text.length = 0;
        status = describe_stages(&text, record, summary->registry, &scratch, error);
        if (status == CTPIPE_OK)
            status = ct_tally_add(&summary->stages, &summary->arena, text.data, error);
    }
    if (status == CTPIPE_OK) {
        row->stages = summary->latest_stages = summary->stages.latest;
        summary->latest_stages_key = key;
    }
    ct_text_free(&text);
    ct_arena_free(&scratch);
    return status;
}

/* A hash in place of the path, since a batch of pictures can have millions. */
typedef struct ct_claim {
    uint64_t path;
    size_t row;
} claim;

static ctpipe_status note_outputs(ct_summary *summary, const ct_record *record,
                                  ctpipe_error *error) {
    for (size_t i = 0; i < record->output_count; i++) {
        const char *path = record->outputs[i].facts.path;
        summary->claims = ct_arena_grow(&summary->arena, summary->claims, summary->claim_count,
                                        sizeof(claim), error);
        if (!summary->claims)
            return CTPIPE_ERROR_MEMORY;
        summary->claims[summary->claim_count++] =
            (claim){XXH3_64bits(path, strlen(path)), summary->row_count - 1};
    }
    return CTPIPE_OK;
}

ctpipe_status ct_summary_note_result(ct_summary *summary, const ct_record *record,
                                     ct_summary_row *row, ctpipe_error *error) {
    CT_TRY(note_stages(summary, record, row, error));
    CT_TRY(note_outputs(summary, record, error));
    if (!row->orientation[0])
        return CTPIPE_OK;
    CT_TRY(ct_tally_add(&summary->orientations, &summary->arena, row->orientation, error));
    memcpy(row->result_orientation, row->orientation, sizeof row->orientation);
    if (record->stage_count > 0 && record->stages[record->stage_count - 1].has_run)
        ct_grid_orientation(&record->stages[record->stage_count - 1].grid, row->result_orientation);
    return ct_tally_add(&summary->result_orientations, &summary->arena, row->result_orientation,
                        error);
}

/* ---- Warning ---- */

static ctpipe_status flag_stages(ct_summary *summary, ctpipe_error *error) {
    ct_tally *stages = &summary->stages;
    if (stages->count < 2)
        return CTPIPE_OK;
    ct_tally_sort(stages);
    for (ct_summary_row *row = summary->rows; row < summary->rows + summary->row_count; row++) {
        row->stages_number = row->stages ? 1 + ct_tally_find(stages, row->stages) : 0;
        if (row->stages_number > 1)
            CT_TRY(ct_warn(&row->warnings, error, "mixed_stages",
                           "made by the stages numbered %zu, which differ from those numbered 1",
                           row->stages_number));
    }
    return ct_warn(&summary->warnings, error, "mixed_stages",
                   "the folder's cases were made by %zu different lists of stages, which "
                   "report.html shows; run one config over them all, or give each its own output "
                   "folder",
                   stages->count);
}

/* Scans that lie differently do no harm once a stage has reoriented them. */
static ctpipe_status flag_orientations(ct_summary *summary, ctpipe_error *error) {
    ct_tally *results = &summary->result_orientations;
    ct_tally_sort(&summary->orientations);
    ct_tally_sort(results);
    if (results->count < 2)
        return CTPIPE_OK;
    const char *usual = results->kinds[0].name;
    for (ct_summary_row *row = summary->rows; row < summary->rows + summary->row_count; row++)
        if (row->result_orientation[0] && strcmp(row->result_orientation, usual) != 0)
            CT_TRY(ct_warn(&row->warnings, error, "mixed_orientations",
                           "its result is stored as %s, and the batch's most often as %s",
                           row->result_orientation, usual));
    const char *counts = ct_tally_text(results, &summary->arena, error);
    if (!counts)
        return CTPIPE_ERROR_MEMORY;
    return ct_warn(&summary->warnings, error, "mixed_orientations",
                   "the results are stored in different orientations (%s), so their arrays are "
                   "flipped or turned against each other; begin the stages with `reorient: {to: "
                   "%s}`",
                   counts, usual);
}

static int by_path_and_row(const void *left, const void *right) {
    const claim *a = left, *b = right;
    if (a->path != b->path)
        return a->path < b->path ? -1 : 1;
    return (a->row > b->row) - (a->row < b->row);
}

static ctpipe_status warn_of_sharing(ct_warnings *warnings, const char *one, const char *other,
                                     ctpipe_error *error) {
    return ct_warn(warnings, error, "shared_output",
                   "the cases \"%s\" and \"%s\" list one output file, which only one of them can "
                   "have written; put {case} in its path, and run both again",
                   one, other);
}

/* A run settles this when it finds the file in its way. Release 0.1.0 did not, and the file may
 * have been gone. */
static ctpipe_status flag_shared_outputs(ct_summary *summary, ctpipe_error *error) {
    claim *claims = summary->claims;
    if (summary->claim_count > 0)
        qsort(claims, summary->claim_count, sizeof *claims, by_path_and_row);
    bool is_first = true;
    for (size_t i = 1; i < summary->claim_count; i++) {
        ct_summary_row *one = &summary->rows[claims[i - 1].row];
        ct_summary_row *other = &summary->rows[claims[i].row];
        if (claims[i - 1].path != claims[i].path || one == other)
            continue;
        CT_TRY(warn_of_sharing(&one->warnings, one->name, other->name, error));
        CT_TRY(warn_of_sharing(&other->warnings, one->name, other->name, error));
        if (is_first)
            CT_TRY(warn_of_sharing(&summary->warnings, one->name, other->name, error));
        is_first = false;
    }
    return CTPIPE_OK;
}

ctpipe_status ct_summary_flag_mixtures(ct_summary *summary, ctpipe_error *error) {
    summary->warnings.arena = &summary->arena;
    CT_TRY(flag_stages(summary, error));
    CT_TRY(flag_orientations(summary, error));
    return flag_shared_outputs(summary, error);
}
