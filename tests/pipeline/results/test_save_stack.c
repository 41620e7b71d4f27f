/* Several volumes in one file, read back with zlib and niftilib's header layout. */
#include "tests/support/gzip.h"

#include <nifti1.h>
#include <zlib.h>

enum { COUNT = 3, NX = 131, NY = 67, NZ = 33 };

typedef struct source {
    ct_exec *exec;
    ctpipe_volume all; /* the volumes, one above the other */
    int64_t failing;
    const struct ct_scratch_entry *scratch_at_first;
} source;

/* Makes each volume in scratch, which must have gone when the next is asked for. */
static ctpipe_status next_volume(void *context, int64_t index, ct_view *view) {
    source *from = context;
    if (index == from->failing)
        return ct_fail(from->exec->error, CTPIPE_ERROR_INPUT, "no such volume");
    if (index == 0)
        from->scratch_at_first = from->exec->scratch;
    assert_ptr_equal(from->exec->scratch, from->scratch_at_first);
    ctpipe_volume volume = from->all;
    volume.grid.size[2] = NZ;
    size_t bytes = test_volume_bytes(&volume);
    const void *table = ct_table(from->exec, (char *)from->all.voxels + index * bytes, bytes);
    volume.voxels = ct_scratch(from->exec, bytes);
    *view = ct_view_of(&volume);
    return ct_copy(from->exec, volume.voxels, table, bytes);
}

static ctpipe_status save(const char *path, const ctpipe_volume *all, int64_t failing) {
    source from = {test_exec_new(test_device(), 2, ct_simd_best()), *all, failing, NULL};
    ctpipe_grid grid = all->grid;
    grid.size[2] = NZ;
    ct_arena arena = {0};
    ctpipe_status status = ct_save_stack_file(from.exec, &grid, all->type,
                                              &(ct_stack){COUNT, next_volume, &from, NULL}, path,
                                              &(ct_warnings){.arena = &arena});
    ct_arena_free(&arena);
    test_exec_free(from.exec);
    return status;
}

/* Returns the header. gzread checks the CRC, and passes plain files through. */
static const char *assert_ends_in(const char *path, size_t header_size, const ctpipe_volume *all) {
    size_t size = header_size + test_volume_bytes(all);
    char *bytes = test_memory(size + 1);
    gzFile file = gzopen(path, "rb");
    assert_int_equal(gzread(file, bytes, size + 1), size);
    assert_int_equal(gzclose(file), Z_OK);
    assert_true(memcmp(bytes + header_size, all->voxels, size - header_size) == 0);
    return bytes;
}

static void a_nifti_gets_a_fourth_axis(void **state) {
    ctpipe_volume all = test_patchwork(CTPIPE_INT16, NX, NY, NZ * COUNT);
    for (int gzipped = 0; gzipped < 2; gzipped++) {
        const char *path = test_format("%s/stack.nii%s", test_folder(), gzipped ? ".gz" : "");
        assert_int_equal(save(path, &all, -1), CTPIPE_OK);
        assert_int_equal(test_read(path, NULL)[0] == 0x1f, gzipped);
        const nifti_1_header *header = (const void *)assert_ends_in(path, 352, &all);
        const short dim[8] = {4, NX, NY, NZ, COUNT, 1, 1, 1};
        assert_memory_equal(header->dim, dim, sizeof dim);
    }
}

static void an_array_gets_a_first_axis(void **state) {
    ctpipe_volume all = test_patchwork(CTPIPE_FLOAT32, NX, NY, NZ * COUNT);
    const char *path = test_format("%s/stack.npy", test_folder());
    assert_int_equal(save(path, &all, -1), CTPIPE_OK);
    assert_contains(assert_ends_in(path, 128, &all) + 10, "'shape': (3, 33, 67, 131), }");
}

/* zlib may refer back within a volume, but never into the one before. */
static void small_compression_starts_anew_with_each_volume(void **state) {
    ctpipe_volume all = test_patchwork(CTPIPE_INT32, NX, NY, NZ * COUNT);
    source from = {test_exec_new(test_device(), 2, ct_simd_best()), all, -1, NULL};
    const char *path = test_format("%s/stack.gz", test_folder());
    ctpipe_error *error = from.exec->error;
    ct_outfile *file;
    assert_ok(ct_outfile_create(path, path, &file, error), error);
    ctpipe_status status =
        ct_save_stack(from.exec, "odd", 3, &(ct_stack){COUNT, next_volume, &from, NULL},
                      CT_COMPRESSION_SMALL, file);
    assert_ok(ct_outfile_finish(file, status, NULL, error), error);
    test_exec_free(from.exec);
    assert_ends_in(path, 3, &all);
}

static void a_failed_volume_leaves_the_old_file(void **state) {
    ctpipe_volume all = test_volume(CTPIPE_UINT8, NX, NY, NZ * COUNT);
    const char *path = test_write_text(test_format("%s/stack.npy", test_folder()), "old");
    assert_int_equal(save(path, &all, COUNT - 1), CTPIPE_ERROR_INPUT);
    assert_string_equal(test_read(path, NULL), "old");
}

int main(void) {
    test_devices();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_nifti_gets_a_fourth_axis),
        cmocka_unit_test(an_array_gets_a_first_axis),
        cmocka_unit_test(small_compression_starts_anew_with_each_volume),
        cmocka_unit_test(a_failed_volume_leaves_the_old_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
