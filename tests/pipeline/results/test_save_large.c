/* Past 4 GiB, where gzip's length wraps and a device works in several slabs. */
#include "tests/support/gzip.h"

#include <stdio.h>
#include <sys/mman.h>
#include <zlib.h>

static const int64_t size[3] = {1025, 1023, 1025};
static const char header[] = "header";
/* The volume is zeros but for one voxel in this many, which holds its own number. */
enum { MARK_EVERY = 16000001 };

static ctpipe_status mark(ct_exec *exec, int32_t *voxels, int64_t count) {
    for (int64_t at = 0; at < count; at += MARK_EVERY) {
        int32_t value = (int32_t)at + 1;
        if (exec->stream)
            CT_TRY(ct_stream_upload(exec->stream, voxels + at, &value, sizeof value, exec->error));
        else
            voxels[at] = value;
    }
    return CTPIPE_OK;
}

/* On the host, pages that are only read take no memory. */
static void *zeros(ct_exec *exec, size_t bytes) {
    if (!exec->stream) {
        void *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        return pages == MAP_FAILED ? NULL : pages;
    }
    void *voxels = ct_scratch(exec, bytes);
    if (voxels)
        assert_ok(ct_fill(exec, voxels, 0, bytes), exec->error);
    return voxels;
}

static void assert_marks(const char *path, int64_t count) {
    gzFile file = gzopen(path, "rb");
    assert_non_null(file);
    char start[sizeof header];
    assert_int_equal(gzread(file, start, sizeof start), sizeof start);
    assert_string_equal(start, header);
    int32_t *voxels = test_memory(4 * MARK_EVERY), *none = test_memory(4 * MARK_EVERY);
    for (int64_t at = 0; at < count; at += MARK_EVERY) {
        int bytes = gzread(file, voxels, 4 * MARK_EVERY);
        assert_int_equal(bytes, 4 * CT_MIN(count - at, MARK_EVERY));
        assert_int_equal(voxels[0], at + 1);
        assert_true(memcmp(voxels + 1, none, bytes - 4) == 0);
    }
    int problem;
    gzerror(file, &problem); /* zlib has checked the CRC and the length by now */
    assert_int_equal(problem, Z_OK);
    assert_true(gzeof(file));
    assert_int_equal(gzclose(file), Z_OK);
}

static void zlib_reads_it_back(void **state) {
    ctpipe_volume volume = {ct_grid_make(size, (double[]){1, 1, 1}), CTPIPE_INT32, NULL};
    size_t bytes = ct_volume_bytes(&volume.grid, volume.type);
    assert_true(bytes > UINT32_MAX);
    ct_exec *exec = test_exec_new(test_device(), 2, ct_simd_best());
    volume.voxels = zeros(exec, bytes);
    assert_non_null(volume.voxels);
    assert_ok(mark(exec, volume.voxels, ct_voxel_count(&volume.grid)), exec->error);

    const char *path = test_format("%s/large.gz", test_folder());
    ct_view view = ct_view_of(&volume);
    ct_outfile *file;
    assert_ok(ct_outfile_create(path, path, &file, exec->error), exec->error);
    ctpipe_status status =
        ct_save_voxels(exec, header, sizeof header, &view, CT_COMPRESSION_FAST, file);
    assert_ok(ct_outfile_finish(file, status, NULL, exec->error), exec->error);
    test_exec_free(exec);
    assert_marks(path, ct_voxel_count(&volume.grid));
}

int main(void) {
    test_devices();
#ifdef __SANITIZE_ADDRESS__
    puts("skipped: too slow under AddressSanitizer");
    return TEST_SKIPPED;
#endif
    const struct CMUnitTest tests[] = {cmocka_unit_test(zlib_reads_it_back)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
