#include "pipeline/stages/common/measuring.h"
#include "pipeline/stages/common/pointwise.h"

static const ctpipe_parameter percent[] = {{.kind = CTPIPE_PARAMETER_NUMBER, .max = 100}, {0}};

static const ctpipe_parameter parameters[] = {
    {"min", CTPIPE_PARAMETER_NUMBER, .help = "lower values are raised to this"},
    {"max", CTPIPE_PARAMETER_NUMBER, .help = "higher values are lowered to this"},
    {"percentiles", CTPIPE_PARAMETER_LIST, .help = "the two bounds as percentiles of the image",
     .parts = percent, .min_count = 2, .max_count = 2},
    {0},
};

static ctpipe_status check(ctpipe_call *call) {
    double min = ctpipe_call_number(call, "min"), max = ctpipe_call_number(call, "max");
    const ctpipe_value *percents = ctpipe_call_parameter(call, "percentiles");
    if ((isnan(min) && isnan(max)) == (percents == NULL))
        return ctpipe_call_fail(call, "percentiles", "give min, max or both, or else percentiles");
    if (min > max)
        return ctpipe_call_fail(call, "min", "min is above max");
    /* A huge bound on the far side only leaves that side open. */
    if (isinf((float)min) && min > 0)
        return ctpipe_call_fail(call, "min", "min is above anything that float32 can hold");
    if (isinf((float)max) && max < 0)
        return ctpipe_call_fail(call, "max", "max is below anything that float32 can hold");
    if (percents && percents->first->number > percents->first->next->number)
        return ctpipe_call_fail(call, "percentiles", "the lower percentile goes first");
    return CTPIPE_OK;
}

/* An unset bound is NaN. */
static bool are_whole(double min, double max) {
    return !(min > floor(min)) && !(max > floor(max));
}

static ctpipe_type clipped_type(ctpipe_type type, double min, double max) {
    if (type == CTPIPE_FLOAT32 || !are_whole(min, max))
        return CTPIPE_FLOAT32;
    bool is_beyond = min > ct_type_max(type) || max < ct_type_min(type);
    double only_value = min > ct_type_max(type) ? min : max;
    return is_beyond ? ct_narrowest_type(only_value, only_value) : type;
}

static ctpipe_status plan(ctpipe_call *call, ctpipe_layout *layout) {
    ctpipe_type *type = &layout->types[CTPIPE_IMAGE];
    if (!ctpipe_call_parameter(call, "percentiles")) {
        double min = ctpipe_call_number(call, "min"), max = ctpipe_call_number(call, "max");
        *type = clipped_type(*type, min, max);
        ct_call_declare_use(call, CT_USE_NOTHING);
        if (!are_whole(min, max))
            ct_call_set_type_provisional(call, false);
        return CTPIPE_OK;
    }
    ctpipe_call_expect(call, ct_statistics_scratch(ctpipe_call_threads(call)),
                       0.6e-9 * (double)ct_voxel_count(&layout->grid));
    if (*type != CTPIPE_FLOAT32)
        ct_call_set_type_provisional(call, true);
    *type = CTPIPE_FLOAT32;
    return CTPIPE_OK;
}

static ctpipe_status find_bounds(ctpipe_call *call, const ctpipe_value *first, double bounds[2]) {
    int64_t count;
    CT_TRY(ct_measure_percentiles(call, (double[]){first->number, first->next->number}, 2, bounds,
                                  &count));
    CT_TRY(ctpipe_call_record(call, NULL, "min", bounds[0]));
    return ctpipe_call_record(call, NULL, "max", bounds[1]);
}

static ctpipe_status measure(ctpipe_call *call, ctpipe_layout *layout) {
    double bounds[2] = {ctpipe_call_number(call, "min"), ctpipe_call_number(call, "max")};
    const ctpipe_value *percents = ctpipe_call_parameter(call, "percentiles");
    if (percents)
        CT_TRY(find_bounds(call, percents->first, bounds));
    ctpipe_type type =
        clipped_type(ctpipe_call_incoming(call)->types[CTPIPE_IMAGE], bounds[0], bounds[1]);
    layout->types[CTPIPE_IMAGE] = type;
    return ct_pointwise_use(call, ct_conversion(type, fmax(bounds[0], ct_type_min(type)),
                                                fmin(bounds[1], ct_type_max(type))));
}

const ctpipe_stage ct_stage_clip = {
    .name = "clip",
    .summary = "Clamp the image between two values or two of its percentiles",
    .details = "An integer image stays integer when the bounds are whole. Bounds found from "
               "percentiles are recorded as `min` and `max`.",
    .example = "clip: {min: -1000, max: 400}",
    .parameters = parameters,
    .flags = CTPIPE_STAGE_MONOTONIC,
    .reads = CTPIPE_USES_IMAGE,
    .replaces = CTPIPE_USES_IMAGE,
    .check = check,
    .plan = plan,
    .measure = measure,
    CT_POINTWISE,
};
