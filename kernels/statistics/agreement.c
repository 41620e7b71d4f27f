/* A label's surface is those of its voxels that share a face with another label or with the
 * outside. One pass over each map counts them, and a second lists them, for all labels at once. */
#include "kernels/statistics/agreement.h"

#include "kernels/statistics/nearest.h"

#include <math.h>
#include <stdlib.h>

typedef struct tally {
    ct_exec *exec;
    const ctpipe_volume *maps;
    ct_agreement *rows;
    size_t count;
    ct_points *surfaces[2]; /* for each row; while they are counted, without items */
} tally;

static size_t merge_labels(const ct_distinct labels[2], ct_agreement *rows) {
    size_t count = 0;
    for (size_t a = 0, b = 0; a < labels[0].count || b < labels[1].count; count++) {
        int64_t of_a = a < labels[0].count ? labels[0].keys[a] : INT64_MAX;
        int64_t of_b = b < labels[1].count ? labels[1].keys[b] : INT64_MAX;
        rows[count].label = (int32_t)CT_MIN(of_a, of_b);
        a += of_a <= of_b;
        b += of_b <= of_a;
    }
    return count;
}

static size_t row_of(const tally *self, int32_t label) {
    size_t low = 0;
    for (size_t high = self->count; high - low > 1;) {
        size_t middle = (low + high) / 2;
        *(self->rows[middle].label <= label ? &low : &high) = middle;
    }
    return low;
}

CT_INLINE bool is_on_surface(const ctpipe_volume *map, ctpipe_type type, ct_point point,
                             int64_t index, int32_t label) {
    int64_t step = 1;
    for (int axis = 0; axis < 3; step *= map->grid.size[axis++])
        if (point.at[axis] == 0 || point.at[axis] == map->grid.size[axis] - 1 ||
            ct_load_key(map->voxels, type, index - step) != label ||
            ct_load_key(map->voxels, type, index + step) != label)
            return true;
    return false;
}

CT_INLINE void walk_line(tally *self, int side, ctpipe_type type, ct_point point, bool is_listing) {
    const ctpipe_volume *map = &self->maps[side], *other = &self->maps[1];
    const int64_t *size = map->grid.size;
    int64_t index = (point.at[2] * size[1] + point.at[1]) * size[0];
    size_t row = 0;
    for (; point.at[0] < size[0]; point.at[0]++, index++) {
        int32_t label = ct_load_key(map->voxels, type, index);
        if (label == 0)
            continue;
        if (label != self->rows[row].label)
            row = row_of(self, label);
        ct_points *surface = &self->surfaces[side][row];
        if (is_listing) {
            if (surface->items && is_on_surface(map, type, point, index, label))
                surface->items[surface->count++] = point;
            continue;
        }
        surface->count += is_on_surface(map, type, point, index, label);
        self->rows[row].voxels[side]++;
        if (side == 0)
            self->rows[row].shared += ct_load_key(other->voxels, other->type, index) == label;
    }
}

static ctpipe_status walk(tally *self, bool is_listing) {
    const int64_t *size = self->maps->grid.size;
    for (int side = 0; side < 2; side++) {
        for (int32_t z = 0; z < size[2]; z++) {
            CT_TRY(ct_poll(self->exec));
            for (int32_t y = 0; y < size[1]; y++)
                CT_BY_TYPE(self->maps[side].type, TYPE,
                           walk_line(self, side, TYPE, (ct_point){{0, y, z}}, is_listing));
        }
    }
    return CTPIPE_OK;
}

/* Else the distance is plain: 0 for the same voxels, and infinite if one map lacks the label. */
static bool needs_surfaces(const ct_agreement *row) {
    return row->voxels[0] > 0 && row->voxels[1] > 0 &&
           2 * row->shared != row->voxels[0] + row->voxels[1];
}

/* Gives the most points that a surface has. */
static ctpipe_status list_surfaces(tally *self, int64_t *most) {
    int64_t total = 0;
    for (size_t i = 0; i < self->count; i++) {
        for (int side = 0; side < 2 && needs_surfaces(&self->rows[i]); side++) {
            total += self->surfaces[side][i].count;
            *most = CT_MAX(*most, self->surfaces[side][i].count);
        }
    }
    if (total == 0)
        return CTPIPE_OK;
    ct_point *room = ct_host_scratch(self->exec, (size_t)total * sizeof *room);
    if (!room)
        return ct_failure(self->exec->error);
    for (size_t i = 0; i < self->count; i++) {
        for (int side = 0; side < 2 && needs_surfaces(&self->rows[i]); side++) {
            int64_t count = self->surfaces[side][i].count;
            self->surfaces[side][i] = (ct_points){room, 0};
            room += count;
        }
    }
    return walk(self, true);
}

static int ascending(const void *a, const void *b) {
    return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

/* Linear between the two nearest ranks, as in NumPy and PyTorch. */
static double percentile_95(float *values, int64_t count) {
    qsort(values, (size_t)count, sizeof *values, ascending);
    double rank = 0.95 * (double)(count - 1);
    int64_t below = (int64_t)rank;
    double low = values[below], high = values[CT_MIN(below + 1, count - 1)];
    return low + (high - low) * (rank - (double)below);
}

static ctpipe_status measure(tally *self, const double spacing[3]) {
    int64_t most = 1;
    CT_TRY(walk(self, false));
    CT_TRY(list_surfaces(self, &most));
    float *distances = ct_host_scratch(self->exec, (size_t)most * sizeof *distances);
    if (!distances)
        return ct_failure(self->exec->error);
    for (size_t i = 0; i < self->count; i++) {
        ct_agreement *row = &self->rows[i];
        row->dice = 2 * (double)row->shared / (double)(row->voxels[0] + row->voxels[1]);
        row->hausdorff_95 = row->voxels[0] > 0 && row->voxels[1] > 0 ? 0 : INFINITY;
        for (int side = 0; side < 2 && needs_surfaces(row); side++) {
            ct_points from = self->surfaces[side][i], to = self->surfaces[!side][i];
            CT_TRY(ct_nearest_distances(self->exec, from, to, spacing, distances));
            row->hausdorff_95 = fmax(row->hausdorff_95, percentile_95(distances, from.count));
        }
    }
    return CTPIPE_OK;
}

ctpipe_status ct_measure_agreement(ct_exec *exec, const ctpipe_volume maps[2],
                                   const ct_distinct labels[2], const double spacing[3],
                                   ct_arena *arena, ct_agreement **rows, size_t *count) {
    size_t room = labels[0].count + labels[1].count + 1;
    *rows = ct_arena_alloc(arena, room, sizeof **rows, exec->error);
    ct_points *surfaces = ct_arena_alloc(arena, 2 * room, sizeof *surfaces, exec->error);
    if (!*rows || !surfaces)
        return CTPIPE_ERROR_MEMORY;
    *count = merge_labels(labels, *rows);
    const struct ct_scratch_entry *mark = exec->scratch;
    ctpipe_status status =
        measure(&(tally){exec, maps, *rows, *count, {surfaces, surfaces + room}}, spacing);
    ct_scratch_release(exec, mark);
    return status;
}
