#include "core/base/text.h"
#include "io/formats/nifti/write_header.h"
#include "tests/fuzz/fuzz.h"

#include <stdlib.h>

/* Exactly as much as is asked for, so that the sanitizer sees the first byte too many. */
static void *take(ct_allocator *self, size_t bytes, ctpipe_error *error) {
    void *buffer = NULL;
    fuzz_require(posix_memalign(&buffer, 64, bytes) == 0);
    return buffer;
}

static void give(ct_allocator *self, void *buffer) {
    free(buffer);
}

static void count_voxels(void *context, const void *voxels, ctpipe_type type, int64_t count) {
    *(int64_t *)context += count;
}

static void forget_count(void *context) {
    *(int64_t *)context = 0;
}

static void check_volume(const ct_scan *scan, const ctpipe_volume *volume, int64_t seen) {
    ctpipe_error error;
    fuzz_require(seen == ct_voxel_count(&volume->grid));
    fuzz_require(ct_grid_check(&volume->grid, CTPIPE_ERROR_INPUT, &error) == CTPIPE_OK);
    fuzz_require(scan->type_is_provisional || volume->type == scan->type);
    fuzz_require(!scan->settings.as_labels || ct_type_is_integer(volume->type));
    bool finite = true;
    for (int64_t i = 0; i < seen && volume->type == CTPIPE_FLOAT32; i++)
        finite &= isfinite(((const float *)volume->voxels)[i]) != 0;
    fuzz_require(finite);

    const void *header;
    size_t size;
    fuzz_require(ct_nifti_write_header(&volume->grid, volume->type, &scan->metadata, scan->warnings,
                                       &header, &size, &error) == CTPIPE_OK);
    fuzz_require(size % 16 == 0);
}

void fuzz_read_scan(const char *path, unsigned choice) {
    ctpipe_error error = {0};
    ct_allocator host = {.take = take, .give = give};
    ct_exec exec = {.host = &host, .error = &error, .simd = choice & 16 ? ct_simd_best() : 0};
    fuzz_require(ct_pool_new(1, &exec.pool, &error) == CTPIPE_OK);
    ct_read_settings settings = {.has_frame = choice & 1,
                                 .frame = (choice & 3) == 3,
                                 .as_labels = choice & 4,
                                 .replaces_non_finite = choice & 8,
                                 .non_finite = -1024,
                                 .takes_arrays = ct_array_extension(path) > 0};
    ct_arena arena = {0};
    ct_warnings warnings = {.arena = &arena};
    ct_scan scan;
    ctpipe_volume volume;
    int64_t seen = 0;
    ctpipe_status status =
        ct_scan_open(&(ct_source){path, NULL}, &settings, &warnings, &scan, &error);
    if (status == CTPIPE_OK)
        status = ct_scan_read(&exec, &scan, &(ct_voxel_observer){count_voxels, &seen, forget_count},
                              &volume);
    if (status == CTPIPE_OK) {
        check_volume(&scan, &volume, seen);
        give(&host, volume.voxels);
    } else {
        fuzz_require(status == CTPIPE_ERROR_INPUT && error.status == status);
        fuzz_require(strstr(error.message, "/scan.") != NULL);
    }
    ct_pool_free(exec.pool);
    ct_arena_free(&arena);
}
