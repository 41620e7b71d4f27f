/* The stretches of all labels are listed in memory order. Each is then united with those of its
 * own label that it touches in earlier rows, in a forest whose roots are the earliest stretches.
 * So the labels need no pass of their own, as they would with the components of a mask. */
#include "kernels/labels/lesions.h"

#include "kernels/labels/stretches.h"

#include <stdlib.h>

typedef struct stretch {
    int32_t x, end, label;
    int64_t parent; /* never a later stretch; in the end, the number of its lesion */
} stretch;

typedef struct forest {
    const ctpipe_volume *labels;
    int64_t *row_starts; /* in `stretches`, and their count after the last */
    stretch *stretches;  /* NULL while they are only being counted */
} forest;

CT_INLINE void list_row(const forest *self, ctpipe_type type, int64_t row) {
    int64_t width = self->labels->grid.size[0], next = self->row_starts[row];
    const char *labels = (const char *)self->labels->voxels + row * width * ct_type_size(type);
    for (int64_t x = 0, end; x < width; x = end) {
        end = ct_stretch_end(labels, ct_type_size(type), x, width);
        int32_t label = ct_load_key(labels, type, x);
        if (label != 0 && self->stretches)
            self->stretches[next] = (stretch){(int32_t)x, (int32_t)end, label, next};
        next += label != 0;
    }
    self->row_starts[row + 1] = next;
}

static ctpipe_status list_stretches(ct_exec *exec, const forest *self, int64_t rows) {
    self->row_starts[0] = 0;
    for (int64_t row = 0; row < rows; row++)
        CT_BY_TYPE(self->labels->type, T, list_row(self, T, row))
    return ct_poll(exec);
}

static int64_t root_of(stretch *all, int64_t i) {
    while (all[i].parent != i)
        i = all[i].parent = all[all[i].parent].parent;
    return i;
}

/* With a `reach` of 1, stretches also touch where one ends just before the other starts. */
static void unite_rows(const forest *self, int64_t row, int64_t earlier, int reach) {
    stretch *all = self->stretches;
    int64_t first = self->row_starts[earlier], limit = self->row_starts[earlier + 1];
    for (int64_t i = self->row_starts[row]; i < self->row_starts[row + 1]; i++) {
        while (first < limit && all[first].end + reach <= all[i].x)
            first++;
        for (int64_t k = first; k < limit && all[k].x < all[i].end + reach; k++) {
            if (all[k].label != all[i].label)
                continue;
            int64_t a = root_of(all, i), b = root_of(all, k);
            all[CT_MAX(a, b)].parent = CT_MIN(a, b);
        }
    }
}

static void unite_all(const forest *self, int64_t rows, int connectivity) {
    /* Neighbours differ along at most this many axes. */
    int axes = connectivity == 6 ? 1 : connectivity == 18 ? 2 : 3;
    int64_t height = self->labels->grid.size[1];
    for (int64_t row = 0; row < rows; row++) {
        int64_t y = row % height;
        if (y > 0)
            unite_rows(self, row, row - 1, axes > 1);
        for (int dy = -1; dy <= 1 && row >= height; dy++) {
            int used = 1 + abs(dy);
            if (used <= axes && y + dy >= 0 && y + dy < height)
                unite_rows(self, row, row - height + dy, axes > used);
        }
    }
}

/* A stretch's parent comes before it, and so has its number already. */
static size_t number_lesions(stretch *all, int64_t count) {
    int64_t found = 0;
    for (int64_t i = 0; i < count; i++)
        all[i].parent = all[i].parent == i ? found++ : all[all[i].parent].parent;
    return (size_t)found;
}

static void add_up(const forest *self, int64_t rows, ct_lesion *lesions) {
    const int64_t *size = self->labels->grid.size;
    for (int64_t row = 0; row < rows; row++)
        for (int64_t i = self->row_starts[row]; i < self->row_starts[row + 1]; i++) {
            const stretch *one = &self->stretches[i];
            ct_label_shape shape =
                ct_stretch_shape(size, one->x, one->end, row % size[1], row / size[1]);
            ct_lesion *lesion = &lesions[one->parent];
            lesion->label = one->label;
            lesion->order = one->parent;
            ct_add_shape(&lesion->shape, &shape);
        }
}

static int by_label_and_order(const void *left, const void *right) {
    const ct_lesion *a = left, *b = right;
    if (a->label != b->label)
        return a->label < b->label ? -1 : 1;
    return (a->order > b->order) - (a->order < b->order);
}

ctpipe_status ct_find_lesions(ct_exec *exec, const ctpipe_volume *labels, int connectivity,
                              ct_lesion **lesions, size_t *count) {
    int64_t rows = labels->grid.size[1] * labels->grid.size[2];
    forest self = {labels, ct_host_scratch(exec, (size_t)(rows + 1) * sizeof(int64_t)), NULL};
    if (!self.row_starts)
        return ct_failure(exec->error);
    CT_TRY(list_stretches(exec, &self, rows));
    int64_t stretches = self.row_starts[rows];
    if (!(self.stretches = ct_host_scratch(exec, (size_t)(stretches + 1) * sizeof(stretch))))
        return ct_failure(exec->error);
    CT_TRY(list_stretches(exec, &self, rows));
    unite_all(&self, rows, connectivity);
    *count = number_lesions(self.stretches, stretches);
    if (!(*lesions = ct_host_scratch(exec, (*count + 1) * sizeof **lesions)))
        return ct_failure(exec->error);
    memset(*lesions, 0, *count * sizeof **lesions);
    add_up(&self, rows, *lesions);
    qsort(*lesions, *count, sizeof **lesions, by_label_and_order);
    return CTPIPE_OK;
}
