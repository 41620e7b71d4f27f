#include "kernels/resample/permute.h"

/* Output rows that are gathered together, so that whole cache lines of the input are used. */
enum { BAND = 64, PREFETCH_AHEAD = 8 };

typedef struct permute_job {
    const ct_view *in;
    char *out;
    ct_walk walk;
    int band_axis, other_axis;
    int64_t bands;
    char *buffers;
    size_t pitch;
} permute_job;

CT_INLINE void reverse_row(const char *restrict last, size_t width, int64_t count,
                           char *restrict out) {
    for (int64_t x = 0; x < count; x++)
        memcpy(out + x * width, last - x * width, width);
}

CT_INLINE void transpose_band(const permute_job *job, const char *restrict first, size_t width,
                              int64_t rows, char *restrict buffer) {
    int64_t count = job->walk.size[0], pitch = job->pitch;
    int64_t x_step = job->walk.step[0] * (int64_t)width;
    int64_t row_step = job->walk.step[job->band_axis] * (int64_t)width;
    for (int64_t x = 0; x < count; x++) {
        const char *ahead = first + CT_MIN(x + PREFETCH_AHEAD, count - 1) * x_step;
        for (int64_t row = 0; row < rows; row += 64 / width)
            __builtin_prefetch(ahead + row * row_step);
        for (int64_t row = 0; row < rows; row++)
            memcpy(buffer + row * pitch + x * width, first + x * x_step + row * row_step, width);
    }
}

CT_INLINE void permute_band(const permute_job *job, size_t width, int64_t band, char *buffer) {
    const ct_walk *walk = &job->walk;
    int axis = job->band_axis;
    int64_t start = band % job->bands * BAND, other = band / job->bands;
    int64_t rows = CT_MIN(BAND, walk->size[axis] - start), count = walk->size[0];
    int64_t from = walk->origin + start * walk->step[axis] + other * walk->step[job->other_axis];
    int64_t to = start * walk->out_step[axis] + other * walk->out_step[job->other_axis];
    const char *in = job->in->stored.voxels;
    size_t out_width = ct_type_size(job->in->type);

    if (walk->along_input_rows != 0)
        transpose_band(job, in + from * width, width, rows, buffer);
    for (int64_t row = 0; row < rows; row++) {
        const char *stored = in + (from + row * walk->step[axis]) * width;
        char *out = job->out + (to + row * walk->out_step[axis]) * out_width;
        if (walk->along_input_rows != 0) {
            stored = buffer + row * job->pitch;
        } else if (walk->step[0] < 0) {
            char *reversed = job->in->map_count ? buffer : out;
            reverse_row(stored, width, count, reversed);
            stored = reversed;
        }
        const void *mapped = ct_view_apply(job->in, stored, count, out);
        if (mapped != out)
            memcpy(out, mapped, count * out_width);
    }
}

CT_TASK(permute_bands) {
    const permute_job *job = context;
    char *buffer = job->buffers + thread * BAND * job->pitch;
    for (int64_t band = begin; band < end; band++)
        switch (ct_type_size(job->in->stored.type)) {
        case 1: permute_band(job, 1, band, buffer); break;
        case 2: permute_band(job, 2, band, buffer); break;
        case 3: permute_band(job, 3, band, buffer); break;
        default: permute_band(job, 4, band, buffer); break;
        }
}

static ct_walk make_walk(const int64_t in_size[3], const ct_axes *axes) {
    const int64_t in_step[3] = {1, in_size[0], in_size[0] * in_size[1]};
    ct_walk walk = {0};
    for (int axis = 0; axis < 3; axis++) {
        int from = axes->from[axis];
        walk.size[axis] = in_size[from];
        walk.out_step[axis] = axis == 0 ? 1 : walk.out_step[axis - 1] * walk.size[axis - 1];
        walk.step[axis] = axes->flip[axis] ? -in_step[from] : in_step[from];
        if (axes->flip[axis])
            walk.origin += (in_size[from] - 1) * in_step[from];
        if (from == 0)
            walk.along_input_rows = axis;
    }
    return walk;
}

/* An odd number of cache lines keeps the band's rows in different cache sets. */
static size_t row_pitch(int64_t voxels, ctpipe_type type) {
    return (ct_divide_up(voxels * ct_type_size(type), 64) | 1) * 64;
}

size_t ct_permute_scratch_bytes(const ctpipe_grid *permuted, int threads) {
    return row_pitch(permuted->size[0], CTPIPE_FLOAT32) * BAND * threads;
}

ctpipe_status ct_permute_view(ct_exec *exec, const ct_view *in, const ct_axes *axes,
                              const ctpipe_volume *out) {
    ct_walk walk = make_walk(in->stored.grid.size, axes);
    if (exec->stream)
        return CT_CUDA(ct_permute_cuda(exec, in->stored.voxels, &walk, out));

    permute_job job = {.in = in, .out = out->voxels, .walk = walk};
    job.band_axis = walk.along_input_rows == 2 ? 2 : 1;
    job.other_axis = 3 - job.band_axis;
    job.bands = ct_divide_up(walk.size[job.band_axis], BAND);
    job.pitch = row_pitch(walk.size[0], in->stored.type);
    const struct ct_scratch_entry *mark = exec->scratch;
    job.buffers = ct_scratch(exec, job.pitch * BAND * ct_threads(exec));
    if (!job.buffers)
        return ct_failure(exec->error);
    /* Ranges of some megabytes keep two threads from faulting in the same huge page. */
    int64_t grain = ct_divide_up(4 * CT_MIB, job.pitch * BAND);
    ctpipe_status status = ct_parallel(exec, job.bands * walk.size[job.other_axis], grain,
                                       permute_bands[exec->simd], &job);
    ct_scratch_release(exec, mark);
    return status;
}

ctpipe_status ct_permute(ct_exec *exec, const ctpipe_volume *in, const ct_axes *axes,
                         const ctpipe_volume *out) {
    ct_view view = ct_view_of(in);
    return ct_permute_view(exec, &view, axes, out);
}

CT_INLINE void copy_row(const char *from, size_t width, int64_t count, bool reverses, char *to) {
    if (reverses)
        reverse_row(from + (count - 1) * width, width, count, to);
    else
        memcpy(to, from, count * width);
}

/* A flip pairs the rows up, and the first of each pair swaps the two. */
CT_INLINE void swap_rows(const permute_job *job, size_t width, int64_t index, char *buffer) {
    const ct_walk *walk = &job->walk;
    int64_t count = walk->size[0], y = index % walk->size[1], z = index / walk->size[1];
    bool reverses = walk->step[0] < 0;
    int64_t from =
        walk->origin + y * walk->step[1] + z * walk->step[2] - (reverses ? count - 1 : 0);
    char *row = job->out + index * count * width, *partner = job->out + from * width;
    if (partner < row)
        return;
    memcpy(buffer, row, count * width);
    if (partner != row)
        copy_row(partner, width, count, reverses, row);
    copy_row(buffer, width, count, reverses, partner);
}

CT_TASK(flip_rows) {
    const permute_job *job = context;
    char *buffer = job->buffers + thread * BAND * job->pitch;
    for (int64_t row = begin; row < end; row++)
        switch (ct_type_size(job->in->stored.type)) {
        case 1: swap_rows(job, 1, row, buffer); break;
        case 2: swap_rows(job, 2, row, buffer); break;
        case 3: swap_rows(job, 3, row, buffer); break;
        default: swap_rows(job, 4, row, buffer); break;
        }
}

ctpipe_status ct_flip_in_place(ct_exec *exec, const ctpipe_volume *volume, const ct_axes *axes) {
    const int64_t *size = volume->grid.size;
    ct_view view = ct_view_of(volume);
    permute_job job = {.in = &view,
                       .out = volume->voxels,
                       .walk = make_walk(size, axes),
                       .pitch = row_pitch(size[0], volume->type)};
    const struct ct_scratch_entry *mark = exec->scratch;
    if (!(job.buffers = ct_scratch(exec, job.pitch * BAND * ct_threads(exec))))
        return ct_failure(exec->error);
    ctpipe_status status = ct_parallel(exec, size[1] * size[2], ct_divide_up(CT_MIB, job.pitch),
                                       flip_rows[exec->simd], &job);
    ct_scratch_release(exec, mark);
    return status;
}
