#include "core/base/text.h"
#include "pipeline/stages/common/measuring.h"
#include "pipeline/stages/common/no_effect.h"
#include "pipeline/stages/common/pointwise.h"

#include <float.h>

enum { BY_MAX, BY_RANGE, BY_ZSCORE };

static const ctpipe_parameter parameters[] = {
    {"method", CTPIPE_PARAMETER_CHOICE, CTPIPE_FLAG_REQUIRED, .help = "what to scale by",
     .choices = "max|minmax|zscore"},
    {"mean", CTPIPE_PARAMETER_NUMBER, .help = "for zscore, use this instead of measuring it"},
    {"std", CTPIPE_PARAMETER_NUMBER, CTPIPE_FLAG_ABOVE_MIN,
     .help = "for zscore, use this instead of measuring it", .max = FLT_MAX},
    {"within", CTPIPE_PARAMETER_CHOICE, CTPIPE_FLAG_NAMES_ROLE,
     .help = "measure only where this volume is above 0; every voxel is still scaled",
     .choices = "labels|mask"},
    {"nonzero", CTPIPE_PARAMETER_BOOLEAN, .fallback = "false",
     .help = "measure and scale only the voxels that are not 0; the others stay 0"},
    {"min_divisor", CTPIPE_PARAMETER_NUMBER, CTPIPE_FLAG_ABOVE_MIN,
     .help = "divide by at least this, so that a constant image passes", .max = FLT_MAX},
    {0},
};

static ctpipe_status check(ctpipe_call *call) {
    const char *given = ctpipe_call_parameter(call, "mean")  ? "mean"
                        : ctpipe_call_parameter(call, "std") ? "std"
                                                             : NULL;
    if (given && ct_call_choice(call, "method") != BY_ZSCORE)
        return ctpipe_call_fail(call, given, "%s goes only with method: zscore", given);
    return CTPIPE_OK;
}

static ctpipe_status plan(ctpipe_call *call, ctpipe_layout *layout) {
    bool is_given = ctpipe_call_parameter(call, "mean") && ctpipe_call_parameter(call, "std");
    if (is_given && !ct_call_flag(call, "nonzero"))
        ct_call_declare_use(call, CT_USE_NOTHING);
    if (is_given)
        CT_TRY(ct_warn_if_given(call, "within", "when 'mean' and 'std' are both given"));
    ctpipe_call_expect(call, ct_measure_scratch_bytes(call), 0);
    return ct_plan_float_image(call, layout);
}

static ctpipe_status fail_empty(ctpipe_call *call) {
    const ctpipe_value *within = ctpipe_call_parameter(call, "within");
    return ct_call_fail_for(call, CT_CAUSE_EMPTY_REGION, "there is no %svoxel %s%s",
                            ct_call_flag(call, "nonzero") ? "nonzero " : "",
                            within ? "within the " : "in the image", within ? within->text : "");
}

static ctpipe_status find_extremes(ctpipe_call *call, double range[2]) {
    ctpipe_call_range(call, CTPIPE_IMAGE, range);
    if (!ctpipe_call_parameter(call, "within") && !ct_call_flag(call, "nonzero"))
        return CTPIPE_OK;
    int64_t count;
    CT_TRY(ct_measure_percentiles(call, (double[]){0, 100}, 2, range, &count));
    return count > 0 ? CTPIPE_OK : fail_empty(call);
}

static ctpipe_status find_zscore(ctpipe_call *call, double *mean, double *std) {
    *mean = ctpipe_call_number(call, "mean");
    *std = ctpipe_call_number(call, "std");
    if (!isnan(*mean) && !isnan(*std))
        return CTPIPE_OK;
    ct_moments moments;
    CT_TRY(ct_measure_moments(call, &moments));
    *mean = isnan(*mean) ? moments.mean : *mean;
    *std = isnan(*std) ? moments.std : *std;
    return moments.count > 0 ? CTPIPE_OK : fail_empty(call);
}

static ctpipe_status measure(ctpipe_call *call, ctpipe_layout *layout) {
    static const char *const divisors[] = {"the maximum", "max - min", "the standard deviation"};
    int method = ct_call_choice(call, "method");
    double found[2];
    CT_TRY(method == BY_ZSCORE ? find_zscore(call, &found[0], &found[1])
                               : find_extremes(call, found));
    float origin = method == BY_MAX ? 0 : (float)found[0];
    float divisor = (float)found[1] - (method == BY_RANGE ? origin : 0);
    if (ctpipe_call_parameter(call, "min_divisor"))
        divisor = fmaxf(divisor, (float)ctpipe_call_number(call, "min_divisor"));
    if (!(divisor > 0) || !isfinite(divisor))
        return ctpipe_call_fail(call, NULL, "cannot divide by %s, which is %s%s", divisors[method],
                                ct_rounded(divisor, 7).text,
                                isfinite(divisor) ? "; set min_divisor to let such a case pass"
                                                  : "");
    if (method != BY_MAX)
        CT_TRY(ctpipe_call_record(call, NULL, method == BY_ZSCORE ? "mean" : "min", found[0]));
    CT_TRY(ctpipe_call_record(call, NULL, method == BY_ZSCORE ? "std" : "max", found[1]));
    ct_intensity_op op = ct_call_flag(call, "nonzero") ? CT_DIVIDE_NONZERO : CT_DIVIDE;
    if (op == CT_DIVIDE_NONZERO)
        ct_call_not_monotonic(call);
    return ct_pointwise_use(call, (ct_intensity){op, .origin = origin, .divisor = divisor});
}

const ctpipe_stage ct_stage_normalize = {
    .name = "normalize",
    .summary = "Scale the image by its maximum, its range, or a mean and standard deviation",
    .details = "`max` gives `v / max`, so air stays negative; `minmax` gives "
               "`(v - min) / (max - min)`; `zscore` gives `(v - mean) / std`. The arithmetic is "
               "float32, and the numbers used are recorded. A divisor of 0 or less fails the case.",
    .example = "normalize: {method: zscore}",
    .parameters = parameters,
    .flags = CTPIPE_STAGE_MONOTONIC,
    .reads = CTPIPE_USES_ALL,
    .replaces = CTPIPE_USES_IMAGE,
    .check = check,
    .plan = plan,
    .measure = measure,
    CT_POINTWISE,
};
