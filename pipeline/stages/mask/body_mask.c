#include "kernels/anatomy/body_mask.h"
#include "kernels/mask/morphology.h"
#include "pipeline/engine/call.h"

static ctpipe_status plan(ctpipe_call *call, ctpipe_layout *layout) {
    ctpipe_call_expect(call, ct_body_mask_scratch_bytes(&layout->grid),
                       10e-9 * ct_voxel_count(&layout->grid));
    ct_call_expect_on_device(call, ct_morphology_device_bytes(&layout->grid));
    return CTPIPE_OK;
}

static ctpipe_status run(ctpipe_call *call) {
    const ct_view *image = ct_call_view(call, CTPIPE_IMAGE);
    const ctpipe_volume *out = image ? ctpipe_call_output(call, CTPIPE_MASK) : NULL;
    if (!out)
        return ctpipe_call_status(call);
    bool found;
    CT_TRY(ct_body_mask(ct_call_exec(call), image, CT_LEAST_IN_VIEW, out->voxels, &found));
    return found ? CTPIPE_OK
                 : ctpipe_call_warn(call, "empty_mask", "nothing is thick enough to be a body");
}

const ctpipe_stage ct_stage_body_mask = {
    .name = "body_mask",
    .summary = "Make the mask of the patient, without table, head rest and blankets",
    .details =
        "The mask includes lungs, bowel gas and arms, also where the edge of the scan cuts them. "
        "It is the same for any storage order. The image must be in Hounsfield units, with some "
        "air in view, so put this stage before `window` and `normalize`.\n\n"
        "Everything above -300 HU counts as tissue. A morphological opening of 5 mm separates the "
        "tissue from the table, and only pieces large enough to contain a ball of 12 mm radius are "
        "kept. A piece that does not touch the patient, such as a head rest, is dropped if it "
        "holds no "
        "flesh, or if it lies behind the patient and holds no bone. Then the cavities in each "
        "axial slice are filled, including those that are open "
        "because of a thin wall or the edge of the field of view.\n\n"
        "Check the mask on each new kind of scan, with `write_png: {overlay: mask}`. It has these "
        "known weaknesses:\n\n"
        "- Ears, single fingers and gas at the very edge of the view can be left out.\n"
        "- A lung that the field of view cuts can be left out, if the scanner padded the cut with "
        "air or the chest wall is under 10 mm thick.\n"
        "- Air between an arm and the trunk is included if they enclose it.\n"
        "- Dense material that lies directly on the skin is included where it touches, and as a "
        "whole if it is over 10 mm thick.\n"
        "- The lengths above do not suit small animals or hollow phantoms.",
    .example = "body_mask",
    .flags = CTPIPE_STAGE_MAKES_MASK,
    .reads = CTPIPE_USES_IMAGE,
    .replaces = CTPIPE_USES_MASK,
    .plan = plan,
    .run = run,
    .run_cuda = run,
};
