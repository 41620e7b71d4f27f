#include "io/voxels/values.h"

#include "core/base/text.h"
#include "core/volume/volume.h"
#include "kernels/import/import_value.h"

#include <float.h>
#include <inttypes.h>

enum { TILE = 1024 };

/* ---- The working type, as far as a header tells it ---- */

static bool is_whole(double number) {
    return number == rint(number);
}

static ct_type_rule choose_rule(const ct_encoding *encodings, size_t count, bool as_labels) {
    const ct_stored_traits *first = ct_stored_traits_of(encodings[0].type);
    bool unscaled = true, shifted = true, alike = true;
    for (const ct_encoding *part = encodings; part < encodings + count; part++) {
        unscaled &= part->slope == 1 && part->intercept == 0;
        shifted &= part->slope == 1 && is_whole(part->intercept) &&
                   ct_stored_traits_of(part->type)->is_integer;
        alike &= part->type == encodings[0].type;
    }
    if (unscaled && alike && first->working != CTPIPE_ABSENT && (first->is_integer || !as_labels))
        return CT_TYPE_AS_STORED;
    return shifted && !unscaled ? CT_TYPE_SHIFTED : CT_TYPE_NARROWEST;
}

static ctpipe_type type_for_whole(ct_type_rule rule, double min, double max) {
    if (rule == CT_TYPE_SHIFTED)
        return ct_narrowest_type(fmin(min, INT16_MIN), max);
    return ct_narrowest_type(min, max);
}

static ctpipe_type widest_type(const ct_encoding *encodings, size_t count, ct_type_rule rule) {
    double min = 0, max = 0;
    for (const ct_encoding *part = encodings; part < encodings + count; part++) {
        const ct_stored_traits *traits = ct_stored_traits_of(part->type);
        if (!traits->is_integer || !is_whole(part->slope) || !is_whole(part->intercept))
            return CTPIPE_FLOAT32;
        double a = traits->min * part->slope + part->intercept;
        double b = traits->max * part->slope + part->intercept;
        min = fmin(min, fmin(a, b));
        max = fmax(max, fmax(a, b));
    }
    return type_for_whole(rule, min, max);
}

ctpipe_status ct_values_plan(const ct_encoding *encodings, size_t count, ct_scan *scan,
                             ctpipe_error *error) {
    const ct_stored_traits *traits = ct_stored_traits_of(encodings[0].type);
    ct_type_rule rule = choose_rule(encodings, count, scan->settings.as_labels);
    for (size_t i = 0; i < count && rule != CT_TYPE_AS_STORED; i++)
        if (ct_type_is_colour(ct_stored_traits_of(encodings[i].type)->working))
            return ct_fail(error, CTPIPE_ERROR_INPUT, "%s: colour voxels cannot be %s", scan->path,
                           scan->settings.as_labels ? "labels" : "scaled or mixed with others");

    scan->type_rule = rule;
    scan->type = rule == CT_TYPE_AS_STORED ? traits->working : widest_type(encodings, count, rule);
    if (scan->settings.as_labels && scan->type == CTPIPE_FLOAT32)
        scan->type = CTPIPE_INT32;
    scan->type_is_provisional =
        rule == CT_TYPE_NARROWEST || (rule == CT_TYPE_SHIFTED && scan->type != CTPIPE_INT16);
    scan->stored_type = traits->name;
    scan->slope = encodings[0].slope;
    scan->intercept = encodings[0].intercept;
    scan->peak_bytes = ct_volume_bytes(&scan->grid, scan->type);
    return CTPIPE_OK;
}

/* ---- Loops over a tile ---- */

CT_VECTORISED(any_non_finite, (const float *voxels, int64_t count, bool *found),
              (voxels, count, found)) {
    int any = 0;
    for (int64_t i = 0; i < count; i++)
        any |= !(fabsf(voxels[i]) <= FLT_MAX);
    *found = any;
}

CT_VECTORISED(shift_int16,
              (int16_t * voxels, int64_t count, bool is_signed, int32_t by, bool *fits),
              (voxels, count, is_signed, by, fits)) {
    int32_t kept_bits = is_signed ? -1 : UINT16_MAX, lost_bits = 0;
    for (int64_t i = 0; i < count; i++) {
        int32_t value = (voxels[i] & kept_bits) + by;
        voxels[i] = (int16_t)value;
        lost_bits |= value ^ voxels[i];
    }
    *fits = lost_bits == 0;
}

typedef struct tile {
    _Alignas(64) double real[TILE];
    int32_t whole[TILE];
    int64_t count;
    int32_t min, max; /* of `whole` */
    bool all_whole;   /* `whole` equals `real` */
    double label_tolerance;
} tile;

CT_VECTORISED(find_whole, (tile * t), (t)) {
    int32_t min = INT32_MAX, max = INT32_MIN;
    int64_t differs = 0, count = t->count;
    /* Adding this leaves a whole number in the low bits, where a cast could be undefined. */
    const double shift = 0x1.8p52;
    for (int64_t i = 0; i < count; i++) {
        double shifted = t->real[i] + shift;
        uint64_t bits;
        memcpy(&bits, &shifted, sizeof bits);
        int32_t whole = (int32_t)(uint32_t)bits;
        t->whole[i] = whole;
        differs |= (double)whole != t->real[i];
        min = CT_MIN(min, whole);
        max = CT_MAX(max, whole);
    }
    t->min = min;
    t->max = max;
    t->all_whole = !differs;
}

CT_VECTORISED(store_whole, (const tile *t, ctpipe_type type, void *restrict voxels),
              (t, type, voxels)) {
    int64_t count = t->count;
    CT_BY_TYPE(type, TYPE, {
        for (int64_t i = 0; i < count; i++)
            ct_store_key(voxels, TYPE, i, t->whole[i]);
    })
}

/* Adds the number of voxels that move by more than `slack` to `rounded`. */
CT_VECTORISED(store_floats, (const tile *t, double slack, float *voxels, int64_t *rounded),
              (t, slack, voxels, rounded)) {
    int64_t moved = 0;
    for (int64_t i = 0; i < t->count; i++) {
        voxels[i] = (float)t->real[i];
        moved += fabs(voxels[i] - t->real[i]) > slack;
    }
    *rounded += moved;
}

/* ---- Filling a volume ---- */

static void *voxel_at(const ct_values *values, int64_t index) {
    return (char *)values->voxels + (size_t)index * ct_type_size(values->type);
}

static ctpipe_status refuse_voxel(const ct_values *values, int64_t index, double value,
                                  ct_cause cause, const char *reason) {
    const int64_t *size = values->scan->grid.size;
    int fastest = values->scan->z_fastest ? 2 : 0;
    int64_t at[3], row = index / size[fastest];
    at[fastest] = index % size[fastest];
    at[1] = row % size[1];
    at[2 - fastest] = row / size[1];
    ct_number_text number = ct_rounded(isfinite(value) ? value : 0, 9);
    const char *shown = isnan(value) ? "NaN" : isinf(value) ? "infinite" : number.text;
    return ct_fail_input(values->exec->error, cause,
                         "%s: voxel (%" PRId64 ", %" PRId64 ", %" PRId64 ") is %s%s",
                         values->scan->path, at[0], at[1], at[2], shown, reason);
}

/* The image's replacement would be a new label, so labels get the background. */
static double replacement(const ct_read_settings *settings) {
    return settings->as_labels ? 0 : settings->non_finite;
}

/* Leaves `value` fit for a float32, by the settings, or fails. */
static ctpipe_status mend_value(ct_values *values, int64_t index, double *value) {
    const ct_read_settings *settings = &values->scan->settings;
    if (!isfinite(*value)) {
        if (settings->keeps_non_finite)
            return CTPIPE_OK;
        if (!settings->replaces_non_finite)
            return refuse_voxel(
                values, index, *value, CT_CAUSE_NON_FINITE,
                settings->is_from_config
                    ? "; set the input's non_finite to a number that replaces NaN and "
                      "infinity"
                    : "; save the file with numbers in place of NaN and infinity");
        *value = replacement(settings);
        values->replaced++;
    }
    if (fabs(*value) > FLT_MAX)
        return refuse_voxel(values, index, *value, CT_CAUSE_NON_FINITE,
                            ", which is too large for float32");
    return CTPIPE_OK;
}

/* nibabel saves float labels as integers by spreading them over the whole type, which leaves each
 * up to half a step from its value. From steps of 0.5 on, that would excuse any value at all. */
static double label_tolerance(const ct_encoding *encoding) {
    const double step = fabs(encoding->slope), rounding_of_slope = 1.002;
    if (!ct_stored_traits_of(encoding->type)->is_integer || step >= 0.5)
        return CT_LABEL_TOLERANCE;
    return fmax(CT_LABEL_TOLERANCE, step / 2 * rounding_of_slope);
}

static ctpipe_status mend_label(ct_values *values, int64_t index, double tolerance, double *value) {
    double label = rint(*value);
    if (!(fabs(label - *value) <= tolerance))
        return refuse_voxel(values, index, *value, CT_CAUSE_BAD_LABELS,
                            ", but labels must be whole numbers");
    if (!ct_type_holds(CTPIPE_INT32, label))
        return refuse_voxel(values, index, *value, CT_CAUSE_BAD_LABELS,
                            ", but labels must fit int32");
    *value = label;
    return CTPIPE_OK;
}

static ctpipe_status mend_tile(ct_values *values, tile *t) {
    for (int64_t i = 0; i < t->count; i++) {
        CT_TRY(mend_value(values, values->count + i, &t->real[i]));
        if (values->scan->settings.as_labels)
            CT_TRY(mend_label(values, values->count + i, t->label_tolerance, &t->real[i]));
    }
    return CTPIPE_OK;
}

/* Converts the voxels so far where they lie, from the end, since each one grows. */
static void widen(ct_values *values, ctpipe_type type) {
    ct_values narrow = *values;
    values->type = type;
    tile t;
    for (int64_t end = values->count; end > 0; end -= t.count) {
        t.count = CT_MIN(end, TILE);
        int64_t first = end - t.count;
        for (int64_t i = 0; i < t.count; i++) {
            t.whole[i] = ct_load_key(narrow.voxels, narrow.type, first + i);
            t.real[i] = t.whole[i];
        }
        if (type == CTPIPE_FLOAT32)
            store_floats[values->exec->simd](&t, 0, voxel_at(values, first), &values->rounded);
        else
            store_whole[values->exec->simd](&t, type, voxel_at(values, first));
    }
}

/* How far rounding to float32 may move a value before digits of the file are lost. */
static double rounding_slack(const ct_encoding *encoding) {
    if (ct_stored_traits_of(encoding->type)->is_integer)
        return fabs(encoding->slope) / 2;
    return encoding->type == CT_STORED_FLOAT64 ? 0 : INFINITY;
}

static ctpipe_status add_float_tile(ct_values *values, tile *t, double slack) {
    ct_simd simd = values->exec->simd;
    float *voxels = voxel_at(values, values->count);
    int64_t rounded = 0;
    bool found;
    store_floats[simd](t, slack, voxels, &rounded);
    any_non_finite[simd](voxels, t->count, &found);
    if (found) {
        CT_TRY(mend_tile(values, t));
        rounded = 0;
        store_floats[simd](t, slack, voxels, &rounded);
    }
    values->rounded += rounded;
    return CTPIPE_OK;
}

static ctpipe_status add_tile(ct_values *values, tile *t, double slack) {
    ct_simd simd = values->exec->simd;
    if (values->type == CTPIPE_FLOAT32)
        return add_float_tile(values, t, slack);
    find_whole[simd](t);
    if (!t->all_whole) {
        CT_TRY(mend_tile(values, t));
        find_whole[simd](t);
    }
    if (!t->all_whole) {
        widen(values, CTPIPE_FLOAT32);
        return add_float_tile(values, t, slack);
    }
    values->min = CT_MIN(values->min, t->min);
    values->max = CT_MAX(values->max, t->max);
    ctpipe_type type = type_for_whole(values->scan->type_rule, values->min, values->max);
    if (type != values->type)
        widen(values, type);
    store_whole[simd](t, type, voxel_at(values, values->count));
    return CTPIPE_OK;
}

static ctpipe_status add_converted(ct_values *values, const ct_encoding *encoding,
                                   const char *stored, int64_t count) {
    size_t size = ct_stored_traits_of(encoding->type)->size;
    tile t;
    t.label_tolerance = label_tolerance(encoding);
    for (int64_t first = 0; first < count; first += TILE) {
        t.count = CT_MIN(count - first, TILE);
        ct_stored_decode(values->exec->simd, encoding, stored + (size_t)first * size, t.count,
                         t.real);
        CT_TRY(add_tile(values, &t, rounding_slack(encoding)));
        values->count += t.count;
    }
    return CTPIPE_OK;
}

/* Nearly every CT that is scaled at all is 16 bits and a whole intercept, which needs no doubles.
 * Returns false, having added nothing, for any other voxels. */
static bool add_shifted(ct_values *values, const ct_encoding *encoding, const void *stored,
                        int64_t count) {
    if (values->scan->type_rule != CT_TYPE_SHIFTED || values->type != CTPIPE_INT16 ||
        ct_stored_traits_of(encoding->type)->size != 2 || fabs(encoding->intercept) > UINT16_MAX)
        return false;
    int16_t *voxels = voxel_at(values, values->count);
    bool fits;
    ct_stored_copy(values->exec->simd, encoding, stored, count, voxels);
    shift_int16[values->exec->simd](voxels, count, encoding->type == CT_STORED_INT16,
                                    (int32_t)encoding->intercept, &fits);
    values->count += fits ? count : 0;
    return fits;
}

static ctpipe_status add_as_stored(ct_values *values, const ct_encoding *encoding,
                                   const void *stored, int64_t count) {
    ct_stored_copy(values->exec->simd, encoding, stored, count, voxel_at(values, values->count));
    if (values->type == CTPIPE_FLOAT32) {
        float *voxels = voxel_at(values, values->count);
        bool found;
        any_non_finite[values->exec->simd](voxels, count, &found);
        for (int64_t i = 0; found && i < count; i++) {
            double value = voxels[i];
            CT_TRY(mend_value(values, values->count + i, &value));
            voxels[i] = (float)value;
        }
    }
    values->count += count;
    return CTPIPE_OK;
}

static void show_new_voxels(ct_values *values) {
    if (values->observer && values->seen < values->count)
        values->observer->see(values->observer->context, voxel_at(values, values->seen),
                              values->type, values->count - values->seen);
    values->seen = values->count;
}

static ct_values no_values(ct_exec *exec, const ct_scan *scan, const ct_voxel_observer *observer) {
    ctpipe_type type =
        scan->type_is_provisional ? type_for_whole(scan->type_rule, 0, 0) : scan->type;
    return (ct_values){.exec = exec, .scan = scan, .observer = observer, .type = type};
}

ctpipe_status ct_values_begin(ct_values *values, ct_exec *exec, const ct_scan *scan,
                              const ct_voxel_observer *observer) {
    *values = no_values(exec, scan, observer);
    values->voxels =
        exec->host->take(exec->host, ct_volume_bytes(&scan->grid, scan->type), exec->error);
    return values->voxels ? CTPIPE_OK : ct_blame(exec->error, "%s", scan->path);
}

void ct_values_restart(ct_values *values) {
    if (values->observer && values->seen > 0)
        values->observer->restart(values->observer->context);
    void *voxels = values->voxels;
    *values = no_values(values->exec, values->scan, values->observer);
    values->voxels = voxels;
}

void *ct_values_place(const ct_values *values) {
    return values->scan->type_rule == CT_TYPE_AS_STORED ? voxel_at(values, values->count) : NULL;
}

ctpipe_status ct_values_add(ct_values *values, const ct_encoding *encoding, const void *stored,
                            int64_t count) {
    if (values->scan->type_rule == CT_TYPE_AS_STORED)
        CT_TRY(add_as_stored(values, encoding, stored, count));
    else if (!add_shifted(values, encoding, stored, count))
        CT_TRY(add_converted(values, encoding, stored, count));
    if (!values->scan->type_is_provisional || values->type == CTPIPE_FLOAT32)
        show_new_voxels(values);
    return CTPIPE_OK;
}

static ctpipe_status warn_of_changes(const ct_values *values) {
    const ct_scan *scan = values->scan;
    ctpipe_error *error = values->exec->error;
    if (values->replaced > 0)
        CT_TRY(ct_warn(scan->warnings, error, "non_finite_replaced",
                       "%s: NaN or infinity became %s in %" PRId64 " of its voxels", scan->path,
                       ct_number(replacement(&scan->settings)).text, values->replaced));
    if (values->rounded > 0)
        CT_TRY(ct_warn(scan->warnings, error, "precision_lost",
                       "%s: going from %s to float32 loses digits in %" PRId64 " of its voxels",
                       scan->path, scan->stored_type, values->rounded));
    return CTPIPE_OK;
}

ctpipe_status ct_values_finish(ct_values *values, ctpipe_status status, ctpipe_volume *volume) {
    if (status == CTPIPE_OK)
        status = warn_of_changes(values);
    if (status != CTPIPE_OK) {
        values->exec->host->give(values->exec->host, values->voxels);
        return status;
    }
    show_new_voxels(values);
    *volume = (ctpipe_volume){values->scan->grid, values->type, values->voxels};
    return CTPIPE_OK;
}
