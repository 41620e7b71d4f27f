/* A body is thick tissue and the air it holds. Tables and blankets are thin or light, so an opening
 * parts them from it, and only then are holes filled. No step depends on the storage order. */
#include "kernels/mask/body_mask.h"

#include "core/base/text.h"
#include "kernels/mask/components.h"
#include "kernels/mask/masks.h"
#include "kernels/mask/morphology.h"

/* Hounsfield units. Fat is near -100, and a wooden board near -500. */
#define LEAST_TISSUE (-300.0)
#define DENSEST_AIR (-500.0)
#define LEAST_LUNG (-920.0)
#define LEAST_IN_VIEW (-1500.0) /* scanners pad with -2048 or -3024 */

/* Radii in mm. */
#define SHELL 5.0 /* no table top or strap holds this ball */
#define LIMB 12.0 /* a wrist holds this one, and the solid parts of a table do not */
#define SKIN 2.0  /* the detail that is given back after the opening */

#define SPECKLE_CUBIC_MM 30.0

typedef struct finder {
    ct_exec *exec;
    const ct_view *image;
    const ctpipe_grid *grid;
    unsigned in_plane;
    double pixel; /* the larger spacing in the axial plane */
    uint8_t *body, *tissue, *spare;
} finder;

size_t ct_body_mask_scratch_bytes(const ctpipe_grid *grid) {
    return 2 * (size_t)ct_voxel_count(grid) +
           CT_MAX(ct_components_scratch_bytes(grid), ct_morphology_scratch_bytes(grid));
}

static ctpipe_status combine(const finder *job, uint8_t *a, ct_mask_logic logic, const uint8_t *b) {
    return ct_combine_masks(job->exec, logic, a, b, ct_voxel_count(job->grid), a);
}

static ctpipe_status fill(const finder *job, unsigned axes, const uint8_t *in, uint8_t *out) {
    return ct_fill_holes(job->exec, job->grid, axes, in, out);
}

/* Keeps the components of `mask` that have at least `percent` of their voxels in `marker`. */
static ctpipe_status keep_marked(const finder *job, const uint8_t *mask, const uint8_t *marker,
                                 unsigned percent, uint8_t *out) {
    ct_component_rule rule = {.connectivity = 6, .marker = marker, .marked_percent = percent};
    return ct_keep_components(job->exec, job->grid, &rule, mask, out, NULL);
}

/* Noise leaves specks of air in fat, and each would erode a whole ball. */
static ctpipe_status find_tissue(const finder *job) {
    ct_component_rule no_specks = {.connectivity = 6,
                                   .min_voxels = ct_voxels_to_fill(job->grid, SPECKLE_CUBIC_MM)};
    CT_TRY(ct_threshold(job->exec, job->image, -INFINITY, LEAST_TISSUE, NULL, job->tissue));
    CT_TRY(ct_keep_components(job->exec, job->grid, &no_specks, job->tissue, job->tissue, NULL));
    return combine(job, job->tissue, CT_NOT_A, job->tissue);
}

/* Opens the tissue, keeps the parts as thick as a limb if there are any, and fills their slices. */
static ctpipe_status find_solid_body(const finder *job, bool *found) {
    double shell = fmax(SHELL, job->pixel), skin = fmax(SKIN, job->pixel);
    ct_component_rule thick = {.connectivity = 6, .marker = job->spare};
    ct_component_counts cores;
    CT_TRY(ct_morphology(job->exec, job->grid, CT_ERODE, shell, job->tissue, job->body));
    CT_TRY(ct_morphology(job->exec, job->grid, CT_ERODE, LIMB, job->tissue, job->spare));
    CT_TRY(ct_keep_components(job->exec, job->grid, &thick, job->body, job->spare, &cores));
    *found = cores.found > 0;
    CT_TRY(ct_morphology(job->exec, job->grid, CT_DILATE, shell + skin,
                         cores.kept > 0 ? job->spare : job->body, job->body));
    CT_TRY(combine(job, job->body, CT_A_AND_B, job->tissue));
    return fill(job, job->in_plane, job->body, job->body);
}

/* The opening breaks thin walls, as around a slim patient's lungs. A cavity that the body still
 * encloses in a good part of its slices therefore counts as tissue from here on. The table's
 * hollows, and the air between it and the back, are enclosed in none. */
static ctpipe_status count_cavities_as_tissue(const finder *job) {
    CT_TRY(fill(job, job->in_plane, job->tissue, job->spare));
    CT_TRY(combine(job, job->spare, CT_A_NOT_B, job->tissue));
    CT_TRY(keep_marked(job, job->spare, job->body, 20, job->spare));
    return combine(job, job->tissue, CT_A_OR_B, job->spare);
}

/* Adds the components of `air` that have at least `percent` of their voxels in `marker`, which is
 * used up. */
static ctpipe_status add_marked(const finder *job, const uint8_t *air, uint8_t *marker,
                                unsigned percent) {
    CT_TRY(keep_marked(job, air, marker, percent, marker));
    return combine(job, job->body, CT_A_OR_B, marker);
}

/* A cavity that the field of view cuts is no hole. It is told from the air outside by lying
 * between parts of the body, along rows or columns: mostly, or somewhat and with the density of
 * lung. Density alone would let in the cushions. */
static ctpipe_status add_cut_cavities(const finder *job) {
    unsigned rows = job->in_plane & (0 - job->in_plane), columns = job->in_plane ^ rows;
    uint8_t *marker = job->spare, *air = job->tissue;
    CT_TRY(fill(job, rows, job->body, marker));
    CT_TRY(fill(job, columns, job->body, air));
    CT_TRY(combine(job, marker, CT_A_OR_B, air));
    CT_TRY(ct_threshold(job->exec, job->image, LEAST_IN_VIEW, INFINITY, NULL, air));
    CT_TRY(combine(job, air, CT_A_NOT_B, job->body));
    CT_TRY(keep_marked(job, air, marker, 5, air));
    CT_TRY(add_marked(job, air, marker, 50));
    CT_TRY(ct_threshold(job->exec, job->image, LEAST_LUNG, DENSEST_AIR, NULL, marker));
    CT_TRY(add_marked(job, air, marker, 67));
    return fill(job, job->in_plane, job->body, job->body);
}

static ctpipe_status check_units(const ct_view *image, ctpipe_error *error) {
    if (image->min <= DENSEST_AIR && image->max > LEAST_TISSUE)
        return CTPIPE_OK;
    return ct_fail(error, CTPIPE_ERROR_STAGE,
                   "finding the body needs Hounsfield units, with air at or below %.0f and tissue "
                   "above %.0f, but the values run from %s to %s; find it before any stage that "
                   "changes them",
                   DENSEST_AIR, LEAST_TISSUE, ct_rounded(image->min, 6).text,
                   ct_rounded(image->max, 6).text);
}

ctpipe_status ct_body_mask(ct_exec *exec, const ct_view *image, uint8_t *out, bool *found) {
    CT_TRY(check_units(image, exec->error));
    const ctpipe_grid *grid = &image->stored.grid;
    finder job = {exec, image, grid, ct_axial_axes(grid), .body = out};
    for (int axis = 0; axis < 3; axis++)
        if (job.in_plane >> axis & 1)
            job.pixel = fmax(job.pixel, grid->spacing[axis]);
    const struct ct_scratch_entry *mark = exec->scratch;
    job.tissue = ct_scratch(exec, ct_voxel_count(grid));
    job.spare = job.tissue ? ct_scratch(exec, ct_voxel_count(grid)) : NULL;
    if (!job.spare)
        return ct_failure(exec->error);
    CT_TRY(find_tissue(&job));
    CT_TRY(find_solid_body(&job, found));
    CT_TRY(count_cavities_as_tissue(&job));
    CT_TRY(find_solid_body(&job, found));
    CT_TRY(add_cut_cavities(&job));
    ct_scratch_release(exec, mark);
    return CTPIPE_OK;
}
