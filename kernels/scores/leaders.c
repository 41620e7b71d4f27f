/* The first pass on the CPU. It goes through all classes for one run of voxels at a time, so that
 * the leaders so far stay in the first cache while the scores stream past. */
#include "kernels/scores/choice.h"

#include <stdatomic.h>

enum { RUN = 2048, CLASSES_AT_ONCE = 4 };

typedef struct leaders_work {
    const ct_slab *slab;
    int64_t runs_in_row;
    atomic_int is_spoilt;
} leaders_work;

/* Like ct_float_key, for 16 bits. It is its own inverse. */
CT_INLINE int16_t half_key(int16_t bits) {
    return (int16_t)(bits ^ ((bits >> 15) & INT16_MAX));
}

/* Scores of 16 bits are compared as keys, which takes no conversion and fills a vector twice. */
typedef struct half_leads {
    _Alignas(64) int16_t best[RUN], second[RUN];
    uint16_t leaders[RUN];
} half_leads;

/* Returns the largest magnitude among the scores' bits. */
CT_INLINE int16_t add_halves(const int16_t *restrict scores, int64_t class_stride, uint16_t first,
                             int classes, int count, half_leads *restrict leads) {
    int16_t largest = 0;
    for (int i = 0; i < count; i++) {
        int16_t best = leads->best[i], second = leads->second[i];
        uint16_t leader = leads->leaders[i];
        for (int k = 0; k < classes; k++) {
            int16_t bits = scores[k * class_stride + i], key = half_key(bits);
            int16_t magnitude = (int16_t)(bits & INT16_MAX), lesser = key < best ? key : best;
            largest = magnitude > largest ? magnitude : largest;
            leader = key > best ? (uint16_t)(first + k) : leader;
            second = lesser > second ? lesser : second;
            best = key > best ? key : best;
        }
        leads->best[i] = best;
        leads->second[i] = second;
        leads->leaders[i] = leader;
    }
    return largest;
}

/* These two return whether every score was finite. */
CT_INLINE bool lead_halves(const ct_slab *slab, ct_element type, int64_t start, int count,
                           uint16_t *restrict leaders, float *restrict bounds) {
    const int16_t *scores = (const int16_t *)slab->scores.values + start;
    const int16_t infinity = type == CT_ELEMENT_FLOAT16 ? 0x7c00 : 0x7f80;
    int64_t stride = slab->scores.class_stride, c = 0;
    half_leads leads;
    for (int i = 0; i < count; i++) {
        leads.best[i] = leads.second[i] = half_key((int16_t)(INT16_MIN + infinity - 1));
        leads.leaders[i] = 0;
    }
    bool is_finite = true;
    for (; c + CLASSES_AT_ONCE <= slab->scores.classes; c += CLASSES_AT_ONCE)
        is_finite &=
            add_halves(scores + c * stride, stride, c, CLASSES_AT_ONCE, count, &leads) < infinity;
    for (; c < slab->scores.classes; c++)
        is_finite &= add_halves(scores + c * stride, stride, c, 1, count, &leads) < infinity;

    const ct_rule rule = slab->rule;
    for (int i = 0; i < count; i++) {
        ct_lead lead = {leads.leaders[i], ct_half_value(half_key(leads.best[i]), type),
                        ct_half_value(half_key(leads.second[i]), type)};
        ct_lead_note(&rule, true, lead, &leaders[i], &bounds[i]);
    }
    return is_finite;
}

CT_INLINE const float *floats_of(const ct_slab *slab, int64_t start, int count,
                                 float *restrict buffer) {
    const void *values = slab->scores.values;
    int64_t step = slab->steps[0];
    if (step == 1 && slab->scores.type == CT_ELEMENT_FLOAT32)
        return (const float *)values + start;
    CT_BY_ELEMENT(slab->scores.type, type, {
        for (int i = 0; step == 1 && i < count; i++)
            buffer[i] = ct_element_float(values, type, start + i);
        for (int i = 0; step != 1 && i < count; i++)
            buffer[i] = ct_element_float(values, type, start + i * step);
    });
    return buffer;
}

CT_INLINE bool lead_floats(const ct_slab *slab, bool is_highest, int64_t start, int count,
                           uint16_t *restrict leaders, float *restrict bounds) {
    const ct_rule rule = slab->rule;
    const ct_lead none = ct_lead_first();
    _Alignas(64) float buffer[RUN], best[RUN], second[RUN];
    _Alignas(64) int32_t classes[RUN];
    for (int i = 0; i < count; i++) {
        classes[i] = none.leader;
        best[i] = none.score;
        second[i] = none.bound;
    }
    int is_finite = 1;
    for (int32_t c = 0; c < slab->scores.classes; c++) {
        const float *scores = floats_of(slab, start + c * slab->scores.class_stride, count, buffer);
        CT_INDEPENDENT
        for (int i = 0; i < count; i++) {
            ct_lead lead = {classes[i], best[i], second[i]};
            lead = ct_lead_next(&rule, is_highest, lead, c, scores[i]);
            is_finite &= fabsf(scores[i]) <= FLT_MAX;
            classes[i] = lead.leader;
            best[i] = lead.score;
            second[i] = lead.bound;
        }
    }
    for (int i = 0; i < count; i++)
        ct_lead_note(&rule, is_highest, (ct_lead){classes[i], best[i], second[i]}, &leaders[i],
                     &bounds[i]);
    return is_finite;
}

CT_TASK(lead_runs) {
    leaders_work *work = context;
    const ct_slab *slab = work->slab;
    bool is_finite = true;
    for (int64_t run = begin; run < end; run++) {
        int64_t row = run / work->runs_in_row, skipped = run % work->runs_in_row * RUN;
        int64_t start = ct_slab_row_start(slab, row) + skipped * slab->steps[0];
        int count = (int)CT_MIN(slab->row_length - skipped, RUN);
        uint16_t *leaders = slab->leaders + row * slab->row_length + skipped;
        float *bounds = slab->bounds + row * slab->row_length + skipped;
        if (slab->rule.choice == CT_CHOOSE_LAST_ABOVE)
            is_finite &= lead_floats(slab, false, start, count, leaders, bounds);
        else if (slab->steps[0] == 1 && slab->scores.type == CT_ELEMENT_FLOAT16)
            is_finite &= lead_halves(slab, CT_ELEMENT_FLOAT16, start, count, leaders, bounds);
        else if (slab->steps[0] == 1 && slab->scores.type == CT_ELEMENT_BFLOAT16)
            is_finite &= lead_halves(slab, CT_ELEMENT_BFLOAT16, start, count, leaders, bounds);
        else
            is_finite &= lead_floats(slab, true, start, count, leaders, bounds);
    }
    if (!is_finite)
        atomic_store(&work->is_spoilt, 1);
}

ctpipe_status ct_find_leaders(ct_exec *exec, const ct_slab *slab, int32_t *is_spoilt) {
    leaders_work work = {.slab = slab, .runs_in_row = ct_divide_up(slab->row_length, RUN)};
    int64_t runs = slab->note_count / slab->row_length * work.runs_in_row;
    int64_t grain = ct_divide_up(CT_MIB / 2, CT_MIN(slab->row_length, RUN) * slab->scores.classes);
    CT_TRY(ct_parallel(exec, runs, grain, lead_runs[exec->simd], &work));
    *is_spoilt = work.is_spoilt;
    return CTPIPE_OK;
}
