/* Streams a volume through a neighbourhood filter on the CPU. A task takes a strip of rows through
 * the slices and keeps the few within reach in a ring, which stays in cache. */
#ifndef CT_KERNELS_FILTER_STRIPS_H
#define CT_KERNELS_FILTER_STRIPS_H

#include "core/exec/exec.h"

/* The limit on the radius along z. */
#define CT_STRIPS_MAX_RADIUS 512

typedef struct ct_strips {
    int64_t size[3];
    int radius[3];
    int threads;
    int64_t rows, source_rows; /* the most in a strip, and with those within reach of it */
    /* For the filter to set: a slot of the ring, and ct_strip's work. */
    size_t slot_bytes, work_bytes;
} ct_strips;

typedef struct ct_strip {
    int64_t first_row, rows;
    int64_t first_source_row, source_rows;
    void *work;
} ct_strip;

typedef struct ct_strip_filter {
    /* Fills a slot from slice z of the input. */
    void (*load)(const void *context, const ct_strip *strip, int64_t z, void *slot);
    /* Writes the strip's rows of slice z. slots[k] holds slice z + k, from -radius to radius. */
    void (*emit)(const void *context, const ct_strip *strip, int64_t z, const void *const *slots);
    const void *context;
} ct_strip_filter;

ct_strips ct_strips_plan(const int64_t size[3], const int radius[3], int threads);
size_t ct_strips_scratch_bytes(const ct_strips *plan);
ctpipe_status ct_strips_run(ct_exec *exec, const ct_strips *plan, const ct_strip_filter *filter);

/* Which of the strip's source rows stands for its row `row`, which may lie outside the volume. */
static inline int64_t ct_strip_source(const ct_strip *strip, int64_t row) {
    row += strip->first_row - strip->first_source_row;
    return CT_MAX(CT_MIN(row, strip->source_rows - 1), 0);
}

#endif
