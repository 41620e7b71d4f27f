/* Scans large enough to be unpacked in pieces, and what sends them to the general reader. The
 * observer, the file's checksum and a device's reading are checked by test_scan_try. */
#include "tests/support/gunzip.h"
#include "tests/support/scan_reading.h"

#include <math.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

enum { NX = 251, NY = 199, NZ = 25, VOXELS = NX * NY * NZ };
enum {
    NIFTI_INT16 = 4,
    NIFTI_INT32 = 8,
    NIFTI_FLOAT32 = 16,
    NIFTI_FLOAT64 = 64,
    NIFTI_UINT16 = 512
};

static double *values;
static test_bytes plain, packed;

static test_nifti large_nifti(int datatype) {
    test_nifti nifti = test_nifti_default();
    memcpy(nifti.dim, (int64_t[]){3, NX, NY, NZ}, 4 * sizeof(int64_t));
    nifti.datatype = datatype;
    return nifti;
}

static test_bytes pack(test_bytes bytes) {
    return test_pack(bytes, (test_packing){1, Z_DEFAULT_STRATEGY, 8, 0, 0});
}

static const char *path_of(test_bytes file) {
    return test_write_bytes(test_folder(), "scan.nii.gz", file);
}

static int make_scan(void **state) {
    uint64_t seed = 7;
    values = test_memory(VOXELS * sizeof *values);
    for (size_t i = 0; i < VOXELS; i++)
        values[i] = (double)(test_random(&seed) % 2000) - 1000;
    test_nifti nifti = large_nifti(NIFTI_INT16);
    plain = test_nifti_file(&nifti, values);
    packed = pack(plain);
    return 0;
}

static void assert_by_device(const test_scan *read, bool expected) {
    assert_int_equal(read->by_device, expected && strcmp(test_device(), "cuda") == 0);
}

static test_scan assert_read(test_bytes file, bool in_pieces, const char *warning) {
    test_scan read = test_scan_read(path_of(file), NULL);
    assert_int_equal(read.scan.read_in_pieces, in_pieces);
    test_assert_values(&read.volume, CTPIPE_INT16, values);
    if (warning)
        assert_contains(read.warnings, warning);
    else
        assert_string_equal(read.warnings, "");
    return read;
}

static void one_member_is_read_in_pieces(void **state) {
    test_scan read = assert_read(packed, true, NULL);
    assert_by_device(&read, true);
}

static void a_device_takes_the_common_encodings_and_leaves_the_rest(void **state) {
    const struct {
        int datatype;
        double lowest, slope, intercept; /* the stored values span 2,000 */
        bool big_endian;
        ctpipe_type type;
        bool by_device;
    } rows[] = {
        {NIFTI_UINT16, 60000, 1, 0, false, CTPIPE_UINT16, true},
        {NIFTI_INT32, 1 << 30, 1, 0, false, CTPIPE_INT32, true},
        {NIFTI_FLOAT32, 0.25, 1, 0, false, CTPIPE_FLOAT32, true},
        {NIFTI_INT16, 0, 1, -1024, false, CTPIPE_INT16, true},
        {NIFTI_INT16, 0, 1, -32768, false, CTPIPE_INT16, true},
        {NIFTI_UINT16, 63536, 1, -32768, false, CTPIPE_INT16, true},
        {NIFTI_INT16, 0, 1, -32769, false, CTPIPE_INT32, false},
        {NIFTI_UINT16, 63536, 1, -32767, false, CTPIPE_INT32, false},
        {NIFTI_INT16, 0, 0.5, 0, false, CTPIPE_FLOAT32, false},
        {NIFTI_INT16, 0, 1, 0, true, CTPIPE_INT16, false},
    };
    double *stored = test_memory(VOXELS * sizeof *stored),
           *real = test_memory(VOXELS * sizeof *real);
    for (size_t row = 0; row < CT_COUNT(rows); row++) {
        test_nifti nifti = large_nifti(rows[row].datatype);
        nifti.slope = rows[row].slope;
        nifti.intercept = rows[row].intercept;
        nifti.big_endian = rows[row].big_endian;
        for (size_t i = 0; i < VOXELS; i++) {
            stored[i] = values[i] + 1000 + rows[row].lowest;
            real[i] = stored[i] * rows[row].slope + rows[row].intercept;
        }
        test_scan read = test_scan_read(path_of(pack(test_nifti_file(&nifti, stored))), NULL);
        test_assert_values(&read.volume, rows[row].type, real);
        assert_by_device(&read, rows[row].by_device);
    }
}

static void voxels_that_parts_split_are_put_together(void **state) {
    test_nifti nifti = large_nifti(NIFTI_FLOAT64);
    nifti.big_endian = true;
    assert_read(pack(test_nifti_file(&nifti, values)), true, NULL);
}

static void a_frame_is_picked_out(void **state) {
    test_nifti nifti = large_nifti(NIFTI_INT16);
    nifti.dim[0] = 4;
    nifti.dim[3] = nifti.dim[4] = 5;
    const char *path = path_of(pack(test_nifti_file(&nifti, values)));
    for (int frame = 0; frame < 5; frame += 2) {
        test_scan read =
            test_scan_read(path, &(ct_read_settings){.has_frame = true, .frame = frame});
        assert_true(read.scan.read_in_pieces);
        assert_by_device(&read, true);
        test_assert_values(&read.volume, CTPIPE_INT16, values + frame * VOXELS / 5);
    }
}

static void other_whole_files_go_to_the_general_reader(void **state) {
    test_bytes rest = {plain.data + 100001, plain.size - 100001};
    assert_read(test_join(pack((test_bytes){plain.data, 100001}), pack(rest)), false, NULL);
    assert_read(test_join(packed, test_bytes_of(NULL, 512)), false, NULL);
    assert_read(pack(test_join(plain, test_text_bytes("more"))), false, "trailing_data");
    assert_read(test_pack(plain, (test_packing){0, .memory = 8}), false, NULL);
}

/* The second member's trailer fits, so the first is read to its end before the doubt comes. */
static void a_late_fallback_starts_the_observer_again(void **state) {
    assert_read(test_join(packed, packed), false, "trailing_data");
}

static void broken_files_get_the_general_readers_messages(void **state) {
    test_scan_refused(path_of((test_bytes){packed.data, packed.size - 3}), NULL, "cut short");
    test_bytes damaged = test_bytes_of(packed.data, packed.size);
    damaged.data[packed.size - 6] ^= 1;
    test_scan_refused(path_of(damaged), NULL, "its checksum (CRC) or length does not match");
    damaged.data[packed.size - 6] ^= 1;
    damaged.data[packed.size / 2] ^= 1;
    test_scan_refused(path_of(damaged), NULL, "the compressed data is corrupt");
}

static void a_bad_voxel_is_named_or_replaced(void **state) {
    double last = values[VOXELS - 1];
    values[VOXELS - 1] = NAN;
    test_nifti nifti = large_nifti(NIFTI_FLOAT32);
    const char *path = path_of(pack(test_nifti_file(&nifti, values)));
    values[VOXELS - 1] = last;
    test_scan_refused(path, NULL, "voxel (250, 198, 24) is NaN");
    test_scan read =
        test_scan_read(path, &(ct_read_settings){.replaces_non_finite = true, .non_finite = last});
    assert_true(read.scan.read_in_pieces);
    assert_contains(read.warnings, "in 1 of its voxels");
    test_assert_values(&read.volume, CTPIPE_FLOAT32, values);
}

/* A reading that something disturbs once the first voxels have come, or that lacks memory. */
typedef struct disturbed {
    ct_allocator allocator, *real;
    int buffers_left;
    const char *path;
    off_t new_size; /* 0: the file is left alone */
    int truncated;
} disturbed;

static void *take_or_fail(ct_allocator *self, size_t bytes, ctpipe_error *error) {
    disturbed *d = (disturbed *)self;
    if (d->buffers_left-- > 0)
        return d->real->take(d->real, bytes, error);
    (void)ct_fail_memory(error);
    return NULL;
}

static void give_back(ct_allocator *self, void *buffer) {
    disturbed *d = (disturbed *)self;
    d->real->give(d->real, buffer);
}

static void resize_file(void *context, const void *voxels, ctpipe_type type, int64_t count) {
    disturbed *d = context;
    if (d->new_size > 0 && !d->truncated)
        d->truncated = truncate(d->path, d->new_size) == 0;
}

static void forget_nothing(void *context) {}

static ctpipe_error read_disturbed(int buffers, off_t new_size, bool in_pieces) {
    ct_exec *exec = test_exec_new("cpu", 3, ct_simd_best());
    disturbed d = {
        {take_or_fail, give_back, NULL}, exec->host, buffers, path_of(packed), new_size, 0};
    exec->host = &d.allocator;
    ct_arena arena = {0};
    ct_warnings warnings = {.arena = &arena};
    ct_scan scan;
    assert_ok(ct_scan_open(&(ct_source){.path = d.path}, &(ct_read_settings){0}, &warnings, &scan,
                           exec->error),
              exec->error);
    ctpipe_volume volume;
    if (ct_scan_read(exec, &scan, &(ct_voxel_observer){resize_file, &d, forget_nothing}, &volume) ==
        CTPIPE_OK) {
        test_assert_values(&volume, CTPIPE_INT16, values);
        exec->host->give(exec->host, volume.voxels);
    }
    assert_int_equal(scan.read_in_pieces, in_pieces);
    ctpipe_error error = *exec->error;
    exec->host = d.real;
    test_exec_free(exec);
    ct_arena_free(&arena);
    return error;
}

static void a_file_that_changes_meanwhile_is_refused(void **state) {
    assert_contains(read_disturbed(9, (off_t)packed.size / 2, false).message, "changed");
    assert_contains(read_disturbed(9, (off_t)packed.size + 1, false).message, "changed");
}

static void without_memory_for_workers_the_general_reader_serves(void **state) {
    assert_int_equal(read_disturbed(1, 0, false).status, CTPIPE_OK);
    assert_int_equal(read_disturbed(2, 0, false).status, CTPIPE_OK);
    assert_int_equal(read_disturbed(9, 0, true).status, CTPIPE_OK);
}

int main(void) {
    test_devices();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_member_is_read_in_pieces),
        cmocka_unit_test(a_device_takes_the_common_encodings_and_leaves_the_rest),
        cmocka_unit_test(voxels_that_parts_split_are_put_together),
        cmocka_unit_test(a_frame_is_picked_out),
        cmocka_unit_test(other_whole_files_go_to_the_general_reader),
        cmocka_unit_test(a_late_fallback_starts_the_observer_again),
        cmocka_unit_test(broken_files_get_the_general_readers_messages),
        cmocka_unit_test(a_bad_voxel_is_named_or_replaced),
        cmocka_unit_test(a_file_that_changes_meanwhile_is_refused),
        cmocka_unit_test(without_memory_for_workers_the_general_reader_serves),
    };
    return cmocka_run_group_tests(tests, make_scan, NULL);
}
