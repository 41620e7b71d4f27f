/* A body is thick tissue and the air it holds. Tables and blankets are thin or light, so an opening
 * parts them from it, and only then are holes filled. No step depends on the storage order. */
#include "kernels/anatomy/body_mask.h"

#include "core/base/text.h"
#include "kernels/anatomy/search.h"
#include "kernels/mask/shadow.h"

/* Hounsfield units. Fat is near -100, a wooden board near -500, and acrylic near 120. */
#define LEAST_TISSUE (-300.0)
#define DENSEST_AIR (-500.0)
#define LEAST_LUNG (-920.0)
#define LEAST_FLESH (-150.0)
#define DENSEST_FLESH 80.0

/* Radii in mm. */
#define SHELL 5.0 /* no table top or strap holds this ball */
#define LIMB 12.0 /* a wrist holds this one, and the solid parts of a table do not */
#define SKIN 2.0  /* the detail that is given back after the opening */

#define SPECKLE_CUBIC_MM 30.0

typedef struct finder {
    ct_search search;
    uint8_t *body, *tissue, *spare;
} finder;

size_t ct_body_mask_scratch_bytes(const ctpipe_grid *grid) {
    return ct_search_scratch_bytes(grid, 3);
}

/* Noise leaves specks of air in fat, and each would erode a whole ball. */
static ctpipe_status find_tissue(const finder *job) {
    const ct_search *search = &job->search;
    ct_component_rule no_specks = {.min_voxels = ct_voxels_to_fill(search->grid, SPECKLE_CUBIC_MM)};
    CT_TRY(ct_search_between(search, -INFINITY, LEAST_TISSUE, job->tissue));
    CT_TRY(ct_search_keep(search, no_specks, job->tissue, job->tissue, NULL));
    return ct_search_combine(search, job->tissue, CT_NOT_A, job->tissue);
}

/* A rest of gel or soft plastic is as dense as flesh. But it lies behind the largest piece, where a
 * limb would have bone in it. */
static ctpipe_status drop_soft_rests(const ct_search *search, uint8_t *pieces, uint8_t *behind) {
    int axis = ct_grid_plane_axis(search->grid, CT_CORONAL);
    bool indices_run_forward = search->grid->affine[1][axis] > 0;
    ct_component_counts counts;
    CT_TRY(ct_search_keep(search, (ct_component_rule){.keep = 1}, pieces, behind, NULL));
    CT_TRY(ct_cast_shadow(search->exec, search->grid, axis, indices_run_forward, behind));
    CT_TRY(ct_search_keep(search, (ct_component_rule){.marker = behind, .marked_percent = 25},
                          pieces, behind, &counts));
    if (counts.kept == 0)
        return CTPIPE_OK;
    const struct ct_scratch_entry *mark = search->exec->scratch;
    uint8_t *limbs;
    CT_TRY(ct_search_mask(search, &limbs));
    CT_TRY(ct_search_between(search, CT_LEAST_BONE, INFINITY, limbs));
    CT_TRY(ct_search_keep_marked(search, behind, limbs, 2, limbs));
    CT_TRY(ct_search_combine(search, behind, CT_A_NOT_B, limbs));
    ct_scratch_release(search->exec, mark);
    return ct_search_combine(search, pieces, CT_A_NOT_B, behind);
}

/* A head rest can be as thick as a limb. Of several thick pieces, those without flesh go, unless
 * none has any, as in a plastic phantom. */
static ctpipe_status drop_rests(const ct_search *search, uint8_t *pieces, uint8_t *spare) {
    ct_component_counts fleshy;
    CT_TRY(ct_search_between(search, LEAST_FLESH, DENSEST_FLESH, spare));
    CT_TRY(ct_search_keep(search, (ct_component_rule){.marker = spare, .marked_percent = 15},
                          pieces, spare, &fleshy));
    if (fleshy.kept > 0 && fleshy.kept < fleshy.found)
        CT_TRY(ct_search_combine(search, pieces, CT_A_AND_B, spare));
    return fleshy.kept > 1 ? drop_soft_rests(search, pieces, spare) : CTPIPE_OK;
}

/* Opens the tissue, keeps the parts as thick as a limb if there are any, and fills their slices. */
static ctpipe_status find_solid_body(const finder *job, bool *found) {
    const ct_search *search = &job->search;
    double shell = fmax(SHELL, search->pixel), skin = fmax(SKIN, search->pixel);
    ct_component_counts cores;
    CT_TRY(ct_search_ball(search, CT_ERODE, shell, job->tissue, job->body));
    CT_TRY(ct_search_ball(search, CT_ERODE, LIMB, job->tissue, job->spare));
    CT_TRY(ct_search_keep(search, (ct_component_rule){.marker = job->spare}, job->body, job->spare,
                          &cores));
    *found = cores.found > 0;
    if (cores.kept > 1)
        CT_TRY(drop_rests(search, job->spare, job->body));
    CT_TRY(ct_search_ball(search, CT_DILATE, shell + skin, cores.kept > 0 ? job->spare : job->body,
                          job->body));
    CT_TRY(ct_search_combine(search, job->body, CT_A_AND_B, job->tissue));
    return ct_search_fill(search, search->in_plane, job->body, job->body);
}

/* The opening breaks thin walls, as around a slim patient's lungs. A cavity that the body still
 * encloses in a good part of its slices therefore counts as tissue from here on. The table's
 * hollows, and the air between it and the back, are enclosed in none. */
static ctpipe_status count_cavities_as_tissue(const finder *job) {
    const ct_search *search = &job->search;
    CT_TRY(ct_search_fill(search, search->in_plane, job->tissue, job->spare));
    CT_TRY(ct_search_combine(search, job->spare, CT_A_NOT_B, job->tissue));
    CT_TRY(ct_search_keep_marked(search, job->spare, job->body, 20, job->spare));
    return ct_search_combine(search, job->tissue, CT_A_OR_B, job->spare);
}

/* Adds the components of `air` that have at least `percent` of their voxels in `marker`, which is
 * used up. */
static ctpipe_status add_marked(const finder *job, const uint8_t *air, uint8_t *marker,
                                unsigned percent) {
    CT_TRY(ct_search_keep_marked(&job->search, air, marker, percent, marker));
    return ct_search_combine(&job->search, job->body, CT_A_OR_B, marker);
}

/* A cavity that the field of view cuts is no hole. It is told from the air outside by lying
 * between parts of the body, along rows or columns: mostly, or somewhat and with the density of
 * lung. Density alone would let in the cushions. */
static ctpipe_status add_cut_cavities(const finder *job, double least_in_view) {
    const ct_search *search = &job->search;
    unsigned rows = search->in_plane & (0 - search->in_plane), columns = search->in_plane ^ rows;
    uint8_t *marker = job->spare, *air = job->tissue;
    ct_component_counts between;
    CT_TRY(ct_search_fill(search, rows, job->body, marker));
    CT_TRY(ct_search_fill(search, columns, job->body, air));
    CT_TRY(ct_search_combine(search, marker, CT_A_OR_B, air));
    CT_TRY(ct_search_between(search, least_in_view, INFINITY, air));
    CT_TRY(ct_search_combine(search, air, CT_A_NOT_B, job->body));
    CT_TRY(ct_search_keep(search, (ct_component_rule){.marker = marker, .marked_percent = 5}, air,
                          air, &between));
    if (between.kept == 0)
        return CTPIPE_OK;
    CT_TRY(add_marked(job, air, marker, 50));
    CT_TRY(ct_search_between(search, LEAST_LUNG, DENSEST_AIR, marker));
    CT_TRY(add_marked(job, air, marker, 67));
    return ct_search_fill(search, search->in_plane, job->body, job->body);
}

static ctpipe_status check_units(const ct_view *image, ctpipe_error *error) {
    if (image->min <= DENSEST_AIR && image->max > LEAST_TISSUE)
        return CTPIPE_OK;
    return ct_fail(error, CTPIPE_ERROR_STAGE,
                   "finding the body needs Hounsfield units, with air at or below %.0f and tissue "
                   "above %.0f, but the values run from %s to %s; find it before any stage that "
                   "changes them, or after a rescale to HU",
                   DENSEST_AIR, LEAST_TISSUE, ct_rounded(image->min, 6).text,
                   ct_rounded(image->max, 6).text);
}

ctpipe_status ct_body_mask(ct_exec *exec, const ct_view *image, double least_in_view, uint8_t *out,
                           bool *found) {
    CT_TRY(check_units(image, exec->error));
    finder job = {.search = ct_search_in(exec, image)};
    job.body = out;
    const struct ct_scratch_entry *mark = exec->scratch;
    CT_TRY(ct_search_mask(&job.search, &job.tissue));
    CT_TRY(ct_search_mask(&job.search, &job.spare));
    CT_TRY(find_tissue(&job));
    CT_TRY(find_solid_body(&job, found));
    CT_TRY(count_cavities_as_tissue(&job));
    CT_TRY(find_solid_body(&job, found));
    CT_TRY(add_cut_cavities(&job, least_in_view));
    ct_scratch_release(exec, mark);
    return CTPIPE_OK;
}
