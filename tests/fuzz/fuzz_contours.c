/* The rasteriser, held against a test of each voxel's centre on its own. The first bytes give the
 * grid, and the rest are contours. */
#include "io/voxels/contours.h"
#include "tests/fuzz/fuzz.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { STRUCTURES = 3, MAX_CONTOURS = 24, MAX_POINTS = 16, HEADER_BYTES = 4 };
/* In a contour's first byte, beside its structure and its number of points. */
enum { IS_RAW = 0x80 };

typedef struct input {
    const uint8_t *at, *end;
} input;

static void take(input *in, void *bytes, size_t size) {
    size_t there = CT_MIN(size, (size_t)(in->end - in->at));
    memset(bytes, 0, size);
    memcpy(bytes, in->at, there);
    in->at += there;
}

/* Tame contours are in sixteenths of a voxel and lie in a slice, so that the answer is known
 * exactly. Raw ones are any doubles at all. */
typedef struct sketch {
    ct_contour contours[MAX_CONTOURS];
    double points[MAX_CONTOURS][MAX_POINTS][3];
    int16_t sixteenths[MAX_CONTOURS][MAX_POINTS][2];
    int8_t planes[MAX_CONTOURS];
    size_t count;
    bool has_raw;
} sketch;

static void take_contour(input *in, const ct_planes *planes, sketch *all) {
    size_t k = all->count++;
    uint8_t head;
    take(in, &head, 1);
    take(in, &all->planes[k], 1);
    ct_contour *contour = &all->contours[k];
    *contour = (ct_contour){(head >> 4 & 7) % STRUCTURES, all->points[k], head % MAX_POINTS};
    all->has_raw |= head & IS_RAW;
    for (size_t i = 0; i < contour->count; i++) {
        double *point = contour->points[i];
        int16_t *place = all->sixteenths[k][i];
        if (head & IS_RAW) {
            take(in, point, sizeof contour->points[i]);
            continue;
        }
        take(in, place, sizeof all->sixteenths[k][i]);
        int plane = (int)all->planes[k];
        double height =
            plane >= 0 && plane < planes->count ? ct_planes_height(planes, plane) : plane * 100.0;
        ct_grid_world(&planes->grid, (double[]){place[0] / 16.0, place[1] / 16.0, height}, point);
        point[0] = -point[0];
        point[1] = -point[1];
    }
}

/* Counts, in whole numbers, the edges that pass at or to the left of the centre. */
static bool is_inside(const sketch *all, size_t structure, int64_t x, int64_t y, int64_t plane) {
    bool inside = false;
    for (size_t k = 0; k < all->count; k++) {
        size_t count = all->contours[k].count;
        if (all->contours[k].structure != structure || all->planes[k] != plane)
            continue;
        for (size_t i = 0; i < count; i++) {
            const int16_t *a = all->sixteenths[k][i], *b = all->sixteenths[k][(i + 1) % count];
            if ((a[1] <= 16 * y) == (b[1] <= 16 * y))
                continue;
            int64_t side = (16 * x - a[0]) * (b[1] - a[1]) - (16 * y - a[1]) * (b[0] - a[0]);
            inside ^= b[1] > a[1] ? side >= 0 : side <= 0;
        }
    }
    return inside;
}

/* `labels` is NULL after a refusal, which is right only if a structure has no voxel. */
static void check(const sketch *all, const ct_planes *planes, size_t structures,
                  const uint8_t *labels) {
    const int64_t *size = planes->grid.size;
    unsigned seen = 0;
    for (int64_t i = 0; i < size[0] * size[1] * size[2]; i++) {
        int64_t plane = ct_plane_of_slice(planes, i / size[0] / size[1]);
        size_t expected = 0;
        for (size_t k = 0; k < structures; k++) {
            if (is_inside(all, k, i % size[0], i / size[0] % size[1], plane)) {
                expected = k + 1;
                seen |= 1U << k;
            }
        }
        fuzz_require(!labels || labels[i] == expected);
    }
    fuzz_require((seen == (1U << structures) - 1) == (labels != NULL));
}

static ct_planes take_planes(input *in) {
    static const double heights[] = {0, 1, 1.25, 1.5, 4}; /* no slice takes the third */
    static const int64_t nearest[] = {0, 1, 3, 4, 4};
    uint8_t head[HEADER_BYTES];
    take(in, head, sizeof head);
    bool is_uneven = head[3] & 1;
    int64_t size[3] = {head[0] % 140 + 1, head[1] % 12 + 1, is_uneven ? 5 : head[2] % 3 + 1};
    ctpipe_grid grid = ct_grid_make(size, (double[]){0.7, 0.9, 2.5});
    grid.affine[0][3] = -31.3;
    grid.affine[1][2] = head[3] & 2 ? 0.8 : 0; /* gantry tilt */
    grid.affine[0][0] *= head[3] & 4 ? -1 : 1;
    grid.affine[2][0] = head[3] & 8 ? 0.2 : 0;
    ct_planes planes = ct_planes_of_grid(&grid);
    if (is_uneven) {
        planes.count = CT_COUNT(heights);
        planes.heights = heights;
        planes.nearest = nearest;
    }
    return planes;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static ct_exec *exec;
    static sketch all;
    if (!exec)
        exec = test_exec_new("cpu", 1, CT_SIMD_PLAIN);
    input in = {data, data + size};
    ct_planes planes = take_planes(&in);
    all.count = all.has_raw = 0;
    size_t structures = 1;
    while (in.at < in.end && all.count < MAX_CONTOURS) {
        take_contour(&in, &planes, &all);
        structures = CT_MAX(structures, all.contours[all.count - 1].structure + 1);
    }

    ct_arena arena = {0};
    ct_warnings warnings = {.arena = &arena};
    ct_scan scan = {.path = "contours", .grid = planes.grid, .frames = 1, .warnings = &warnings};
    static const char *const names[STRUCTURES] = {"a", "b", "c"};
    static const ct_segment entries[] = {{1, names, 1}, {2, names + 1, 1}, {3, names + 2, 1}};
    const ct_segments segments = {entries, structures, false};
    scan.settings = (ct_read_settings){.as_labels = true, .segments = &segments};
    ct_structures drawn = {.are_drawn = true};
    scan.structures = &drawn;
    for (size_t k = 0; k < structures && k < STRUCTURES; k++)
        fuzz_require(ct_structure_add(&scan, (ct_structure){.name = names[k]}, exec->error) ==
                     CTPIPE_OK);
    fuzz_require(ct_choose_structures(&scan, exec->error) == CTPIPE_OK);
    ctpipe_volume labels = {0};
    ctpipe_status status =
        ct_paint_contours(exec, &scan, &planes, all.contours, all.count, NULL, &labels);
    fuzz_require(status == CTPIPE_OK || status == CTPIPE_ERROR_INPUT);
    if (!all.has_raw)
        check(&all, &planes, structures, labels.voxels);
    exec->host->give(exec->host, labels.voxels);
    ct_arena_free(&arena);
    return 0;
}

/* Random polygons, half of whose corners lie on voxel centres, on every kind of grid. */
void fuzz_make_seeds(void) {
    uint64_t seed = 1;
    for (uint8_t kind = 0; kind < 32; kind++) {
        ct_text bytes = {0};
        ct_text_append(&bytes, (uint8_t[]){(uint8_t)(kind % 3 * 32 + 63), 11, 2, kind},
                       HEADER_BYTES);
        for (int k = 0; k < 8; k++) {
            int count = 3 + k;
            ct_text_append(&bytes, (uint8_t[]){(uint8_t)(k % 2 << 4 | count), k % 3}, 2);
            for (int i = 0; i < 2 * count; i++) {
                int place = (int)test_uniform(&seed, -40, i % 2 ? 240 : 2200);
                ct_text_append(&bytes, &(int16_t){(int16_t)(i & 2 ? place : place / 16 * 16)}, 2);
            }
        }
        if (kind >= 28) {
            const double odd[] = {NAN, 1e300, 1e8, 0};
            ct_text_append(&bytes, (uint8_t[]){IS_RAW | 3, 0}, 2);
            ct_text_append(&bytes, (double[9]){odd[kind % 4], 0, 0, 30, -8, 0, 0, -8, 0}, 72);
        }
        fuzz_require(!bytes.failed);
        fuzz_seed(bytes.data, bytes.length);
        ct_text_free(&bytes);
    }
}
