#include "core/base/text.h"
#include "pipeline/engine/call.h"
#include "pipeline/results/files/picture.h"
#include "pipeline/stages/common/no_effect.h"
#include "pipeline/stages/common/presets.h"
#include "pipeline/stages/common/slices.h"
#include "pipeline/stages/common/volume_writer.h"

#define SLICE_NAME "{plane}_{slice}.png"
#define SHEET_NAME "{layout}.png"

/* In the order of the choices below. */
enum { LAYOUT_SLICES, LAYOUT_MONTAGE, LAYOUT_ORTHO };
enum { PIXELS_SQUARE, PIXELS_VOXELS };
enum { WINDOW_AUTO, WINDOW_RANGE, WINDOW_FIRST_PRESET };

static const ctpipe_parameter window_fields[] = {
    {.name = "center",
     .kind = CTPIPE_PARAMETER_NUMBER,
     .flags = CTPIPE_FLAG_REQUIRED,
     .help = "the value shown as middle gray"},
    {.name = "width",
     .kind = CTPIPE_PARAMETER_NUMBER,
     .flags = CTPIPE_FLAG_REQUIRED | CTPIPE_FLAG_ABOVE_MIN,
     .help = "the span from black to white"},
    {0},
};

#define WINDOW_CHOICES "auto|range|" CT_WINDOW_PRESETS

static const ctpipe_parameter colour_forms[] = {
    {.kind = CTPIPE_PARAMETER_CHOICE, .choices = WINDOW_CHOICES},
    {.kind = CTPIPE_PARAMETER_FIELDS, .parts = window_fields},
    {0},
};

static const ctpipe_parameter colour[] = {
    {.kind = CTPIPE_PARAMETER_ONE_OF, .parts = colour_forms},
    {0},
};

static const ctpipe_parameter window_forms[] = {
    {.kind = CTPIPE_PARAMETER_CHOICE, .choices = WINDOW_CHOICES},
    {.kind = CTPIPE_PARAMETER_FIELDS, .parts = window_fields},
    {.kind = CTPIPE_PARAMETER_LIST, .parts = colour, .min_count = 3, .max_count = 3},
    {0},
};

static const ctpipe_parameter parameters[] = {
    {.name = "path",
     .kind = CTPIPE_PARAMETER_OUTPUT_PATH,
     .help = "the files, below the output folder; if unset, \"{case}/" SLICE_NAME "\" for slices "
             "and \"{case}/" SHEET_NAME
             "\" for the other layouts, in a folder {channel} if `channel` is given",
     .choices = "plane|slice|layout"},
    CT_PLANE_PARAMETER,
    CT_SLICES_PARAMETER("middle", ""),
    {.name = "layout",
     .kind = CTPIPE_PARAMETER_CHOICE,
     .help = "a file for each slice, the slices in one grid (choose them, as with "
             "`slices: {count: 9}`), or the middle slice of each plane",
     .fallback = "slices",
     .choices = "slices|montage|ortho"},
    {.name = "window",
     .kind = CTPIPE_PARAMETER_ONE_OF,
     .help = "the values shown from black to white; a list of three gives red, green and blue",
     .fallback = "auto",
     .parts = window_forms},
    {.name = "bits",
     .kind = CTPIPE_PARAMETER_CHOICE,
     .help = "bits for each gray or colour value",
     .fallback = "8",
     .choices = "8|16"},
    {.name = "overlay",
     .kind = CTPIPE_PARAMETER_CHOICE,
     .flags = CTPIPE_FLAG_NAMES_ROLE,
     .help = "a volume to tint and outline in colour",
     .choices = "labels|mask"},
    CT_WRITER_VOLUME_PARAMETER,
    {.name = "pixels",
     .kind = CTPIPE_PARAMETER_CHOICE,
     .help = "square pixels, which keep the patient's proportions, or one for each voxel",
     .fallback = "square",
     .choices = "square|voxels"},
    {0},
};

static const char *text_of(const ctpipe_call *call, const char *name) {
    return ctpipe_call_parameter(call, name)->text;
}

static const char *default_path(const ctpipe_value *given, const char *name) {
    bool is_sheet = !ct_value_is_word(ct_value_member(given, "layout"), "slices");
    if (ct_value_member(given, "channel"))
        return is_sheet ? "{case}/{channel}/" SHEET_NAME : "{case}/{channel}/" SLICE_NAME;
    return is_sheet ? "{case}/" SHEET_NAME : "{case}/" SLICE_NAME;
}

/* ---- The config ---- */

static ctpipe_status check_slices(ctpipe_call *call, const ctpipe_value *slices) {
    CT_TRY(ct_check_slices(call));
    if (ct_call_choice(call, "layout") != LAYOUT_ORTHO)
        return CTPIPE_OK;
    const char *unused = !ct_value_is_word(slices, "middle")         ? "slices"
                         : ct_call_choice(call, "plane") != CT_AXIAL ? "plane"
                                                                     : NULL;
    return !unused ? CTPIPE_OK
                   : ctpipe_call_fail(call, unused,
                                      "ortho shows the middle of all three planes: leave out %s",
                                      unused);
}

static ctpipe_status check_path(ctpipe_call *call) {
    const char *path = ct_call_output_template(call, "path");
    bool is_numbered = strstr(path, "{slice}") != NULL;
    if (!ct_ends_with(path, ".png"))
        return ctpipe_call_fail(call, "path", "path must end in .png");
    if (ct_call_choice(call, "layout") != LAYOUT_SLICES)
        return !is_numbered
                   ? CTPIPE_OK
                   : ctpipe_call_fail(call, "path", "%s is one picture, so its path has no {slice}",
                                      text_of(call, "layout"));
    if (!is_numbered && ct_count_slices(call, INT32_MAX) > 1)
        return ctpipe_call_fail(call, "path",
                                "several slices would share one file: put {slice} in the path, "
                                "or use layout: montage");
    return CTPIPE_OK;
}

static bool has_own_window(const ctpipe_call *call) {
    return !ct_value_is_word(ctpipe_call_parameter(call, "window"), "auto");
}

static ctpipe_status check(ctpipe_call *call) {
    const ctpipe_value *slices = ctpipe_call_parameter(call, "slices");
    CT_TRY(ct_writer_check(call));
    CT_TRY(check_slices(call, slices));
    CT_TRY(check_path(call));
    const char *unused = has_own_window(call)                     ? "window"
                         : ctpipe_call_parameter(call, "overlay") ? "overlay"
                                                                  : NULL;
    if (unused && ct_writer_role(call) != CTPIPE_IMAGE)
        return ctpipe_call_fail(call, unused, "volume: %s writes raw values, so it takes no %s",
                                text_of(call, "volume"), unused);
    return CTPIPE_OK;
}

/* ---- A case ---- */

/* Without its windows, which depend on the voxels. */
static ct_style style_of(const ctpipe_call *call) {
    return (ct_style){.paint = ct_writer_role(call) != CTPIPE_IMAGE ? CT_PAINT_RAW
                               : ct_type_is_colour(ctpipe_call_incoming(call)->types[CTPIPE_IMAGE])
                                   ? CT_PAINT_COLOUR
                                   : CT_PAINT_WINDOW,
                      .window_count =
                          ctpipe_call_parameter(call, "window")->kind == CTPIPE_VALUE_LIST ? 3 : 1,
                      .bits = ct_call_choice(call, "bits") == 1 ? 16 : 8};
}

/* Without its list of slices. */
static ct_pictures pictures_of(const ctpipe_call *call) {
    const ctpipe_grid *grid = &ctpipe_call_incoming(call)->grid;
    ct_style style = style_of(call);
    /* Lettering would read as labels in a raw picture, and mislead without an orientation. */
    bool is_lettered = style.paint != CT_PAINT_RAW;
    int layout = ct_call_choice(call, "layout");
    ct_pictures pictures = {
        .is_ortho = layout == LAYOUT_ORTHO,
        .count = 3,
        .channels = ct_style_channels(&style, ctpipe_call_parameter(call, "overlay") != NULL),
        .bits = style.bits,
        .has_numbers = is_lettered && layout == LAYOUT_MONTAGE,
        .has_sides = is_lettered && grid->space_code != 0};
    if (pictures.is_ortho) {
        double finest = fmin(grid->spacing[0], fmin(grid->spacing[1], grid->spacing[2]));
        for (int plane = 0; plane < 3; plane++) {
            pictures.slicings[plane] = ct_slicing_of(grid, (ct_plane)plane);
            ct_slicing_scale(&pictures.slicings[plane], finest);
        }
    } else {
        pictures.slicings[0] = ct_slicing_of(grid, (ct_plane)ct_call_choice(call, "plane"));
        pictures.count = ct_count_slices(call, pictures.slicings[0].count[CT_THROUGH]);
    }
    for (int i = 0; i < 3 && ct_call_choice(call, "pixels") == PIXELS_VOXELS; i++) {
        pictures.slicings[i].width = pictures.slicings[i].count[CT_ACROSS];
        pictures.slicings[i].height = pictures.slicings[i].count[CT_DOWN];
    }
    return pictures;
}

static ctpipe_status choose_slices(ctpipe_call *call, ct_pictures *pictures, ct_slice_list *list) {
    if (!pictures->is_ortho) {
        CT_TRY(ct_choose_slices(call, list));
    } else {
        int64_t *middles =
            ct_arena_alloc(ct_call_arena(call), 3, sizeof *middles, ct_call_error(call));
        if (!middles)
            return CTPIPE_ERROR_MEMORY;
        for (int plane = 0; plane < 3; plane++)
            middles[plane] = pictures->slicings[plane].count[CT_THROUGH] / 2;
        *list = (ct_slice_list){middles, 3, false};
    }
    pictures->slices = list->slices;
    pictures->count = list->count;
    return CTPIPE_OK;
}

static int64_t count_files(const ctpipe_call *call, const ct_pictures *pictures) {
    return ct_call_choice(call, "layout") == LAYOUT_SLICES ? pictures->count : 1;
}

static const char *path_of(ctpipe_call *call, int64_t slice) {
    const ct_binding plane = {"plane", text_of(call, "plane"), NULL};
    const ct_binding layout = {"layout", text_of(call, "layout"), &plane};
    return ct_writer_numbered_path(call, "slice", slice, &layout);
}

static ctpipe_status plan(ctpipe_call *call, ctpipe_layout *layout) {
    if (ct_call_choice(call, "layout") == LAYOUT_ORTHO) {
        CT_TRY(ct_warn_if_given(call, "plane", "with ortho, which shows all three"));
        CT_TRY(ct_warn_if_given(call, "slices", "with ortho, which shows the middle ones"));
    }
    if (style_of(call).paint == CT_PAINT_COLOUR && has_own_window(call))
        return ctpipe_call_fail(call, "window",
                                "a colour image takes no window: put grayscale first");
    ct_pictures pictures = pictures_of(call);
    ct_picture_size size = ct_call_choice(call, "layout") == LAYOUT_SLICES
                               ? ct_slice_files_size(&pictures, ctpipe_call_threads(call))
                               : ct_sheet_size(&pictures);
    double pixels = (double)size.width * (double)size.height;
    if (CT_MAX(size.width, size.height) > CT_MAX_PICTURE_SIDE || pixels > CT_MAX_PICTURE_PIXELS)
        return ctpipe_call_fail(call, NULL,
                                "a picture of %lld x %lld pixels is past the limit of 2^30 pixels "
                                "and 2^20 a side: resample first, or choose fewer slices",
                                (long long)size.width, (long long)size.height);
    /* Encoding stays on the host, so a device would save only the painting. */
    int64_t files = count_files(call, &pictures);
    ctpipe_call_expect(call, size.scratch_bytes, 2e-9 * pixels * (double)files * pictures.channels);

    ct_slice_list list;
    CT_TRY(choose_slices(call, &pictures, &list));
    bool is_known = !list.is_provisional;
    for (int64_t i = 0; i < (is_known ? files : 1); i++) {
        const char *path = path_of(call, is_known ? pictures.slices[i] : -1);
        CT_TRY(path ? ct_call_announce(call, path) : ctpipe_call_status(call));
    }
    return CTPIPE_OK;
}

static ct_display_window window_of(const ctpipe_value *value, const ct_view *view) {
    if (value->kind == CTPIPE_VALUE_MAP)
        return ct_display_window_at(ct_value_member(value, "center")->number,
                                    ct_value_member(value, "width")->number);
    return value->number == WINDOW_AUTO ? ct_auto_window(view)
           : value->number == WINDOW_RANGE
               ? ct_range_window(view)
               : ct_preset_window((int)value->number - WINDOW_FIRST_PRESET);
}

static ctpipe_status set_scene(ctpipe_call *call, ct_scene *scene) {
    ctpipe_role overlay;
    *scene =
        (ct_scene){.volume = ct_call_view(call, ct_writer_role(call)), .style = style_of(call)};
    if (!scene->volume || (ct_call_role(call, "overlay", &overlay) &&
                           !(scene->overlay = ct_call_view(call, overlay))))
        return ct_call_failure(call);

    const ct_view *view = scene->volume;
    int brightest = (1 << scene->style.bits) - 1;
    if (scene->style.paint == CT_PAINT_RAW && (view->min < 0 || view->max > brightest))
        return ctpipe_call_fail(call, "bits", "labels from %.0f to %.0f do not fit %d bits: %s",
                                view->min, view->max, scene->style.bits,
                                view->min >= 0 && view->max <= UINT16_MAX ? "set bits: 16"
                                                                          : "put relabel first");
    const ctpipe_value *window = ctpipe_call_parameter(call, "window");
    if (window->kind == CTPIPE_VALUE_LIST)
        window = window->first;
    for (int c = 0; c < scene->style.window_count; c++, window = window->next)
        scene->style.windows[c] = window_of(window, view);
    return CTPIPE_OK;
}

static ctpipe_status run(ctpipe_call *call) {
    ct_scene scene;
    CT_TRY(set_scene(call, &scene));
    ct_pictures pictures = pictures_of(call);
    ct_slice_list list;
    CT_TRY(choose_slices(call, &pictures, &list));
    if (list.count == 0)
        return CTPIPE_OK;

    int64_t files = count_files(call, &pictures);
    const char **paths = ct_host_scratch(ct_call_exec(call), files * sizeof *paths);
    if (!paths)
        return ct_call_failure(call);
    for (int64_t i = 0; i < files; i++)
        if (!(paths[i] = path_of(call, pictures.slices[i])))
            return ctpipe_call_status(call);
    ct_case_output *outputs = ct_call_stage_files(call, paths, (size_t)files);
    if (!outputs)
        return ctpipe_call_status(call);
    return ct_call_choice(call, "layout") == LAYOUT_SLICES
               ? ct_write_slice_files(ct_call_exec(call), &scene, &pictures, outputs)
               : ct_write_sheet(ct_call_exec(call), &scene, &pictures, outputs);
}

const ctpipe_stage ct_stage_write_png = {
    .name = "write_png",
    .summary = "Write slices, a montage or three planes as PNG",
    .details =
        "Pictures follow the radiological convention, whatever the storage order. Axial has "
        "anterior up and the patient's right on the left; coronal has superior up and right on the "
        "left; sagittal has superior up and anterior on the left. An oblique scan is shown along "
        "its own axes. To make pixels square, the coarser axis is enlarged from n to `round(n * "
        "coarse / fine)` pixels, as on `resample`'s extent grid. The image is interpolated "
        "linearly, and labels and colour by nearest neighbour. With `pixels: voxels` nothing is "
        "enlarged or interpolated.\n\n"
        "Of `n` slices, `middle` is `n / 2`, `{every: N}` starts at 0, and `{count: N}` takes "
        "`floor((k + 0.5) * n / N)`, each at most once. `labelled` takes those with a label other "
        "than 0. `{slice}` has four digits.\n\n"
        "A pixel's gray level is `floor(u * (2^bits - 1) + 0.5)`, where `u` is the value from 0 to "
        "1 that the `window` stage would give. The window `range` runs from the volume's minimum "
        "to its maximum, and shows a constant volume as black. The window `auto` is `soft_tissue` "
        "if the image has values both below -500 and above 200, and otherwise `range`. A colour "
        "image keeps its colours. `volume: labels` or `mask` writes the values as they are, and "
        "fails if they do not fit `bits`. An overlay gives a label the same colour in every "
        "picture.\n\n"
        "A montage fills a grid of `ceil(sqrt(N))` columns with the chosen slices, so give it "
        "`slices`: the default, `middle`, makes a montage of one. Ortho shows axial, coronal and "
        "sagittal at one scale. Both have a margin round each slice, with orientation letters and, "
        "in a montage, the slice's number. Labels or a mask written with `volume` get no text. A "
        "scan without an orientation gets no orientation letters.",
    .example = "write_png: {layout: montage, slices: {count: 9}, window: lung}",
    .parameters = parameters,
    .flags = CTPIPE_STAGE_TAKES_RGB | CTPIPE_STAGE_KEEPS_RANGE | CTPIPE_STAGE_ONLY_WRITES,
    .reads = CTPIPE_USES_ALL,
    .replaces = CTPIPE_USES_NOTHING,
    .check = check,
    .plan = plan,
    .run = run,
    .run_cuda = run,
    .default_path = default_path,
};
