#include "io/formats/npy/npy.h"
#include "pipeline/stages/common/box_writer.h"
#include "pipeline/stages/common/slices.h"

static const ctpipe_parameter parameters[] = {
    {.name = "path",
     .kind = CTPIPE_PARAMETER_OUTPUT_PATH,
     .flags = CTPIPE_FLAG_CAPTURES_FIRST,
     .help = "the file, below the output folder; ends in .npy. With `{slice}`, a file for each "
             "slice",
     .fallback = "{case}.npy",
     .choices = "plane|slice"},
    CT_WRITER_VOLUME_PARAMETER,
    CT_PLANE_PARAMETER,
    CT_SLICES_PARAMETER(NULL, "; all if unset"),
    {0},
};

static bool has_slice_in_path(const ctpipe_call *call) {
    return ct_template_has(ct_call_output_template(call, "path"), "slice");
}

static bool writes_slices(const ctpipe_call *call) {
    return has_slice_in_path(call) && !ct_call_has_capture(call, "slice");
}

static const char *parameter_for_slices(const ctpipe_call *call) {
    return ctpipe_call_parameter(call, "slices")       ? "slices"
           : ct_call_choice(call, "plane") != CT_AXIAL ? "plane"
                                                       : NULL;
}

static ctpipe_status check(ctpipe_call *call) {
    if (!ct_writer_path_ends(call, ".npy"))
        return ctpipe_call_fail(call, "path", "path must end in .npy");
    const char *given = parameter_for_slices(call);
    if (given && !has_slice_in_path(call))
        return ctpipe_call_fail(call, given,
                                "'%s' is for a file for each slice: put {slice} in the path, as in "
                                "\"{case}/{slice}.npy\"",
                                given);
    CT_TRY(ct_check_slices(call));
    return ct_writer_check(call);
}

static const char *path_of(ctpipe_call *call, int64_t slice) {
    const ct_binding plane = {"plane", ctpipe_call_parameter(call, "plane")->text, NULL};
    return ct_writer_numbered_path(call, "slice", slice, &plane);
}

static ctpipe_status announce(ctpipe_call *call, const char *path) {
    return path ? ct_call_announce(call, path) : ct_call_failure(call);
}

/* ---- Slices ---- */

/* Only its size counts, since the file holds no position. */
static ctpipe_grid slice_grid(const ctpipe_call *call) {
    ctpipe_grid grid = ctpipe_call_incoming(call)->grid;
    grid.size[ct_call_slice_axis(call).axis] = 1;
    return grid;
}

static ctpipe_status plan_slices(ctpipe_call *call) {
    const ct_writer_contents *contents = ctpipe_call_state(call);
    if (ct_type_is_colour(contents->type))
        return ctpipe_call_fail(call, NULL,
                                "slices in colour are for write_png: use that, or put grayscale "
                                "first");
    ctpipe_grid grid = slice_grid(call);
    ct_plan_boxes(call, &grid, CT_COMPRESSION_NONE);
    ct_slice_list list;
    CT_TRY(ct_choose_slices(call, &list));
    if (list.is_provisional)
        return announce(call, path_of(call, -1));
    for (int64_t i = 0; i < list.count; i++)
        CT_TRY(announce(call, path_of(call, list.slices[i])));
    return CTPIPE_OK;
}

static ctpipe_status write_slices(ctpipe_call *call) {
    const ct_writer_contents *contents = ctpipe_call_state(call);
    ct_slice_axis along = ct_call_slice_axis(call);
    ct_slice_list list;
    CT_TRY(ct_choose_slices(call, &list));
    const ct_box_source *sources = ct_box_sources(call);
    if (!sources)
        return ct_call_failure(call);
    char header[CT_NPY_HEADER_LIMIT];
    ct_box box = {.grid = slice_grid(call), .header = header, .compression = CT_COMPRESSION_NONE};
    box.header_size =
        ct_npy_slice_header(&box.grid, along.axis, contents->type, contents->stacked, header);
    for (int64_t i = 0; i < list.count; i++) {
        box.start[along.axis] = ct_slice_index(along, list.slices[i]);
        box.path = path_of(call, list.slices[i]);
        CT_TRY(box.path ? ct_save_box(call, sources, &box) : ct_call_failure(call));
    }
    return CTPIPE_OK;
}

/* ---- The stage ---- */

static ctpipe_status plan(ctpipe_call *call, ctpipe_layout *layout) {
    CT_TRY(ct_writer_plan(call, CTPIPE_ABSENT, CT_COMPRESSION_NONE));
    CT_TRY(ctpipe_call_select_channel(call, 0));
    if (writes_slices(call))
        return plan_slices(call);
    if (parameter_for_slices(call))
        return ctpipe_call_fail(call, NULL,
                                "the input captures {slice}, so that cannot number the slices: "
                                "give the capture another name");
    ct_writer_plan_one_pass(call);
    return announce(call, ct_call_output_path(call, "path", NULL));
}

static ctpipe_status run(ctpipe_call *call) {
    if (writes_slices(call))
        return write_slices(call);
    const ct_writer_contents *contents = ctpipe_call_state(call);
    char header[CT_NPY_HEADER_LIMIT];
    size_t size = ct_npy_stack_header(&ctpipe_call_incoming(call)->grid, contents->type,
                                      contents->stacked, header);
    return ct_writer_save(call, header, size, CT_COMPRESSION_NONE);
}

const ctpipe_stage ct_stage_write_npy = {
    .name = "write_npy",
    .summary = "Write a volume as a NumPy array",
    .details = "The array is in C order with shape (z, y, x), as SimpleITK gives it; colour adds "
               "a last axis of 3 or 4. The file holds no position: the case's record has its "
               "affine. Several channels give (c, z, y, x), `image` first, in a type that holds "
               "them all, or a file each if the path has `{channel}`.\n\n"
               "With `{slice}` in the path, each chosen slice is a file, numbered and chosen as by "
               "`write_png`. It holds the array above without the axis that the plane cuts across, "
               "so its rows and columns are in the volume's storage order. If the input has a "
               "capture named `slice` or `plane`, the placeholder is that capture.",
    .example = "write_npy: {path: \"{case}.npy\"}",
    .parameters = parameters,
    .flags = CTPIPE_STAGE_TAKES_RGB | CTPIPE_STAGE_KEEPS_RANGE | CTPIPE_STAGE_ONLY_WRITES |
             CTPIPE_STAGE_JOINS_CHANNELS,
    .reads = CTPIPE_USES_ALL,
    .replaces = CTPIPE_USES_NOTHING,
    .state_size = sizeof(ct_writer_contents),
    .check = check,
    .plan = plan,
    .run = run,
    .run_cuda = run,
};
