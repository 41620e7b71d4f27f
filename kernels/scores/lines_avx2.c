/* Choosing for eight voxels at once, by estimates in float.
 *
 * A class is blended across the four lines for eight columns, and two shuffles then give each voxel
 * the columns on its sides. That is not the definition's arithmetic, but it is within
 * CT_ESTIMATE_ERROR of it. So a choice stands only where that much could not change it, and the
 * result is the same as without this file. */
#include "kernels/scores/lines.h"

#if defined(__x86_64__)
#include <immintrin.h>

/* Every processor with AVX2 and FMA converts float16. */
#define TARGET __attribute__((target("avx2,fma,bmi,f16c")))
#define INLINE TARGET CT_INLINE

/* With more different leaders than this in a window, its bound is seldom beaten. */
enum { MOST_RIVALS = 5 };

typedef struct blend {
    __m256 weights[4], below_weights, above_weights;
    __m256i below, above;
} blend;

/* The two highest estimates so far, the class of the first, and the largest magnitudes read. */
typedef struct race {
    __m256 best, second, leaders, largest;
} race;

INLINE __m256 magnitude(__m256 values) {
    return _mm256_andnot_ps(_mm256_set1_ps(-0.0F), values);
}

INLINE __m256 class_lanes(int32_t choice) {
    return _mm256_castsi256_ps(_mm256_set1_epi32(choice));
}

INLINE __m256 load_scores(const void *values, ct_element type, int64_t index) {
    if (type == CT_ELEMENT_FLOAT32)
        return _mm256_loadu_ps((const float *)values + index);
    __m128i halves = _mm_loadu_si128((const __m128i *)((const uint16_t *)values + index));
    if (type == CT_ELEMENT_FLOAT16)
        return _mm256_cvtph_ps(halves);
    return _mm256_castsi256_ps(_mm256_slli_epi32(_mm256_cvtepu16_epi32(halves), 16));
}

INLINE __m256 estimate(const blend *how, const void *values, ct_element type, int64_t start,
                       const int64_t lines[4], __m256 *largest) {
    __m256 columns = _mm256_setzero_ps(), sizes[4];
    for (int i = 0; i < 4; i++) {
        __m256 scores = load_scores(values, type, start + lines[i]);
        columns = _mm256_fmadd_ps(how->weights[i], scores, columns);
        sizes[i] = magnitude(scores);
    }
    *largest = _mm256_max_ps(*largest, _mm256_max_ps(_mm256_max_ps(sizes[0], sizes[1]),
                                                     _mm256_max_ps(sizes[2], sizes[3])));
    return _mm256_fmadd_ps(
        how->below_weights, _mm256_permutevar8x32_ps(columns, how->below),
        _mm256_mul_ps(how->above_weights, _mm256_permutevar8x32_ps(columns, how->above)));
}

/* For each voxel, from the largest magnitude in each column. */
INLINE __m256 error_of(const blend *how, const ct_rule *rule, __m256 largest) {
    __m256 sizes = _mm256_max_ps(_mm256_permutevar8x32_ps(largest, how->below),
                                 _mm256_permutevar8x32_ps(largest, how->above));
    return _mm256_fmadd_ps(sizes, _mm256_set1_ps(CT_ESTIMATE_ERROR), _mm256_set1_ps(rule->least));
}

/* ---- The highest class ---- */

INLINE race start_race(void) {
    __m256 lowest = _mm256_set1_ps(-FLT_MAX);
    return (race){lowest, lowest, class_lanes(0), _mm256_setzero_ps()};
}

INLINE void enter(race *so_far, const ct_slab *slab, ct_element type, const blend *how,
                  const ct_line *line, int32_t column, int32_t class_index) {
    __m256 scores =
        estimate(how, slab->scores.values, type, class_index * slab->scores.class_stride + column,
                 line->scores, &so_far->largest);
    so_far->leaders = _mm256_blendv_ps(so_far->leaders, class_lanes(class_index),
                                       _mm256_cmp_ps(scores, so_far->best, _CMP_GT_OQ));
    so_far->second = _mm256_max_ps(so_far->second, _mm256_min_ps(so_far->best, scores));
    so_far->best = _mm256_max_ps(so_far->best, scores);
}

/* ct_stays_ahead, with the error counted against the leader. */
INLINE __m256 is_decided(const race *done, const blend *how, const ct_rule *rule) {
    __m256 error = error_of(how, rule, done->largest);
    __m256 best = _mm256_sub_ps(done->best, error), second = _mm256_add_ps(done->second, error);
    __m256 needed = _mm256_mul_ps(_mm256_set1_ps(rule->slack),
                                  _mm256_add_ps(magnitude(best), magnitude(second)));
    return _mm256_and_ps(_mm256_cmp_ps(_mm256_sub_ps(best, second), needed, _CMP_GT_OQ),
                         _mm256_cmp_ps(magnitude(best), _mm256_set1_ps(rule->limit), _CMP_LE_OQ));
}

/* The leaders of a window's four lines, and two bits for each that is yet to be looked at. */
typedef struct window_leaders {
    union {
        __m256i vectors[2];
        uint16_t each[4 * CT_WINDOW];
    };
    uint64_t left;
} window_leaders;

/* Gives the first leader that is left, and strikes out all that equal it. */
INLINE uint16_t take_leader(window_leaders *leaders) {
    uint16_t leader = leaders->each[_tzcnt_u64(leaders->left) / 2];
    __m256i lanes = _mm256_set1_epi16((int16_t)leader);
    uint64_t low = (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi16(leaders->vectors[0], lanes));
    uint64_t high = (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi16(leaders->vectors[1], lanes));
    leaders->left &= ~(low | high << 32);
    return leader;
}

INLINE __m256 choose_highest(const ct_slab *slab, ct_element type, const blend *how,
                             const ct_line *line, int32_t column, uint16_t first,
                             window_leaders *leaders) {
    uint16_t rivals[MOST_RIVALS] = {first};
    int count = 1;
    while (leaders->left != 0 && count < MOST_RIVALS)
        rivals[count++] = take_leader(leaders);
    if (leaders->left == 0) {
        race few = start_race();
        few.second =
            estimate(how, slab->bounds, CT_ELEMENT_FLOAT32, column, line->notes, &few.largest);
        for (int i = 0; i < count; i++)
            if (rivals[i] != CT_NO_LEADER)
                enter(&few, slab, type, how, line, column, rivals[i]);
        if (_mm256_movemask_ps(is_decided(&few, how, &slab->rule)) == 0xff)
            return few.leaders;
    }
    race all = start_race();
    for (int32_t c = 0; c < slab->scores.classes; c++)
        enter(&all, slab, type, how, line, column, c);
    return _mm256_blendv_ps(class_lanes(CT_NO_LEADER), all.leaders,
                            is_decided(&all, how, &slab->rule));
}

/* ---- Regions ---- */

/* A doubtful class leaves the choice open, until a later one is surely above. */
INLINE __m256 choose_last_above(const ct_slab *slab, ct_element type, const blend *how,
                                const ct_line *line, int32_t column) {
    const ct_rule *rule = &slab->rule;
    __m256 choices = class_lanes(0);
    for (int32_t c = 0; c < slab->scores.classes; c++) {
        __m256 largest = _mm256_setzero_ps();
        __m256 scores = estimate(how, slab->scores.values, type,
                                 c * slab->scores.class_stride + column, line->scores, &largest);
        __m256 error = error_of(how, rule, largest);
        __m256 may_be = _mm256_cmp_ps(_mm256_add_ps(scores, error),
                                      _mm256_set1_ps(rule->surely_not), _CMP_GT_OQ);
        __m256 is =
            _mm256_cmp_ps(_mm256_sub_ps(scores, error), _mm256_set1_ps(rule->surely), _CMP_GT_OQ);
        /* An estimate that overflowed says nothing. */
        __m256 is_lost = _mm256_cmp_ps(magnitude(scores), _mm256_set1_ps(FLT_MAX), _CMP_GT_OQ);
        choices =
            _mm256_blendv_ps(choices, class_lanes(CT_NO_LEADER), _mm256_or_ps(may_be, is_lost));
        choices = _mm256_blendv_ps(choices, class_lanes(c + 1), _mm256_andnot_ps(is_lost, is));
    }
    return choices;
}

/* ---- A line ---- */

INLINE void estimate_line(const ct_lines *lines, ct_element type, const ct_line *line,
                          uint16_t *restrict choices) {
    const ct_slab *slab = lines->slab;
    blend how;
    const uint16_t *notes[4];
    for (int i = 0; i < 4; i++) {
        how.weights[i] = _mm256_set1_ps(line->weights[i]);
        notes[i] = slab->leaders + line->notes[i];
    }
    const ct_window *end = lines->windows + lines->window_count;
    for (const ct_window *window = lines->windows; window < end; window++) {
        int32_t column = window->column;
        __m128i *out = (__m128i *)(choices + window->first);
        window_leaders leaders;
        leaders.left = window->used * 0x0001000100010001U;
        for (int i = 0; i < 2; i++)
            leaders.vectors[i] = _mm256_loadu2_m128i((const __m128i *)(notes[2 + i] + column),
                                                     (const __m128i *)(notes[i] + column));
        uint16_t first = take_leader(&leaders);
        if (leaders.left == 0 && first != CT_NO_LEADER) {
            _mm_storeu_si128(out, _mm_set1_epi16((int16_t)first));
            continue;
        }
        how.below = _mm256_loadu_si256((const __m256i *)window->below);
        how.above = _mm256_loadu_si256((const __m256i *)window->above);
        how.below_weights = _mm256_loadu_ps(window->below_weights);
        how.above_weights = _mm256_loadu_ps(window->above_weights);
        __m256i chosen = _mm256_castps_si256(
            slab->rule.choice == CT_CHOOSE_HIGHEST
                ? choose_highest(slab, type, &how, line, column, first, &leaders)
                : choose_last_above(slab, type, &how, line, column));
        _mm_storeu_si128(out, _mm_packus_epi32(_mm256_castsi256_si128(chosen),
                                               _mm256_extracti128_si256(chosen, 1)));
    }
}

TARGET void ct_estimate_line(const ct_lines *lines, const ct_line *line, uint16_t *choices) {
    if (lines->slab->scores.type == CT_ELEMENT_FLOAT16)
        estimate_line(lines, CT_ELEMENT_FLOAT16, line, choices);
    else if (lines->slab->scores.type == CT_ELEMENT_BFLOAT16)
        estimate_line(lines, CT_ELEMENT_BFLOAT16, line, choices);
    else
        estimate_line(lines, CT_ELEMENT_FLOAT32, line, choices);
}

#endif
