/* write_png from file to file, against pixels worked out here from the manual's words. */
#include "io/file/path.h"
#include "tests/support/pictures.h"

/* The margin round a small slice in a montage or ortho. */
enum { MARGIN = 11 };

/* Its volumes are stored as RAS. */
typedef struct patient {
    ctpipe_volume image, labels;
} patient;

static patient make_patient(int64_t nx, int64_t ny, int64_t nz, double sx, double sy, double sz) {
    patient made = {test_volume(CTPIPE_INT16, nx, ny, nz), test_volume(CTPIPE_UINT8, nx, ny, nz)};
    made.image.grid = made.labels.grid =
        ct_grid_make((int64_t[]){nx, ny, nz}, (double[]){sx, sy, sz});
    uint64_t seed = 7;
    for (int64_t i = 0; i < nx * ny * nz; i++) {
        ((int16_t *)made.image.voxels)[i] = (int16_t)test_uniform(&seed, -300, 400);
        ((uint8_t *)made.labels.voxels)[i] = (uint8_t)((i % nx / 4 + i / nx % ny / 4) % 3);
    }
    ((int16_t *)made.image.voxels)[nx * ny * nz - 1] = 1000;
    ((int16_t *)made.image.voxels)[0] = -1000;
    return made;
}

static void save_case(const char *folder, const char *name, const patient *who) {
    test_save(test_format("%s/images/%s.nii", folder, name), &who->image);
    test_save(test_format("%s/labels/%s.nii", folder, name), &who->labels);
}

static void keep_failure(void *user, const ctpipe_event *event) {
    if (event->kind == CTPIPE_EVENT_FAILED)
        *(const char **)user = test_format("%s", event->message);
}

/* Gives the reason why the config or a case failed, or "". */
static const char *try_stages(const char *folder, const char *stages) {
    const char *config = test_write_text(
        test_format("%s/config.yaml", folder),
        test_format("input: {image: 'images/{case}.nii', labels: 'labels/{case}.nii'}\n"
                    "output: out\nstages: [%s]\n",
                    stages));
    ctpipe_error error;
    ctpipe_context *context;
    const char *reason = "";
    assert_ok(ctpipe_context_new(&context, &error), &error);
    assert_ok(ctpipe_context_set(context, "device", test_device(), &error), &error);
    ctpipe_context_on_progress(context, keep_failure, &reason);
    ctpipe_pipeline *pipeline;
    ctpipe_totals totals;
    if (ctpipe_pipeline_load(context, config, &pipeline, &error) != CTPIPE_OK ||
        ctpipe_pipeline_run(pipeline, &totals, &error) != CTPIPE_OK)
        reason = test_format("config: %s", error.message);
    ctpipe_pipeline_free(pipeline);
    ctpipe_context_free(context);
    return reason;
}

static const char *folder_with(const patient *who) {
    const char *folder = test_folder();
    save_case(folder, "a", who);
    return folder;
}

/* Gives the folder of the case's pictures. */
static const char *draw(const patient *who, const char *stages) {
    const char *folder = folder_with(who);
    assert_string_equal(try_stages(folder, stages), "");
    return test_format("%s/out/a", folder);
}

static test_picture open_picture(const char *folder, const char *name) {
    return test_load_png(test_format("%s/%s.png", folder, name));
}

static const char *names_in(const char *folder) {
    ct_arena arena = {0};
    ctpipe_error error;
    char **names;
    size_t count;
    assert_ok(ct_list_folder(&arena, folder, &names, &count, &error), &error);
    const char *all = "";
    for (size_t i = 0; i < count; i++)
        all = test_format("%s%.*s ", all, (int)strcspn(names[i], "."), names[i]);
    ct_arena_free(&arena);
    return all;
}

/* ---- What a slice should show ---- */

static const char *const plane_names[3] = {"axial", "coronal", "sagittal"};
static const int across_axis[3] = {0, 0, 1}, down_axis[3] = {1, 2, 2}, through_axis[3] = {2, 1, 0};

/* A slice of a volume, and the place in a picture that should show it. */
typedef struct placed_slice {
    const ctpipe_volume *volume;
    int plane;
    int64_t slice, left, top, width, height;
} placed_slice;

static placed_slice place_at_scale(const ctpipe_volume *volume, int plane, int64_t slice,
                                   double pixel_mm) {
    const ctpipe_grid *grid = &volume->grid;
    int across = across_axis[plane], down = down_axis[plane];
    return (placed_slice){.volume = volume,
                          .plane = plane,
                          .slice = slice,
                          .width = lrint(grid->size[across] * grid->spacing[across] / pixel_mm),
                          .height = lrint(grid->size[down] * grid->spacing[down] / pixel_mm)};
}

static placed_slice place(const ctpipe_volume *volume, int plane, int64_t slice) {
    const double *spacing = volume->grid.spacing;
    return place_at_scale(volume, plane, slice,
                          fmin(spacing[across_axis[plane]], spacing[down_axis[plane]]));
}

/* Right, anterior and superior are at the picture's left or top, where RAS indices are highest. */
static double voxel_seen(const placed_slice *at, double column, double row) {
    const int64_t *size = at->volume->grid.size;
    int across = across_axis[at->plane], down = down_axis[at->plane];
    int64_t index[3] = {0};
    index[through_axis[at->plane]] = at->slice;
    index[across] = ct_clamp_index(size[across] - 1 - (int64_t)column, size[across]);
    index[down] = ct_clamp_index(size[down] - 1 - (int64_t)row, size[down]);
    return ct_load_double(at->volume->voxels, at->volume->type,
                          index[0] + size[0] * (index[1] + size[1] * index[2]));
}

static double value_seen(const placed_slice *at, int64_t x, int64_t y, bool is_linear) {
    const int64_t *size = at->volume->grid.size;
    double u = (double)size[across_axis[at->plane]] / (double)at->width * (x + 0.5) - 0.5;
    double v = (double)size[down_axis[at->plane]] / (double)at->height * (y + 0.5) - 0.5;
    if (!is_linear)
        return voxel_seen(at, floor(u + 0.5), floor(v + 0.5));
    double sum = 0;
    for (int corner = 0; corner < 4; corner++) {
        double column = floor(u) + (corner & 1), row = floor(v) + (corner >> 1);
        sum += (1 - fabs(u - column)) * (1 - fabs(v - row)) * voxel_seen(at, column, row);
    }
    return sum;
}

/* Rounding to float32 may move a value that lies on a tie, and no other. */
static void assert_shows(const test_picture *picture, int channel, placed_slice at, double center,
                         double width) {
    double white = (1 << picture->bits) - 1;
    for (int64_t y = 0; y < at.height; y++)
        for (int64_t x = 0; x < at.width; x++) {
            double unit = fmin(fmax((value_seen(&at, x, y, true) - center) / width + 0.5, 0), 1);
            int found = test_pixel(picture, at.left + x, at.top + y, channel);
            if (fabs(found - unit * white) > 0.5 + white * 3e-7)
                fail_msg("%s pixel %d,%d is %d, not %.3f", plane_names[at.plane], (int)x, (int)y,
                         found, unit * white);
        }
}

static void assert_format(const test_picture *picture, int64_t width, int64_t height, int channels,
                          int bits) {
    assert_int_equal(picture->width, width);
    assert_int_equal(picture->height, height);
    assert_int_equal(picture->channels, channels);
    assert_int_equal(picture->bits, bits);
}

static void assert_every_slice(const patient *who, int bits) {
    const char *folder =
        draw(who, test_format("write_png: {slices: all, bits: %d},"
                              "write_png: {slices: all, bits: %d, plane: coronal},"
                              "write_png: {slices: all, bits: %d, plane: sagittal}",
                              bits, bits, bits));
    for (int plane = 0; plane < 3; plane++)
        for (int slice = 0; slice < who->image.grid.size[through_axis[plane]]; slice++) {
            test_picture picture =
                open_picture(folder, test_format("%s_%04d", plane_names[plane], slice));
            placed_slice at = place(&who->image, plane, slice);
            assert_format(&picture, at.width, at.height, 1, bits);
            assert_shows(&picture, 0, at, 40, 400);
        }
}

/* ---- The tests ---- */

static void every_plane_and_depth_has_square_pixels(void **state) {
    const patient patients[] = {make_patient(7, 5, 4, 1, 1, 1),
                                make_patient(5, 6, 3, 0.75, 0.75, 2.5),
                                make_patient(4, 7, 5, 3.25, 1, 0.5)};
    for (size_t i = 0; i < CT_COUNT(patients); i++) {
        assert_every_slice(&patients[i], 8);
        assert_every_slice(&patients[i], 16);
    }
}

static void an_axis_may_have_one_voxel(void **state) {
    const patient patients[] = {make_patient(1, 3, 2, 2, 1, 1), make_patient(3, 1, 1, 1, 1, 5)};
    for (size_t i = 0; i < CT_COUNT(patients); i++)
        assert_every_slice(&patients[i], 8);
}

static void slices_are_chosen_by_rule(void **state) {
    patient who = make_patient(3, 3, 10, 1, 1, 1);
    const char *folder = draw(&who, "write_png: {path: '{case}/m{slice}.png'},"
                                    "write_png: {path: '{case}/e{slice}.png', slices: {every: 4}},"
                                    "write_png: {path: '{case}/c{slice}.png', slices: {count: 3}},"
                                    "write_png: {path: '{case}/l{slice}.png', slices: [9, 2]}");
    assert_string_equal(names_in(folder), "c0001 c0005 c0008 e0000 e0004 e0008 l0002 l0009 m0005 ");
    test_picture listed = open_picture(folder, "l0009");
    assert_shows(&listed, 0, place(&who.image, CT_AXIAL, 9), 40, 400);
    folder = draw(&who, "write_png: {plane: coronal, slices: {count: 7}}");
    assert_string_equal(names_in(folder), "coronal_0000 coronal_0001 coronal_0002 ");
}

static void windows_take_every_form(void **state) {
    patient who = make_patient(9, 8, 3, 1, 1.5, 1);
    const char *folder =
        draw(&who, "write_png: {path: '{case}/range.png', window: range},"
                   "write_png: {path: '{case}/lung.png', window: lung},"
                   "write_png: {path: '{case}/own.png', window: {center: -20.5, width: 333}},"
                   "write_png: {path: '{case}/rgb.png', bits: 16,"
                   "            window: [brain, {center: 5, width: 700}, bone]},"
                   "normalize: {method: max}, write_png: {path: '{case}/normalized.png'},"
                   "rescale: {scale: 0, offset: 3}, write_png: {path: '{case}/constant.png'}");
    static const struct {
        const char *name;
        int channel;
        double center, width;
    } expected[] = {{"range", 0, 0, 2000},      {"lung", 0, -600, 1500}, {"own", 0, -20.5, 333},
                    {"rgb", 0, 40, 80},         {"rgb", 1, 5, 700},      {"rgb", 2, 480, 2500},
                    {"normalized", 0, 0, 2000}, {"constant", 0, 1e9, 1}};
    for (size_t i = 0; i < CT_COUNT(expected); i++) {
        test_picture picture = open_picture(folder, expected[i].name);
        assert_shows(&picture, expected[i].channel, place(&who.image, CT_AXIAL, 1),
                     expected[i].center, expected[i].width);
    }
}

static void extreme_values_and_widths_stay_in_order(void **state) {
    patient who = make_patient(3, 1, 1, 1, 1, 1);
    who.image.type = CTPIPE_FLOAT32;
    who.image.voxels = (float[]){3e38f, 0, -3e38f};
    const char *folder =
        draw(&who, "write_png: {window: [range, {center: 0, width: 1e-60}, brain]}");
    assert_memory_equal(open_picture(folder, "axial_0000").bytes,
                        ((uint8_t[]){0, 0, 0, 128, 128, 0, 255, 255, 255}), 9);
}

static void a_raw_sheet_holds_nothing_but_its_values(void **state) {
    patient who = make_patient(6, 5, 4, 1, 1, 1);
    test_picture picture = open_picture(
        draw(&who, "threshold: {min: 0}, write_png: {volume: mask, layout: montage, slices: all}"),
        "montage");
    int64_t excess = 0;
    for (size_t i = 0; i < picture.size; i++)
        excess += picture.bytes[i];
    for (int i = 0; i < 6 * 5 * 4; i++)
        excess -= ((int16_t *)who.image.voxels)[i] >= 0;
    assert_int_equal(excess, 0);
}

static void raw_labels_keep_their_values(void **state) {
    patient who = make_patient(9, 8, 3, 1, 1, 2.25);
    who.labels.type = CTPIPE_INT16;
    who.labels.voxels = test_memory(ct_volume_bytes(&who.labels.grid, CTPIPE_INT16));
    for (int i = 0; i < 9 * 8 * 3; i++)
        ((int16_t *)who.labels.voxels)[i] = (int16_t)(i * 100);
    test_picture picture = open_picture(
        draw(&who, "write_png: {volume: labels, plane: coronal, bits: 16}"), "coronal_0004");
    placed_slice at = place(&who.labels, CT_CORONAL, 4);
    assert_format(&picture, 9, 7, 1, 16);
    for (int y = 0; y < 7; y++)
        for (int x = 0; x < 9; x++)
            assert_int_equal(test_pixel(&picture, x, y, 0), value_seen(&at, x, y, false));
    assert_contains(try_stages(folder_with(&who), "write_png: {volume: labels}"), "set bits: 16");
}

static void an_overlay_tints_and_outlines_in_stable_colours(void **state) {
    static const int colours[3][3] = {{0}, {255, 40, 40}, {40, 102, 255}};
    patient who = make_patient(13, 11, 1, 1, 1, 1);
    const char *folder = draw(&who, "write_png: {path: '{case}/gray.png'},"
                                    "write_png: {path: '{case}/tinted.png', overlay: labels}");
    test_picture gray = open_picture(folder, "gray"), tinted = open_picture(folder, "tinted");
    assert_format(&tinted, 13, 11, 3, 8);
    placed_slice at = place(&who.labels, CT_AXIAL, 0);
    for (int y = 0; y < 11; y++)
        for (int x = 0; x < 13; x++) {
            int label = (int)voxel_seen(&at, x, y), under = test_pixel(&gray, x, y, 0);
            bool is_edge = voxel_seen(&at, x - 1, y) != label ||
                           voxel_seen(&at, x + 1, y) != label ||
                           voxel_seen(&at, x, y - 1) != label || voxel_seen(&at, x, y + 1) != label;
            double share = label == 0 ? 0 : is_edge ? 1 : 0.25;
            for (int c = 0; c < 3; c++)
                assert_int_equal(test_pixel(&tinted, x, y, c),
                                 floor(under + share * (colours[label][c] - under) + 0.5));
        }
}

static void a_colour_image_keeps_its_colours(void **state) {
    patient who = make_patient(2, 1, 1, 1, 1, 1);
    who.image.type = CTPIPE_RGB24;
    who.image.voxels = (uint8_t[]){1, 2, 3, 250, 251, 252};
    test_picture picture = open_picture(draw(&who, "write_png"), "axial_0000");
    assert_format(&picture, 2, 1, 3, 8);
    assert_memory_equal(picture.bytes, ((uint8_t[]){250, 251, 252, 1, 2, 3}), 6);
}

static void a_colour_image_turned_gray_shows_its_gray_values(void **state) {
    patient who = make_patient(3, 1, 1, 1, 1, 1);
    who.image.type = CTPIPE_RGB24;
    who.image.voxels = (uint8_t[]){255, 0, 0, 0, 255, 0, 0, 0, 255};
    test_picture picture = open_picture(
        draw(&who, "grayscale, write_png: {window: {center: 127.5, width: 255}}"), "axial_0000");
    assert_format(&picture, 3, 1, 1, 8);
    assert_memory_equal(picture.bytes, ((uint8_t[]){29, 149, 76}), 3);
}

/* Tells characters apart by their top, middle and bottom rows of dots. */
static void assert_character(const test_picture *picture, int64_t left, int64_t top, char wanted) {
    static const char *const shapes[] = {"R####.####.#...#", "L#....#....#####", "A.###.######...#",
                                         "P####.####.#....", "S.####.###.####.", "I#####..#..#####",
                                         "4...#.#..#....#.", "7#####..#...#..."};
    char dots[16] = "", found = '?';
    for (int i = 0; i < 15; i++)
        dots[i] = test_pixel(picture, left + i % 5, top + i / 5 * 3, 0) ? '#' : '.';
    for (size_t i = 0; i < CT_COUNT(shapes); i++)
        if (strcmp(shapes[i] + 1, dots) == 0)
            found = shapes[i][0];
    assert_int_equal(found, wanted);
}

static void assert_cell(const test_picture *picture, placed_slice at) {
    static const char *const sides[3] = {"RLAP", "RLSI", "APSI"};
    assert_shows(picture, 0, at, 40, 400);
    int64_t centre_x = at.left + (at.width - 5) / 2, centre_y = at.top + (at.height - 7) / 2;
    assert_character(picture, at.left - 7, centre_y, sides[at.plane][0]);
    assert_character(picture, at.left + at.width + 2, centre_y, sides[at.plane][1]);
    assert_character(picture, centre_x, at.top - 9, sides[at.plane][2]);
    assert_character(picture, centre_x, at.top + at.height + 2, sides[at.plane][3]);
}

static void a_montage_fills_rows_from_the_top_left(void **state) {
    patient who = make_patient(50, 9, 6, 1, 1, 2);
    test_picture picture = open_picture(
        draw(&who, "write_png: {layout: montage, plane: coronal, slices: [7, 0, 1, 2, 4]}"),
        "montage");
    enum { CELL_WIDTH = 50 + 2 * MARGIN, CELL_HEIGHT = 12 + 2 * MARGIN };
    assert_format(&picture, 3 * CELL_WIDTH, 2 * CELL_HEIGHT, 1, 8);
    static const int slices[] = {7, 0, 1, 2, 4};
    for (int i = 0; i < 5; i++) {
        placed_slice at = place(&who.image, CT_CORONAL, slices[i]);
        at.left = i % 3 * CELL_WIDTH + MARGIN;
        at.top = i / 3 * CELL_HEIGHT + MARGIN;
        assert_cell(&picture, at);
    }
    assert_character(&picture, 2, 2, '7');
    assert_character(&picture, CELL_WIDTH + 2, CELL_HEIGHT + 2, '4');
    for (int i = 0; i < CELL_WIDTH * CELL_HEIGHT; i++)
        assert_int_equal(
            test_pixel(&picture, 2 * CELL_WIDTH + i % CELL_WIDTH, CELL_HEIGHT + i / CELL_WIDTH, 0),
            0);
}

static void ortho_shows_three_planes_at_one_scale(void **state) {
    patient who = make_patient(20, 9, 5, 1, 1.75, 4);
    test_picture picture =
        open_picture(draw(&who, "write_png: {layout: ortho, bits: 16}"), "ortho");
    assert_format(&picture, 20 + 20 + 16 + 6 * MARGIN, 20 + 2 * MARGIN, 1, 16);
    for (int plane = 0; plane < 3; plane++) {
        placed_slice at =
            place_at_scale(&who.image, plane, who.image.grid.size[through_axis[plane]] / 2, 1);
        at.left = MARGIN + plane * (20 + 2 * MARGIN);
        at.top = (picture.height - at.height) / 2;
        assert_cell(&picture, at);
    }
}

/* The same voxels at the same world positions, in one of the 48 storage orders. */
static ctpipe_volume stored_as(const ctpipe_volume *ras, int order) {
    static const int orders[6][3] = {{0, 1, 2}, {0, 2, 1}, {1, 0, 2},
                                     {1, 2, 0}, {2, 0, 1}, {2, 1, 0}};
    const int64_t *size = ras->grid.size;
    ctpipe_volume out = test_volume(ras->type, size[0], size[1], size[2]);
    memset(out.grid.affine, 0, sizeof out.grid.affine);
    int64_t steps[3], origin = 0, stride = 1;
    for (int a = 0; a < 3; a++) {
        int world = orders[order / 8][a], flip = order >> a & 1;
        double spacing = out.grid.spacing[a] = ras->grid.spacing[world];
        out.grid.size[a] = size[world];
        out.grid.affine[world][a] = flip ? -spacing : spacing;
        out.grid.affine[world][3] = flip * spacing * (double)(size[world] - 1);
        steps[world] = flip ? -stride : stride;
        origin += flip * stride * (size[world] - 1);
        stride *= size[world];
    }
    for (int64_t i = 0; i < stride; i++)
        ct_store_key(out.voxels, ras->type,
                     origin + i % size[0] * steps[0] + i / size[0] % size[1] * steps[1] +
                         i / size[0] / size[1] * steps[2],
                     ct_load_key(ras->voxels, ras->type, i));
    return out;
}

static void all_storage_orders_give_the_same_pictures(void **state) {
    patient who = make_patient(10, 6, 4, 1, 1.5, 2.5);
    const char *folder = test_folder();
    for (int order = 0; order < 48; order++)
        save_case(folder, test_format("%d", order),
                  &(patient){stored_as(&who.image, order), stored_as(&who.labels, order)});
    assert_string_equal(try_stages(folder,
                                   "write_png: {layout: ortho, overlay: labels, bits: 16},"
                                   "write_png: {layout: montage, plane: sagittal, slices: all},"
                                   "write_png: {volume: labels, slices: [1]}"),
                        "");
    static const char *const names[] = {"ortho", "montage", "axial_0001"};
    for (size_t i = 0; i < CT_COUNT(names); i++) {
        test_picture first = open_picture(test_format("%s/out/0", folder), names[i]);
        for (int order = 1; order < 48; order++) {
            test_picture other = open_picture(test_format("%s/out/%d", folder, order), names[i]);
            assert_format(&other, first.width, first.height, first.channels, first.bits);
            assert_memory_equal(other.bytes, first.bytes, first.size);
        }
    }
}

/* Each of these slices is over 6 MB, so three take two batches. */
static void slices_follow_on_from_batch_to_batch(void **state) {
    patient who = make_patient(2, 1024, 3, 512, 1, 1);
    const char *folder =
        draw(&who, "write_png: {slices: all, bits: 16, window: [lung, bone, lung]}");
    for (int slice = 0; slice < 3; slice++) {
        test_picture picture = open_picture(folder, test_format("axial_%04d", slice));
        assert_format(&picture, 1024, 1024, 3, 16);
        placed_slice at = place(&who.image, CT_AXIAL, slice);
        for (int y = 0; y < 1024; y += 31) {
            double unit = fmax((value_seen(&at, 700, y, true) - 480) / 2500 + 0.5, 0);
            assert_true(fabs(test_pixel(&picture, 700, y, 1) - unit * 65535) < 0.52);
        }
    }
}

static void a_dry_run_names_the_files_that_headers_decide(void **state) {
    patient who = make_patient(3, 3, 10, 1, 1, 1);
    const char *folder = folder_with(&who);
    test_write_text(test_format("%s/config.yaml", folder),
                    "stages: [write_png, crop: {above: 999}, write_png: {plane: coronal}]");
    test_process run =
        test_ctpipe(folder, "run", "config.yaml", "images", "-o", "out", "--dry-run");
    assert_contains(run.out, "a/axial_0005.png");
    assert_contains(run.out, "a/coronal_{slice}.png");
}

static void mistakes_are_refused(void **state) {
    static const char *const mistakes[][2] = {
        {"path: '{case}.png', slices: all", "put {slice} in the path"},
        {"path: '{case}.png', slices: {every: 500}", "put {slice} in the path"},
        {"path: '{case}{slice}.png', layout: montage", "has no {slice}"},
        {"path: '{case}.jpg'", "must end in .png"},
        {"slices: [1, 1]", "listed twice"},
        {"slices: {every: 2, count: 2}", "every and count"},
        {"layout: ortho, slices: all", "leave out slices"},
        {"volume: labels, window: lung", "takes no window"},
        {"window: [lung, bone]", "window"},
        {"window: {center: 0, width: 0}", "width"},
        {"bits: 12", "bits"},
        {"overlay: mask", "mask"}};
    patient who = make_patient(3, 3, 3, 1, 1, 1e6);
    const char *folder = folder_with(&who);
    for (size_t i = 0; i < CT_COUNT(mistakes); i++) {
        const char *reason = try_stages(folder, test_format("write_png: {%s}", mistakes[i][0]));
        assert_contains(reason, "config.yaml:3:");
        assert_contains(reason, mistakes[i][1]);
    }
    assert_false(test_exists(test_format("%s/out", folder)));
    assert_contains(try_stages(folder, "write_png: {slices: [3]}"), "no axial slice 3");
    assert_contains(try_stages(folder, "write_png: {plane: coronal}"), "past the limit");
}

int main(void) {
    test_devices();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_plane_and_depth_has_square_pixels),
        cmocka_unit_test(an_axis_may_have_one_voxel),
        cmocka_unit_test(slices_are_chosen_by_rule),
        cmocka_unit_test(windows_take_every_form),
        cmocka_unit_test(extreme_values_and_widths_stay_in_order),
        cmocka_unit_test(a_raw_sheet_holds_nothing_but_its_values),
        cmocka_unit_test(raw_labels_keep_their_values),
        cmocka_unit_test(an_overlay_tints_and_outlines_in_stable_colours),
        cmocka_unit_test(a_colour_image_keeps_its_colours),
        cmocka_unit_test(a_colour_image_turned_gray_shows_its_gray_values),
        cmocka_unit_test(a_montage_fills_rows_from_the_top_left),
        cmocka_unit_test(ortho_shows_three_planes_at_one_scale),
        cmocka_unit_test(all_storage_orders_give_the_same_pictures),
        cmocka_unit_test(slices_follow_on_from_batch_to_batch),
        cmocka_unit_test(a_dry_run_names_the_files_that_headers_decide),
        cmocka_unit_test(mistakes_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
