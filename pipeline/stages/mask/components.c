#include "kernels/mask/components.h"
#include "pipeline/stages/common/masks.h"

enum { DROP_NONE, DROP_IN_PLANE, DROP_ALL };

static ctpipe_status check(ctpipe_call *call) {
    bool keep = ctpipe_call_parameter(call, "keep");
    bool min_volume = ctpipe_call_parameter(call, "min_volume");
    if (keep && min_volume)
        return ctpipe_call_fail(call, "min_volume", "give keep or min_volume, not both");
    if (!keep && !min_volume && ct_call_choice(call, "drop_border") == DROP_NONE)
        return ctpipe_call_fail(call, NULL, "give keep, min_volume or drop_border");
    return CTPIPE_OK;
}

static ctpipe_status plan(ctpipe_call *call, ctpipe_layout *layout) {
    static const int connectivities[] = {6, 18, 26};
    const ctpipe_grid *grid = &layout->grid;
    ct_component_rule *rule = ctpipe_call_state(call);
    rule->connectivity = connectivities[ct_call_choice(call, "connectivity")];
    int drop = ct_call_choice(call, "drop_border");
    rule->drop_border = drop == DROP_ALL        ? CT_ALL_AXES
                        : drop == DROP_IN_PLANE ? ct_axial_axes(grid)
                                                : 0;
    if (ctpipe_call_parameter(call, "keep"))
        rule->keep = (int64_t)ctpipe_call_number(call, "keep");
    else if (ctpipe_call_parameter(call, "min_volume"))
        rule->min_voxels = ct_voxels_to_fill(grid, ctpipe_call_number(call, "min_volume"));
    ctpipe_call_expect(call, ct_components_scratch_bytes(grid), 0.7e-9 * ct_voxel_count(grid));
    return CTPIPE_OK;
}

static ctpipe_status run(ctpipe_call *call) {
    ct_mask_change mask;
    ct_component_counts counts;
    CT_TRY(ct_call_change_mask(call, &mask));
    CT_TRY(ct_keep_components(ct_call_exec(call), mask.grid, ctpipe_call_state(call), mask.in,
                              mask.out, &counts));
    CT_TRY(ctpipe_call_record(call, NULL, "found", (double)counts.found));
    CT_TRY(ctpipe_call_record(call, NULL, "kept", (double)counts.kept));
    if (counts.kept > 0)
        return CTPIPE_OK;
    return ctpipe_call_warn(call, "empty_mask", "none of the mask's %lld components is kept",
                            (long long)counts.found);
}

static const ctpipe_parameter parameters[] = {
    {.name = "keep",
     .kind = CTPIPE_PARAMETER_INTEGER,
     .help = "keep this many of the largest",
     .min = 1,
     .max = 1e9},
    {.name = "min_volume",
     .kind = CTPIPE_PARAMETER_NUMBER,
     .help = "keep those of at least this many mm³",
     .max = 1e12},
    {.name = "connectivity",
     .kind = CTPIPE_PARAMETER_CHOICE,
     .help = "voxels are joined by their faces (6), edges too (18) or corners too (26)",
     .fallback = "6",
     .choices = "6|18|26"},
    {.name = "drop_border",
     .kind = CTPIPE_PARAMETER_CHOICE,
     .help = "first drop those that touch the edge of an axial slice (in_plane) or any face of the "
             "volume (all)",
     .fallback = "none",
     .choices = "none|in_plane|all"},
    {0},
};

const ctpipe_stage ct_stage_components = {
    .name = "components",
    .summary = "Keep the mask's largest connected components",
    .details = "Give `keep` or `min_volume`. `drop_border` can be given with either, or alone. "
               "`drop_border: in_plane` removes the air around the patient, but keeps lungs that "
               "reach the first or last slice.\n\n"
               "Of two components of equal size, the one that is stored first is kept. Put "
               "`reorient` first to get the same result however a scan is stored. The record says "
               "how many components were `found` and `kept`.",
    .example = "components: {keep: 2, drop_border: in_plane}",
    .parameters = parameters,
    .flags = CTPIPE_STAGE_NEEDS_MASK,
    .reads = CTPIPE_USES_MASK,
    .replaces = CTPIPE_USES_MASK,
    .state_size = sizeof(ct_component_rule),
    .check = check,
    .plan = plan,
    .run = run,
    .run_cuda = run,
};
