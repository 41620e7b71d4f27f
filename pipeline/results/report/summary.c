#include "pipeline/results/report/summary.h"

#include "core/base/letter_case.h"
#include "core/volume/grid.h"
#include "io/file/path.h"

#include <stdio.h>

static const char *const measure_names[CT_MEASURE_COUNT] = {
    "size_x",        "size_y",           "size_z",           "spacing_x",
    "spacing_y",     "spacing_z",        "output_size_x",    "output_size_y",
    "output_size_z", "output_spacing_x", "output_spacing_y", "output_spacing_z",
    "input_min",     "input_max",        "input_mean",       "seconds"};

size_t ct_summary_column_count(const ct_summary *summary) {
    return CT_MEASURE_COUNT + summary->result_count;
}

const char *ct_summary_column_name(const ct_summary *summary, size_t column) {
    return column < CT_MEASURE_COUNT ? measure_names[column]
                                     : summary->results[column - CT_MEASURE_COUNT];
}

double ct_summary_number(const ct_summary_row *row, size_t column) {
    return column < row->number_count ? row->numbers[column] : NAN;
}

ctpipe_status ct_summary_reserve(ct_summary *summary, size_t count, ctpipe_error *error) {
    summary->rows = ct_arena_alloc(&summary->arena, count + 1, sizeof *summary->rows, error);
    return summary->rows ? CTPIPE_OK : CTPIPE_ERROR_MEMORY;
}

static ctpipe_status keep(ct_summary *summary, const char *text, const char **kept,
                          ctpipe_error *error) {
    *kept = text ? ct_arena_copy(&summary->arena, text, strlen(text), error) : "";
    return *kept ? CTPIPE_OK : CTPIPE_ERROR_MEMORY;
}

/* ---- Numbers ---- */

static void measure_grid(const ctpipe_grid *grid, double *size, double *spacing) {
    for (int a = 0; a < 3; a++) {
        size[a] = (double)grid->size[a];
        spacing[a] = grid->spacing[a];
    }
}

static void measure(const ct_record *record, double *numbers) {
    const ct_record_file *image = ct_record_image(record);
    if (image)
        measure_grid(&image->grid, numbers + CT_MEASURE_SIZE, numbers + CT_MEASURE_SPACING);
    if (record->has_intensity) {
        numbers[CT_MEASURE_MIN] = record->min;
        numbers[CT_MEASURE_MAX] = record->max;
        numbers[CT_MEASURE_MEAN] = record->mean;
    }
    const ct_record_stage *stages = record->stages;
    size_t count = record->stage_count;
    if (record->status != CT_RECORD_OK || count == 0 || !stages[count - 1].has_run)
        return;
    measure_grid(&stages[count - 1].grid, numbers + CT_MEASURE_OUTPUT_SIZE,
                 numbers + CT_MEASURE_OUTPUT_SPACING);
    double seconds = 0;
    for (size_t i = 0; i < count; i++)
        seconds += stages[i].seconds;
    numbers[CT_MEASURE_SECONDS] = round(seconds * 1000) / 1000;
}

typedef struct column_name {
    char text[256];
} column_name;

/* "stats.mean", "stats.percentiles.99.5", and for the chain's second such stage "stats_2.mean". */
static column_name name_result(const ct_record *record, size_t stage, const ct_recorded *result) {
    const char *stage_name = record->stages[stage].name;
    size_t occurrence = 1;
    for (size_t i = 0; i < stage; i++)
        occurrence += strcmp(record->stages[i].name, stage_name) == 0;
    char suffix[24] = "";
    if (occurrence > 1)
        snprintf(suffix, sizeof suffix, "_%zu", occurrence);
    column_name name;
    snprintf(name.text, sizeof name.text, "%s%s.%s%s%s", stage_name, suffix,
             result->group ? result->group : "", result->group ? "." : "", result->name);
    return name;
}

/* Records mostly list their results alike, so the search begins where `index` points. It ends as
 * CT_MAX_RESULT_COLUMNS if there is no room for another. */
static ctpipe_status find_result(ct_summary *summary, const char *name, size_t *index,
                                 ctpipe_error *error) {
    for (size_t i = 0; i < summary->result_count; i++) {
        size_t candidate = (*index + i) % summary->result_count;
        if (strcmp(summary->results[candidate], name) == 0) {
            *index = candidate;
            return CTPIPE_OK;
        }
    }
    *index = summary->result_count;
    if (summary->result_count == CT_MAX_RESULT_COLUMNS) {
        summary->has_more_results = true;
        return CTPIPE_OK;
    }
    return keep(summary, name, &summary->results[summary->result_count++], error);
}

static ctpipe_status keep_numbers(ct_summary *summary, const ct_record *record, ct_summary_row *row,
                                  ctpipe_error *error) {
    /* The last is for the results that have no column. */
    double numbers[CT_MEASURE_COUNT + CT_MAX_RESULT_COLUMNS + 1];
    for (size_t i = 0; i < CT_COUNT(numbers); i++)
        numbers[i] = NAN;
    measure(record, numbers);
    size_t index = 0;
    for (size_t stage = 0; stage < record->stage_count; stage++)
        for (size_t i = 0; i < record->stages[stage].result_count; i++) {
            const ct_recorded *result = &record->stages[stage].results[i];
            column_name name = name_result(record, stage, result);
            CT_TRY(find_result(summary, name.text, &index, error));
            numbers[CT_MEASURE_COUNT + index++] = result->value;
        }
    if (record->has_mask && !summary->is_as_first_release) {
        CT_TRY(find_result(summary, CT_MASK_COLUMN, &index, error));
        numbers[CT_MEASURE_COUNT + index] = record->mask_ml;
    }
    size_t count = ct_summary_column_count(summary);
    row->numbers = ct_arena_alloc(&summary->arena, count, sizeof *numbers, error);
    if (!row->numbers)
        return CTPIPE_ERROR_MEMORY;
    memcpy(row->numbers, numbers, count * sizeof *numbers);
    row->number_count = count;
    return CTPIPE_OK;
}

/* ---- Tags ---- */

ct_tag ct_summary_tag(const ct_summary_row *row, size_t column) {
    return column < row->tag_count && row->tags[column].text ? row->tags[column]
                                                             : (ct_tag){"", "", CT_TAG_FREE_TEXT};
}

/* A manifest may well have a column such as `status`, and so has the summary. */
static bool is_taken(const char *name) {
    static const char *const own[] = {"case",        "status", "error", "warnings",
                                      "orientation", "device", "cause", "stages"};
    for (size_t i = 0; i < CT_COUNT(own) + CT_MEASURE_COUNT; i++)
        if (ct_same_word(name, i < CT_COUNT(own) ? own[i] : measure_names[i - CT_COUNT(own)]))
            return true;
    return false;
}

static ctpipe_status keep_tags(ct_summary *summary, const ct_record *record, ct_summary_row *row,
                               ctpipe_error *error) {
    if (record->acquisition_count == 0 || summary->is_as_first_release)
        return CTPIPE_OK;
    row->tag_count = CT_MIN(summary->tag_count + record->acquisition_count, CT_MAX_TAG_COLUMNS);
    if (!(row->tags = ct_arena_alloc(&summary->arena, row->tag_count, sizeof *row->tags, error)))
        return CTPIPE_ERROR_MEMORY;
    for (const ct_tag *tag = record->acquisition;
         tag < record->acquisition + record->acquisition_count; tag++) {
        column_name name;
        snprintf(name.text, sizeof name.text, "%s%s", is_taken(tag->name) ? "manifest:" : "",
                 tag->name);
        size_t column = 0;
        while (column < summary->tag_count && strcmp(summary->tags[column], name.text) != 0)
            column++;
        if (column == CT_MAX_TAG_COLUMNS)
            continue;
        if (column == summary->tag_count)
            CT_TRY(keep(summary, name.text, &summary->tags[summary->tag_count++], error));
        row->tags[column] = (ct_tag){summary->tags[column], .kind = tag->kind};
        CT_TRY(keep(summary, tag->text, &row->tags[column].text, error));
    }
    return CTPIPE_OK;
}

/* ---- Rows ---- */

static ct_summary_row *begin_row(ct_summary *summary, const char *status) {
    ct_summary_row *row = &summary->rows[summary->row_count++];
    *row = (ct_summary_row){.status = status, .device = "", .warnings = {.arena = &summary->arena}};
    return row;
}

ctpipe_status ct_summary_add(ct_summary *summary, const ct_record *record, ctpipe_error *error) {
    ct_summary_row *row = begin_row(summary, ct_record_status_name(record->status));
    row->is_ok = record->status == CT_RECORD_OK;
    row->is_skipped = record->status == CT_RECORD_SKIPPED;
    summary->totals.done += row->is_ok;
    summary->totals.skipped += row->is_skipped;
    summary->totals.failed += !row->is_ok && !row->is_skipped;

    CT_TRY(keep(summary, record->name, &row->name, error));
    CT_TRY(keep(summary, record->error, &row->error, error));
    CT_TRY(keep(summary, ct_record_cause(record), &row->cause, error));
    CT_TRY(keep(summary, record->device, &row->device, error));
    for (size_t i = 0; i < record->warning_count; i++)
        CT_TRY(ct_warn(&row->warnings, error, record->warnings[i].code, "%s",
                       record->warnings[i].message));
    const ct_record_file *image = ct_record_image(record);
    if (image && image->grid.space_code != 0)
        ct_grid_orientation(&image->grid, row->orientation);
    if (row->is_ok && !summary->is_as_first_release) {
        CT_TRY(ct_summary_note_result(summary, record, row, error));
        CT_TRY(ct_summary_note_labels(summary, record, row, error));
    }
    CT_TRY(keep_tags(summary, record, row, error));
    return keep_numbers(summary, record, row, error);
}

ctpipe_status ct_summary_add_brief(ct_summary *summary, const ct_brief *brief,
                                   ctpipe_error *error) {
    CT_TRY(ct_summary_add(summary, &brief->record, error));
    ct_summary_row *row = &summary->rows[summary->row_count - 1];
    row->identity = brief->identity;
    row->sources =
        ct_arena_alloc(&summary->arena, brief->source_count, sizeof *row->sources, error);
    if (!row->sources)
        return CTPIPE_ERROR_MEMORY;
    row->source_count = brief->source_count;
    for (size_t i = 0; i < row->source_count; i++) {
        CT_TRY(keep(summary, brief->sources[i].column, &row->sources[i].column, error));
        CT_TRY(keep(summary, brief->sources[i].text, &row->sources[i].text, error));
    }
    return CTPIPE_OK;
}

ctpipe_status ct_summary_add_unreadable(ct_summary *summary, const char *path, const char *reason,
                                        ctpipe_error *error) {
    ct_summary_row *row = begin_row(summary, "unreadable");
    row->cause = ct_cause_code(CT_CAUSE_UNREADABLE_RECORD);
    summary->totals.failed++;
    const char *file = ct_path_name(path);
    row->name =
        ct_arena_copy(&summary->arena, file, strlen(file) - strlen(CT_RECORD_EXTENSION), error);
    return row->name ? keep(summary, reason, &row->error, error) : CTPIPE_ERROR_MEMORY;
}
