/* The same bits on every back end. Each registered stage's example, and each reference case's
 * stages, run on one plain thread and then on every other back end, at awkward sizes and between
 * guard bands. An argument picks the tests whose names it matches, with * as a wildcard. */
#include "pipeline/config/parameters/parameter.h"
#include "pipeline/config/registry/registry.h"
#include "tests/support/references.h"

#include <glob.h>
#include <stdlib.h>
#include <unistd.h>

static const int64_t sizes[][3] = {{1, 1, 1}, {7, 9, 5}, {1, 37, 2}, {70, 33, 18}, {513, 511, 3}};
enum { SIZE_COUNT = CT_COUNT(sizes), LARGEST = SIZE_COUNT - 1 };

typedef struct back_end {
    const char *device, *simd_name;
    int threads;
    ct_simd simd;
} back_end;

static const back_end plain = {"cpu", "plain", 1, CT_SIMD_PLAIN};

/* The back ends to hold against the plain one: the device, or the CPU's threads and widths. */
static int other_back_ends(back_end *others) {
    if (strcmp(test_device(), "cuda") == 0) {
        others[0] = (back_end){"cuda", "plain", 2, CT_SIMD_PLAIN};
        return 1;
    }
    others[0] = (back_end){"cpu", "plain", 5, CT_SIMD_PLAIN};
    others[1] = (back_end){"cpu", "avx2", 2, CT_SIMD_AVX2};
    others[2] = (back_end){"cpu", "avx512", 3, CT_SIMD_AVX512};
    return 1 + (int)ct_simd_best();
}

typedef struct made_scan {
    ctpipe_volume image, labels;
} made_scan;

/* A noisy body in air with labelled blocks, on a tilted grid, with the type's extremes in it. */
static made_scan make_scan(const int64_t size[3], ctpipe_type type) {
    made_scan scan = {test_volume(type, size[0], size[1], size[2]),
                      test_volume(CTPIPE_UINT8, size[0], size[1], size[2])};
    ctpipe_grid grid = ct_grid_make(size, (double[]){0.75, 1.25, 2.5});
    grid.affine[0][0] *= -1;
    grid.affine[1][2] = 0.7;
    grid.affine[2][2] = 2.4;
    scan.image.grid = scan.labels.grid = grid;
    uint64_t seed = (uint64_t)(size[0] + type);
    double low = fmax(ct_type_min(type), -40000), high = fmin(ct_type_max(type), 70000);
    for (int64_t i = 0; i < ct_voxel_count(&grid); i++) {
        int64_t x = i % size[0], y = i / size[0] % size[1], z = i / size[0] / size[1];
        double radius = hypot((x + 0.5) / size[0] - 0.5, (y + 0.5) / size[1] - 0.5);
        double value = (radius < 0.42 ? 100 : -900) + test_uniform(&seed, -100, 100);
        uint32_t rarity = test_random(&seed) % 256;
        value = rarity == 0 ? low : rarity == 1 ? high : rarity == 2 ? -0.0 : value;
        ct_store_key(scan.image.voxels, type, i, ct_value_key(CT_MAX(value, low), type));
        ct_store_key(scan.labels.voxels, CTPIPE_UINT8, i,
                     radius < 0.3 ? (int32_t)((x / 5 + y / 3 + z / 2 + 1) % 4) : 0);
    }
    return scan;
}

static const made_scan *scan_of(int size, ctpipe_type type) {
    static made_scan scans[SIZE_COUNT][CTPIPE_FLOAT32 + 1];
    if (!scans[size][type].image.voxels)
        scans[size][type] = make_scan(sizes[size], type);
    return &scans[size][type];
}

static void assert_same_volume(const ctpipe_volume *a, const ctpipe_volume *b, const char *where) {
    assert_int_equal(a->type, b->type);
    assert_memory_equal(&a->grid, &b->grid, offsetof(ctpipe_grid, space_code));
    const char *left = a->voxels, *right = b->voxels;
    size_t bytes = ct_volume_bytes(&a->grid, a->type);
    if (bytes == 0 || memcmp(left, right, bytes) == 0)
        return;
    size_t first = 0;
    while (left[first] == right[first])
        first++;
    fail_msg("%s: byte %zu of a %s result differs", where, first, ct_type_name(a->type));
}

static test_outcome run_on(const back_end *on, const char *config, const ctpipe_volume *image,
                           const ctpipe_volume *labels) {
    ct_exec *exec = test_exec_new(on->device, on->threads, on->simd);
    test_outcome outcome = test_run_config(exec, config, image, labels);
    test_exec_free(exec);
    return outcome;
}

/* Failures must agree too. Returns whether the stages succeeded. */
static bool check_parity(const char *config, const ctpipe_volume *image,
                         const ctpipe_volume *labels) {
    test_outcome expected = run_on(&plain, config, image, labels);
    back_end others[CT_SIMD_COUNT];
    for (int i = 0, count = other_back_ends(others); i < count; i++) {
        test_outcome got = run_on(&others[i], config, image, labels);
        const char *where = test_format("%s %s on %s, %s, %d threads", ct_type_name(image->type),
                                        ct_grid_describe(&image->grid).text, others[i].device,
                                        others[i].simd_name, others[i].threads);
        assert_string_equal(got.error.message, expected.error.message);
        assert_string_equal(got.warnings, expected.warnings);
        assert_string_equal(got.results, expected.results);
        assert_false(got.came_back_early);
        for (ctpipe_role role = CTPIPE_IMAGE; role < CTPIPE_ROLE_COUNT; role++)
            assert_same_volume(&got.volumes[role], &expected.volumes[role], where);
    }
    return expected.error.status == CTPIPE_OK;
}

static void check_reference(void **state) {
    static int turn;
    const test_reference *reference = *state;
    assert_int_equal(chdir(TEST_SOURCE_DIR "/sample_data"), 0);
    assert_true(check_parity(reference->config_text,
                             test_reference_volume(reference->entry, "image"),
                             test_reference_volume(reference->entry, "labels")));
    for (int size = 0; size < LARGEST; size++) {
        ctpipe_type type = size == LARGEST - 1 ? CTPIPE_INT16 : CTPIPE_UINT8 + turn++ % 5;
        const made_scan *scan = scan_of(size, type);
        check_parity(reference->config_text, &scan->image, &scan->labels);
    }
}

static const char *example_config(const ctpipe_stage *stage) {
    return test_format("stages:\n- threshold: {min: 50}\n- %s\n", stage->example);
}

/* On the CPU a stage reads through the voxel-wise stage before it, whose types differ in width. */
static void check_pending_map(const ctpipe_stage *stage, const char *map,
                              const ctpipe_volume *image, const ctpipe_volume *labels) {
    const char *first = test_format("stages:\n- %s\n", map);
    const char *rest = strchr(example_config(stage), '\n') + 1;
    ctpipe_volume mapped = run_on(&plain, first, image, NULL).volumes[CTPIPE_IMAGE];
    test_outcome expected = run_on(&plain, example_config(stage), &mapped, labels);
    test_outcome got = run_on(&plain, test_format("%s%s", first, rest), image, labels);
    assert_string_equal(got.error.message, expected.error.message);
    for (ctpipe_role role = CTPIPE_IMAGE; role < CTPIPE_ROLE_COUNT; role++)
        assert_same_volume(&got.volumes[role], &expected.volumes[role], map);
}

static void check_pending_maps(const ctpipe_stage *stage, int size) {
    const made_scan *shorts = scan_of(size, CTPIPE_INT16), *floats = scan_of(size, CTPIPE_FLOAT32);
    ctpipe_volume colour = {floats->image.grid, CTPIPE_RGB24, floats->image.voxels};
    check_pending_map(stage, "rescale: {scale: 0.9}", &shorts->image, &shorts->labels);
    check_pending_map(stage, "cast: {type: int16}", &floats->image, &floats->labels);
    check_pending_map(stage, "grayscale", &colour, &floats->labels);
}

static void check_example(void **state) {
    const ctpipe_stage *stage = *state;
    int successes = 0;
    assert_int_equal(chdir(test_folder()), 0);
    for (int size = 0; size < SIZE_COUNT; size++) {
        if (strstr(stage->example, "other.nii.gz"))
            test_save("other.nii.gz", &scan_of(size, CTPIPE_INT16)->image);
        for (ctpipe_type type = CTPIPE_UINT8; type <= CTPIPE_FLOAT32; type++) {
            if (size == LARGEST && type != CTPIPE_INT16 && type != CTPIPE_FLOAT32)
                continue;
            const made_scan *scan = scan_of(size, type);
            successes += check_parity(example_config(stage), &scan->image, &scan->labels);
        }
        if (size != LARGEST)
            check_pending_maps(stage, size);
    }
    assert_true(successes > 0);
}

static void write_on(const back_end *on, const char *output) {
    setenv("CTPIPE_SIMD", on->simd_name, 1);
    test_process run =
        test_ctpipe(".", "run", "config.yaml", "images", "--labels", "labels/{case}.nii", "-o",
                    output, "--device", on->device, "--threads", test_format("%d", on->threads));
    if (run.status != 0)
        fail_msg("%s", run.err);
}

static void assert_same_file(const char *a, const char *b) {
    if (strstr(a, ".nii") || strstr(a, ".nrrd")) {
        ctpipe_volume left = test_load(a), right = test_load(b);
        assert_same_volume(&left, &right, b);
        return;
    }
    size_t left_size, right_size;
    const char *left = test_read(a, &left_size), *right = test_read(b, &right_size);
    if (left_size != right_size || memcmp(left, right, left_size) != 0)
        fail_msg("%s and %s differ", a, b);
}

static void check_writer(void **state) {
    assert_int_equal(chdir(test_folder()), 0);
    test_write_text("config.yaml", example_config(*state));
    for (int size = 0; size < SIZE_COUNT; size++) {
        const made_scan *scan = scan_of(size, CTPIPE_UINT8 + (size + 2) % 5);
        test_save(test_format("images/%d.nii", size), &scan->image);
        test_save(test_format("labels/%d.nii", size), &scan->labels);
    }
    write_on(&plain, "plain");
    glob_t files;
    assert_int_equal(glob("plain/{,*/,*/*/}*.{nii,gz,npy,png,nrrd}", GLOB_BRACE, NULL, &files), 0);
    back_end others[CT_SIMD_COUNT];
    for (int i = 0, count = other_back_ends(others); i < count; i++) {
        write_on(&others[i], test_format("%d", i));
        for (char **file = files.gl_pathv; *file; file++)
            assert_same_file(*file, test_format("%d%s", i, strchr(*file, '/')));
    }
    globfree(&files);
}

int main(int argc, char **argv) {
    test_devices();
    ctpipe_error error;
    ct_registry registry = {0};
    assert_ok(ct_registry_init(&registry, &error), &error);
    size_t reference_count, count = 0;
    const test_reference *references = test_references(&reference_count);
    struct CMUnitTest *tests = test_memory((registry.count + reference_count) * sizeof *tests);
    for (size_t i = 0; i < registry.count; i++) {
        const ctpipe_stage *stage = registry.stages[i].stage;
        tests[count++] = (struct CMUnitTest){test_format("example_%s", stage->name),
                                             ct_stage_writes(stage) ? check_writer : check_example,
                                             .initial_state = (void *)stage};
    }
    for (size_t i = 0; i < reference_count; i++)
        tests[count++] = (struct CMUnitTest){references[i].name, check_reference,
                                             .initial_state = (void *)&references[i]};
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    int failures = _cmocka_run_group_tests("parity", tests, count, NULL, NULL);
    ct_registry_free(&registry);
    return failures != 0;
}
