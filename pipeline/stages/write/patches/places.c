#include "pipeline/stages/write/patches/places.h"

#include "core/base/text.h"

void ct_patch_size(const ctpipe_call *call, int64_t size[3]) {
    double given[3] = {1, 1, 1};
    ctpipe_call_triple(call, "size", given);
    for (int axis = 0; axis < 3; axis++)
        size[axis] = (int64_t)given[axis];
}

bool ct_patch_is_outside(const ct_patch *patch, const ctpipe_grid *grid) {
    for (int axis = 0; axis < 3; axis++)
        if (patch->centre[axis] < 0 || patch->centre[axis] >= grid->size[axis])
            return true;
    return false;
}

/* Halves go up, as in ITK. The bound only keeps an absurd index within its type. */
static int64_t nearest_voxel(double index) {
    return (int64_t)fmin(fmax(floor(index + 0.5), -1e15), 1e15);
}

static ctpipe_status make_room(ctpipe_call *call, size_t count, const char *remedy,
                               ct_patches *patches) {
    if (count > CT_MAX_PATCHES)
        return ctpipe_call_fail(call, NULL, "%zu patches are past the limit of %d for a case: %s",
                                count, CT_MAX_PATCHES, remedy);
    size_t bytes = (count + 1) * sizeof *patches->items;
    if (!(patches->items = ct_host_scratch(ct_call_exec(call), bytes)))
        return ct_call_failure(call);
    memset(patches->items, 0, bytes);
    patches->count = count;
    return CTPIPE_OK;
}

/* ---- Around points ---- */

static ctpipe_status warn_of_outside(ctpipe_call *call, const ct_patches *patches) {
    size_t count = 0, first = 0;
    for (size_t i = patches->count; i-- > 0;)
        if (ct_patch_is_outside(&patches->items[i], &ctpipe_call_incoming(call)->grid)) {
            count++;
            first = i;
        }
    if (count == 0)
        return CTPIPE_OK;
    const double *position = patches->items[first].point->position;
    return ctpipe_call_warn(call, "point_outside",
                            "%zu of the case's %zu points %s outside the scan, first that of patch "
                            "%zu at (%s, %s, %s): check that they are in %s mm, and that no crop "
                            "has cut them off",
                            count, patches->count, count == 1 ? "lies" : "lie", first,
                            ct_rounded(position[0], 6).text, ct_rounded(position[1], 6).text,
                            ct_rounded(position[2], 6).text,
                            ctpipe_call_parameter(call, "space")->text);
}

static ctpipe_status warn_of_no_points(ctpipe_call *call, const ct_points *all) {
    if (all->count == 0)
        return ctpipe_call_warn(call, "no_patches", "%s has no rows", all->path);
    return ctpipe_call_warn(call, "no_patches",
                            "%s has no row for the case \"%s\", only for others such as \"%s\"",
                            all->path, ct_call_case_name(call), all->items->case_name);
}

static ctpipe_status place_at_points(ctpipe_call *call, ct_patches *patches) {
    const ct_points *all = ct_call_loaded(call);
    ct_points own = ct_points_of_case(all, ct_call_case_name(call));
    CT_TRY(make_room(call, own.count, "divide the points among several runs", patches));
    if (own.count == 0)
        return warn_of_no_points(call, all);
    /* The points' coordinates are the indices of a grid of 1 mm at the origin. */
    ctpipe_grid space = ct_grid_make((int64_t[]){1, 1, 1}, (double[]){1, 1, 1});
    if (strcmp(ctpipe_call_parameter(call, "space")->text, "LPS") == 0)
        space.affine[0][0] = space.affine[1][1] = -1;
    double matrix[3][4];
    ct_grid_transform(&space, &ctpipe_call_incoming(call)->grid, matrix);
    for (size_t i = 0; i < own.count; i++) {
        ct_patch *patch = &patches->items[i];
        patch->point = &own.items[i];
        const double *at = patch->point->position;
        for (int axis = 0; axis < 3; axis++) {
            const double *row = matrix[axis];
            patch->centre[axis] =
                nearest_voxel(row[0] * at[0] + row[1] * at[1] + row[2] * at[2] + row[3]);
        }
    }
    return warn_of_outside(call, patches);
}

/* ---- Around lesions ---- */

static ctpipe_status place_at_lesions(ctpipe_call *call, ctpipe_role role, ct_patches *patches) {
    static const int connectivities[] = {6, 18, 26};
    const ctpipe_volume *labels = ctpipe_call_input(call, role);
    if (!labels)
        return ct_call_failure(call);
    ct_lesion *lesions;
    size_t count;
    CT_TRY(ct_find_lesions(ct_call_exec(call), labels,
                           connectivities[ct_call_choice(call, "connectivity")], &lesions, &count));
    CT_TRY(make_room(call, count, "drop the specks first, as components does for a mask", patches));
    for (size_t i = 0; i < count; i++) {
        const ct_label_shape *shape = &lesions[i].shape;
        patches->items[i].lesion = &lesions[i];
        for (int axis = 0; axis < 3; axis++)
            patches->items[i].centre[axis] =
                nearest_voxel((double)shape->index_sums[axis] / (double)shape->voxels);
    }
    return count > 0 ? CTPIPE_OK
                     : ctpipe_call_warn(call, "no_patches", "there is no voxel within the %s",
                                        ct_role_name(role));
}

/* ---- On a grid ---- */

static ctpipe_status place_on_grid(ctpipe_call *call, ct_patches *patches) {
    const ctpipe_grid *grid = &ctpipe_call_incoming(call)->grid;
    double stride[3] = {1, 1, 1};
    ctpipe_call_triple(call, "stride", stride);
    int64_t size[3], counts[3];
    ct_patch_size(call, size);
    for (int axis = 0; axis < 3; axis++) {
        /* Until one reaches the end, short of one that would start beyond it. */
        int64_t length = grid->size[axis], step = (int64_t)stride[axis];
        counts[axis] = CT_MIN(ct_divide_up(CT_MAX(length - size[axis], 0), step) + 1,
                              ct_divide_up(length, step));
    }
    CT_TRY(make_room(call, (size_t)(counts[0] * counts[1] * counts[2]), "give a larger stride",
                     patches));
    for (size_t i = 0; i < patches->count; i++) {
        int64_t rest = (int64_t)i;
        for (int axis = 0; axis < 3; rest /= counts[axis++])
            patches->items[i].centre[axis] =
                rest % counts[axis] * (int64_t)stride[axis] + size[axis] / 2;
    }
    return CTPIPE_OK;
}

ctpipe_status ct_place_patches(ctpipe_call *call, ct_patches *patches) {
    ctpipe_role role;
    *patches = (ct_patches){0};
    if (ct_call_role(call, "around", &role))
        return place_at_lesions(call, role, patches);
    return ct_call_loaded(call) ? place_at_points(call, patches) : place_on_grid(call, patches);
}
