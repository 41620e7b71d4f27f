#include "kernels/cuda/launch.cuh"

extern "C" {
#include "kernels/filter/median_network.h"
}

namespace {

constexpr int walk_slices = 32;

/* Reads and writes the key of one voxel. */
template <ctpipe_type Type> struct single_keys {
    static constexpr bool narrow = false;
    const void *in;
    void *out;

    __device__ __forceinline__ void load_three(int64_t at, int left, int right,
                                               int32_t *keys) const {
        keys[0] = ct_load_key(in, Type, at - left);
        keys[1] = ct_load_key(in, Type, at);
        keys[2] = ct_load_key(in, Type, at + right);
    }

    __device__ __forceinline__ void store(int64_t at, int32_t key) const {
        ct_store_key(out, Type, at, key);
    }
};

/* The same for two int16 neighbours in one word, where rows have an even length. */
struct paired_keys {
    static constexpr bool narrow = true;
    const void *in;
    void *out;

    __device__ __forceinline__ void load_three(int64_t at, int left, int right,
                                               int32_t *keys) const {
        const int32_t *pair = static_cast<const int32_t *>(in) + at;
        keys[1] = *pair;
        keys[0] = __byte_perm(pair[-left], keys[1], left ? 0x5432 : 0x5454);
        keys[2] = __byte_perm(keys[1], pair[right], right ? 0x5432 : 0x3232);
    }

    __device__ __forceinline__ void store(int64_t at, int32_t key) const {
        static_cast<int32_t *>(out)[at] = key;
    }
};

/* A thread walks along z, so that it sorts each 3x3 square once for the three cubes it is in. */
template <class Keys> struct cube_walker {
    Keys keys;
    int nx, ny, nz;

    __device__ void operator()(int64_t index) const {
        int64_t slice = (int64_t)nx * ny, column = index % slice;
        int x = column % nx, y = column / nx, begin = index / slice * walk_slices;
        int left = x > 0, right = x + 1 < nx, up = y > 0 ? nx : 0, down = y + 1 < ny ? nx : 0;
        auto sort_square = [&](int z, int32_t *square) {
            int64_t at = ct_clamped(z, nz) * slice + column;
            keys.load_three(at - up, left, right, square);
            keys.load_three(at, left, right, square + 3);
            keys.load_three(at + down, left, right, square + 6);
            ct_sort_nine(square, Keys::narrow);
        };
        int32_t squares[36];
        sort_square(begin - 1, squares);
        sort_square(begin, squares + 9);
        for (int z = begin; z < min(begin + walk_slices, nz); z += 2) {
            sort_square(z + 1, squares + 18);
            sort_square(z + 2, squares + 27);
            int32_t medians[2];
            ct_two_medians(squares, medians, Keys::narrow);
            keys.store(z * slice + column, medians[0]);
            if (z + 1 < nz)
                keys.store((z + 1) * slice + column, medians[1]);
#pragma unroll
            for (int k = 0; k < 18; k++)
                squares[k] = squares[18 + k];
        }
    }
};

template <class Keys>
ctpipe_status walk_cubes(ct_exec *exec, Keys keys, int64_t nx, int64_t ny, int64_t nz) {
    return ct_launch_flat(exec, nx * ny * ct_divide_up(nz, walk_slices),
                          cube_walker<Keys>{keys, (int)nx, (int)ny, (int)nz});
}

/* A thread for each voxel. */
template <ctpipe_type Type> struct box_filter {
    const void *in;
    void *out;
    int nx, ny, nz, rx, ry, rz;
    bool square;

    __device__ __forceinline__ int64_t row_at(int y, int z) const {
        return ((int64_t)ct_clamped(z, nz) * ny + ct_clamped(y, ny)) * nx;
    }

    __device__ __forceinline__ int32_t key_at(int64_t row, int x) const {
        return ct_load_key(in, Type, row + ct_clamped(x, nx));
    }

    __device__ __forceinline__ int32_t square_median(int x, int y, int z) const {
        int32_t keys[9];
#pragma unroll
        for (int k = 0; k < 9; k++) {
            int first = k % 3 - 1, second = k / 3 - 1;
            keys[k] =
                key_at(row_at(y + ry * (rx ? second : first), z + rz * second), x + rx * first);
        }
        ct_sort_nine(keys, false);
        return keys[4];
    }

    template <class Visit>
    __device__ __forceinline__ void each_key(int x, int y, int z, Visit visit) const {
        for (int dz = -rz; dz <= rz; dz++)
            for (int dy = -ry; dy <= ry; dy++) {
                int64_t row = row_at(y + dy, z + dz);
                for (int dx = -rx; dx <= rx; dx++)
                    visit(key_at(row, x + dx));
            }
    }

    /* Each step moves an end of the range onto a key, which spares floats most of their 32. */
    __device__ __forceinline__ int32_t searched_median(int x, int y, int z) const {
        int32_t low = INT32_MAX, high = INT32_MIN;
        each_key(x, y, z, [&](int32_t key) { low = min(low, key), high = max(high, key); });
        while (low < high) {
            int32_t middle = ct_key_between(low, high), last_below = low, first_above = high;
            int excess_above = 0;
            each_key(x, y, z, [&](int32_t key) {
                if (key > middle)
                    first_above = min(first_above, key), excess_above++;
                else
                    last_below = max(last_below, key), excess_above--;
            });
            if (excess_above > 0)
                low = first_above;
            else
                high = last_below;
        }
        return low;
    }

    __device__ void operator()(int64_t x, int64_t y, int64_t z) const {
        ct_store_key(out, Type, row_at(y, z) + x,
                     square ? square_median(x, y, z) : searched_median(x, y, z));
    }
};

template <ctpipe_type Type>
ctpipe_status filter(ct_exec *exec, const ctpipe_volume *in, const int radius[3], void *out) {
    int nx = in->grid.size[0], ny = in->grid.size[1], nz = in->grid.size[2];
    ct_median_box box = ct_median_box_of(radius);
    if (box != CT_MEDIAN_CUBE)
        return ct_launch(exec, nx, ny, nz,
                         box_filter<Type>{in->voxels, out, nx, ny, nz, radius[0], radius[1],
                                          radius[2], box == CT_MEDIAN_SQUARE});
    if (Type == CTPIPE_INT16 && nx % 2 == 0)
        return walk_cubes(exec, paired_keys{in->voxels, out}, nx / 2, ny, nz);
    return walk_cubes(exec, single_keys<Type>{in->voxels, out}, nx, ny, nz);
}

} // namespace

ctpipe_status ct_median_cuda(ct_exec *exec, const ctpipe_volume *in, const int radius[3],
                             void *out) {
    ctpipe_status status = CTPIPE_OK;
    CT_BY_TYPE(in->type, type, status = filter<type>(exec, in, radius, out));
    return status;
}
