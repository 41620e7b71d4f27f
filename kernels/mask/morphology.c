#include "kernels/mask/morphology_bits.h"

enum { SWEEP_WIDTH = 2048 };

/* Spacings come from float32 headers, where three voxels of 0.8 mm are a little over 2.4 mm. */
static double tolerant(double radius) {
    return radius * (1 + 1e-6);
}

static int64_t whole_voxels(const ctpipe_grid *grid, int axis, double length) {
    return (int64_t)fmin(length / grid->spacing[axis], (double)(grid->size[axis] - 1));
}

ctpipe_status ct_morphology_check(const ctpipe_grid *grid, double radius, ctpipe_error *error) {
    for (int axis = 0; axis < 3; axis++)
        if (whole_voxels(grid, axis, tolerant(radius)) > CT_MORPHOLOGY_MAX_RADIUS)
            return ct_fail(error, CTPIPE_ERROR_STAGE,
                           "the ball's radius is %.0f voxels along %c, past the limit of %d",
                           floor(tolerant(radius) / grid->spacing[axis]), "xyz"[axis],
                           CT_MORPHOLOGY_MAX_RADIUS);
    return CTPIPE_OK;
}

size_t ct_morphology_scratch_bytes(const ctpipe_grid *grid) {
    return (size_t)ct_voxel_count(grid) / 8 * 5 + (64 << 10);
}

size_t ct_morphology_device_bytes(const ctpipe_grid *grid) {
    return ct_rows_per_batch(grid->size) * grid->size[0] * sizeof(ct_parabola);
}

static ctpipe_status tabulate_ball(ct_exec *exec, const ctpipe_grid *grid, double radius,
                                   ct_dilation *job) {
    for (int axis = 0; axis < 3; axis++) {
        job->size[axis] = grid->size[axis];
        job->radius[axis] = (int)whole_voxels(grid, axis, radius);
    }
    double ratio = grid->spacing[1] / grid->spacing[0];
    job->y_ratio = ratio * ratio;
    size_t bytes = (size_t)(job->radius[0] + 1) * (job->radius[1] + 1);
    uint8_t *table = ct_host_scratch(exec, bytes), *entry = table;
    if (!table)
        return ct_failure(exec->error);
    for (int dy = 0; dy <= job->radius[1]; dy++)
        for (int dx = 0; dx <= job->radius[0]; dx++) {
            double x = dx * grid->spacing[0], y = dy * grid->spacing[1];
            double left = radius * radius - x * x - y * y;
            int64_t dz = dx || dy ? whole_voxels(grid, 2, sqrt(fmax(left, 0))) : job->radius[2];
            *entry++ = left < 0 ? 0 : (uint8_t)(ct_least_nearness(job->radius[2]) + dz);
        }
    job->reach = table;
    return CTPIPE_OK;
}

typedef struct cpu_dilation {
    ct_dilation job;
    ct_parabola *stacks;
} cpu_dilation;

/* Sweeps up and down `width` neighbouring lines along y, which begins the transform, or along z,
 * which ends it. */
CT_INLINE void sweep(const ct_dilation *job, int axis, int64_t first, int64_t width) {
    int64_t stride = axis == 1 ? job->size[0] : job->size[0] * job->size[1];
    int64_t length = job->size[axis];
    uint8_t least = ct_least_nearness(job->radius[axis]), erodes = job->erodes;
    uint8_t carried[SWEEP_WIDTH];
    memset(carried, 0, width);
    for (int64_t step = 0; step < length; step++) {
        const uint8_t *in = (axis == 1 ? job->in : job->out) + first + step * stride;
        uint8_t *out = job->out + first + step * stride;
        CT_INDEPENDENT
        for (int64_t i = 0; i < width; i++) {
            uint8_t own = axis == 1 ? ct_first_nearness(in[i], erodes) : in[i];
            out[i] = carried[i] = ct_swept_nearness(own, carried[i], least);
        }
    }
    for (int64_t step = length - 1; step >= 0; step--) {
        uint8_t *out = job->out + first + step * stride;
        for (int64_t i = 0; i < width; i++) {
            carried[i] = ct_swept_nearness(out[i], carried[i], least);
            out[i] = axis == 1 ? carried[i] : ct_dilated_voxel(carried[i], erodes);
        }
    }
}

CT_TASK(reach_slices) {
    const cpu_dilation *cpu = context;
    ct_dilation job = cpu->job;
    int64_t nx = job.size[0], ny = job.size[1];
    for (int64_t z = begin; z < end; z++) {
        for (int64_t x = 0; x < nx; x += SWEEP_WIDTH)
            sweep(&job, 1, z * ny * nx + x, CT_MIN(nx - x, SWEEP_WIDTH));
        for (int64_t y = 0; y < ny; y++)
            ct_reach_row(&job, job.out + (z * ny + y) * nx, cpu->stacks + thread * nx, 1);
    }
}

CT_TASK(spread_across_slices) {
    const cpu_dilation *cpu = context;
    for (int64_t first = begin; first < end; first += SWEEP_WIDTH)
        sweep(&cpu->job, 2, first, CT_MIN(end - first, SWEEP_WIDTH));
}

static ctpipe_status dilate_lines(ct_exec *exec, const ct_dilation *job) {
    size_t table_bytes = (size_t)(job->radius[0] + 1) * (job->radius[1] + 1);
    cpu_dilation cpu = {.job = *job};
    if (!(cpu.job.reach = ct_table(exec, job->reach, table_bytes)))
        return ct_failure(exec->error);
    if (exec->stream)
        return CT_CUDA(ct_dilate_cuda(exec, &cpu.job));
    cpu.stacks = ct_scratch(exec, sizeof(ct_parabola) * job->size[0] * ct_threads(exec));
    if (!cpu.stacks)
        return ct_failure(exec->error);
    CT_TRY(ct_parallel(exec, job->size[2], 1, reach_slices[exec->simd], &cpu));
    return ct_parallel(exec, job->size[0] * job->size[1], SWEEP_WIDTH,
                       spread_across_slices[exec->simd], &cpu);
}

ctpipe_status ct_morphology(ct_exec *exec, const ctpipe_grid *grid, ct_morphology_op op,
                            double radius, const uint8_t *in, uint8_t *out) {
    CT_TRY(ct_morphology_check(grid, radius, exec->error));
    ct_dilation job = {.erodes = op == CT_ERODE || op == CT_OPEN, .in = in, .out = out};
    CT_TRY(tabulate_ball(exec, grid, tolerant(radius), &job));
    ctpipe_status (*dilate)(ct_exec *, const ct_dilation *) =
        ct_bits_suit(&job, grid) ? ct_dilate_bits : dilate_lines;
    const struct ct_scratch_entry *mark = exec->scratch;
    CT_TRY(dilate(exec, &job));
    ct_scratch_release(exec, mark);
    if (op == CT_OPEN || op == CT_CLOSE) {
        job.erodes = !job.erodes;
        job.in = out;
        CT_TRY(dilate(exec, &job));
        ct_scratch_release(exec, mark);
    }
    return CTPIPE_OK;
}
