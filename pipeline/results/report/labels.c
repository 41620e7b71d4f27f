/* What the report keeps of label_stats: each label's volume, and its mean in each channel. */
#include "pipeline/results/report/summary.h"

/* Labels go by name where they have one, since each structure set numbers its own. Records mostly
 * list them alike, so the search begins where `index` points. It ends as CT_MAX_RESULT_COLUMNS if
 * there is no room for another. */
static ctpipe_status find_measure(ct_summary *summary, ct_label_measure wanted, size_t *index,
                                  ctpipe_error *error) {
    size_t count = summary->label_measure_count;
    for (size_t i = 0; i < count; i++) {
        size_t candidate = (*index + i) % count;
        const ct_label_measure *known = &summary->label_measures[candidate];
        if (strcmp(known->label, wanted.label) == 0 &&
            strcmp(known->channel, wanted.channel) == 0) {
            *index = candidate;
            return CTPIPE_OK;
        }
    }
    *index = count;
    if (count == CT_MAX_RESULT_COLUMNS) {
        summary->has_more_results = true;
        return CTPIPE_OK;
    }
    ct_label_measure *added = &summary->label_measures[summary->label_measure_count++];
    added->label = ct_arena_printf(&summary->arena, error, "%s", wanted.label);
    added->channel = ct_arena_printf(&summary->arena, error, "%s", wanted.channel);
    return added->label && added->channel ? CTPIPE_OK : CTPIPE_ERROR_MEMORY;
}

/* Of several such stages, the last describes the result. */
static const ct_rows *label_stats_of(const ct_record *record) {
    for (size_t i = record->stage_count; i-- > 0;) {
        const ct_rows *table = &record->stages[i].table;
        if (table->name && strcmp(table->name, CT_LABEL_STATS_TABLE) == 0)
            return table;
    }
    return NULL;
}

static ct_cell cell_at(const ct_rows *table, size_t row, int column) {
    return column < 0 ? (ct_cell){.number = NAN} : ct_rows_cell(table, row, column);
}

ctpipe_status ct_summary_note_labels(ct_summary *summary, const ct_record *record,
                                     ct_summary_row *row, ctpipe_error *error) {
    const ct_rows *table = label_stats_of(record);
    if (!table)
        return CTPIPE_OK;
    /* The last is for the measures that find no room. */
    double numbers[CT_MAX_RESULT_COLUMNS + 1];
    for (size_t i = 0; i < CT_COUNT(numbers); i++)
        numbers[i] = NAN;
    int value = ct_rows_column(table, "label"), name = ct_rows_column(table, "name");
    int volume = ct_rows_column(table, "volume_ml"), mean = ct_rows_column(table, "mean");
    int channel = ct_rows_column(table, "channel");
    size_t index = 0;
    for (size_t i = 0; i < table->row_count; i++) {
        char numbered[sizeof "label " + sizeof(ct_number_text)] = "label ";
        ct_number_text digits = ct_number(cell_at(table, i, value).number);
        memcpy(numbered + strlen(numbered), digits.text, strlen(digits.text) + 1);
        const char *label = cell_at(table, i, name).text, *in = cell_at(table, i, channel).text;
        label = label ? label : numbered;
        CT_TRY(find_measure(summary, (ct_label_measure){label, ""}, &index, error));
        /* Labels of one name count together. A label's volume is repeated for each channel. */
        double ml = cell_at(table, i, volume).number, own_mean = cell_at(table, i, mean).number;
        if (i == 0 || cell_at(table, i, value).number != cell_at(table, i - 1, value).number)
            numbers[index] = isnan(numbers[index]) ? ml : numbers[index] + ml;
        double share = ml / numbers[index];
        CT_TRY(find_measure(summary, (ct_label_measure){label, in ? in : "image"}, &index, error));
        numbers[index] =
            isnan(numbers[index]) ? own_mean : numbers[index] + share * (own_mean - numbers[index]);
    }
    row->label_number_count = summary->label_measure_count;
    row->label_numbers =
        ct_arena_alloc(&summary->arena, row->label_number_count, sizeof *numbers, error);
    if (!row->label_numbers)
        return CTPIPE_ERROR_MEMORY;
    memcpy(row->label_numbers, numbers, row->label_number_count * sizeof *numbers);
    return CTPIPE_OK;
}
