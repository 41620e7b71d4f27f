/* The pool, buffers, text, limits and orientations. */
#include "core/base/system.h"
#include "core/base/text.h"
#include "core/exec/buffers.h"
#include "tests/support/support.h"

#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct relay {
    _Atomic int64_t turn, cancel_at;
    atomic_bool threads[4], clash;
} relay;

/* Each range waits for the one before it, as the gzip writer's do. */
static void pass_on(void *context, int64_t begin, int64_t end, int thread) {
    relay *race = context;
    if (atomic_exchange(&race->threads[thread], true))
        race->clash = true;
    while (race->turn != begin)
        sched_yield();
    race->threads[thread] = false;
    race->turn = end;
}

static bool is_past_the_mark(void *user) {
    return ((relay *)user)->turn >= ((relay *)user)->cancel_at;
}

static void ranges_that_wait_for_each_other_survive_a_cancel(void **state) {
    ct_exec *exec = test_exec_new("cpu", 4, CT_SIMD_PLAIN);
    for (int64_t mark = 0; mark <= 120; mark += 10) {
        relay race = {.cancel_at = mark};
        exec->cancel = (ct_cancel){is_past_the_mark, &race};
        assert_int_equal(ct_parallel(exec, 101, 3, pass_on, &race),
                         mark <= 101 ? CTPIPE_ERROR_CANCELLED : CTPIPE_OK);
        assert_in_range(race.turn, CT_MIN(mark, 101), CT_MIN(mark + 5 * 3, 101));
        assert_false(race.clash);
    }
    test_exec_free(exec);
}

static void buffers_are_reused_within_their_limit(void **state) {
    ct_buffers buffers = ct_buffers_make();
    ct_allocator *from = &buffers.allocator;
    ctpipe_error error;
    assert_null(from->take(from, SIZE_MAX - 8, &error));
    assert_int_equal(error.status, CTPIPE_ERROR_MEMORY);
    if (CT_ADDRESS_SANITIZER)
        skip();
    ct_buffers_keep(&buffers, 10 * CT_MIB);
    void *first = from->take(from, 6 * CT_MIB, &error);
    from->give(from, first);
    assert_ptr_equal(from->take(from, 5 * CT_MIB, &error), first);
    from->give(from, first);
    void *larger = from->take(from, 8 * CT_MIB, &error);
    assert_int_equal(buffers.idle_bytes, 0);
    from->give(from, larger);
    ct_buffers_keep(&buffers, 0);
    assert_int_equal(buffers.live_bytes + buffers.idle_bytes, 0);
}

static bool system_can_populate(void) {
#ifdef MADV_POPULATE_WRITE
    return madvise(NULL, 0, MADV_POPULATE_WRITE) == 0;
#else
    return false;
#endif
}

static bool is_resident(char *byte) {
    unsigned char flags;
    assert_int_equal(mincore(byte - (uintptr_t)byte % (uintptr_t)getpagesize(), 1, &flags), 0);
    return flags & 1;
}

static void populating_keeps_the_contents_and_stays_within_bounds(void **state) {
    ct_buffers buffers = ct_buffers_make();
    ct_allocator *from = &buffers.allocator;
    ctpipe_error error;
    if (CT_ADDRESS_SANITIZER || !system_can_populate())
        skip();
    char *bytes = from->take(from, 4 * CT_HUGE_PAGE, &error), *end = bytes + 7 * CT_HUGE_PAGE / 2;
    bytes[CT_HUGE_PAGE] = 7;
    assert_false(is_resident(bytes + 2 * CT_HUGE_PAGE));
    for (char *at = bytes; at < end; at += CT_HUGE_PAGE)
        ct_buffer_populate(at, end);
    assert_int_equal(bytes[CT_HUGE_PAGE], 7);
    assert_true(is_resident(bytes + 2 * CT_HUGE_PAGE));
    assert_false(is_resident(bytes + 3 * CT_HUGE_PAGE));
    from->give(from, bytes);
}

static void numbers_and_names_are_spelled_safely(void **state) {
    assert_string_equal(ct_number(0.1).text, "0.1");
    /* Numbers of few digits take a short cut, which must agree with printf. */
    for (int digits = -1200; digits <= 1200; digits += 3)
        for (int power = -8; power <= 10; power++) {
            double number = strtod(test_format("%de%d", digits, power), NULL);
            assert_string_equal(ct_number(number).text, test_format("%.15g", number));
        }
    assert_string_equal(ct_number(0.1 + 0.2).text, "0.30000000000000004");
    assert_string_equal(ct_rounded(1234.5, 2).text, "1200");
    assert_string_equal(ct_byte_size(1536 * CT_MIB).text, "1.5 GiB");
    double number;
    assert_true(ct_parse_number("-1e3", &number) && number == -1000);
    const char *const refused[] = {"", "1,5", "0x10", "nan", "1e999", " 1", "1-"};
    for (size_t i = 0; i < CT_COUNT(refused); i++)
        assert_false(ct_parse_number(refused[i], &number));
    ct_text text = {0};
    ct_text_add_printable(&text, "é\x1b[2J\xc2\x9b\xff肺\xed\xa0\x80");
    assert_string_equal(text.data, "é\\x1b[2J\\xc2\\x9b\\xff肺\\xed\\xa0\\x80");
    ct_text_free(&text);
}

static void put(const char *root, const char *path, const char *text) {
    test_write_text(test_format("%s/%s", root, path), text);
}

static void the_tightest_cgroup_above_the_process_counts(void **state) {
    const char *v2 = test_folder(), *v1 = test_folder();
    assert_float_equal(ct_cgroup_memory(v2), 0, 0);
    put(v2, "proc/self/cgroup", "0::/job/step\n");
    put(v2, "sys/fs/cgroup/job/memory.max", "2097152\n");
    put(v2, "sys/fs/cgroup/job/step/memory.max", "max\n");
    put(v2, "sys/fs/cgroup/job/cpu.max", "max 100000\n");
    put(v2, "sys/fs/cgroup/job/step/cpu.max", "250000 100000\n");
    assert_float_equal(ct_cgroup_memory(v2), 2097152, 0);
    assert_float_equal(ct_cgroup_cores(v2), 2.5, 0);
    put(v1, "proc/self/cgroup", "5:cpuset:/other\n4:cpu,cpuacct:/a\n3:memory:/a\n");
    put(v1, "sys/fs/cgroup/memory/memory.limit_in_bytes", "4096\n");
    put(v1, "sys/fs/cgroup/memory/a/memory.limit_in_bytes", "9223372036854771712\n");
    put(v1, "sys/fs/cgroup/cpu/a/cpu.cfs_quota_us", "300000\n");
    put(v1, "sys/fs/cgroup/cpu/a/cpu.cfs_period_us", "100000\n");
    assert_float_equal(ct_cgroup_memory(v1), 4096, 0);
    assert_float_equal(ct_cgroup_cores(v1), 3, 0);
}

static void the_lower_of_a_cgroups_two_limits_counts(void **state) {
    const char *v2 = test_folder();
    put(v2, "proc/self/cgroup", "0::/job\n");
    put(v2, "sys/fs/cgroup/job/memory.max", "9000\n");
    put(v2, "sys/fs/cgroup/job/memory.high", "8000\n");
    assert_float_equal(ct_cgroup_memory(v2), 8000, 0);
    put(v2, "sys/fs/cgroup/job/memory.max", "max\n");
    assert_float_equal(ct_cgroup_memory(v2), 8000, 0);
    put(v2, "sys/fs/cgroup/job/memory.max", "7000\n");
    assert_float_equal(ct_cgroup_memory(v2), 7000, 0);
}

static void a_cgroup_gives_what_is_left_below_its_limit(void **state) {
    const char *v2 = test_folder(), *v1 = test_folder();
    put(v2, "proc/self/cgroup", "0::/job/step\n");
    put(v2, "sys/fs/cgroup/job/step/memory.max", "8000\n");
    put(v2, "sys/fs/cgroup/job/step/memory.current", "7000\n");
    put(v2, "sys/fs/cgroup/job/step/memory.stat",
        "anon 1000\nfile 5700\nshmem 700\ninactive_file 3000\nactive_file 2000\n"
        "slab_reclaimable 300\n");
    assert_float_equal(ct_cgroup_memory(v2), 8000 - 1000 - 700, 0);
    /* The job has the higher limit, but its other steps have taken most of it. */
    put(v2, "sys/fs/cgroup/job/memory.max", "20000\n");
    put(v2, "sys/fs/cgroup/job/memory.current", "19500\n");
    assert_float_equal(ct_cgroup_memory(v2), 500, 0);
    put(v2, "sys/fs/cgroup/job/memory.high", "19000\n");
    assert_float_equal(ct_cgroup_memory(v2), 1, 0);

    put(v1, "proc/self/cgroup", "3:memory:/a\n");
    put(v1, "sys/fs/cgroup/memory/a/memory.limit_in_bytes", "8000\n");
    put(v1, "sys/fs/cgroup/memory/a/memory.usage_in_bytes", "7000\n");
    put(v1, "sys/fs/cgroup/memory/a/memory.stat",
        "inactive_file 10\ntotal_inactive_file 3000\ntotal_active_file 2000\n");
    assert_float_equal(ct_cgroup_memory(v1), 6000, 0);
}

static void every_storage_order_keeps_its_voxels_in_place(void **state) {
    ctpipe_grid grid = ct_grid_make((int64_t[]){4, 5, 6}, (double[]){-1, 2, 3});
    grid.affine[1][2] = 1;
    grid.affine[0][3] = 17;
    int orders = 0;
    for (int i = 0; i < 6 * 6 * 6; i++) {
        char code[4] = {"RLAPSI"[i % 6], "RLAPSI"[i / 6 % 6], "RLAPSI"[i / 36]}, found[4];
        ct_axes axes, back;
        if (!ct_grid_axes_to(&grid, code, &axes))
            continue;
        orders++;
        ctpipe_grid turned = ct_grid_permuted(&grid, &axes);
        ct_grid_orientation(&turned, found);
        assert_string_equal(found, code);
        assert_int_equal(turned.size[ct_grid_plane_axis(&turned, CT_AXIAL)], 6);
        assert_true(ct_grid_axes_onto(&turned, &grid, &back));
        turned.affine[0][3] += 0.02;
        assert_false(ct_grid_axes_onto(&turned, &grid, &back));
    }
    assert_int_equal(orders, 48);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranges_that_wait_for_each_other_survive_a_cancel),
        cmocka_unit_test(buffers_are_reused_within_their_limit),
        cmocka_unit_test(populating_keeps_the_contents_and_stays_within_bounds),
        cmocka_unit_test(numbers_and_names_are_spelled_safely),
        cmocka_unit_test(the_tightest_cgroup_above_the_process_counts),
        cmocka_unit_test(the_lower_of_a_cgroups_two_limits_counts),
        cmocka_unit_test(a_cgroup_gives_what_is_left_below_its_limit),
        cmocka_unit_test(every_storage_order_keeps_its_voxels_in_place),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
