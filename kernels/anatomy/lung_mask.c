/* The air in a body is lung, airway or bowel gas, and size alone does not tell them apart: a scan
 * may hold only a sliver of lung beside a full colon. Two more facts do. Lung is a foam of air and
 * tissue, so it is denser than gas, and it lies against the ribs.
 *
 * Both are judged on the cores of the air, which are what an erosion leaves. That takes off the
 * rim, where gas blurs into its wall and looks like lung, and it parts gas from the lung that it
 * seems to touch through the diaphragm. The lungs are then grown back from their cores. */
#include "kernels/anatomy/lung_mask.h"

#include "kernels/anatomy/body_mask.h"
#include "kernels/anatomy/search.h"

/* Hounsfield units. */
#define DENSEST_LUNG (-400.0)
#define LEAST_FOAM (-930.0)

/* In mm. */
#define RIM 2.0
#define REACH_OF_RIBS 10.0
#define VESSEL 3.0 /* the radius that is closed over */

#define WIDEST_NODULE_SQUARE_MM 400.0

/* Gas that joins a lung in the volume is mostly apart from it in an axial slice. There a patch of
 * core is gas if it stays below all the terms of one of these. */
static const struct kind_of_gas {
    double square_mm;
    unsigned foam_percent, by_ribs_percent;
} kinds_of_gas[] = {
    {1000, 50, 50},    /* the trachea */
    {INFINITY, 8, 50}, /* the stomach or the colon, just below the diaphragm */
};

/* A core is lung if it meets all the terms of one of these. */
static const struct kind_of_lung {
    double least_ml;
    unsigned foam_percent, by_ribs_percent;
    bool is_cut; /* it reaches an edge of the scan */
} kinds_of_lung[] = {
    {150, 75, 0, false}, /* an adult's lung */
    {500, 10, 3, false}, /* one with emphysema, which is nearly as light as gas */
    {40, 50, 5, false},  /* a child's, or one that has partly collapsed */
    {1, 85, 5, true},    /* a base or an apex */
    {1, 50, 15, true},   /* the same with emphysema, or in a noisy scan */
};

typedef struct finder {
    ct_search search;
    uint8_t *air, *cores, *by_ribs, *gas, *lungs, *spare, *marker;
    bool has_bone; /* a phantom may have none, and then no ribs are asked for */
} finder;

enum { SCRATCH_MASKS = 6 };

size_t ct_lung_mask_scratch_bytes(const ctpipe_grid *grid) {
    return CT_MAX(ct_body_mask_scratch_bytes(grid), ct_search_scratch_bytes(grid, SCRATCH_MASKS));
}

static int64_t pixels_to_cover(const ct_search *search, double square_mm) {
    double thickness = search->grid->spacing[ct_grid_plane_axis(search->grid, CT_AXIAL)];
    return ct_voxels_to_fill(search->grid, square_mm * thickness);
}

/* Takes the pieces that the rule allows out of `mask`. */
static ctpipe_status drop(const finder *job, ct_component_rule rule, uint8_t *mask) {
    CT_TRY(ct_search_keep(&job->search, rule, mask, job->marker, NULL));
    return ct_search_combine(&job->search, mask, CT_A_NOT_B, job->marker);
}

static ctpipe_status mark_foam(const finder *job) {
    return ct_search_between(&job->search, LEAST_FOAM, INFINITY, job->marker);
}

/* Moves the patches of one kind from the cores to the gas. */
static ctpipe_status take_gas(const finder *job, const struct kind_of_gas *kind) {
    const ct_search *search = &job->search;
    ct_component_rule rule = {.axes = search->in_plane};
    CT_TRY(ct_copy(search->exec, job->spare, job->cores, ct_voxel_count(search->grid)));
    CT_TRY(mark_foam(job));
    rule.marker = job->marker;
    rule.marked_percent = kind->foam_percent;
    CT_TRY(drop(job, rule, job->spare));
    rule.marker = job->by_ribs;
    rule.marked_percent = kind->by_ribs_percent;
    CT_TRY(drop(job, rule, job->spare));
    if (isfinite(kind->square_mm)) {
        rule.marker = NULL;
        rule.min_voxels = pixels_to_cover(search, kind->square_mm);
        CT_TRY(drop(job, rule, job->spare));
    }
    CT_TRY(ct_search_combine(search, job->gas, CT_A_OR_B, job->spare));
    return ct_search_combine(search, job->cores, CT_A_NOT_B, job->spare);
}

/* Moves the cores of one kind to the lungs. */
static ctpipe_status take_lung(const finder *job, const struct kind_of_lung *kind) {
    const ct_search *search = &job->search;
    ct_component_rule rule = {.min_voxels = ct_voxels_to_fill(search->grid, 1000 * kind->least_ml),
                              .marker = job->marker,
                              .marked_percent = kind->foam_percent};
    ct_component_counts counts;
    CT_TRY(mark_foam(job));
    CT_TRY(ct_search_keep(search, rule, job->cores, job->spare, &counts));
    if (counts.kept == 0)
        return CTPIPE_OK;
    if (kind->by_ribs_percent > 0 && job->has_bone)
        CT_TRY(ct_search_keep_marked(search, job->spare, job->by_ribs, kind->by_ribs_percent,
                                     job->spare));
    if (kind->is_cut)
        CT_TRY(drop(job, (ct_component_rule){.drop_border = CT_ALL_AXES}, job->spare));
    CT_TRY(ct_search_combine(search, job->lungs, CT_A_OR_B, job->spare));
    return ct_search_combine(search, job->cores, CT_A_NOT_B, job->spare);
}

/* The lungs are the air that their cores reach without passing through gas. A left-over core of
 * foam is no barrier: it may be a tip of lung that the erosion pinched off. */
static ctpipe_status grow_back(const finder *job, double rim, bool *found) {
    const ct_search *search = &job->search;
    CT_TRY(mark_foam(job));
    CT_TRY(drop(job, (ct_component_rule){.marker = job->marker, .marked_percent = 75}, job->cores));
    CT_TRY(ct_search_combine(search, job->gas, CT_A_OR_B, job->cores));
    CT_TRY(ct_search_ball(search, CT_DILATE, 2 * rim, job->gas, job->gas));
    CT_TRY(ct_search_ball(search, CT_DILATE, rim, job->lungs, job->spare));
    CT_TRY(ct_search_combine(search, job->gas, CT_A_NOT_B, job->spare));
    CT_TRY(ct_search_combine(search, job->air, CT_A_NOT_B, job->gas));
    ct_component_counts counts;
    CT_TRY(ct_search_keep(search, (ct_component_rule){.marker = job->lungs}, job->air, job->lungs,
                          &counts));
    *found = counts.kept > 0;
    return CTPIPE_OK;
}

/* A large hole in a slice is left open, since it may be the dome of the liver. */
static ctpipe_status take_in_vessels_and_nodules(const finder *job) {
    const ct_search *search = &job->search;
    CT_TRY(ct_search_ball(search, CT_CLOSE, VESSEL, job->lungs, job->lungs));
    CT_TRY(ct_search_fill(search, search->in_plane, job->lungs, job->spare));
    CT_TRY(ct_search_combine(search, job->spare, CT_A_NOT_B, job->lungs));
    ct_component_rule large = {.axes = search->in_plane,
                               .min_voxels = pixels_to_cover(search, WIDEST_NODULE_SQUARE_MM)};
    CT_TRY(drop(job, large, job->spare));
    CT_TRY(ct_search_combine(search, job->lungs, CT_A_OR_B, job->spare));
    return ct_search_fill(search, CT_ALL_AXES, job->lungs, job->lungs);
}

ctpipe_status ct_lung_mask(ct_exec *exec, const ct_view *image, uint8_t *out, bool *found) {
    /* Some scanners pad with their lowest value for air. A lung that their field of view cuts must
     * not run into that. */
    double least_in_view = fmax(CT_LEAST_IN_VIEW, image->min + 0.5);
    CT_TRY(ct_body_mask(exec, image, least_in_view, out, found));
    if (!*found)
        return CTPIPE_OK;
    finder job = {ct_search_in(exec, image), .lungs = out};
    const ct_search *search = &job.search;
    const struct ct_scratch_entry *mark = exec->scratch;
    uint8_t **masks[SCRATCH_MASKS] = {&job.air, &job.cores, &job.by_ribs,
                                      &job.gas, &job.spare, &job.marker};
    for (int i = 0; i < SCRATCH_MASKS; i++)
        CT_TRY(ct_search_mask(search, masks[i]));

    double rim = fmax(RIM, search->pixel);
    CT_TRY(ct_threshold(exec, image, CT_LEAST_IN_VIEW, DENSEST_LUNG, out, job.air));
    CT_TRY(ct_threshold(exec, image, CT_LEAST_BONE, INFINITY, out, job.by_ribs));
    ct_component_counts bones;
    CT_TRY(ct_search_keep(search, (ct_component_rule){0}, job.by_ribs, job.by_ribs, &bones));
    job.has_bone = bones.found > 0;
    CT_TRY(ct_search_ball(search, CT_DILATE, REACH_OF_RIBS + rim, job.by_ribs, job.by_ribs));
    CT_TRY(ct_search_ball(search, CT_ERODE, rim, job.air, job.cores));
    CT_TRY(ct_fill(exec, job.gas, 0, ct_voxel_count(search->grid)));
    for (size_t i = 0; i < CT_COUNT(kinds_of_gas); i++)
        CT_TRY(take_gas(&job, &kinds_of_gas[i]));
    CT_TRY(ct_fill(exec, job.lungs, 0, ct_voxel_count(search->grid)));
    for (size_t i = 0; i < CT_COUNT(kinds_of_lung); i++)
        CT_TRY(take_lung(&job, &kinds_of_lung[i]));
    CT_TRY(grow_back(&job, rim, found));
    CT_TRY(take_in_vessels_and_nodules(&job));
    ct_scratch_release(exec, mark);
    return CTPIPE_OK;
}
