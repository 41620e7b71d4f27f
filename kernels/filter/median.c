/* On the CPU the ring holds rows of keys, with the edge repeated on either side: int16 keys for
 * types of up to 16 bits, else int32. Medians are found a block of a row at a time. */
#include "kernels/filter/median_network.h"
#include "kernels/filter/strips.h"

enum { BLOCK = 64, MAX_SIDE = 2 * CT_MEDIAN_MAX_RADIUS + 1 };

typedef union key_block {
    _Alignas(64) int16_t narrow[BLOCK];
    int32_t wide[BLOCK];
} key_block;

CT_INLINE bool has_narrow_keys(ctpipe_type type) {
    return ct_type_size(type) <= sizeof(int16_t);
}

CT_INLINE ctpipe_type key_type(bool narrow) {
    return narrow ? CTPIPE_INT16 : CTPIPE_INT32;
}

CT_INLINE int32_t key_offset(ctpipe_type type) {
    return type == CTPIPE_UINT16 ? INT16_MIN : 0;
}

CT_INLINE int32_t get(const void *keys, int64_t index, bool narrow) {
    return ct_load_key(keys, key_type(narrow), index);
}

CT_INLINE void put(void *keys, int64_t index, int32_t key, bool narrow) {
    ct_store_key(keys, key_type(narrow), index, key);
}

typedef struct filtering {
    ct_simd simd;
    const ct_view *in;
    const int *radius;
    void *out;
    int64_t row_keys; /* from one row of keys to the next */
} filtering;

/* Whole blocks, and one more for the two margins. */
static int64_t keys_per_row(int64_t nx) {
    return (ct_divide_up(nx, BLOCK) + 1) * BLOCK;
}

/* A strip's work holds its source rows as voxels, and later its medians as rows of keys. */
static ct_strips plan_strips(const int64_t size[3], const int radius[3], int threads) {
    ct_strips plan = ct_strips_plan(size, radius, threads);
    plan.slot_bytes = plan.source_rows * keys_per_row(size[0]) * sizeof(int32_t);
    plan.work_bytes = (plan.source_rows + 1) * keys_per_row(size[0]) * sizeof(int32_t);
    return plan;
}

size_t ct_median_scratch_bytes(const ctpipe_grid *grid, const int radius[3], int threads) {
    ct_strips plan = plan_strips(grid->size, radius, threads);
    return ct_strips_scratch_bytes(&plan);
}

CT_INLINE void encode_rows(const filtering *job, const void *restrict voxels, ctpipe_type type,
                           int64_t rows, void *restrict keys) {
    int64_t nx = job->in->stored.grid.size[0], row_keys = job->row_keys, margin = job->radius[0];
    bool narrow = has_narrow_keys(type);
    for (int64_t y = 0; y < rows; y++) {
        int64_t first = y * row_keys + margin;
        for (int64_t x = 0; x < nx; x++)
            put(keys, first + x, ct_load_key(voxels, type, y * nx + x) + key_offset(type), narrow);
        int32_t left = get(keys, first, narrow), right = get(keys, first + nx - 1, narrow);
        for (int64_t x = -margin; x < 0; x++)
            put(keys, first + x, left, narrow);
        for (int64_t x = nx; x < row_keys - margin; x++)
            put(keys, first + x, right, narrow);
    }
}

CT_VECTORISED(encode, (const filtering *job, const void *voxels, int64_t rows, void *keys),
              (job, voxels, rows, keys)) {
    CT_BY_TYPE(job->in->type, type, encode_rows(job, voxels, type, rows, keys));
}

CT_INLINE void decode_rows(const filtering *job, const void *restrict keys, int64_t rows,
                           ctpipe_type type, void *restrict voxels) {
    int64_t nx = job->in->stored.grid.size[0], row_keys = job->row_keys;
    for (int64_t y = 0; y < rows; y++)
        for (int64_t x = 0; x < nx; x++)
            ct_store_key(voxels, type, y * nx + x,
                         get(keys, y * row_keys + x, has_narrow_keys(type)) - key_offset(type));
}

CT_VECTORISED(decode, (const filtering *job, const void *keys, int64_t rows, void *voxels),
              (job, keys, rows, voxels)) {
    CT_BY_TYPE(job->in->type, type, decode_rows(job, keys, rows, type, voxels));
}

/* The rows of keys that a box around the strip's row `y` covers, from its left edge at `x`. */
CT_INLINE int box_rows(const filtering *job, const ct_strip *strip, const void *const *slots,
                       int64_t x, int64_t y, const char **rows, bool narrow) {
    int count = 0;
    for (int dz = -job->radius[2]; dz <= job->radius[2]; dz++)
        for (int dy = -job->radius[1]; dy <= job->radius[1]; dy++) {
            int64_t first = ct_strip_source(strip, y + dy) * job->row_keys + x;
            rows[count++] = (const char *)slots[dz] + first * ct_type_size(key_type(narrow));
        }
    return count;
}

/* Sorts the 3x3 squares in x and z along a block of the strip's row `y`. */
CT_INLINE void sort_squares(const filtering *job, const ct_strip *strip, const void *const *slots,
                            int64_t x, int64_t y, key_block *restrict sorted, bool narrow) {
    int64_t first = ct_strip_source(strip, y) * job->row_keys + x;
    const void *before = slots[-1], *own = slots[0], *after = slots[1];
    CT_INDEPENDENT
    for (int i = 0; i < BLOCK; i++) {
        int32_t keys[9];
        for (int dx = 0; dx < 3; dx++) {
            keys[dx] = get(before, first + i + dx, narrow);
            keys[3 + dx] = get(own, first + i + dx, narrow);
            keys[6 + dx] = get(after, first + i + dx, narrow);
        }
        ct_sort_nine(keys, narrow);
        for (int k = 0; k < 9; k++)
            put(&sorted[k], i, keys[k], narrow);
    }
}

/* Each of `older` and `newer` holds the sorted squares of two rows. */
CT_INLINE void merge_squares(const key_block *older, const key_block *newer, void *restrict medians,
                             int64_t first, int64_t row_keys, bool narrow) {
    CT_INDEPENDENT
    for (int i = 0; i < BLOCK; i++) {
        int32_t squares[36], two[2];
        for (int k = 0; k < 9; k++) {
            squares[k] = get(&older[k], i, narrow);
            squares[9 + k] = get(&older[9 + k], i, narrow);
            squares[18 + k] = get(&newer[k], i, narrow);
            squares[27 + k] = get(&newer[9 + k], i, narrow);
        }
        ct_two_medians(squares, two, narrow);
        put(medians, first + i, two[0], narrow);
        put(medians, first + row_keys + i, two[1], narrow);
    }
}

/* Each square is sorted once for the three cubes it is in. An odd strip gets a spare row. */
CT_INLINE void cube_medians(const filtering *job, const ct_strip *strip, const void *const *slots,
                            int64_t x, bool narrow) {
    key_block sorted[2][18];
    for (int64_t y = -2; y < strip->rows; y += 2) {
        int newer = (y & 2) != 0;
        for (int row = 0; row < 2; row++)
            sort_squares(job, strip, slots, x, y + 1 + row, sorted[newer] + 9 * row, narrow);
        if (y >= 0)
            merge_squares(sorted[!newer], sorted[newer], strip->work, y * job->row_keys + x,
                          job->row_keys, narrow);
    }
}

CT_INLINE void square_medians(const char *const *rows, int side, void *restrict medians,
                              bool narrow) {
    const char *lines[9];
    for (int k = 0; k < 9; k++)
        lines[k] = side == 1 ? rows[k] : rows[k / 3] + k % 3 * ct_type_size(key_type(narrow));
    CT_INDEPENDENT
    for (int i = 0; i < BLOCK; i++) {
        int32_t keys[9];
        for (int k = 0; k < 9; k++)
            keys[k] = get(lines[k], i, narrow);
        ct_sort_nine(keys, narrow);
        put(medians, i, keys[4], narrow);
    }
}

/* For each box of a block, the range of keys that is known to hold its median. */
typedef struct search {
    key_block low, high;
} search;

CT_INLINE void begin_search(search *restrict range, const char *const *rows, int count, int side,
                            bool narrow) {
    for (int i = 0; i < BLOCK; i++) {
        put(&range->low, i, get(rows[0], i, narrow), narrow);
        put(&range->high, i, get(rows[0], i, narrow), narrow);
    }
    for (int row = 0; row < count; row++)
        for (int dx = 0; dx < side; dx++) {
            const char *keys = rows[row] + dx * ct_type_size(key_type(narrow));
            for (int i = 0; i < BLOCK; i++)
                put(&range->low, i,
                    ct_lower_key(get(&range->low, i, narrow), get(keys, i, narrow), narrow),
                    narrow);
            for (int i = 0; i < BLOCK; i++)
                put(&range->high, i,
                    ct_higher_key(get(&range->high, i, narrow), get(keys, i, narrow), narrow),
                    narrow);
        }
}

/* Halves each range, and returns whether any still holds two keys. */
CT_INLINE bool bisect(search *restrict range, const char *const *rows, int count, int side,
                      bool narrow) {
    key_block middle, above;
    for (int i = 0; i < BLOCK; i++) {
        put(&middle, i, ct_key_between(get(&range->low, i, narrow), get(&range->high, i, narrow)),
            narrow);
        put(&above, i, 0, narrow);
    }
    for (int row = 0; row < count; row++)
        for (int dx = 0; dx < side; dx++) {
            const char *keys = rows[row] + dx * ct_type_size(key_type(narrow));
            /* gcc 12 would jam a single loop into the one around it. */
            for (int i = 0; i < BLOCK / 2; i++)
                put(&above, i,
                    get(&above, i, narrow) + (get(keys, i, narrow) > get(&middle, i, narrow)),
                    narrow);
            for (int i = BLOCK / 2; i < BLOCK; i++)
                put(&above, i,
                    get(&above, i, narrow) + (get(keys, i, narrow) > get(&middle, i, narrow)),
                    narrow);
        }
    int32_t open = 0, half = count * side / 2;
    for (int i = 0; i < BLOCK; i++) {
        int32_t low = get(&range->low, i, narrow), high = get(&range->high, i, narrow);
        int32_t split = get(&middle, i, narrow), rises = get(&above, i, narrow) > half;
        low = rises ? split + rises : low;
        high = rises ? high : split;
        put(&range->low, i, low, narrow);
        put(&range->high, i, high, narrow);
        open |= low ^ high;
    }
    return open != 0;
}

CT_INLINE void searched_medians(const char *const *rows, int count, int side, void *medians,
                                bool narrow) {
    search range;
    begin_search(&range, rows, count, side, narrow);
    while (bisect(&range, rows, count, side, narrow)) {
    }
    memcpy(medians, &range.low, BLOCK * ct_type_size(key_type(narrow)));
}

CT_INLINE void strip_medians(const filtering *job, const ct_strip *strip, const void *const *slots,
                             bool narrow) {
    ct_median_box box = ct_median_box_of(job->radius);
    int side = 2 * job->radius[0] + 1;
    const char *rows[MAX_SIDE * MAX_SIDE];
    /* box_rows sets these, which compilers cannot tell. */
    for (int k = 0; k < 9; k++)
        rows[k] = slots[0];
    for (int64_t x = 0; x < job->in->stored.grid.size[0]; x += BLOCK) {
        if (box == CT_MEDIAN_CUBE) {
            cube_medians(job, strip, slots, x, narrow);
            continue;
        }
        for (int64_t y = 0; y < strip->rows; y++) {
            int count = box_rows(job, strip, slots, x, y, rows, narrow);
            void *medians =
                (char *)strip->work + (y * job->row_keys + x) * ct_type_size(key_type(narrow));
            if (box == CT_MEDIAN_SQUARE)
                square_medians(rows, side, medians, narrow);
            else
                searched_medians(rows, count, side, medians, narrow);
        }
    }
}

CT_VECTORISED(find_medians, (const filtering *job, const ct_strip *strip, const void *const *slots),
              (job, strip, slots)) {
    if (has_narrow_keys(job->in->type))
        strip_medians(job, strip, slots, true);
    else
        strip_medians(job, strip, slots, false);
}

static void load(const void *context, const ct_strip *strip, int64_t z, void *slot) {
    const filtering *job = context;
    const int64_t *size = job->in->stored.grid.size;
    const void *voxels = ct_view_read(job->in, (z * size[1] + strip->first_source_row) * size[0],
                                      strip->source_rows * size[0], strip->work);
    encode[job->simd](job, voxels, strip->source_rows, slot);
}

static void emit(const void *context, const ct_strip *strip, int64_t z, const void *const *slots) {
    const filtering *job = context;
    const int64_t *size = job->in->stored.grid.size;
    int64_t first = (z * size[1] + strip->first_row) * size[0];
    find_medians[job->simd](job, strip, slots);
    decode[job->simd](job, strip->work, strip->rows,
                      (char *)job->out + first * ct_type_size(job->in->type));
}

ctpipe_status ct_median(ct_exec *exec, const ct_view *in, const int radius[3], void *out) {
    if (exec->stream)
        return CT_CUDA(ct_median_cuda(exec, &in->stored, radius, out));
    const int64_t *size = in->stored.grid.size;
    ct_strips plan = plan_strips(size, radius, ct_threads(exec));
    filtering job = {exec->simd, in, radius, out, keys_per_row(size[0])};
    return ct_strips_run(exec, &plan, &(ct_strip_filter){load, emit, &job});
}
