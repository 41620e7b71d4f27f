/* A task makes a band of output rows, slice after slice. It resamples the band of each input slice
 * along y and x once, keeps the last few in a ring that stays in cache, and blends them along z.
 * All three passes blend whole lines, so x is done on the band turned on its side.
 * Where the slices are asked for a few at a time, each band keeps its ring from call to call. */
#include "kernels/resample/zoom.h"

/* The rows of a band, and the voxels of a line that are blended in registers. */
enum { BAND = 32 };

/* Input indices, `end` excluded. They may reach outside the axis. */
typedef struct reach {
    int64_t begin, end;
} reach;

/* One thread's memory, as offsets in floats. */
typedef struct thread_layout {
    int64_t row_pitch, plane_pitch;
    int64_t band, turned, blended, ring, lines, total;
} thread_layout;

typedef struct zoom_work {
    const ct_zoom_job *job;
    ct_simd simd;
    int64_t parts; /* along z */
    int ring_size;
    thread_layout layout;
    float *memory;
    int64_t first_z, end_z; /* the slices to make */
    float *out;             /* where the first of them goes */
    /* In a pass, each band's own ring and the last input slice in it. Else NULL. */
    float *rings;
    int64_t *newest;
} zoom_work;

struct ct_zoom_pass {
    ctpipe_volume out;
    ct_zoom_job job;
    zoom_work work;
};

static reach reach_of(const ct_taps *taps, int64_t begin, int64_t end) {
    return (reach){CT_MIN(taps->nearest[begin], taps->first[begin]),
                   CT_MAX(taps->nearest[end - 1] + 1, taps->first[end - 1] + taps->count)};
}

/* One blending pass: outputs `begin` to `end` of an axis, each a line of `length` voxels. */
typedef struct blend_pass {
    const ct_taps *taps;
    int64_t begin, end, length;
    const float *const *lines; /* the inputs, for each index of the reach */
    float *out;
    int64_t out_pitch;
} blend_pass;

/* `taps` and `count` are constants, so that the sums stay in registers. */
CT_INLINE void blend_run(const float *restrict nearest, const float *const *others,
                         const float *weights, int taps, int64_t offset, int count,
                         float *restrict out) {
    float sums[2 * BAND];
    for (int i = 0; i < count; i++)
        sums[i] = -0.0F;
#pragma GCC unroll 20
    for (int k = 0; k < taps; k++) {
        const float *other = others[k] + offset;
        for (int i = 0; i < count; i++)
            sums[i] += ct_pull(nearest[i], other[i], weights[k]);
    }
    for (int i = 0; i < count; i++)
        out[i] = nearest[i] + sums[i];
}

/* The last run of a line overlaps the one before it. */
CT_INLINE void blend_in_runs(blend_pass pass, int count, int run) {
    ct_taps taps = *pass.taps;
    int64_t base = reach_of(&taps, pass.begin, pass.end).begin;
    for (int64_t next = 0; next < pass.length; next += run) {
        int64_t at = CT_MIN(next, pass.length - run);
        for (int64_t j = pass.begin; j < pass.end; j++)
            blend_run(pass.lines[taps.nearest[j] - base] + at, pass.lines + (taps.first[j] - base),
                      taps.weights + j * count, count, at, run,
                      pass.out + (j - pass.begin) * pass.out_pitch + at);
    }
}

CT_INLINE void blend_with_taps(blend_pass pass, int count) {
    if (pass.length >= 2 * BAND)
        blend_in_runs(pass, count, 2 * BAND);
    else if (pass.length >= BAND)
        blend_in_runs(pass, count, BAND);
    else
        blend_in_runs(pass, count, 1);
}

CT_VECTORISED(blend, (const blend_pass *pass), (pass)) {
    switch (pass->taps->count) {
    case 0: blend_with_taps(*pass, 0); break;
    case 1: blend_with_taps(*pass, 1); break;
    default: blend_with_taps(*pass, CT_CUBIC_TAPS); break;
    }
}

typedef float quad __attribute__((vector_size(16), aligned(4), may_alias));

CT_INLINE void turn_quads(const float *in, int64_t in_pitch, float *out, int64_t out_pitch) {
    quad a = *(const quad *)in, b = *(const quad *)(in + in_pitch);
    quad c = *(const quad *)(in + 2 * in_pitch), d = *(const quad *)(in + 3 * in_pitch);
    quad ac_low = {a[0], c[0], a[1], c[1]}, ac_high = {a[2], c[2], a[3], c[3]};
    quad bd_low = {b[0], d[0], b[1], d[1]}, bd_high = {b[2], d[2], b[3], d[3]};
    *(quad *)out = (quad){ac_low[0], bd_low[0], ac_low[1], bd_low[1]};
    *(quad *)(out + out_pitch) = (quad){ac_low[2], bd_low[2], ac_low[3], bd_low[3]};
    *(quad *)(out + 2 * out_pitch) = (quad){ac_high[0], bd_high[0], ac_high[1], bd_high[1]};
    *(quad *)(out + 3 * out_pitch) = (quad){ac_high[2], bd_high[2], ac_high[3], bd_high[3]};
}

/* out[column][row] = in[row][column] */
CT_INLINE void turn(const float *in, int64_t in_pitch, int64_t rows, int64_t columns, float *out,
                    int64_t out_pitch) {
    int64_t whole_rows = rows & ~3, whole_columns = columns & ~3;
    for (int64_t row = 0; row < whole_rows; row += 4)
        for (int64_t column = 0; column < whole_columns; column += 4)
            turn_quads(in + row * in_pitch + column, in_pitch, out + column * out_pitch + row,
                       out_pitch);
    for (int64_t row = 0; row < rows; row++)
        for (int64_t column = row < whole_rows ? whole_columns : 0; column < columns; column++)
            out[column * out_pitch + row] = in[row * in_pitch + column];
}

/* Resamples input slice `z` along y and x into the output rows `begin` to `end`. */
CT_INLINE void resample_band(const zoom_work *work, float *memory, int64_t z, int64_t begin,
                             int64_t end, float *out) {
    const ct_zoom_job *job = work->job;
    const thread_layout *at = &work->layout;
    const int64_t *size = job->in->stored.grid.size;
    int64_t nx = size[0], out_nx = job->out->grid.size[0];
    const float **lines = (const float **)(memory + at->lines);

    reach ys = reach_of(&job->taps[1], begin, end);
    float *buffer = memory;
    for (int64_t y = ys.begin; y < ys.end; y++) {
        if (y > ys.begin && (y <= 0 || y >= size[1])) {
            lines[y - ys.begin] = lines[y - ys.begin - 1];
            continue;
        }
        int64_t first = (z * size[1] + ct_clamp_index(y, size[1])) * nx;
        lines[y - ys.begin] = ct_view_floats(job->in, work->simd, first, nx, buffer);
        buffer += at->row_pitch;
    }
    blend[work->simd](
        &(blend_pass){&job->taps[1], begin, end, nx, lines, memory + at->band, at->row_pitch});

    turn(memory + at->band, at->row_pitch, end - begin, nx, memory + at->turned, BAND);
    reach xs = reach_of(&job->taps[0], 0, out_nx);
    for (int64_t x = xs.begin; x < xs.end; x++)
        lines[x - xs.begin] = memory + at->turned + ct_clamp_index(x, nx) * BAND;
    blend[work->simd](
        &(blend_pass){&job->taps[0], 0, out_nx, BAND, lines, memory + at->blended, BAND});
    turn(memory + at->blended, BAND, out_nx, end - begin, out, out_nx);
}

CT_INLINE void limit_row(const zoom_work *work, int64_t y, int64_t z) {
    const ct_zoom_job *job = work->job;
    const int64_t *size = job->out->grid.size;
    float *restrict row = work->out + ((z - work->first_z) * size[1] + y) * size[0];
    if (job->limit_axis == 0) {
        for (int64_t x = 0; x < size[0]; x++)
            row[x] = ct_limit(row[x], job->low[x], job->high[x]);
        return;
    }
    int64_t slice = job->limit_axis == 1 ? y : z;
    float low = job->low[slice], high = job->high[slice];
    for (int64_t x = 0; x < size[0]; x++)
        row[x] = ct_limit(row[x], low, high);
}

CT_INLINE void zoom_band(const zoom_work *work, float *memory, int64_t band, int64_t part) {
    const ct_zoom_job *job = work->job;
    const int64_t *size = job->out->grid.size;
    const ct_taps *taps = &job->taps[2];
    int64_t begin = band * BAND, end = CT_MIN(begin + BAND, size[1]), area = size[0] * size[1];
    int64_t depth = work->end_z - work->first_z;
    int64_t last_z = work->first_z + depth * (part + 1) / work->parts;
    int64_t newest = work->rings ? work->newest[band] : -1;
    float *ring = work->rings ? work->rings + band * work->ring_size * work->layout.plane_pitch
                              : memory + work->layout.ring;
    /* A short band is blended along x as a whole one. */
    memset(memory + work->layout.turned, 0,
           (work->layout.blended - work->layout.turned) * sizeof *memory);

    for (int64_t z = work->first_z + depth * part / work->parts, next; z < last_z; z = next) {
        /* Output slices between the same two inputs share one trip to the ring. */
        reach zs = reach_of(taps, z, z + 1);
        for (next = z + 1; next < last_z && reach_of(taps, z, next + 1).end == zs.end;)
            next++;
        const float *planes[CT_CUBIC_TAPS];
        for (int64_t k = zs.begin; k < zs.end; k++) {
            int64_t slice = ct_clamp_index(k, job->in->stored.grid.size[2]);
            float *plane = ring + slice % work->ring_size * work->layout.plane_pitch;
            if (slice > newest) {
                /* A band's own ring may be in another core's cache, where scattered writes are
                 * slow. So the plane is made in this thread's, and copied. */
                float *made = work->rings ? memory + work->layout.ring : plane;
                resample_band(work, memory, newest = slice, begin, end, made);
                if (made != plane)
                    memcpy(plane, made, (end - begin) * size[0] * sizeof *made);
            }
            planes[k - zs.begin] = plane;
        }
        float *out = work->out + (z - work->first_z) * area + begin * size[0];
        blend[work->simd](&(blend_pass){taps, z, next, (end - begin) * size[0], planes, out, area});
        for (int64_t made = z; job->low && made < next; made++)
            for (int64_t y = begin; y < end; y++)
                limit_row(work, y, made);
    }
    if (work->rings)
        work->newest[band] = newest;
}

CT_TASK(zoom_bands) {
    const zoom_work *work = context;
    for (int64_t task = begin; task < end; task++)
        zoom_band(work, work->memory + thread * work->layout.total, task / work->parts,
                  task % work->parts);
}

/* An odd number of cache lines, which keeps lines that are read together in different sets. */
static int64_t spread(int64_t floats) {
    return (ct_divide_up(floats, 16) | 1) * 16;
}

/* `rows` is the most input rows that a band reads. */
static thread_layout lay_out(const int64_t in_size[3], const int64_t out_size[3], int64_t rows,
                             int ring_size) {
    int64_t band_rows = CT_MIN(BAND, out_size[1]);
    int64_t most_lines = CT_MAX(in_size[0], in_size[1]) + 4 * CT_CUBIC_TAPS;
    thread_layout at = {.row_pitch = spread(in_size[0]),
                        .plane_pitch = spread(band_rows * out_size[0])};
    at.band = CT_MIN(rows, in_size[1]) * at.row_pitch;
    at.turned = at.band + band_rows * at.row_pitch;
    at.blended = at.turned + in_size[0] * BAND;
    at.ring = at.blended + out_size[0] * BAND;
    at.lines = at.ring + ring_size * at.plane_pitch;
    at.total = at.lines + spread(most_lines * sizeof(float *) / sizeof(float));
    return at;
}

static int most_in_ring(const ct_sampling axes[3]) {
    return axes[2].method > CT_LINEAR ? CT_CUBIC_TAPS : 2;
}

size_t ct_zoom_scratch_bytes(const ct_sampling axes[3], int threads) {
    const int64_t in_size[3] = {axes[0].in_size, axes[1].in_size, axes[2].in_size};
    const int64_t out_size[3] = {axes[0].out_size, axes[1].out_size, axes[2].out_size};
    double rows = BAND * axes[1].numerator / axes[1].denominator + CT_CUBIC_TAPS + 1;
    thread_layout at =
        lay_out(in_size, out_size, (int64_t)fmin(rows, (double)in_size[1]), most_in_ring(axes));
    return at.total * sizeof(float) * threads;
}

size_t ct_zoom_pass_bytes(const ct_sampling axes[3], int threads) {
    int64_t plane = spread(CT_MIN(BAND, axes[1].out_size) * axes[0].out_size);
    return ct_zoom_scratch_bytes(axes, threads) +
           ct_divide_up(axes[1].out_size, BAND) * most_in_ring(axes) * plane * sizeof(float);
}

bool ct_zoom_pass_suits(const ct_sampling axes[3], int threads) {
    return 2 * ct_divide_up(axes[1].out_size, BAND) > threads;
}

static ctpipe_status prepare(ct_exec *exec, const ct_zoom_job *job, zoom_work *work) {
    const int64_t *size = job->out->grid.size, *in_size = job->in->stored.grid.size;
    int64_t rows = 0;
    for (int64_t y = 0; y < size[1]; y += BAND) {
        reach ys = reach_of(&job->taps[1], y, CT_MIN(y + BAND, size[1]));
        rows = CT_MAX(rows, ys.end - ys.begin);
    }
    *work = (zoom_work){job, exec->simd, .parts = 1, .ring_size = CT_MAX(job->taps[2].count, 2)};
    work->layout = lay_out(in_size, size, rows, work->ring_size);
    work->memory = ct_scratch(exec, work->layout.total * sizeof(float) * ct_threads(exec));
    return work->memory ? CTPIPE_OK : ct_failure(exec->error);
}

ctpipe_status ct_zoom_cpu_begin(ct_exec *exec, const ct_zoom_job *job, ct_zoom_pass **pass) {
    ct_zoom_pass *self = *pass = ct_scratch(exec, sizeof *self);
    if (!self)
        return ct_failure(exec->error);
    *self = (ct_zoom_pass){.out = *job->out, .job = *job};
    self->job.out = &self->out;
    zoom_work *work = &self->work;
    CT_TRY(prepare(exec, &self->job, work));
    int64_t bands = ct_divide_up(self->out.grid.size[1], BAND);
    work->rings =
        ct_scratch(exec, bands * work->ring_size * work->layout.plane_pitch * sizeof(float));
    if (!work->rings || !(work->newest = ct_scratch(exec, bands * sizeof *work->newest)))
        return ct_failure(exec->error);
    for (int64_t band = 0; band < bands; band++)
        work->newest[band] = -1;
    return CTPIPE_OK;
}

ctpipe_status ct_zoom_slices(ct_exec *exec, ct_zoom_pass *pass, int64_t first, int64_t end,
                             float *out) {
    pass->work.first_z = first;
    pass->work.end_z = end;
    pass->work.out = out;
    return ct_parallel(exec, ct_divide_up(pass->out.grid.size[1], BAND), 1, zoom_bands[exec->simd],
                       &pass->work);
}

ctpipe_status ct_zoom_cpu(ct_exec *exec, const ct_zoom_job *job) {
    const int64_t *size = job->out->grid.size, *in_size = job->in->stored.grid.size;
    int64_t bands = ct_divide_up(size[1], BAND), threads = ct_threads(exec);
    zoom_work work;
    CT_TRY(prepare(exec, job, &work));
    work.end_z = size[2];
    work.out = job->out->voxels;
    /* Each cut along z fills a ring anew, so there are only as many as keep the threads busy. */
    int64_t worthwhile = CT_MIN(in_size[2] / work.ring_size + 1, size[2]);
    work.parts = CT_MIN(ct_divide_up(4 * threads, bands), worthwhile);
    return ct_parallel(exec, bands * work.parts, 1, zoom_bands[exec->simd], &work);
}
