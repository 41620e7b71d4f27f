/* The steps from which the searches for anatomy are put together. Each works on masks of the
 * image's size, and its result may replace one that it reads. */
#ifndef CT_KERNELS_ANATOMY_SEARCH_H
#define CT_KERNELS_ANATOMY_SEARCH_H

#include "kernels/mask/components.h"
#include "kernels/mask/masks.h"
#include "kernels/mask/morphology.h"

/* Hounsfield units. */
#define CT_LEAST_BONE 200.0

typedef struct ct_search {
    ct_exec *exec;
    const ct_view *image;
    const ctpipe_grid *grid;
    unsigned in_plane;
    double pixel; /* the larger spacing in the axial plane */
} ct_search;

static inline ct_search ct_search_in(ct_exec *exec, const ct_view *image) {
    const ctpipe_grid *grid = &image->stored.grid;
    ct_search search = {exec, image, grid, ct_axial_axes(grid), 0};
    for (int axis = 0; axis < 3; axis++)
        if (search.in_plane >> axis & 1)
            search.pixel = fmax(search.pixel, grid->spacing[axis]);
    return search;
}

/* For a search that holds so many masks besides its result. */
static inline size_t ct_search_scratch_bytes(const ctpipe_grid *grid, int masks) {
    return (size_t)masks * (size_t)ct_voxel_count(grid) +
           CT_MAX(ct_components_scratch_bytes(grid), ct_morphology_scratch_bytes(grid));
}

static inline ctpipe_status ct_search_mask(const ct_search *search, uint8_t **mask) {
    *mask = ct_scratch(search->exec, ct_voxel_count(search->grid));
    return *mask ? CTPIPE_OK : ct_failure(search->exec->error);
}

static inline ctpipe_status ct_search_between(const ct_search *search, double min, double max,
                                              uint8_t *out) {
    return ct_threshold(search->exec, search->image, min, max, NULL, out);
}

/* The result replaces `a`. */
static inline ctpipe_status ct_search_combine(const ct_search *search, uint8_t *a,
                                              ct_mask_logic logic, const uint8_t *b) {
    return ct_combine_masks(search->exec, logic, a, b, ct_voxel_count(search->grid), a);
}

static inline ctpipe_status ct_search_ball(const ct_search *search, ct_morphology_op op,
                                           double radius, const uint8_t *in, uint8_t *out) {
    return ct_morphology(search->exec, search->grid, op, radius, in, out);
}

static inline ctpipe_status ct_search_fill(const ct_search *search, unsigned axes,
                                           const uint8_t *in, uint8_t *out) {
    return ct_fill_holes(search->exec, search->grid, axes, in, out);
}

/* Keeps the pieces of `in`, joined by faces, that the rule allows. `counts` may be NULL. */
static inline ctpipe_status ct_search_keep(const ct_search *search, ct_component_rule rule,
                                           const uint8_t *in, uint8_t *out,
                                           ct_component_counts *counts) {
    rule.connectivity = 6;
    return ct_keep_components(search->exec, search->grid, &rule, in, out, counts);
}

/* Keeps the pieces of `in` that have at least `percent` of their voxels in `marker`. */
static inline ctpipe_status ct_search_keep_marked(const ct_search *search, const uint8_t *in,
                                                  const uint8_t *marker, unsigned percent,
                                                  uint8_t *out) {
    ct_component_rule rule = {.marker = marker, .marked_percent = percent};
    return ct_search_keep(search, rule, in, out, NULL);
}

#endif
