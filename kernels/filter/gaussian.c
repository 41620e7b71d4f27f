/* On the CPU the ring holds slices that are smoothed in y and x, so the volume is read once. */
#include "kernels/filter/fused.h"
#include "kernels/filter/gaussian_taps.h"
#include "kernels/filter/strips.h"

enum { BLOCK = 64 };

_Static_assert(CT_GAUSSIAN_MAX_RADIUS <= CT_STRIPS_MAX_RADIUS, "the ring must reach as far");

int ct_gaussian_radius(double sigma) {
    return (int)(4 * sigma + 0.5);
}

/* weights[k], for k from 0 to the radius, belongs to each of the two voxels k away. */
static void find_weights(double sigma, double *weights) {
    int radius = ct_gaussian_radius(sigma);
    double total = weights[0] = 1;
    for (int k = 1; k <= radius; k++) {
        weights[k] = exp(-0.5 * k * k / (sigma * sigma));
        total += 2 * weights[k];
    }
    for (int k = 0; k <= radius; k++)
        weights[k] /= total;
}

ctpipe_status ct_gaussian_check(const double sigma[3], ctpipe_error *error) {
    for (int axis = 0; axis < 3; axis++)
        if (!(sigma[axis] <= CT_GAUSSIAN_MAX_SIGMA))
            return ct_fail(error, CTPIPE_ERROR_STAGE,
                           "the Gaussian's sigma is %.0f voxels along %c, past the limit of %d",
                           ceil(sigma[axis]), "xyz"[axis], CT_GAUSSIAN_MAX_SIGMA);
    return CTPIPE_OK;
}

/* A strip's work holds its source rows, and after them one row with margins. */
static ct_strips plan_strips(const int64_t size[3], const double sigma[3], int threads) {
    int radius[3];
    for (int axis = 0; axis < 3; axis++)
        radius[axis] = ct_gaussian_radius(sigma[axis]);
    ct_strips plan = ct_strips_plan(size, radius, threads);
    plan.slot_bytes = plan.rows * size[0] * sizeof(float);
    plan.work_bytes = ((plan.source_rows + 1) * size[0] + 2 * radius[0]) * sizeof(float);
    return plan;
}

size_t ct_gaussian_scratch_bytes(const ctpipe_grid *grid, const double sigma[3], int threads) {
    ct_strips plan = plan_strips(grid->size, sigma, threads);
    return ct_strips_scratch_bytes(&plan);
}

/* A run of voxels on its way in from the radius. It stays in registers. */
typedef struct blending {
    float sums[BLOCK], before[BLOCK], after[BLOCK];
} blending;

CT_INLINE void step_inward(ct_simd simd, blending *run, const float *before, const float *after,
                           float tail, int begin, int end) {
    for (int i = begin; i < end; i++) {
        // NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): it loses track of count / 2 <= count
        float steps = ct_gaussian_steps(run->before[i], before[i], after[i], run->after[i]);
        run->sums[i] = ct_fused(simd, tail, steps, run->sums[i]);
        run->before[i] = before[i];
        run->after[i] = after[i];
    }
}

CT_INLINE void blend_block(ct_simd simd, float *restrict out, const float *const *lines,
                           const ct_gaussian_taps *taps, int64_t first, int count) {
    blending run;
    for (int i = 0; i < count; i++) {
        run.sums[i] = 0;
        run.before[i] = lines[-taps->radius][first + i];
        run.after[i] = lines[taps->radius][first + i];
    }
    for (int k = taps->radius; k > 0; k--) {
        const float *before = lines[1 - k] + first, *after = lines[k - 1] + first;
        /* gcc 12 would jam a single loop into the one around it, and then not vectorise it. */
        step_inward(simd, &run, before, after, taps->tails[k], 0, count / 2);
        step_inward(simd, &run, before, after, taps->tails[k], count / 2, count);
    }
    for (int i = 0; i < count; i++)
        out[first + i] = lines[0][first + i] + run.sums[i];
}

/* lines[k] holds the voxels k steps along the axis, for k from -radius to radius. */
CT_VECTORISED(blend,
              (float *restrict out, const float *const *lines, const ct_gaussian_taps *taps,
               int64_t count),
              (out, lines, taps, count)) {
    if (count < BLOCK) {
        blend_block(compiled_for, out, lines, taps, 0, (int)count);
        return;
    }
    for (int64_t first = 0; first < count; first += BLOCK)
        blend_block(compiled_for, out, lines, taps, CT_MIN(first, count - BLOCK), BLOCK);
}

typedef struct smoothing {
    ct_simd simd;
    const ct_view *in;
    const ct_gaussian_taps *taps;
    float *out;
} smoothing;

/* `row` has room for the radius on either side. */
static void smooth_row(const smoothing *job, float *row, int64_t nx, float *out) {
    const float *lines[2 * CT_GAUSSIAN_MAX_RADIUS + 1];
    int radius = job->taps[0].radius;
    for (int k = 1; k <= radius; k++) {
        row[-k] = row[0];
        row[nx - 1 + k] = row[nx - 1];
    }
    for (int k = -radius; k <= radius; k++)
        lines[radius + k] = row + k;
    blend[job->simd](out, lines + radius, &job->taps[0], nx);
}

static void smooth_in_plane(const void *context, const ct_strip *strip, int64_t z, void *slot) {
    const smoothing *job = context;
    int64_t nx = job->in->stored.grid.size[0], ny = job->in->stored.grid.size[1];
    const float *source =
        ct_view_floats(job->in, job->simd, (z * ny + strip->first_source_row) * nx,
                       strip->source_rows * nx, strip->work);
    float *row = (float *)strip->work + strip->source_rows * nx + job->taps[0].radius;
    const float *lines[2 * CT_GAUSSIAN_MAX_RADIUS + 1];
    int radius = job->taps[1].radius;
    for (int64_t y = 0; y < strip->rows; y++) {
        for (int k = -radius; k <= radius; k++)
            lines[radius + k] = source + ct_strip_source(strip, y + k) * nx;
        blend[job->simd](row, lines + radius, &job->taps[1], nx);
        smooth_row(job, row, nx, (float *)slot + y * nx);
    }
}

static void smooth_across(const void *context, const ct_strip *strip, int64_t z,
                          const void *const *slots) {
    const smoothing *job = context;
    int64_t nx = job->in->stored.grid.size[0], ny = job->in->stored.grid.size[1];
    const float *lines[2 * CT_GAUSSIAN_MAX_RADIUS + 1];
    int radius = job->taps[2].radius;
    for (int k = -radius; k <= radius; k++)
        lines[radius + k] = slots[k];
    blend[job->simd](job->out + (z * ny + strip->first_row) * nx, lines + radius, &job->taps[2],
                     strip->rows * nx);
}

static void tabulate(double sigma, ct_gaussian_taps *taps) {
    double weights[CT_GAUSSIAN_MAX_RADIUS + 1] = {0};
    find_weights(sigma, weights);
    taps->radius = ct_gaussian_radius(sigma);
    double tail = 0;
    for (int k = CT_GAUSSIAN_MAX_RADIUS; k >= 0; k--)
        taps->tails[k] = (float)(tail += weights[k]);
}

ctpipe_status ct_gaussian(ct_exec *exec, const ct_view *in, const double sigma[3], float *out) {
    CT_TRY(ct_gaussian_check(sigma, exec->error));
    ct_gaussian_taps taps[3];
    for (int axis = 0; axis < 3; axis++)
        tabulate(sigma[axis], &taps[axis]);
    if (exec->stream)
        return CT_CUDA(ct_gaussian_cuda(exec, &in->stored, taps, out));

    ct_strips plan = plan_strips(in->stored.grid.size, sigma, ct_threads(exec));
    smoothing job = {exec->simd, in, taps, out};
    return ct_strips_run(exec, &plan, &(ct_strip_filter){smooth_in_plane, smooth_across, &job});
}
