#include "kernels/mask/body_mask.h"
#include "kernels/mask/morphology.h"
#include "pipeline/engine/call.h"

static ctpipe_status plan(ctpipe_call *call, ctpipe_layout *layout) {
    ctpipe_call_expect(call, ct_body_mask_scratch_bytes(&layout->grid),
                       20e-9 * ct_voxel_count(&layout->grid));
    ct_call_expect_on_device(call, ct_morphology_device_bytes(&layout->grid));
    return CTPIPE_OK;
}

static ctpipe_status run(ctpipe_call *call) {
    const ct_view *image = ct_call_view(call, CTPIPE_IMAGE);
    const ctpipe_volume *out = image ? ctpipe_call_output(call, CTPIPE_MASK) : NULL;
    if (!out)
        return ctpipe_call_status(call);
    bool found;
    CT_TRY(ct_body_mask(ct_call_exec(call), image, out->voxels, &found));
    return found ? CTPIPE_OK
                 : ctpipe_call_warn(call, "empty_mask", "nothing is thick enough to be a body");
}

const ctpipe_stage ct_stage_body_mask = {
    .name = "body_mask",
    .summary = "Make the mask of the patient, without table, boards and blankets",
    .details =
        "The mask holds lungs, bowel gas and arms, also where the edge of the scan cuts them. It "
        "is the same for any storage order. The image must be in Hounsfield units, with some air "
        "in view, so put this stage before `window` and `normalize`.\n\n"
        "Tissue is what lies above -300 HU. An opening of 5 mm parts it from the table, and parts "
        "that hold a ball of 12 mm radius are kept. Then the cavities in each axial slice are "
        "filled, and those that a thin wall or the field of view leaves open are added.\n\n"
        "Look at new kinds of scans with `write_png: {overlay: mask}`. Ears, single fingers and "
        "gas at the very edge of the view can be left out, as can a lung that the field of view "
        "cuts, if the scanner padded the cut with air or the chest wall is under 10 mm. Air that "
        "an arm and the trunk enclose is taken in. Dense material that lies on the skin with no "
        "gap stays where it touches, and stays whole if it is over 10 mm thick. The lengths do "
        "not suit small animals or hollow phantoms.",
    .example = "body_mask",
    .flags = CTPIPE_STAGE_MAKES_MASK,
    .reads = CTPIPE_USES_IMAGE,
    .replaces = CTPIPE_USES_MASK,
    .plan = plan,
    .run = run,
    .run_cuda = run,
};
