#include "pipeline/stages/common/convert.h"

#include "core/base/text.h"
#include "kernels/intensity/intensity.h"
#include "kernels/statistics/distinct.h"
#include "kernels/statistics/statistics.h"
#include "pipeline/engine/held.h"

#include <inttypes.h>

/* The view's key farthest toward `bound` whose value still rounds into the type. */
static int32_t last_key_held(const ct_view *view, double bound, int direction) {
    if (view->type != CTPIPE_FLOAT32)
        return (int32_t)bound;
    int32_t key = ct_float_key((float)(bound + 0.5 * direction));
    while (direction * (rint((double)ct_key_float(key)) - bound) > 0)
        key -= direction;
    return key;
}

static ctpipe_status warn_if_saturating(ctpipe_call *call, const ct_view *view, ctpipe_type type) {
    double low = ct_type_min(type), high = ct_type_max(type);
    if (rint(view->min) >= low && rint(view->max) <= high)
        return CTPIPE_OK;
    ct_bins bins = {last_key_held(view, low, -1), last_key_held(view, high, 1), 31};
    uint64_t held[2] = {0};
    CT_TRY(ct_histogram(ct_call_exec(call), view, NULL, bins, held));
    int64_t total = ct_voxel_count(&view->stored.grid);
    return ctpipe_call_warn(call, "saturated",
                            "%" PRId64 " of %" PRId64 " voxels saturated: %s holds %.0f to %.0f, "
                            "and the values span %s to %s",
                            total - (int64_t)(held[0] + held[1]), total, ct_type_name(type), low,
                            high, ct_rounded(view->min, 7).text, ct_rounded(view->max, 7).text);
}

/* Windowed and normalized images lie this close to 0, and rounding leaves little of them. */
enum { NARROW_BOUND = 16 };

static ctpipe_status warn_if_flattening(ctpipe_call *call, const ct_view *view, ctpipe_type type) {
    if (view->type != CTPIPE_FLOAT32 || type == CTPIPE_FLOAT32 || view->min == view->max ||
        fmax(-view->min, view->max) > NARROW_BOUND)
        return CTPIPE_OK;
    /* Floats that are all whole, as in a mask, lose nothing. -0 counts as a value. */
    ct_distinct values;
    CT_TRY(ct_find_distinct(ct_call_exec(call), view, 2 * NARROW_BOUND + 1, &values));
    bool has_fractions = values.are_too_many;
    for (size_t i = 0; i < values.count; i++)
        has_fractions |= ct_key_float(values.keys[i]) != rintf(ct_key_float(values.keys[i]));
    if (!has_fractions)
        return CTPIPE_OK;
    return ctpipe_call_warn(call, "fractions_lost",
                            "the values span only %s to %s, and %s rounds them to whole numbers: "
                            "keep float32, or rescale first",
                            ct_rounded(view->min, 7).text, ct_rounded(view->max, 7).text,
                            ct_type_name(type));
}

ctpipe_status ct_warn_of_conversion(ctpipe_call *call, const ct_view *view, ctpipe_type type) {
    CT_TRY(warn_if_saturating(call, view, type));
    return warn_if_flattening(call, view, type);
}

ct_intensity ct_cast_formula(ctpipe_type type) {
    return ct_conversion(type, ct_type_min(type), ct_type_max(type));
}

static ctpipe_status convert_on_device(ctpipe_call *call, const ct_map *map, ct_view *view) {
    ctpipe_tile tile = {
        .state = map->state,
        .in = view->stored.voxels,
        .out = ct_scratch(ct_call_exec(call), ct_volume_bytes(&view->stored.grid, map->out_type)),
        .count = ct_voxel_count(&view->stored.grid),
        .in_type = view->type,
        .out_type = map->out_type};
    if (!tile.out)
        return ct_call_failure(call);
    view->stored.voxels = tile.out;
    view->type = view->stored.type = map->out_type;
    return CT_CUDA(ct_intensity_cuda(ct_call_exec(call), &tile));
}

ctpipe_status ct_convert_view(ctpipe_call *call, const ct_view *view, ctpipe_type type,
                              ct_view *converted) {
    *converted = *view;
    if (type == view->type)
        return CTPIPE_OK;
    if (ct_type_is_colour(view->type))
        return ctpipe_call_fail(call, NULL, "a colour image cannot become %s: put grayscale first",
                                ct_type_name(type));
    CT_TRY(ct_warn_of_conversion(call, view, type));
    ct_intensity_state *state = ct_host_scratch(ct_call_exec(call), sizeof *state);
    if (!state)
        return ct_call_failure(call);
    *state = (ct_intensity_state){ct_cast_formula(type), ct_call_exec(call)->simd};
    ct_map map = {ct_intensity_map, state, type};
    ct_map_range(&map, view->type, &converted->min, &converted->max);
    if (ct_call_exec(call)->stream)
        return convert_on_device(call, &map, converted);
    return ct_view_push(converted, &map, ct_call_arena(call), ct_call_error(call));
}

const float *ctpipe_call_floats(ctpipe_call *call) {
    const ctpipe_volume *image = ctpipe_call_input(call, CTPIPE_IMAGE);
    if (!image)
        return NULL;
    ct_view stored = ct_view_of(image), floats;
    if (ct_convert_view(call, &stored, CTPIPE_FLOAT32, &floats) != CTPIPE_OK)
        return NULL;
    if (floats.map_count == 0)
        return floats.stored.voxels;
    float *copy = ct_scratch(ct_call_exec(call), ct_volume_bytes(&image->grid, CTPIPE_FLOAT32));
    return copy && ct_apply_maps(ct_call_exec(call), &floats, copy) == CTPIPE_OK ? copy : NULL;
}
