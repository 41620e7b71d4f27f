#include "kernels/phantom/phantom.h"

#include "core/volume/grid.h"
#include "core/volume/voxel.h"
#include "kernels/phantom/phantom_anatomy.h"

enum { RUN = 512, ROWS_PER_TASK = 64, AIR_HU = -1000, LOWEST_HU = -1024 };

/* Edges fade over this distance, as a scanner blurs them. */
#define EDGE_MM 1.5f

typedef struct box {
    float low[3], high[3];
} box;

typedef struct phantom_job {
    ct_anatomy anatomy;
    box boxes[CT_ANATOMY_CAPACITY];
    ctpipe_grid grid;
    int16_t *image;
    uint8_t *labels;
} phantom_job;

/* A stretch of one row. */
typedef struct voxel_run {
    float start[3], step; /* the first voxel's place, and the step in x, which is negative */
    int count;
    float hu[RUN];
    int32_t labels[RUN];
} voxel_run;

ctpipe_grid ct_phantom_grid(const int64_t size[3]) {
    static const double field_of_view[3] = {400, 400, 320};
    double spacing[3];
    for (int a = 0; a < 3; a++)
        spacing[a] = field_of_view[a] / (double)size[a];
    ctpipe_grid grid = ct_grid_make(size, spacing);
    grid.affine[0][0] = -spacing[0];
    for (int a = 0; a < 3; a++)
        grid.affine[a][3] = grid.affine[a][a] * (double)(1 - size[a]) / 2;
    return grid;
}

static box box_around(const ct_shape *shape) {
    float thinnest = CT_MIN(shape->radii[0], CT_MIN(shape->radii[1], shape->radii[2]));
    box around;
    for (int a = 0; a < 3; a++) {
        float reach = shape->radii[a] * (1 + EDGE_MM / 2 / thinnest);
        around.low[a] = shape->from[a] + CT_MIN(shape->sweep[a], 0) - reach;
        around.high[a] = shape->from[a] + CT_MAX(shape->sweep[a], 0) + reach;
    }
    return around;
}

CT_INLINE float clamp_unit(float value) {
    value = value < 0 ? 0 : value;
    return value > 1 ? 1 : value;
}

CT_INLINE void paint(voxel_run *run, const ct_shape *shape, const box *around) {
    /* In units of the radii, the shape is all that lies within 1 of a line. */
    float start[3], line[3];
    for (int a = 0; a < 3; a++) {
        start[a] = (run->start[a] - shape->from[a]) / shape->radii[a];
        line[a] = shape->sweep[a] / shape->radii[a];
    }
    float step = run->step / shape->radii[0], hu = shape->hu;
    float inverse = 1 / (line[0] * line[0] + line[1] * line[1] + line[2] * line[2] + 1e-9f);
    float sharpness = CT_MIN(shape->radii[0], CT_MIN(shape->radii[1], shape->radii[2])) / EDGE_MM;
    int32_t label = shape->label, only_in = shape->only_in;

    float first = (around->high[0] - run->start[0]) / run->step;
    float last = (around->low[0] - run->start[0]) / run->step;
    int end = (int)CT_MIN(last + 1, (float)run->count);
    for (int i = (int)CT_MAX(first, 0); i < end; i++) {
        float x = start[0] + step * (float)i;
        float along = clamp_unit((x * line[0] + start[1] * line[1] + start[2] * line[2]) * inverse);
        float dx = x - along * line[0], dy = start[1] - along * line[1];
        float dz = start[2] - along * line[2];
        float cover = clamp_unit(0.5f + (1 - sqrtf(dx * dx + dy * dy + dz * dz)) * sharpness);
        int32_t under = run->labels[i];
        cover = ((only_in == 0) | (under == only_in)) ? cover : 0;
        run->hu[i] += cover * (hu - run->hu[i]);
        run->labels[i] = cover > 0.5f ? label : under;
    }
}

/* The sum of a hash's four bytes is nearly Gaussian; scaled, its deviation is 9 HU. */
CT_INLINE void store_with_noise(const voxel_run *run, uint32_t seed, int16_t *restrict image) {
    for (int i = 0; i < run->count; i++) {
        uint32_t bits = ct_scramble(seed + (uint32_t)i);
        uint32_t sum = (bits & 255) + (bits >> 8 & 255) + (bits >> 16 & 255) + (bits >> 24);
        float noisy = run->hu[i] + (float)((int32_t)sum - 510) / 16;
        int32_t above_lowest = (int32_t)(noisy + (0.5f - LOWEST_HU));
        image[i] = (int16_t)(CT_MAX(above_lowest, 0) + LOWEST_HU);
    }
}

static float place(const ctpipe_grid *grid, int axis, int64_t index) {
    return (float)(grid->affine[axis][3] + grid->affine[axis][axis] * (double)index);
}

CT_INLINE bool reaches(const box *around, int axis, float position) {
    return position >= around->low[axis] && position <= around->high[axis];
}

CT_INLINE void fill_row(const phantom_job *job, int64_t row, const int *shapes, int shape_count) {
    const int64_t *size = job->grid.size;
    voxel_run run;
    run.start[1] = place(&job->grid, 1, row % size[1]);
    run.start[2] = place(&job->grid, 2, row / size[1]);
    run.step = (float)job->grid.affine[0][0];
    for (int64_t x = 0; x < size[0]; x += RUN) {
        run.start[0] = place(&job->grid, 0, x);
        run.count = (int)CT_MIN(size[0] - x, RUN);
        for (int i = 0; i < run.count; i++) {
            run.hu[i] = AIR_HU;
            run.labels[i] = 0;
        }
        for (int i = 0; i < shape_count; i++)
            if (reaches(&job->boxes[shapes[i]], 1, run.start[1]))
                paint(&run, &job->anatomy.shapes[shapes[i]], &job->boxes[shapes[i]]);
        int64_t first = row * size[0] + x;
        store_with_noise(&run, ct_scramble((uint32_t)row + 1) + (uint32_t)x, job->image + first);
        if (job->labels) {
            uint8_t *restrict labels = job->labels + first;
            for (int i = 0; i < run.count; i++)
                labels[i] = (uint8_t)run.labels[i];
        }
    }
}

CT_TASK(fill_rows) {
    const phantom_job *job = context;
    int in_slice[CT_ANATOMY_CAPACITY], count = 0;
    for (int64_t row = begin; row < end; row++) {
        if (row == begin || row % job->grid.size[1] == 0) {
            float z = place(&job->grid, 2, row / job->grid.size[1]);
            count = 0;
            for (int i = 0; i < job->anatomy.count; i++)
                if (reaches(&job->boxes[i], 2, z))
                    in_slice[count++] = i;
        }
        fill_row(job, row, in_slice, count);
    }
}

ctpipe_status ct_phantom(ct_exec *exec, const int64_t size[3], int16_t *image, uint8_t *labels) {
    phantom_job *job = ct_alloc(1, sizeof *job, exec->error);
    if (!job)
        return CTPIPE_ERROR_MEMORY;
    job->grid = ct_phantom_grid(size);
    job->image = image;
    job->labels = labels;
    ct_anatomy_build(&job->anatomy);
    for (int i = 0; i < job->anatomy.count; i++)
        job->boxes[i] = box_around(&job->anatomy.shapes[i]);
    ctpipe_status status =
        ct_parallel(exec, size[1] * size[2], ROWS_PER_TASK, fill_rows[exec->simd], job);
    ct_free(job);
    return status;
}
