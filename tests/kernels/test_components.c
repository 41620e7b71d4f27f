/* The components and fill_holes stages against flood filling. */
#include "tests/support/filters.h"

#include <stdlib.h>

enum { NO_AXIS = -1 };

typedef struct component {
    int32_t first, voxels;
    unsigned touches; /* a bit for each axis */
} component;

typedef struct flood {
    const ctpipe_volume *mask;
    uint8_t value;
    int most_axes, slice_axis;
    int32_t *first_of; /* for each voxel, 1 + its component's first voxel; else 0 */
    component *components;
    int count;
} flood;

static component flood_from(const flood *job, int32_t first, int32_t *queue) {
    const ctpipe_grid *grid = &job->mask->grid;
    component found = {first, 1, 0};
    queue[0] = first;
    job->first_of[first] = first + 1;
    for (int32_t next = 0; next < found.voxels; next++) {
        int64_t place[3];
        test_place_of(grid, queue[next], place);
        for (int axis = 0; axis < 3; axis++)
            found.touches |= (place[axis] == 0 || place[axis] == grid->size[axis] - 1) << axis;
        for (int k = 0; k < 27; k++) {
            int step[3] = {k % 3 - 1, k / 3 % 3 - 1, k / 9 - 1};
            if (abs(step[0]) + abs(step[1]) + abs(step[2]) > job->most_axes ||
                (job->slice_axis != NO_AXIS && step[job->slice_axis]))
                continue;
            int64_t near = test_index_near(grid, place, step[0], step[1], step[2]);
            if (((uint8_t *)job->mask->voxels)[near] == job->value && !job->first_of[near]) {
                job->first_of[near] = first + 1;
                queue[found.voxels++] = (int32_t)near;
            }
        }
    }
    return found;
}

static int largest_first(const void *a, const void *b) {
    const component *left = a, *right = b;
    return left->voxels != right->voxels ? right->voxels - left->voxels
                                         : left->first - right->first;
}

static flood flooded(const ctpipe_volume *mask, uint8_t value, int most_axes, int slice_axis) {
    size_t count = ct_voxel_count(&mask->grid);
    flood job = {mask,
                 value,
                 most_axes,
                 slice_axis,
                 test_memory(count * sizeof(int32_t)),
                 test_memory(count * sizeof(component)),
                 0};
    int32_t *queue = test_memory(count * sizeof *queue);
    for (int32_t i = 0; i < (int32_t)count; i++)
        if (((uint8_t *)mask->voxels)[i] == value && !job.first_of[i])
            job.components[job.count++] = flood_from(&job, i, queue);
    qsort(job.components, job.count, sizeof(component), largest_first);
    return job;
}

static bool never(ct_allocator *self, size_t bytes) {
    return false;
}

/* With no memory to spare, a mask of many runs takes another way on the CPU. */
static test_outcome run_in_planned_memory(const char *stages, const ctpipe_volume *image) {
    ct_exec *exec = test_exec_new("cpu", 2, ct_simd_best());
    exec->host->can_spare = never;
    test_outcome outcome = test_run_config(exec, test_format("stages: %s", stages), image, NULL);
    assert_ok(outcome.error.status, &outcome.error);
    test_exec_free(exec);
    return outcome;
}

/* Checks that `stage` sets the chosen components, and where they are background, the mask. */
static void check(const char *stage, const flood *job, int keep, int min_voxels, unsigned drop) {
    size_t count = ct_voxel_count(&job->mask->grid);
    uint8_t *chosen = test_memory(count + 1), *expected = test_memory(count);
    for (const component *c = job->components; c < job->components + job->count && keep; c++)
        if (!(c->touches & drop) && c->voxels >= min_voxels) {
            chosen[c->first + 1] = 1;
            keep--;
        }
    chosen[0] = job->value == 0;
    for (size_t i = 0; i < count; i++)
        expected[i] = chosen[job->first_of[i]];
    const char *stages = test_format("[{threshold: {min: 1}}, {%s}]", stage);
    test_outcome outcomes[] = {test_apply(stages, job->mask, NULL),
                               run_in_planned_memory(stages, job->mask)};
    for (size_t i = 0; i < CT_COUNT(outcomes); i++)
        test_assert_same_voxels(&outcomes[i].volumes[CTPIPE_MASK],
                                &(ctpipe_volume){job->mask->grid, CTPIPE_UINT8, expected}, stage);
    assert_string_equal(outcomes[1].results, outcomes[0].results);
    assert_false(outcomes[0].came_back_early);
}

static void check_components(const ctpipe_volume *mask, int most_axes) {
    static const int connectivities[] = {0, 6, 18, 26};
    const char *start = test_format("components: {connectivity: %d", connectivities[most_axes]);
    unsigned in_plane = 7 & ~(1U << ct_grid_plane_axis(&mask->grid, CT_AXIAL));
    flood job = flooded(mask, 1, most_axes, NO_AXIS);
    check(test_format("%s, keep: 1}", start), &job, 1, 0, 0);
    check(test_format("%s, keep: 300}", start), &job, 300, 0, 0);
    check(test_format("%s, min_volume: 4}", start), &job, INT32_MAX, 4, 0);
    check(test_format("%s, keep: 2, drop_border: in_plane}", start), &job, 2, 0, in_plane);
    check(test_format("%s, drop_border: all}", start), &job, INT32_MAX, 0, 7);
}

static void check_holes(const ctpipe_volume *mask) {
    flood job = flooded(mask, 0, 1, NO_AXIS);
    check("fill_holes: {}", &job, INT32_MAX, 0, 7);
    int axial = ct_grid_plane_axis(&mask->grid, CT_AXIAL);
    job = flooded(mask, 0, 1, axial);
    check("fill_holes: {per_slice: true}", &job, INT32_MAX, 0, 7 & ~(1U << axial));
}

/* Near these densities, components of every size and of the most winding shapes occur. */
static const double percolating[] = {0, 0.31, 0.137, 0.097};

static void random_masks_of_awkward_sizes(void **state) {
    static const int64_t sizes[][3] = {{1, 1, 1},  {1, 30, 20},  {200, 1, 9}, {65, 30, 1},
                                       {63, 9, 8}, {64, 12, 11}, {128, 7, 9}, {145, 13, 10}};
    for (size_t i = 0; i < CT_COUNT(sizes); i++)
        for (int axes = 1; axes <= 3; axes++) {
            ctpipe_volume mask = test_random_mask(sizes[i], percolating[axes]);
            test_arrange(&mask, (double[]){1, 1, 1}, (int)(i + axes) % 3);
            check_components(&mask, axes);
            mask = test_random_mask(sizes[i], 0.4 + 0.1 * axes);
            test_arrange(&mask, (double[]){1, 1, 1}, axes - 1);
            check_holes(&mask);
        }
}

static void random_masks_that_span_many_tasks_and_blocks(void **state) {
    static const int64_t size[3] = {66, 150, 120};
    for (int axes = 1; axes <= 3; axes++) {
        ctpipe_volume mask = test_random_mask(size, percolating[axes]);
        check_components(&mask, axes);
    }
    ctpipe_volume mask = test_random_mask(size, 0.68);
    check_holes(&mask);
}

static void empty_full_and_nearly_full_masks(void **state) {
    static const double densities[] = {0, 0.99, 1};
    for (size_t i = 0; i < CT_COUNT(densities); i++) {
        ctpipe_volume mask = test_random_mask((int64_t[]){256, 20, 9}, densities[i]);
        check_components(&mask, 1 + (int)i);
        check_holes(&mask);
    }
}

/* One path winds along z through all of each second column, so every join matters. */
static void a_snake_is_one_component_and_a_cut_makes_two(void **state) {
    enum { NX = 131, NY = 41, NZ = 90 };
    ctpipe_volume mask = test_volume(CTPIPE_UINT8, NX, NY, NZ);
    uint8_t(*voxels)[NY][NX] = mask.voxels;
    int end = 0;
    for (int y = 0; y < NY; y += 2)
        for (int step = 0; step < NX; step += 2) {
            int x = y % 4 ? NX - 1 - step : step;
            for (int z = 0; z < NZ; z++)
                voxels[z][y][x] = 1;
            end = NZ - 1 - end;
            if (step + 1 < NX)
                voxels[end][y][y % 4 ? x - 1 : x + 1] = 1;
            else if (y + 1 < NY)
                voxels[end][y + 1][x] = 1;
        }
    const char *stages = "[{threshold: {min: 1}}, {components: {keep: 1}}]";
    assert_string_equal(test_apply(stages, &mask, NULL).results, "1 found=1\n1 kept=1\n");
    voxels[NZ / 2][10][64] = 0;
    assert_string_equal(test_apply(stages, &mask, NULL).results, "1 found=2\n1 kept=1\n");
    flood job = flooded(&mask, 1, 1, NO_AXIS);
    check("components: {keep: 1}", &job, 1, 0, 0);
}

/* Finding the body also keeps components by how much of them another mask covers. */
static void a_noisy_body_is_the_same_in_planned_memory(void **state) {
    enum { SIDE = 72, SLICES = 30 };
    ctpipe_volume scan = test_volume(CTPIPE_INT16, SIDE, SIDE, SLICES);
    test_arrange(&scan, (double[]){3, 3, 3}, 2);
    uint64_t seed = 5;
    for (int i = 0; i < SIDE * SIDE * SLICES; i++) {
        double radius = hypot(i % SIDE - SIDE / 2.0, i / SIDE % SIDE - SIDE / 2.0);
        bool is_wall = radius > 12 && radius < 26;
        ((int16_t *)scan.voxels)[i] = is_wall ? 40 : (int16_t)test_uniform(&seed, -1700, -100);
    }
    const char *stages = "[body_mask]";
    test_outcome spacious = test_apply(stages, &scan, NULL);
    test_outcome tight = run_in_planned_memory(stages, &scan);
    test_assert_same_voxels(&tight.volumes[CTPIPE_MASK], &spacious.volumes[CTPIPE_MASK], stages);
}

static void a_tie_goes_to_the_first_in_memory(void **state) {
    uint8_t voxels[] = {0, 1, 0, 1, 1, 0, 1, 1, 0, 1, 1, 1},
            kept[] = {0, 0, 0, 1, 1, 0, 0, 0, 0, 1, 1, 1};
    ctpipe_volume mask = test_volume(CTPIPE_UINT8, 1, 1, sizeof voxels);
    mask.voxels = voxels;
    assert_memory_equal(test_change_mask("components: {keep: 2}", &mask).voxels, kept, sizeof kept);
}

/* As a float32, 0.7 is a little less, and so are two such voxels than 0.686 mm^3. */
static void min_volume_is_inclusive_and_in_cubic_mm(void **state) {
    uint8_t voxels[] = {1, 0, 1, 1, 0}, kept[] = {0, 0, 1, 1, 0};
    ctpipe_volume mask = test_volume(CTPIPE_UINT8, sizeof voxels, 1, 1);
    mask.voxels = voxels;
    test_arrange(&mask, (double[]){0.7F, 0.7F, 0.7F}, 2);
    assert_memory_equal(test_change_mask("components: {min_volume: 0.686}", &mask).voxels, kept,
                        sizeof kept);
    test_outcome outcome =
        test_apply("[{threshold: {min: 1}}, {components: {min_volume: 0.687}}]", &mask, NULL);
    assert_contains(outcome.warnings, "empty_mask");
}

/* Slices 4 mm apart, each 3 mm beside the last: a spacing of 5 mm, and voxels of 4 mm^3. */
static void min_volume_counts_the_true_volume_of_sheared_voxels(void **state) {
    uint8_t voxels[] = {1, 1, 0, 1, 1, 1}, kept[] = {0, 0, 0, 1, 1, 1};
    ctpipe_volume mask = test_volume(CTPIPE_UINT8, sizeof voxels, 1, 1);
    mask.voxels = voxels;
    mask.grid.affine[1][2] = 3;
    mask.grid.affine[2][2] = 4;
    mask.grid.spacing[2] = 5;
    assert_memory_equal(test_change_mask("components: {min_volume: 9}", &mask).voxels, kept,
                        sizeof kept);
}

static void one_rule_is_needed(void **state) {
    ctpipe_volume mask = test_volume(CTPIPE_UINT8, 2, 2, 2);
    assert_contains(test_try("[{threshold: {min: 1}}, components]", &mask, NULL).error.message,
                    "give keep, min_volume or drop_border");
    assert_contains(
        test_try("[{threshold: {min: 1}}, {components: {keep: 1, min_volume: 2}}]", &mask, NULL)
            .error.message,
        "not both");
}

int main(void) {
    test_devices();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_masks_of_awkward_sizes),
        cmocka_unit_test(random_masks_that_span_many_tasks_and_blocks),
        cmocka_unit_test(empty_full_and_nearly_full_masks),
        cmocka_unit_test(a_snake_is_one_component_and_a_cut_makes_two),
        cmocka_unit_test(a_noisy_body_is_the_same_in_planned_memory),
        cmocka_unit_test(a_tie_goes_to_the_first_in_memory),
        cmocka_unit_test(min_volume_is_inclusive_and_in_cubic_mm),
        cmocka_unit_test(min_volume_counts_the_true_volume_of_sheared_voxels),
        cmocka_unit_test(one_rule_is_needed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
