/* Label statistics on a device.
 *
 * Each thread takes a short piece of a row, adds up each stretch of one label in it, and hands that
 * to the label's totals with atomic additions. A pass over the volume is cheap here, so there is
 * one for the range, one for each sum, and one for each digit of the medians. */
#include "kernels/cuda/launch.cuh"

extern "C" {
#include "kernels/labels/label_stats.h"
}

constexpr int64_t piece_voxels = 32;

static __device__ __forceinline__ void add_atomically(int64_t *total, int64_t amount) {
    if (amount != 0)
        atomicAdd((unsigned long long *)total, (unsigned long long)amount);
}

struct stretch {
    int32_t place; /* of its label */
    int64_t x, end, y, z;
    int64_t row; /* the index of its row's first voxel */
};

template <class Work>
static ctpipe_status for_each_stretch(ct_exec *exec, const ct_label_survey *survey, Work work) {
    const void *labels = survey->volume->voxels;
    ctpipe_type type = survey->volume->type;
    ct_label_index index = survey->index;
    const int64_t *size = survey->volume->grid.size;
    int64_t nx = size[0], ny = size[1];
    return ct_launch(exec, ct_divide_up(nx, piece_voxels), ny, size[2],
                     [=] __device__(int64_t piece, int64_t y, int64_t z) {
                         int64_t row = (z * ny + y) * nx;
                         int64_t limit = CT_MIN((piece + 1) * piece_voxels, nx);
                         for (int64_t x = piece * piece_voxels, end = x; x < limit; x = end) {
                             int32_t label = ct_load_key(labels, type, row + end++);
                             while (end < limit && ct_load_key(labels, type, row + end) == label)
                                 end++;
                             if (label != 0)
                                 work(stretch{ct_label_place(index, label), x, end, y, z, row});
                         }
                     });
}

ctpipe_status ct_label_shapes_cuda(ct_exec *exec, const ct_label_survey *survey,
                                   ct_label_shape *shapes) {
    ctpipe_grid grid = survey->volume->grid;
    CT_TRY(ct_fill(exec, shapes, 0, survey->count * sizeof *shapes));
    return for_each_stretch(exec, survey, [=] __device__(stretch at) {
        ct_label_shape shape = ct_stretch_shape(grid.size, at.x, at.end, at.y, at.z);
        ct_label_shape *total = &shapes[at.place];
        add_atomically(&total->voxels, shape.voxels);
        for (int axis = 0; axis < 3; axis++)
            add_atomically(&total->index_sums[axis], shape.index_sums[axis]);
        add_atomically(&total->edge_contacts, shape.edge_contacts);
    });
}

static ctpipe_status find_ranges(ct_exec *exec, const ct_label_survey *survey, const void *voxels,
                                 ctpipe_type type, ct_label_tally *tallies) {
    auto start = [=] __device__(int64_t i) {
        tallies[i] = ct_label_tally{0, INT32_MAX, INT32_MIN, {0, 0}, {0, 0}, {0, 0}};
    };
    CT_TRY(ct_launch_flat(exec, survey->count, start));
    return for_each_stretch(exec, survey, [=] __device__(stretch at) {
        int32_t least = INT32_MAX, greatest = INT32_MIN;
        for (int64_t x = at.x; x < at.end; x++) {
            int32_t key = ct_load_key(voxels, type, at.row + x);
            least = CT_MIN(least, key);
            greatest = CT_MAX(greatest, key);
        }
        add_atomically(&tallies[at.place].count, at.end - at.x);
        atomicMin(&tallies[at.place].min_key, least);
        atomicMax(&tallies[at.place].max_key, greatest);
    });
}

static ctpipe_status add_terms(ct_exec *exec, const ct_label_survey *survey, const void *voxels,
                               ctpipe_type type, bool squared, ct_label_tally *tallies) {
    auto *all_terms = (ct_terms *)ct_scratch(exec, survey->count * sizeof(ct_terms));
    if (!all_terms)
        return ct_failure(exec->error);
    auto prepare = [=] __device__(int64_t i) {
        all_terms[i] =
            squared ? ct_square_terms(&tallies[i], type) : ct_value_terms(&tallies[i], type);
    };
    CT_TRY(ct_launch_flat(exec, survey->count, prepare));
    return for_each_stretch(exec, survey, [=] __device__(stretch at) {
        ct_terms terms = all_terms[at.place];
        ct_fixed_sum sum = {0, 0};
        for (int64_t x = at.x; x < at.end; x++)
            ct_fixed_add(&sum,
                         ct_term(ct_load_double(voxels, type, at.row + x), terms.mean, squared),
                         terms.scale, 1);
        ct_fixed_sum *total = squared ? &tallies[at.place].squares : &tallies[at.place].values;
        add_atomically(&total->wholes, sum.wholes);
        add_atomically(&total->fractions, sum.fractions);
    });
}

/* The two middle voxels of each label are found digit by digit, from the highest, as offsets from
 * the label's least key. A pass counts the next digit of the voxels that agree with the digits so
 * far. While the two searches agree with each other, only the first has its bins filled. */
struct search {
    uint64_t digits[2]; /* so far */
    int64_t ranks[2];   /* among the voxels that agree with them */
};

struct digit_pass {
    search *searches;
    int64_t *bins; /* 2^bits for each of a label's two searches */
    int bits, shift;

    __device__ int64_t *bins_of(int64_t place, int side) const {
        return bins + ((2 * place + side) << bits);
    }
};

static ctpipe_status count_digits(ct_exec *exec, const ct_label_survey *survey, const void *voxels,
                                  ctpipe_type type, digit_pass pass,
                                  const ct_label_tally *tallies) {
    return for_each_stretch(exec, survey, [=] __device__(stretch at) {
        search state = pass.searches[at.place];
        uint32_t least = (uint32_t)tallies[at.place].min_key;
        /* Neighbours often share a digit, and are then counted with one atomic addition. */
        int64_t *latest = nullptr, repeats = 0;
        for (int64_t x = at.x; x < at.end; x++) {
            uint64_t digits =
                ((uint32_t)ct_load_key(voxels, type, at.row + x) - least) >> pass.shift;
            uint64_t earlier = digits >> pass.bits;
            if (earlier != state.digits[0] && earlier != state.digits[1])
                continue;
            int64_t *bin = pass.bins_of(at.place, earlier != state.digits[0]) +
                           (digits & ((1U << pass.bits) - 1));
            if (bin != latest) {
                add_atomically(latest, repeats);
                latest = bin;
                repeats = 0;
            }
            repeats++;
        }
        add_atomically(latest, repeats);
    });
}

static ctpipe_status choose_digits(ct_exec *exec, size_t count, digit_pass pass,
                                   ct_label_tally *tallies) {
    return ct_launch_flat(exec, count, [=] __device__(int64_t i) {
        search *state = &pass.searches[i];
        bool have_parted = state->digits[0] != state->digits[1];
        for (int side = 0; side < 2; side++) {
            const int64_t *bins = pass.bins_of(i, have_parted ? side : 0);
            uint32_t digit = 0;
            while (bins[digit] <= state->ranks[side])
                state->ranks[side] -= bins[digit++];
            state->digits[side] = state->digits[side] << pass.bits | digit;
            if (pass.shift == 0)
                tallies[i].middle_keys[side] =
                    (int32_t)((uint32_t)tallies[i].min_key + (uint32_t)state->digits[side]);
        }
    });
}

static ctpipe_status find_middles(ct_exec *exec, const ct_label_survey *survey,
                                  const ct_view *image, ct_label_tally *tallies) {
    constexpr size_t most_bins = 1 << 21;
    int bits = 8;
    while (bits > 3 && (2 * survey->count << bits) > most_bins)
        bits--;
    size_t bin_bytes = (2 * survey->count << bits) * sizeof(int64_t);
    digit_pass pass = {(search *)ct_scratch(exec, survey->count * sizeof(search)),
                       (int64_t *)ct_scratch(exec, bin_bytes), bits, 0};
    if (!pass.searches || !pass.bins)
        return ct_failure(exec->error);
    auto start = [=] __device__(int64_t i) {
        pass.searches[i] = search{{0, 0}, {(tallies[i].count - 1) / 2, tallies[i].count / 2}};
    };
    CT_TRY(ct_launch_flat(exec, survey->count, start));
    int key_bits = 8 * (int)ct_type_size(image->type);
    for (pass.shift = (key_bits - 1) / bits * bits; pass.shift >= 0; pass.shift -= bits) {
        CT_TRY(ct_fill(exec, pass.bins, 0, bin_bytes));
        CT_TRY(count_digits(exec, survey, image->stored.voxels, image->type, pass, tallies));
        CT_TRY(choose_digits(exec, survey->count, pass, tallies));
    }
    return CTPIPE_OK;
}

ctpipe_status ct_tally_labels_cuda(ct_exec *exec, const ct_label_survey *survey,
                                   const ct_view *image, ct_label_tally *tallies) {
    CT_TRY(find_ranges(exec, survey, image->stored.voxels, image->type, tallies));
    CT_TRY(add_terms(exec, survey, image->stored.voxels, image->type, false, tallies));
    CT_TRY(add_terms(exec, survey, image->stored.voxels, image->type, true, tallies));
    return find_middles(exec, survey, image, tallies);
}
