#include "tests/support/scan_reading.h"

#include "core/base/text.h"
#include "io/file/path.h"
#include "kernels/statistics/range.h"

static void *keep(const void *bytes, size_t size) {
    return size > 0 ? memcpy(test_memory(size), bytes, size) : NULL;
}

typedef struct observed {
    ct_text bytes;
    ctpipe_type type;
} observed;

static void see(void *context, const void *voxels, ctpipe_type type, int64_t count) {
    observed *seen = context;
    assert_true(seen->type == CTPIPE_ABSENT || seen->type == type);
    seen->type = type;
    ct_text_append(&seen->bytes, voxels, (size_t)count * ct_type_size(type));
}

static void forget(void *context) {
    observed *seen = context;
    ct_text_free(&seen->bytes);
    *seen = (observed){0};
}

static void assert_files_summed(const ct_scan *scan) {
    for (size_t i = 0; i < scan->file_count; i++) {
        size_t file_size;
        const char *bytes = test_read(scan->files[i].path, &file_size);
        assert_int_equal(scan->files[i].bytes, file_size);
        assert_string_equal(scan->files[i].checksum.text, ct_checksum_of(bytes, file_size).text);
    }
}

/* Holds the reader to what io/formats/scan.h promises about the observer, the type and the files.
 */
static void read_voxels(ct_exec *exec, test_scan *result) {
    observed seen = {0};
    ctpipe_volume volume;
    ct_scan *scan = &result->scan;
    if (ct_scan_read(exec, scan, &(ct_voxel_observer){see, &seen, forget}, &volume) == CTPIPE_OK) {
        size_t size = ct_volume_bytes(&volume.grid, volume.type);
        assert_true(scan->type_is_provisional || volume.type == scan->type);
        assert_true(size <= ct_volume_bytes(&scan->grid, scan->type) && size <= scan->peak_bytes);
        assert_int_equal(seen.type, volume.type);
        assert_int_equal(seen.bytes.length, size);
        if (strcmp(scan->format, "NumPy") != 0)
            assert_true(memcmp(seen.bytes.data, volume.voxels, size) == 0);
        assert_files_summed(scan);
        result->volume = volume;
        result->volume.voxels = keep(volume.voxels, size);
        exec->host->give(exec->host, volume.voxels);
    } else {
        result->error = *exec->error;
    }
    ct_text_free(&seen.bytes);
}

/* What a device takes must be what the host gave. */
static bool read_on_device(const char *path, const ct_read_settings *settings,
                           const test_scan *host) {
    ct_exec *exec = test_exec_new("cuda", 1, CT_SIMD_PLAIN);
    ct_arena arena = {0};
    ct_warnings warnings = {.arena = &arena};
    ct_scan scan;
    ct_view view;
    assert_ok(ct_scan_open(&(ct_source){path, NULL}, settings, &warnings, &scan, exec->error),
              exec->error);
    bool is_taken = ct_scan_read_on_device(exec, &scan, &view);
    assert_int_equal(exec->error->status, CTPIPE_OK);
    if (is_taken) {
        assert_ok(host->error.status, &host->error);
        assert_string_equal(test_warning_lines(&warnings), host->warnings);
        assert_files_summed(&scan);
        ct_view expected = ct_view_of(&host->volume);
        ct_exec on_host = ct_exec_on_host(exec);
        assert_ok(ct_find_range(&on_host, &expected), exec->error);
        assert_true(view.type == expected.type && view.stored.type == expected.type);
        assert_true(view.min == expected.min && view.max == expected.max);
        size_t size = ct_volume_bytes(&view.stored.grid, view.type);
        void *voxels = ct_host_scratch(exec, size);
        assert_ok(ct_fetch(exec, voxels, view.stored.voxels, size), exec->error);
        assert_true(host->volume.voxels && memcmp(voxels, host->volume.voxels, size) == 0);
        exec->device->give(exec->device, view.stored.voxels);
    }
    ct_arena_free(&arena);
    test_exec_free(exec);
    return is_taken;
}

static test_scan try_at_width(const char *path, const ct_read_settings *settings, ct_simd simd) {
    test_scan result = {0};
    ct_arena arena = {0};
    ct_warnings warnings = {.arena = &arena};
    ct_read_settings chosen = *settings;
    chosen.takes_arrays |= ct_array_extension(path) > 0;
    ctpipe_status status =
        ct_scan_open(&(ct_source){path, NULL}, &chosen, &warnings, &result.scan, &result.error);
    result.opened = status == CTPIPE_OK;
    if (result.opened) {
        ct_exec *exec = test_exec_new("cpu", 1, simd);
        read_voxels(exec, &result);
        test_exec_free(exec);
        ct_metadata *metadata = &result.scan.metadata;
        metadata->extensions = keep(metadata->extensions, metadata->extension_bytes);
    }
    result.warnings = test_warning_lines(&warnings);
    ct_arena_free(&arena);
    result.scan.warnings = NULL;
    return result;
}

test_scan test_scan_try(const char *path, const ct_read_settings *settings) {
    const ct_read_settings defaults = {0};
    settings = settings ? settings : &defaults;
    test_scan plain = try_at_width(path, settings, CT_SIMD_PLAIN);
    for (ct_simd simd = CT_SIMD_AVX2; simd <= ct_simd_best() && plain.opened; simd++) {
        test_scan wide = try_at_width(path, settings, simd);
        assert_string_equal(wide.error.message, plain.error.message);
        assert_string_equal(wide.warnings, plain.warnings);
        assert_int_equal(wide.volume.type, plain.volume.type);
        if (wide.volume.voxels && plain.volume.voxels)
            assert_true(memcmp(wide.volume.voxels, plain.volume.voxels,
                               ct_volume_bytes(&plain.volume.grid, plain.volume.type)) == 0);
    }
    if (plain.opened && plain.scan.device_read_bytes > 0 && strcmp(test_device(), "cuda") == 0)
        plain.by_device = read_on_device(path, settings, &plain);
    return plain;
}

test_scan test_scan_read(const char *path, const ct_read_settings *settings) {
    test_scan result = test_scan_try(path, settings);
    assert_ok(result.error.status, &result.error);
    return result;
}

test_scan test_scan_refused(const char *path, const ct_read_settings *settings, const char *cause) {
    test_scan result = test_scan_try(path, settings);
    assert_contains(result.error.message, cause);
    assert_contains(result.error.message, ct_path_name(path));
    assert_int_equal(result.error.status, CTPIPE_ERROR_INPUT);
    return result;
}

void test_assert_values(const ctpipe_volume *volume, ctpipe_type type, const double *values) {
    assert_string_equal(ct_type_name(volume->type), ct_type_name(type));
    bool colour = ct_type_is_colour(type);
    int64_t count = ct_voxel_count(&volume->grid) * (colour ? (int64_t)ct_type_size(type) : 1);
    for (int64_t i = 0; i < count; i++) {
        double expected = type == CTPIPE_FLOAT32 ? (float)values[i] : values[i];
        double found = ct_load_double(volume->voxels, colour ? CTPIPE_UINT8 : type, i);
        if (found != expected)
            fail_msg("value %lld is %.17g, not %.17g", (long long)i, found, expected);
    }
}

void test_assert_affine(const ctpipe_grid *grid, const double affine[12], double tolerance) {
    for (int i = 0; i < 12; i++)
        if (!(fabs(grid->affine[i / 4][i % 4] - affine[i]) <= tolerance))
            fail_msg("affine[%d][%d] is %.17g, not %.17g", i / 4, i % 4, grid->affine[i / 4][i % 4],
                     affine[i]);
}
