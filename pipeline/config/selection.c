#include "pipeline/config/selection.h"

#include "pipeline/config/parameters/parameter.h"

static const ctpipe_parameter one_glob[] = {{.kind = CTPIPE_PARAMETER_TEXT}, {0}};

static const ctpipe_parameter range_fields[] = {
    {"min", CTPIPE_PARAMETER_NUMBER, .help = "The lowest value to take."},
    {"max", CTPIPE_PARAMETER_NUMBER, .help = "The highest value to take."},
    {0}};

static const ctpipe_parameter condition_forms[] = {
    {.kind = CTPIPE_PARAMETER_LIST, .parts = one_glob, .min_count = 1},
    {.kind = CTPIPE_PARAMETER_FIELDS, .parts = range_fields},
    {0}};

static const ctpipe_parameter where_entry[] = {
    {.kind = CTPIPE_PARAMETER_TEXT},
    {.kind = CTPIPE_PARAMETER_ONE_OF, .parts = condition_forms},
    {0}};

const ctpipe_parameter ct_select_fields[] = {
    {"modality", CTPIPE_PARAMETER_TEXT, .help = "The DICOM modality to take.", .fallback = "CT"},
    {"min_slices", CTPIPE_PARAMETER_INTEGER, .help = "The fewest slices of a series to take.",
     .fallback = "3", .min = 1, .max = 1 << 20},
    {"description", CTPIPE_PARAMETER_TEXT,
     .help = "A glob that the series description must match."},
    {"where", CTPIPE_PARAMETER_TABLE, .parts = where_entry,
     .help =
         "A map from DICOM keywords to what each must be: a glob, a list of them, or {min, max}."},
    {"best", CTPIPE_PARAMETER_CHOICE, .choices = "thinnest|longest",
     .help = "Takes only this one of each study's selected series."},
    {0}};

static ctpipe_status check_range(const ct_document *document, const ctpipe_value *range) {
    const ctpipe_value *min = ct_value_member(range, "min"), *max = ct_value_member(range, "max");
    if (!min && !max)
        return ct_fail_at(document, range->key, "where: %s needs a glob, a list, or 'min' or 'max'",
                          range->key->text);
    if (min && max && min->number > max->number)
        return ct_fail_at(document, min, "where: the 'min' of %s is above its 'max'",
                          range->key->text);
    return CTPIPE_OK;
}

ctpipe_status ct_read_selection(const ct_document *document, const ctpipe_value *map,
                                ct_input_settings *input) {
    const ctpipe_value *select = ct_value_member(map, "select");
    const ctpipe_value *description = ct_value_member(select, "description");
    const ctpipe_value *best = ct_value_member(select, "best");
    input->modality = ct_value_member(select, "modality")->text;
    input->description = description ? description->text : NULL;
    input->min_slices = (int64_t)ct_value_member(select, "min_slices")->number;
    input->where = ct_value_member(select, "where");
    input->best = best ? (ct_best)(CT_BEST_THINNEST + (int)best->number) : CT_BEST_ALL;
    input->tags = ct_value_member(map, "tags");
    input->keep = ct_value_member(map, "keep");
    input->read.interpolates_uneven = ct_value_member(map, "uneven")->number > 0;
    for (const ctpipe_value *test = input->where ? input->where->first : NULL; test;
         test = test->next)
        if (test->kind == CTPIPE_VALUE_MAP)
            CT_TRY(check_range(document, test));
    if (input->keep && !ct_value_member(map, "manifest"))
        return ct_fail_at(document, input->keep,
                          "input: 'keep' names columns of a 'manifest', and there is none; for "
                          "DICOM tags, use 'tags'");
    return CTPIPE_OK;
}
