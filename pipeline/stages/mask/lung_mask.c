#include "kernels/anatomy/lung_mask.h"
#include "kernels/mask/morphology.h"
#include "pipeline/engine/call.h"

static ctpipe_status plan(ctpipe_call *call, ctpipe_layout *layout) {
    ctpipe_call_expect(call, ct_lung_mask_scratch_bytes(&layout->grid),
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
    CT_TRY(ct_lung_mask(ct_call_exec(call), image, out->voxels, &found));
    return found ? CTPIPE_OK
                 : ctpipe_call_warn(call, "empty_mask", "the scan holds no aerated lung");
}

const ctpipe_stage ct_stage_lung_mask = {
    .name = "lung_mask",
    .summary = "Make the mask of the lungs, without bowel gas",
    .details =
        "The mask includes the lungs' vessels and nodules, and lungs that the edge of the scan "
        "cuts "
        "off, such as the bases in a scan of the abdomen. If there is no lung, it is empty, with a "
        "warning. The image must be in Hounsfield units, as for `body_mask`.\n\n"
        "Air is what lies inside the body at or below -400 HU. A piece of it counts as lung by its "
        "size, by being denser than gas, and by lying against the ribs. The trachea is left "
        "out.\n\n"
        "Check the mask on each new kind of scan, with `write_png: {overlay: mask}`. It has these "
        "known weaknesses:\n\n"
        "- Dense disease that reaches the lung's surface is left out: tumours, collapse and "
        "fluid.\n"
        "- The main bronchi are included where they enter the lungs, and so are parts of the "
        "trachea in a noisy scan.\n"
        "- A large bulla or a pneumothorax may be taken for gas, and left out.\n"
        "- The sizes do not suit small animals.",
    .example = "lung_mask",
    .flags = CTPIPE_STAGE_MAKES_MASK,
    .reads = CTPIPE_USES_IMAGE,
    .replaces = CTPIPE_USES_MASK,
    .plan = plan,
    .run = run,
    .run_cuda = run,
};
