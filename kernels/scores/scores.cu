#include "kernels/cuda/launch.cuh"

extern "C" {
#include "kernels/scores/choice.h"
}

/* ---- The first pass ---- */

/* Returns whether every score of the voxel was finite. */
static __device__ __forceinline__ bool lead_voxel(const ct_slab *slab, ct_element type,
                                                  bool is_highest, int64_t place, int64_t note) {
    ct_lead lead = ct_lead_first();
    bool is_finite = true;
    int32_t classes = (int32_t)slab->scores.classes;
#pragma unroll 8
    for (int32_t c = 0; c < classes; c++) {
        float score =
            ct_element_float(slab->scores.values, type, place + c * slab->scores.class_stride);
        is_finite &= fabsf(score) <= FLT_MAX;
        lead = ct_lead_next(&slab->rule, is_highest, lead, c, score);
    }
    ct_lead_note(&slab->rule, is_highest, lead, slab->leaders + note, slab->bounds + note);
    return is_finite;
}

/* Four 16-bit scores, from the one or two aligned words that hold them. Classes of an odd size
 * begin anywhere, and loading the scores one by one would leave bandwidth unused. */
static __device__ __forceinline__ uint64_t load_four(const uint16_t *scores) {
    uintptr_t address = (uintptr_t)scores;
    unsigned shift = (address & 7) * 8;
    uint64_t low = __ldg((const unsigned long long *)(address & ~(uintptr_t)7));
    uint64_t high = __ldg((const unsigned long long *)((address + 6) & ~(uintptr_t)7));
    return low >> shift | high << 1 << (63 - shift);
}

/* A score's 16 bits with its class below them make a float that orders as the score does, so a
 * maximum carries its class along. The class that wins a tie is of no account: a tie has no leader.
 */
static __device__ __forceinline__ bool lead_four(const ct_slab *slab, ct_element type,
                                                 int64_t first) {
    const uint32_t exponents = type == CT_ELEMENT_FLOAT16 ? 0x7c007c00 : 0x7f807f80;
    const uint32_t ones = exponents & ~(exponents << 1);
    const uint16_t *scores = (const uint16_t *)slab->scores.values + first;
    float best[4], second[4];
    for (int i = 0; i < 4; i++)
        best[i] = second[i] = __uint_as_float(0x80000000 + ((exponents << 16) - 1));
    uint32_t carries = 0, classes = (uint32_t)slab->scores.classes;
#pragma unroll 8
    for (uint32_t c = 0; c < classes; c++, scores += slab->scores.class_stride) {
        uint64_t four = load_four(scores);
        const uint32_t pairs[2] = {(uint32_t)four, (uint32_t)(four >> 32)};
        /* Only the exponent of NaN and infinity carries into the sign. */
        carries |= ((pairs[0] & exponents) + ones) | ((pairs[1] & exponents) + ones);
        for (int i = 0; i < 4; i++) {
            float entry = __uint_as_float(__byte_perm(c, pairs[i / 2], i & 1 ? 0x7610 : 0x5410));
            second[i] = fmaxf(second[i], fminf(best[i], entry));
            best[i] = fmaxf(best[i], entry);
        }
    }
    __align__(8) uint16_t leaders[4];
    __align__(16) float bounds[4];
    for (int i = 0; i < 4; i++) {
        uint32_t top = __float_as_uint(best[i]);
        ct_lead lead = {(int32_t)(top & 0xffff), ct_half_value(top >> 16, type),
                        ct_half_value(__float_as_uint(second[i]) >> 16, type)};
        ct_lead_note(&slab->rule, true, lead, &leaders[i], &bounds[i]);
    }
    *(uint2 *)(slab->leaders + first) = *(const uint2 *)leaders;
    *(float4 *)(slab->bounds + first) = *(const float4 *)bounds;
    return (carries & 0x80008000) == 0;
}

/* The voxels at both ends go one by one, since their words may reach outside the array. */
template <ct_element type>
static ctpipe_status lead_in_fours(ct_exec *exec, ct_slab slab, int32_t *is_spoilt) {
    return ct_launch_flat(exec, ct_divide_up(slab.note_count, 4), [=] __device__(int64_t group) {
        int64_t first = group * 4;
        bool is_finite = true;
        if (first > 0 && first + 8 <= slab.note_count)
            is_finite = lead_four(&slab, type, first);
        else
            for (int64_t i = first; i < CT_MIN(first + 4, slab.note_count); i++)
                is_finite &= lead_voxel(&slab, type, true, i, i);
        if (!is_finite)
            *is_spoilt = 1;
    });
}

template <bool is_highest>
static ctpipe_status lead_singly(ct_exec *exec, ct_slab slab, int32_t *is_spoilt) {
    return ct_launch_flat(exec, slab.note_count, [=] __device__(int64_t note) {
        int64_t place = note * slab.steps[0];
        if (slab.row_length < slab.note_count)
            place = ct_slab_row_start(&slab, note / slab.row_length) +
                    note % slab.row_length * slab.steps[0];
        bool is_finite;
        CT_BY_ELEMENT(slab.scores.type, type,
                      is_finite = lead_voxel(&slab, type, is_highest, place, note));
        if (!is_finite)
            *is_spoilt = 1;
    });
}

ctpipe_status ct_find_leaders_cuda(ct_exec *exec, const ct_slab *slab, int32_t *is_spoilt) {
    if (slab->rule.choice == CT_CHOOSE_LAST_ABOVE)
        return lead_singly<false>(exec, *slab, is_spoilt);
    bool is_one_run = slab->steps[0] == 1 && slab->row_length == slab->note_count;
    if (is_one_run && slab->scores.type == CT_ELEMENT_FLOAT16)
        return lead_in_fours<CT_ELEMENT_FLOAT16>(exec, *slab, is_spoilt);
    if (is_one_run && slab->scores.type == CT_ELEMENT_BFLOAT16)
        return lead_in_fours<CT_ELEMENT_BFLOAT16>(exec, *slab, is_spoilt);
    return lead_singly<true>(exec, *slab, is_spoilt);
}

/* ---- The second pass ---- */

/* Most GPUs are slow in double. So the classes are first interpolated in float, and a lead that is
 * wider than the error of that stands. */
typedef struct estimate {
    ct_lead lead;
    float largest; /* magnitude among the corners */
} estimate;

/* Of every `step`th class from `first` on. */
static __device__ __forceinline__ estimate estimate_classes(const ct_slab *slab, ct_element type,
                                                            const ct_cell *cell, int first,
                                                            int step) {
    float weights[8], corners[8];
    int64_t places[8];
    ct_cell_corners(cell, slab->scores.strides, slab->origin, places);
    for (int i = 0; i < 8; i++) {
        weights[i] = 1;
        for (int axis = 0; axis < 3; axis++) {
            double fraction = cell->axis[axis].fraction;
            weights[i] *= (float)(i >> axis & 1 ? fraction : 1 - fraction);
        }
    }
    estimate found = {ct_lead_first(), 0};
#pragma unroll 2
    for (int32_t c = first; c < slab->scores.classes; c += step) {
        ct_class_corners(slab, type, places, c, corners);
        float score = 0;
        for (int i = 0; i < 8; i++) {
            score = fmaf(weights[i], corners[i], score);
            found.largest = fmaxf(found.largest, fabsf(corners[i]));
        }
        found.lead = ct_lead_next(&slab->rule, true, found.lead, c, score);
    }
    return found;
}

static __device__ __forceinline__ int32_t verdict(const ct_rule *rule, estimate found) {
    float error = found.largest * CT_ESTIMATE_ERROR;
    return ct_stays_ahead(rule, found.lead.score - error, found.lead.bound + error)
               ? found.lead.leader
               : CT_UNSETTLED;
}

constexpr unsigned whole_warp = 0xffffffff;

/* The warp shares out the classes of the cell that lane `owner` has. All get the result. */
static __device__ __forceinline__ estimate estimate_together(const ct_slab *slab, ct_element type,
                                                             ct_cell cell, int owner, int lane) {
    for (ct_bracket &bracket : cell.axis)
        bracket = {__shfl_sync(whole_warp, bracket.below, owner),
                   __shfl_sync(whole_warp, bracket.above, owner),
                   __shfl_sync(whole_warp, bracket.fraction, owner)};
    estimate found = estimate_classes(slab, type, &cell, lane, 32);
    for (int apart = 16; apart > 0; apart /= 2) {
        ct_lead lead = found.lead;
        found.lead =
            ct_lead_next(&slab->rule, true, lead, __shfl_xor_sync(whole_warp, lead.leader, apart),
                         __shfl_xor_sync(whole_warp, lead.score, apart));
        found.lead.bound = fmaxf(found.lead.bound, __shfl_xor_sync(whole_warp, lead.bound, apart));
        found.largest = fmaxf(found.largest, __shfl_xor_sync(whole_warp, found.largest, apart));
    }
    return found;
}

/* For a whole warp. Unsettled voxels are mostly few, and a lane that went through all classes by
 * itself would keep the others waiting. */
static __device__ __forceinline__ int32_t estimate_highest(const ct_slab *slab, ct_element type,
                                                           const ct_cell *cell, int32_t choice,
                                                           int lane) {
    constexpr int classes_for_a_turn = 16; /* about what helping one lane costs, as measured */
    unsigned owners = __ballot_sync(whole_warp, choice == CT_UNSETTLED);
    if (__popc(owners) * classes_for_a_turn > slab->scores.classes)
        return choice == CT_UNSETTLED
                   ? verdict(&slab->rule, estimate_classes(slab, type, cell, 0, 1))
                   : choice;
    for (; owners != 0; owners &= owners - 1) {
        int owner = __ffs(owners) - 1;
        estimate found = estimate_together(slab, type, *cell, owner, lane);
        if (lane == owner)
            choice = verdict(&slab->rule, found);
    }
    return choice;
}

/* By the definition. */
template <bool writes_scores>
static __device__ __forceinline__ int32_t interpolate_all(const ct_slab *slab, ct_element type,
                                                          const ct_cell *cell, int64_t voxel) {
    const int64_t *size = slab->out.grid.size;
    int64_t places[8];
    ct_cell_corners(cell, slab->scores.strides, slab->origin, places);
    ct_chosen chosen = ct_choose_first();
    for (int32_t c = 0; c < slab->scores.classes; c++) {
        float corners[8];
        ct_class_corners(slab, type, places, c, corners);
        float score = ct_cell_average(slab, cell, corners);
        if (writes_scores)
            ((float *)slab->out.voxels)[c * size[0] * size[1] * size[2] + voxel] = score;
        else
            chosen = ct_choose_next(&slab->rule, chosen, c, score);
    }
    return chosen.choice;
}

/* Threads beyond the box stay, to help their warp. `usual` is the scores' type, or 0 for one that
 * is looked up as the kernel runs. */
template <bool writes_scores, int usual> static ctpipe_status choose(ct_exec *exec, ct_slab slab) {
    const ct_box box = slab.box;
    dim3 block = ct_block_shape(exec);
    return ct_launch_tiles(
        exec, ct_divide_up(box.end[0] - box.first[0], block.x),
        ct_divide_up(box.end[1] - box.first[1], block.y),
        ct_divide_up(box.end[2] - box.first[2], block.z),
        [=] __device__(int64_t tile_x, int64_t tile_y, int64_t tile_z, int rank) {
            ct_element type = usual ? (ct_element)usual : slab.scores.type;
            int32_t x = box.first[0] + (int32_t)tile_x * blockDim.x + threadIdx.x;
            int32_t y = box.first[1] + (int32_t)tile_y * blockDim.y + threadIdx.y;
            int32_t z = box.first[2] + (int32_t)tile_z * blockDim.z + threadIdx.z;
            bool has_voxel = x < box.end[0] && y < box.end[1] && z < box.end[2];
            ct_cell cell = {};
            if (has_voxel)
                cell = ct_cell_at(&slab.cells, x, y, z);
            has_voxel = has_voxel && ct_slab_has(&slab, &cell);
            int32_t choice = !has_voxel      ? 0
                             : writes_scores ? CT_UNSETTLED
                                             : ct_settle(&slab, type, &cell);
            if (!writes_scores && slab.rule.choice == CT_CHOOSE_HIGHEST)
                choice = estimate_highest(&slab, type, &cell, choice, rank % 32);
            int64_t voxel = (z * slab.out.grid.size[1] + y) * slab.out.grid.size[0] + x;
            if (choice == CT_UNSETTLED)
                choice = interpolate_all<writes_scores>(&slab, type, &cell, voxel);
            if (!writes_scores && has_voxel)
                ct_store_key(slab.out.voxels, slab.out.type, voxel, slab.keys[choice]);
        });
}

template <bool writes_scores> static ctpipe_status choose_by_type(ct_exec *exec, ct_slab slab) {
    switch (slab.scores.type) {
    case CT_ELEMENT_FLOAT16: return choose<writes_scores, CT_ELEMENT_FLOAT16>(exec, slab);
    case CT_ELEMENT_BFLOAT16: return choose<writes_scores, CT_ELEMENT_BFLOAT16>(exec, slab);
    case CT_ELEMENT_FLOAT32: return choose<writes_scores, CT_ELEMENT_FLOAT32>(exec, slab);
    default: return choose<writes_scores, 0>(exec, slab);
    }
}

ctpipe_status ct_choose_cuda(ct_exec *exec, const ct_slab *slab) {
    return slab->rule.choice == CT_CHOOSE_NONE ? choose_by_type<true>(exec, *slab)
                                               : choose_by_type<false>(exec, *slab);
}

ctpipe_status ct_vote_cuda(ct_exec *exec, const ct_cells *given, const ctpipe_volume *labels,
                           const ctpipe_volume *out) {
    ct_cells cells = *given;
    ctpipe_volume from = *labels, to = *out;
    const ct_box box = cells.box;
    return ct_launch(exec, box.end[0] - box.first[0], box.end[1] - box.first[1],
                     box.end[2] - box.first[2], [=] __device__(int64_t x, int64_t y, int64_t z) {
                         CT_BY_TYPE(from.type, type,
                                    ct_vote_voxel(&cells, &from, type, box.first[0] + (int32_t)x,
                                                  box.first[1] + (int32_t)y,
                                                  box.first[2] + (int32_t)z, &to));
                     });
}
