#include "pipeline/stages/common/measuring.h"

enum { MAX_PERCENTILES = 101 };

static const ctpipe_parameter percent[] = {{.kind = CTPIPE_PARAMETER_NUMBER, .max = 100}, {0}};

static const ctpipe_parameter parameters[] = {
    {"within", CTPIPE_PARAMETER_CHOICE, CTPIPE_FLAG_NAMES_ROLE,
     .help = "count only the voxels where this volume is above 0", .choices = "labels|mask"},
    {"percentiles", CTPIPE_PARAMETER_LIST, .help = "the percentiles to record",
     .fallback = "[0.5, 50, 99.5]", .parts = percent, .max_count = MAX_PERCENTILES},
    {0},
};

static ctpipe_status plan(ctpipe_call *call, ctpipe_layout *layout) {
    ctpipe_call_expect(call, ct_statistics_scratch(ctpipe_call_threads(call)),
                       1e-9 * (double)ct_voxel_count(&layout->grid));
    return CTPIPE_OK;
}

static ctpipe_status run(ctpipe_call *call) {
    /* The extremes are the percentiles 0 and 100. */
    const ctpipe_value *asked = ctpipe_call_parameter(call, "percentiles")->first;
    double percents[MAX_PERCENTILES + 2] = {0, 100}, values[MAX_PERCENTILES + 2];
    size_t count = 2, known = ctpipe_call_parameter(call, "within") ? 0 : 2;
    for (const ctpipe_value *one = asked; one; one = one->next)
        percents[count++] = one->number;
    ctpipe_call_range(call, CTPIPE_IMAGE, values);
    ct_moments moments;
    CT_TRY(ct_measure_all(call, percents + known, count - known, values + known, &moments));
    CT_TRY(ctpipe_call_record(call, NULL, "count", (double)moments.count));
    if (moments.count == 0)
        return ctpipe_call_warn(call, "empty_region", "there is no voxel within the %s",
                                ctpipe_call_parameter(call, "within")->text);

    CT_TRY(ctpipe_call_record(call, NULL, "min", values[0]));
    CT_TRY(ctpipe_call_record(call, NULL, "max", values[1]));
    CT_TRY(ctpipe_call_record(call, NULL, "mean", moments.mean));
    CT_TRY(ctpipe_call_record(call, NULL, "std", moments.std));
    for (const double *value = values + 2; asked; asked = asked->next)
        CT_TRY(ctpipe_call_record(call, "percentiles", asked->text, *value++));
    return CTPIPE_OK;
}

const ctpipe_stage ct_stage_stats = {
    .name = "stats",
    .summary = "Record the image's count, min, max, mean, std and percentiles",
    .details = "`std` is the population standard deviation, as in NumPy. Percentiles are exact, "
               "and follow NumPy's linear rule. Each is recorded under its number, as you wrote "
               "it. If the region is empty, only a count of 0 is recorded, with a warning.",
    .example = "stats: {percentiles: [5, 95]}",
    .parameters = parameters,
    .flags = CTPIPE_STAGE_KEEPS_RANGE,
    .reads = CTPIPE_USES_ALL,
    .replaces = CTPIPE_USES_NOTHING,
    .plan = plan,
    .run = run,
    .run_cuda = run,
};
