#include "pipeline/engine/inspection.h"

#include "core/base/text.h"
#include "kernels/resample/gather.h"

/* Scanners pad with -2000, -2048 or -3024, and noise in air never reaches this far. */
static const double padding_limit = -1500;
static const double air_limit = -500, densest_metal = 100000;

/* What an evenly spread sample of a channel shows. The counts leave out its lowest value. */
typedef struct sample {
    double mean;
    int64_t count;
    int64_t negative;  /* below -50: air, lung and fat, if the values are HU */
    int64_t near_0;    /* water if they are HU, and air if the intercept is missing */
    int64_t near_1024; /* dense bone if they are HU, and water if the intercept is missing */
} sample;

/* `exec` runs where the volume is. */
static ctpipe_status draw_sample(ct_exec *exec, const ct_view *view, sample *seen) {
    enum { SAMPLES = 8192 };
    int64_t count = ct_voxel_count(&view->stored.grid), taken = CT_MIN(count, SAMPLES);
    int64_t *indices = ct_host_scratch(exec, SAMPLES * sizeof *indices);
    int32_t *keys = indices ? ct_host_scratch(exec, SAMPLES * sizeof *keys) : NULL;
    if (!keys)
        return ct_failure(exec->error);
    double sum = 0, position = 0;
    for (int64_t i = 0; i < taken; i++) {
        /* Steps by the golden ratio, which no row or slice length falls in with. */
        position += 0.6180339887498949;
        position -= floor(position);
        indices[i] = taken == count ? i : (int64_t)(position * (double)(count - 1));
    }
    CT_TRY(ct_gather_keys(exec, &view->stored, indices, (size_t)taken, keys));
    for (int64_t i = 0; i < taken; i++) {
        double value = ct_key_value(keys[i], view->type);
        sum += value;
        if (value == view->min)
            continue;
        seen->count++;
        seen->negative += value < -50;
        seen->near_0 += value >= -50 && value <= 100;
        seen->near_1024 += value >= 850 && value <= 1250;
    }
    seen->mean = sum / (double)taken;
    return CTPIPE_OK;
}

static ctpipe_status note_values(ct_case *item, const ct_exec *exec, int channel, sample *seen) {
    const ct_held_volume *held = &item->volumes[ct_channel_volume(channel)];
    *seen = (sample){0};
    if (ct_type_is_colour(held->view.type))
        return CTPIPE_OK;
    ct_exec where = held->stream ? *exec : ct_exec_on_host(exec);
    where.scratch = NULL;
    ctpipe_status status = draw_sample(&where, &held->view, seen);
    ct_scratch_release(&where, NULL);
    item->input_values[channel] = (ct_input_values){held->view.min, held->view.max, seen->mean};
    return status;
}

static ctpipe_status check_shear(ct_case *item, ctpipe_error *error) {
    for (size_t i = 0; i < item->config->step_count; i++)
        if (item->config->steps[i].stage->flags & CTPIPE_STAGE_REMOVES_SHEAR)
            return CTPIPE_OK;
    double degrees = ct_grid_shear_degrees(&item->start.grid);
    if (degrees == 0)
        return CTPIPE_OK;
    return ct_warn(&item->warnings, error, "shear",
                   "the grid is sheared by %s degrees, as after gantry tilt: filters and pictures "
                   "follow its slanted axes unless untilt comes first",
                   ct_rounded(degrees, 3).text);
}

static bool spans_hu(const ct_view *image) {
    return image->min <= air_limit && image->max > air_limit && image->max < densest_metal;
}

static bool has_water_at_1024(const sample *seen) {
    return 10 * seen->near_1024 > seen->count;
}

/* Padding makes the range look like HU even where the intercept was never applied. The rest of
 * the scan shows it: next to nothing is negative, there is air at 0, and much water at 1024. */
static bool lacks_intercept(const sample *seen) {
    return 50 * seen->negative < seen->count && 50 * seen->near_0 > seen->count &&
           has_water_at_1024(seen);
}

static ctpipe_status check_units(ct_case *item, const ct_view *image, const sample *seen,
                                 ctpipe_error *error) {
    bool is_out_of_range = !spans_hu(image), is_shifted = lacks_intercept(seen);
    if (!is_out_of_range && !is_shifted)
        return CTPIPE_OK;
    item->units = (ct_doubted_units){true, .air = 24, .water = 1024};
    if (is_out_of_range)
        return ct_warn(
            &item->warnings, error, "not_hu",
            "the values span %s to %s, which does not look like HU, where air is -1000 "
            "and water 0%s",
            ct_rounded(image->min, 7).text, ct_rounded(image->max, 7).text,
            image->min > air_limit && has_water_at_1024(seen)
                ? "; if the intercept was never applied, put rescale: {offset: -1024} first"
                : "");
    return ct_warn(&item->warnings, error, "not_hu",
                   "apart from the padding of %s, air seems to be near 0 and water near 1024, as "
                   "when the intercept was never applied: if so, put rescale: {offset: -1024} and "
                   "clip: {min: -1024} first",
                   ct_rounded(image->min, 7).text);
}

ctpipe_status ct_case_inspect(ct_case *item, const ct_exec *exec) {
    ctpipe_error *error = exec->error;
    const ct_view *image = &item->volumes[CTPIPE_IMAGE].view;
    const ct_view *labels = &item->volumes[CTPIPE_LABELS].view;
    item->is_loaded = true;
    CT_TRY(check_shear(item, error));
    if (ct_case_has(item, CTPIPE_LABELS) && labels->min == 0 && labels->max == 0)
        CT_TRY(ct_warn(&item->warnings, error, "empty_labels", "every label is 0"));
    sample of_image, of_other;
    CT_TRY(note_values(item, exec, 0, &of_image));
    for (int channel = 1; channel < item->channels.count; channel++)
        CT_TRY(note_values(item, exec, channel, &of_other));
    if (ct_type_is_colour(image->type) || item->config->input.image_is_labels)
        return CTPIPE_OK;
    item->padding_value = image->min;
    item->padding_limit = padding_limit;
    item->is_padded = image->min < padding_limit && image->max > air_limit;
    return check_units(item, image, &of_image, error);
}

/* Follows where air and water would lie without the intercept, which is -1024 or -1000. */
void ct_case_follow_units(ct_case *item, const ct_map *map, ctpipe_type in_type) {
    const double slack = 30;
    ct_doubted_units *units = &item->units;
    units->can_be_mended &=
        ct_type_holds(in_type, units->air) && ct_type_holds(in_type, units->water);
    if (!units->can_be_mended)
        return;
    ct_map_range(map, in_type, &units->air, &units->water);
    if (fabs(units->air + 1000) <= slack && fabs(units->water) <= slack &&
        spans_hu(&item->volumes[CTPIPE_IMAGE].view))
        ct_withdraw_warnings(&item->warnings, 0, "not_hu");
}
