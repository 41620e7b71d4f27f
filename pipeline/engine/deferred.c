#include "pipeline/engine/deferred.h"

#include "gzip/format.h"
#include "kernels/statistics/range.h"

/* Small enough to stay in the last cache, yet with many of a writer's chunks for each thread. */
enum { SLAB_VOXELS_PER_THREAD = 1 << 20 };

int64_t ct_deferred_slab_voxels(int threads) {
    return (int64_t)SLAB_VOXELS_PER_THREAD * threads;
}

/* Slices are made whole, so the last may reach past what was asked for. */
static size_t slab_bytes(const ctpipe_grid *grid, int threads) {
    int64_t voxels = ct_deferred_slab_voxels(threads) + grid->size[0] * grid->size[1];
    return CT_MIN(voxels, ct_voxel_count(grid)) * sizeof(float) + CT_DEFLATE_WINDOW;
}

size_t ct_deferred_bytes(const ctpipe_grid *grid, int threads) {
    size_t bytes = slab_bytes(grid, threads);
    for (int axis = 0; axis < 3; axis++)
        bytes += ct_volume_bytes(grid, CTPIPE_FLOAT32) / grid->size[axis];
    return bytes;
}

/* Counted toward the right, the front or the head, so that the storage order does not matter. */
int64_t ct_middle_slice(const ctpipe_grid *grid, int axis) {
    ct_axes axes;
    ct_grid_axes_to(grid, "RAS", &axes);
    int direction = axes.from[0] == axis ? 0 : axes.from[1] == axis ? 1 : 2;
    return (grid->size[axis] - axes.flip[direction]) / 2;
}

ct_deferred *ct_deferred_new(const ct_slice_maker *maker, const ct_view *input,
                             const ctpipe_grid *grid, ct_arena *arena, ctpipe_error *error) {
    ct_deferred *self = ct_arena_alloc(arena, 1, sizeof *self, error);
    if (!self)
        return NULL;
    *self = (ct_deferred){.maker = *maker, .input = *input, .grid = *grid};
    for (int axis = 0; axis < 3; axis++) {
        ctpipe_volume *middle = &self->middles[axis];
        *middle = (ctpipe_volume){*grid, CTPIPE_FLOAT32, NULL};
        middle->grid.size[axis] = 1;
        middle->voxels = ct_arena_alloc(arena, ct_voxel_count(&middle->grid), sizeof(float), error);
        if (!middle->voxels)
            return NULL;
    }
    return self;
}

static void keep_middles(ct_deferred *self, int64_t first, int64_t end, const float *slice) {
    int64_t nx = self->grid.size[0], ny = self->grid.size[1], middle[3];
    float *kept[3];
    for (int axis = 0; axis < 3; axis++) {
        middle[axis] = ct_middle_slice(&self->grid, axis);
        kept[axis] = self->middles[axis].voxels;
    }
    for (int64_t z = first; z < end; z++, slice += nx * ny) {
        for (int64_t y = 0; y < ny; y++)
            kept[0][z * ny + y] = slice[y * nx + middle[0]];
        memcpy(kept[1] + z * nx, slice + middle[1] * nx, nx * sizeof *slice);
        if (z == middle[2])
            memcpy(kept[2], slice, nx * ny * sizeof *slice);
    }
}

/* Unlike fmin, this puts -0 below +0, as the ranges of whole volumes do. */
static bool is_below(double a, double b) {
    return ct_float_key((float)a) < ct_float_key((float)b);
}

static ctpipe_status make_slices(ct_exec *exec, ct_deferred *self, int64_t first, int64_t end,
                                 float *out) {
    CT_TRY(self->maker.make(exec, self->maker.state, first, end, out));
    if (self->is_surveyed)
        return CTPIPE_OK;
    ct_view made = ct_view_of(&(ctpipe_volume){self->grid, CTPIPE_FLOAT32, out});
    made.stored.grid.size[2] = end - first;
    CT_TRY(ct_find_range(exec, &made));
    if (first == 0 || is_below(made.min, self->min))
        self->min = made.min;
    if (first == 0 || is_below(self->max, made.max))
        self->max = made.max;
    keep_middles(self, first, end, out);
    self->is_surveyed = end == self->grid.size[2];
    return CTPIPE_OK;
}

ctpipe_status ct_deferred_read(ct_exec *exec, ct_deferred *self, int64_t first, int64_t end,
                               void **voxels) {
    if (first == 0) {
        self->slab_first = self->slab_end = 0;
        if (!(self->slab = ct_scratch(exec, slab_bytes(&self->grid, ct_threads(exec)))))
            return ct_failure(exec->error);
        CT_TRY(self->maker.begin(exec, self->maker.state, &self->input, &self->grid));
    }
    if (end > self->slab_end) {
        int64_t area = self->grid.size[0] * self->grid.size[1], kept = self->slab_end - first;
        int64_t slices = ct_divide_up(end, area);
        memmove(self->slab, self->slab + (first - self->slab_first), kept * sizeof(float));
        CT_TRY(make_slices(exec, self, self->slab_end / area, slices, self->slab + kept));
        self->slab_first = first;
        self->slab_end = slices * area;
    }
    *voxels = self->slab + (first - self->slab_first);
    return CTPIPE_OK;
}

ctpipe_status ct_deferred_survey(ct_exec *exec, ct_deferred *self) {
    const struct ct_scratch_entry *mark = exec->scratch;
    int64_t total = ct_voxel_count(&self->grid), step = ct_deferred_slab_voxels(ct_threads(exec));
    ctpipe_status status = CTPIPE_OK;
    void *voxels;
    for (int64_t first = 0; status == CTPIPE_OK && !self->is_surveyed; first += step)
        status = ct_deferred_read(exec, self, first, CT_MIN(first + step, total), &voxels);
    ct_scratch_release(exec, mark);
    return status;
}

ctpipe_status ct_deferred_make_whole(ct_exec *exec, ct_deferred *self, void *voxels) {
    const struct ct_scratch_entry *mark = exec->scratch;
    ctpipe_status status = self->maker.begin(exec, self->maker.state, &self->input, &self->grid);
    if (status == CTPIPE_OK)
        status = make_slices(exec, self, 0, self->grid.size[2], voxels);
    ct_scratch_release(exec, mark);
    return status;
}

void ct_deferred_range(const ct_deferred *self, ct_view *view) {
    view->min = self->min;
    view->max = self->max;
    for (int i = 0; i < view->map_count; i++)
        ct_map_range(&view->maps[i], i == 0 ? CTPIPE_FLOAT32 : view->maps[i - 1].out_type,
                     &view->min, &view->max);
}
