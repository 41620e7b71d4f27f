/* A k-d tree. The points are halved again and again across the longest side of their box, and each
 * half remembers its own box. A search need not enter a box that is further away than the best
 * point so far. Unlike a distance transform, it costs nothing for the space between the points. */
#include "kernels/statistics/nearest.h"

#include "core/volume/voxel.h"

#include <math.h>

enum { LEAF_POINTS = 16, SEARCHES_PER_TASK = 4096 };

typedef struct box {
    ct_point low, high;
} box;

/* Node 1 has all the points, and the halves of node n are 2n and 2n + 1. */
typedef struct tree {
    ct_point *points;
    int64_t count;
    box *boxes;
    const double *spacing;
    const ct_point *from;
    float *distances;
} tree;

/* Leaves no point before `middle` that lies further along the axis than one from there on. */
static void split(ct_point *points, int64_t low, int64_t high, int64_t middle, int axis) {
    while (low < high) {
        int32_t pivot = points[middle].at[axis];
        int64_t left = low, right = high;
        while (left <= right) {
            while (points[left].at[axis] < pivot)
                left++;
            while (points[right].at[axis] > pivot)
                right--;
            if (left > right)
                break;
            ct_point moved = points[left];
            points[left++] = points[right];
            points[right--] = moved;
        }
        low = right < middle ? left : low;
        high = middle < left ? right : high;
    }
}

static void build(tree *self, int64_t node, int64_t begin, int64_t end) {
    box bounds = {self->points[begin], self->points[begin]};
    for (int64_t i = begin; i < end; i++) {
        for (int axis = 0; axis < 3; axis++) {
            bounds.low.at[axis] = CT_MIN(bounds.low.at[axis], self->points[i].at[axis]);
            bounds.high.at[axis] = CT_MAX(bounds.high.at[axis], self->points[i].at[axis]);
        }
    }
    self->boxes[node] = bounds;
    if (end - begin <= LEAF_POINTS)
        return;
    int longest = 0;
    double sides[3];
    for (int axis = 0; axis < 3; axis++) {
        sides[axis] = (bounds.high.at[axis] - bounds.low.at[axis]) * self->spacing[axis];
        longest = sides[axis] > sides[longest] ? axis : longest;
    }
    int64_t middle = (begin + end) / 2;
    split(self->points, begin, end - 1, middle, longest);
    build(self, 2 * node, begin, middle);
    build(self, 2 * node + 1, middle, end);
}

static double square_distance(const tree *self, ct_point point, box bounds) {
    double sum = 0;
    for (int axis = 0; axis < 3; axis++) {
        int32_t at = point.at[axis];
        int32_t nearest = CT_MIN(CT_MAX(at, bounds.low.at[axis]), bounds.high.at[axis]);
        double gap = (at - nearest) * self->spacing[axis];
        sum += gap * gap;
    }
    return sum;
}

static double search(const tree *self, ct_point point, int64_t node, int64_t begin, int64_t end,
                     double best) {
    if (end - begin <= LEAF_POINTS) {
        for (const ct_point *each = self->points + begin; each < self->points + end; each++) {
            double distance = square_distance(self, point, (box){*each, *each});
            best = CT_MIN(best, distance);
        }
        return best;
    }
    const int64_t ends[3] = {begin, (begin + end) / 2, end};
    const double gaps[2] = {square_distance(self, point, self->boxes[2 * node]),
                            square_distance(self, point, self->boxes[2 * node + 1])};
    for (int turn = 0, half = gaps[1] < gaps[0]; turn < 2; turn++, half = !half)
        if (gaps[half] < best)
            best = search(self, point, 2 * node + half, ends[half], ends[half + 1], best);
    return best;
}

static void search_range(void *context, int64_t begin, int64_t end, int thread) {
    const tree *self = context;
    for (int64_t i = begin; i < end; i++)
        self->distances[i] = (float)sqrt(search(self, self->from[i], 1, 0, self->count, INFINITY));
}

ctpipe_status ct_nearest_distances(ct_exec *exec, ct_points from, ct_points to,
                                   const double spacing[3], float *distances) {
    /* There are under twice as many leaves as would be full, and as many nodes above them. */
    size_t nodes = 4 * (size_t)ct_divide_up(to.count, LEAF_POINTS);
    tree self = {to.items, to.count,   ct_resize(NULL, nodes, sizeof(box), exec->error),
                 spacing,  from.items, distances};
    if (!self.boxes)
        return CTPIPE_ERROR_MEMORY;
    build(&self, 1, 0, to.count);
    ctpipe_status status = ct_parallel(exec, from.count, SEARCHES_PER_TASK, search_range, &self);
    ct_free(self.boxes);
    return status;
}
