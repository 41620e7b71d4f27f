#include "kernels/filter/strips.h"

#include "core/volume/voxel.h"

enum { MAX_ROWS = 32, CACHE_LINE = 64, TASKS_PER_THREAD = 4 };

static int64_t slot_count(const ct_strips *plan) {
    return CT_MIN(2 * plan->radius[2] + 1, plan->size[2]);
}

/* The spare line keeps the slots out of each other's cache sets. */
static size_t spaced(size_t bytes) {
    return (size_t)(ct_divide_up((int64_t)bytes, CACHE_LINE) + 1) * CACHE_LINE;
}

static size_t thread_bytes(const ct_strips *plan) {
    return spaced(plan->work_bytes) + slot_count(plan) * spaced(plan->slot_bytes);
}

ct_strips ct_strips_plan(const int64_t size[3], const int radius[3], int threads) {
    ct_strips plan = {.threads = threads};
    memcpy(plan.size, size, sizeof plan.size);
    memcpy(plan.radius, radius, sizeof plan.radius);
    size_t ring_bytes = CT_MIN(CT_MIB, 32 * CT_MIB / threads);
    int64_t rows = (int64_t)(ring_bytes / (slot_count(&plan) * size[0] * sizeof(float)));
    plan.rows = CT_MAX(CT_MIN(rows, CT_MIN(size[1], MAX_ROWS)), 1);
    plan.source_rows = CT_MIN(plan.rows + 2 * radius[1], size[1]);
    return plan;
}

size_t ct_strips_scratch_bytes(const ct_strips *plan) {
    return thread_bytes(plan) * plan->threads;
}

typedef struct stream {
    const ct_exec *exec;
    const ct_strips *plan;
    const ct_strip_filter *filter;
    int64_t strips, slab_slices;
    char *scratch;
} stream;

static void *slot_for(const ct_strips *plan, const ct_strip *strip, int64_t z) {
    return (char *)strip->work + spaced(plan->work_bytes) +
           z % slot_count(plan) * spaced(plan->slot_bytes);
}

static void stream_strip(const stream *job, const ct_strip *strip, int64_t begin, int64_t end) {
    const ct_strips *plan = job->plan;
    const ct_strip_filter *filter = job->filter;
    const void *slots[2 * CT_STRIPS_MAX_RADIUS + 1];
    int radius = plan->radius[2];
    int64_t next = CT_MAX(begin - radius, 0);
    for (int64_t z = begin; z < end && !ct_cancelled(job->exec); z++) {
        for (; next <= z + radius && next < plan->size[2]; next++)
            filter->load(filter->context, strip, next, slot_for(plan, strip, next));
        for (int k = -radius; k <= radius; k++)
            slots[radius + k] = slot_for(plan, strip, ct_clamp_index(z + k, plan->size[2]));
        filter->emit(filter->context, strip, z, slots + radius);
    }
}

static void stream_strips(void *context, int64_t begin, int64_t end, int thread) {
    const stream *job = context;
    const ct_strips *plan = job->plan;
    for (int64_t task = begin; task < end; task++) {
        ct_strip strip = {.first_row = task % job->strips * plan->rows,
                          .work = job->scratch + thread * thread_bytes(plan)};
        strip.rows = CT_MIN(plan->rows, plan->size[1] - strip.first_row);
        strip.first_source_row = CT_MAX(strip.first_row - plan->radius[1], 0);
        strip.source_rows = CT_MIN(strip.first_row + strip.rows + plan->radius[1], plan->size[1]) -
                            strip.first_source_row;
        int64_t z = task / job->strips * job->slab_slices;
        stream_strip(job, &strip, z, CT_MIN(z + job->slab_slices, plan->size[2]));
    }
}

ctpipe_status ct_strips_run(ct_exec *exec, const ct_strips *plan, const ct_strip_filter *filter) {
    stream job = {.exec = exec,
                  .plan = plan,
                  .filter = filter,
                  .strips = ct_divide_up(plan->size[1], plan->rows),
                  .scratch = ct_scratch(exec, ct_strips_scratch_bytes(plan))};
    if (!job.scratch)
        return ct_failure(exec->error);
    /* Each cut along z loads the slices within reach of it twice, so slabs are not made thin. */
    int64_t slabs = ct_divide_up(TASKS_PER_THREAD * plan->threads, job.strips);
    job.slab_slices = CT_MAX(ct_divide_up(plan->size[2], slabs), 8 * plan->radius[2]);
    slabs = ct_divide_up(plan->size[2], job.slab_slices);
    return ct_parallel(exec, job.strips * slabs, 1, stream_strips, &job);
}
