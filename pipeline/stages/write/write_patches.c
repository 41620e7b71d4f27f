#include "core/base/letter_case.h"
#include "io/formats/nifti/write_header.h"
#include "io/formats/npy/npy.h"
#include "pipeline/stages/common/moving.h"
#include "pipeline/stages/common/no_effect.h"
#include "pipeline/stages/write/patches/listing.h"

/* In the order of a ct_points' keys. */
static const ctpipe_parameter column_names[] = {
    {"x", CTPIPE_PARAMETER_TEXT, .help = "the column of the first coordinate", .fallback = "x"},
    {"y", CTPIPE_PARAMETER_TEXT, .help = "the column of the second", .fallback = "y"},
    {"z", CTPIPE_PARAMETER_TEXT, .help = "the column of the third", .fallback = "z"},
    {"case", CTPIPE_PARAMETER_TEXT, .help = "the column of the case's name", .fallback = "case"},
    {0},
};

static const ctpipe_parameter parameters[] = {
    {"size", CTPIPE_PARAMETER_INTEGER, CTPIPE_FLAG_TRIPLE | CTPIPE_FLAG_REQUIRED, .min = 1,
     .max = CT_MAX_AXIS, .help = "of a patch, in voxels"},
    {"points", CTPIPE_PARAMETER_TEXT,
     .help = "a CSV file with the columns `case`, `x`, `y` and `z`: a patch around each point"},
    {"space", CTPIPE_PARAMETER_CHOICE, .choices = "RAS|LPS",
     .help = "of the points, in mm: LPS as in DICOM, ITK and LUNA16, or RAS as in NIfTI and "
             "3D Slicer"},
    {"columns", CTPIPE_PARAMETER_FIELDS, .parts = column_names,
     .help = "the file's own names for those columns"},
    {"around", CTPIPE_PARAMETER_CHOICE, CTPIPE_FLAG_NAMES_ROLE, .choices = "labels|mask",
     .help = "a patch around the centroid of each connected component of each label"},
    {"connectivity", CTPIPE_PARAMETER_CHOICE, .choices = "6|18|26", .fallback = "6",
     .help =
         "for `around`: voxels are joined by their faces (6), edges too (18) or corners too (26)"},
    {"stride", CTPIPE_PARAMETER_INTEGER, CTPIPE_FLAG_TRIPLE, .min = 1, .max = CT_MAX_AXIS,
     .help = "patches on a regular grid, this many voxels apart"},
    {"path", CTPIPE_PARAMETER_OUTPUT_PATH, CTPIPE_FLAG_CAPTURES_FIRST, .choices = "patch",
     .help = "the files, below the output folder; ends in .npy, .nii.gz or .nii",
     .fallback = "{case}/{patch}.npy"},
    CT_WRITER_VOLUME_PARAMETER,
    CT_FILL_PARAMETER("outside the scan"),
    {0},
};

/* ---- The config ---- */

static ctpipe_status load_points(ctpipe_call *call, ct_points **points) {
    if (!ctpipe_call_parameter(call, "space"))
        return ctpipe_call_fail(call, "points",
                                "say which way the points' axes run: space: LPS for DICOM, ITK and "
                                "LUNA16, or space: RAS for NIfTI and 3D Slicer");
    const ctpipe_value *renamed = ctpipe_call_parameter(call, "columns");
    const char *names[CT_POINT_KEYS];
    for (int key = 0; key < CT_POINT_KEYS; key++) {
        const char *name = column_names[key].name;
        names[key] = renamed ? ct_value_member(renamed, name)->text : name;
        if (!*names[key])
            return ctpipe_call_fail(call, "columns", "columns: '%s' needs a column's name", name);
        for (int earlier = 0; earlier < key; earlier++)
            if (ct_same_word(names[earlier], names[key]))
                return ctpipe_call_fail(call, "columns", "'%s' and '%s' are both the column `%s`",
                                        column_names[earlier].name, name, names[key]);
    }
    const char *path = ct_call_resolve_path(call, "points");
    *points = ct_arena_alloc(ct_call_arena(call), 1, sizeof **points, ct_call_error(call));
    if (!path || !*points)
        return CTPIPE_ERROR_MEMORY;
    ct_call_keep_loaded(call, "points", path, *points);
    return ct_points_load(ct_call_arena(call), path, names, ct_call_warnings(call), *points,
                          ct_call_error(call));
}

static ctpipe_status check(ctpipe_call *call) {
    bool has_points = ctpipe_call_parameter(call, "points");
    if (has_points + !!ctpipe_call_parameter(call, "around") +
            !!ctpipe_call_parameter(call, "stride") !=
        1)
        return ctpipe_call_fail(call, NULL, "give one of 'points', 'around' and 'stride'");
    if (!ct_writer_path_ends(call, ".npy") && !ct_writer_path_ends(call, ".nii.gz") &&
        !ct_writer_path_ends(call, ".nii"))
        return ctpipe_call_fail(call, "path", "path must end in .npy, .nii.gz or .nii");
    if (!ct_template_has(ct_call_output_template(call, "path"), "patch"))
        return ctpipe_call_fail(call, "path",
                                "the patches would share one file: put {patch} in the path");
    CT_TRY(ct_writer_check(call));
    ct_points *points = NULL;
    if (has_points)
        CT_TRY(load_points(call, &points));
    return ct_declare_patch_table(call, points);
}

/* ---- A case ---- */

static ct_compression compression_of(const ctpipe_call *call) {
    return ct_writer_path_ends(call, ".gz") ? CT_COMPRESSION_FAST : CT_COMPRESSION_NONE;
}

/* For the call's first channel, or NaN. It is in one channel's units: those of the image, or of
 * the only channel that the step names. */
static double given_fill(const ctpipe_call *call) {
    const ctpipe_value *named = ctpipe_call_parameter(call, "channel");
    const char *channel = ctpipe_call_channel(call);
    bool is_meant = strcmp(channel, ct_role_name(CTPIPE_IMAGE)) == 0 ||
                    (named->count == 1 && ct_same_word(named->first->text, channel));
    return is_meant && ct_writer_role(call) == CTPIPE_IMAGE ? ctpipe_call_number(call, "fill")
                                                            : NAN;
}

static ctpipe_status warn_of_unused(ctpipe_call *call) {
    if (!ct_call_loaded(call)) {
        CT_TRY(ct_warn_if_given(call, "space", "without 'points'"));
        CT_TRY(ct_warn_if_given(call, "columns", "without 'points'"));
    }
    if (ct_writer_role(call) != CTPIPE_IMAGE)
        CT_TRY(ct_warn_if_given(call, "fill", "on labels or a mask, which are padded with 0"));
    return ctpipe_call_parameter(call, "around")
               ? CTPIPE_OK
               : ct_warn_if_given(call, "connectivity", "without 'around'");
}

static ctpipe_status plan(ctpipe_call *call, ctpipe_layout *layout) {
    if (ct_call_loaded(call)) {
        ct_points own = ct_points_of_case(ct_call_loaded(call), ct_call_case_name(call));
        ct_checksum checksum;
        CT_TRY(ct_points_checksum(&own, &checksum, ct_call_error(call)));
        ct_call_depend_on(call, &checksum);
    }
    if (ct_call_has_capture(call, "patch"))
        return ctpipe_call_fail(call, NULL,
                                "the input captures {patch}, so that cannot number the patches: "
                                "give the capture another name");
    CT_TRY(warn_of_unused(call));
    CT_TRY(ct_writer_plan(call, CTPIPE_ABSENT, CT_COMPRESSION_NONE));
    CT_TRY(ctpipe_call_select_channel(call, 0));
    ct_writer_contents *contents = ctpipe_call_state(call);
    if (!isnan(given_fill(call)) && !ct_type_holds(contents->type, given_fill(call)))
        contents->type = CTPIPE_FLOAT32;

    ctpipe_grid box = layout->grid;
    ct_patch_size(call, box.size);
    CT_TRY(ct_grid_check(&box, CTPIPE_ERROR_STAGE, ct_call_error(call)));
    ct_plan_boxes(call, &box, compression_of(call));
    const char *path = ct_writer_numbered_path(call, "patch", -1, NULL);
    return path ? ct_call_announce(call, path) : ct_call_failure(call);
}

/* `warnings` also holds a NIfTI header. */
static ctpipe_status save_patch(ctpipe_call *call, const ct_box_source *sources, ct_box box,
                                ct_warnings *warnings) {
    const ct_writer_contents *contents = ctpipe_call_state(call);
    char npy_header[CT_NPY_HEADER_LIMIT];
    box.header = npy_header;
    if (ct_writer_path_ends(call, ".npy"))
        box.header_size =
            ct_npy_stack_header(&box.grid, contents->type, contents->stacked, npy_header);
    else
        CT_TRY(ct_nifti_write_stack_header(&box.grid, contents->type, contents->stacked, NULL,
                                           warnings, &box.header, &box.header_size,
                                           ct_call_error(call)));
    return ct_save_box(call, sources, &box);
}

static ct_box box_of(ctpipe_call *call, size_t number, const ct_patch *patch) {
    ct_box box = {ct_writer_numbered_path(call, "patch", (int64_t)number, NULL),
                  .compression = compression_of(call)};
    int64_t size[3];
    double corner[3];
    ct_patch_size(call, size);
    for (int axis = 0; axis < 3; axis++) {
        box.start[axis] = patch->centre[axis] - size[axis] / 2;
        corner[axis] = (double)box.start[axis];
    }
    box.grid = ct_grid_box(&ctpipe_call_incoming(call)->grid, corner, size);
    return box;
}

static ctpipe_status run(ctpipe_call *call) {
    ct_patches patches;
    CT_TRY(ct_place_patches(call, &patches));
    CT_TRY(ctpipe_call_record(call, NULL, "patches", (double)patches.count));
    ct_box_source *sources = ct_box_sources(call);
    const char *contents = sources ? ct_name_patch_contents(call) : NULL;
    if (!contents)
        return ct_call_failure(call);
    if (!isnan(given_fill(call)))
        sources->fill = given_fill(call);
    for (size_t i = 0; i < patches.count; i++) {
        ct_box box = box_of(call, i, &patches.items[i]);
        if (!box.path)
            return ct_call_failure(call);
        /* Every header would repeat the warnings of the first. */
        ct_arena arena = {0};
        ct_warnings repeated = {.arena = &arena};
        ctpipe_status status =
            save_patch(call, sources, box, i == 0 ? ct_call_warnings(call) : &repeated);
        ct_arena_free(&arena);
        CT_TRY(status);
        CT_TRY(ct_list_patch(call, i, &patches.items[i], &box, contents));
    }
    return CTPIPE_OK;
}

const ctpipe_stage ct_stage_write_patches = {
    .name = "write_patches",
    .summary = "Write patches around points, around lesions or on a grid, and list them in "
               "patches.csv",
    .details =
        "Give one of `points`, `around` and `stride`. A patch's centre is the voxel nearest to its "
        "point or centroid, and it starts `size / 2` voxels before that, rounded down. Points are "
        "positions in the world, so they stay right after any geometry stage. One outside the scan "
        "gives a warning, and its patch is still written. With `stride`, the first patch starts at "
        "voxel 0, and the last along each axis is the first that reaches the end.\n\n"
        "`{patch}` has four digits and counts from 0 in each case: in the order of the case's "
        "rows, "
        "or by label and then by a component's first voxel, or with x running fastest. The files "
        "are as `write_npy` and `write_nifti` make them, and a NIfTI patch keeps its place in the "
        "world. They are float32 if the image's type cannot hold `fill`. If `channel` names a "
        "single channel, `fill` is for that one.",
    .example = "write_patches: {size: 48, stride: 32}",
    .parameters = parameters,
    .flags = CTPIPE_STAGE_KEEPS_RANGE | CTPIPE_STAGE_ONLY_WRITES | CTPIPE_STAGE_JOINS_CHANNELS,
    .reads = CTPIPE_USES_ALL,
    .replaces = CTPIPE_USES_NOTHING,
    .state_size = sizeof(ct_writer_contents),
    .check = check,
    .plan = plan,
    .run = run,
};
