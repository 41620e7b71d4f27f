#include "pipeline/stages/common/pointwise.h"
#include "pipeline/stages/common/presets.h"

#include <float.h>

static const ctpipe_parameter number[] = {{.kind = CTPIPE_PARAMETER_NUMBER}, {0}};

static const ctpipe_parameter parameters[] = {
    {"preset", CTPIPE_PARAMETER_CHOICE, .help = "a named window", .choices = CT_WINDOW_PRESETS},
    {"center", CTPIPE_PARAMETER_NUMBER,
     .help = "the window's middle; give it with width, instead of a preset"},
    {"width", CTPIPE_PARAMETER_NUMBER, CTPIPE_FLAG_ABOVE_MIN,
     .help = "the window's span; give it with center, instead of a preset", .max = FLT_MAX},
    {"min", CTPIPE_PARAMETER_NUMBER,
     .help = "the window's low end; give it with max, instead of a preset"},
    {"max", CTPIPE_PARAMETER_NUMBER, .help = "the window's high end; give it with min"},
    {"to", CTPIPE_PARAMETER_LIST, .help = "what the window's two ends become", .fallback = "[0, 1]",
     .parts = number, .min_count = 2, .max_count = 2},
    {0},
};

static ctpipe_status check(ctpipe_call *call) {
    int centered = !!ctpipe_call_parameter(call, "center") + !!ctpipe_call_parameter(call, "width");
    int ends = !!ctpipe_call_parameter(call, "min") + !!ctpipe_call_parameter(call, "max");
    if (centered + ends != (ctpipe_call_parameter(call, "preset") ? 0 : 2) || ends == 1)
        return ctpipe_call_fail(call, "preset",
                                "give either a preset, or center and width, or min and max");
    double min = ctpipe_call_number(call, "min"), max = ctpipe_call_number(call, "max");
    if (min >= max)
        return ctpipe_call_fail(call, "min", "min must be below max");
    if (isinf((float)min) || isinf((float)(max - min)))
        return ctpipe_call_fail(call, "min", "the window reaches past what float32 can hold");
    return CTPIPE_OK;
}

static ct_intensity formula_for(ct_intensity_op op, double origin, double width,
                                const ctpipe_value *to) {
    return (ct_intensity){op, .origin = (float)origin, .divisor = fmaxf((float)width, FLT_MIN),
                          .scale = (float)(to->next->number - to->number),
                          .offset = (float)to->number};
}

static ctpipe_status measure(ctpipe_call *call, ctpipe_layout *layout) {
    const ctpipe_value *to = ctpipe_call_parameter(call, "to")->first;
    double min = ctpipe_call_number(call, "min"), max = ctpipe_call_number(call, "max");
    if (!isnan(min))
        return ct_pointwise_use(call, formula_for(CT_RAMP, min, max - min, to));
    int preset = ct_call_choice(call, "preset");
    ct_window_preset window = {ctpipe_call_number(call, "width"),
                               ctpipe_call_number(call, "center")};
    if (preset >= 0)
        window = ct_preset(preset);
    return ct_pointwise_use(call, formula_for(CT_WINDOW, window.center, window.width, to));
}

const ctpipe_stage ct_stage_window = {
    .name = "window",
    .summary = "Map a window of values onto a range, clamping the rest",
    .details =
        "A value `v` becomes `clamp((v - center) / width + 0.5, 0, 1)` or `clamp((v - min) / (max "
        "- min), 0, 1)`, and that range of 0 to 1 "
        "is then mapped onto `to`. The presets have these widths and centres: soft_tissue 400/40, "
        "lung 1500/-600, bone 2500/480, brain 80/40, subdural 200/80, liver 150/90.",
    .example = "window: {preset: lung}",
    .parameters = parameters,
    .flags = CTPIPE_STAGE_MONOTONIC,
    .reads = CTPIPE_USES_IMAGE,
    .replaces = CTPIPE_USES_IMAGE,
    .check = check,
    .plan = ct_plan_fixed_formula,
    .measure = measure,
    CT_POINTWISE,
};
