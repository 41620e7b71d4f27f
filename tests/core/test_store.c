/* A context's host memory, and buffers that outlive it. */
#include "core/exec/shared_buffer.h"
#include "core/exec/store.h"
#include "tests/support/support.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static ctpipe_error error;

static char *take(ct_store *store, size_t bytes) {
    ct_allocator *from = ct_store_allocator(store);
    char *buffer = from->take(from, bytes, &error);
    assert_non_null(buffer);
    return buffer;
}

static void give(ct_store *store, void *buffer) {
    ct_store_allocator(store)->give(ct_store_allocator(store), buffer);
}

/* False too where nothing is mapped. */
static bool is_resident(char *byte) {
    unsigned char flags;
    return mincore(byte - (uintptr_t)byte % (uintptr_t)getpagesize(), 1, &flags) == 0 && flags & 1;
}

/* Touches each MiB of a buffer, and returns how many of them were fresh. */
static int touch(char *buffer, int mib) {
    int fresh = 0;
    for (size_t i = 0; i < (size_t)mib; i++)
        fresh += !is_resident(buffer + i * CT_MIB);
    for (size_t i = 0; i < (size_t)mib; i++)
        buffer[i * CT_MIB] = 1;
    return fresh;
}

static size_t mapped_mib(void) {
    char line[128];
    FILE *file = fopen("/proc/self/statm", "r");
    assert_non_null(fgets(line, sizeof line, file));
    assert_int_equal(fclose(file), 0);
    return strtoull(line, NULL, 10) * (size_t)getpagesize() / CT_MIB;
}

/* Under AddressSanitizer every buffer is a heap block of its own. */
static ct_store *store_of_mappings(void) {
    if (CT_ADDRESS_SANITIZER)
        skip();
    return ct_store_new(&error);
}

/* Each call reads a scan, makes a result from it, and only then lets the one before go. */
static void a_loop_gets_warm_pages_and_stays_flat(void **state) {
    ct_store *store = store_of_mappings();
    size_t start = mapped_mib();
    char *previous = NULL;
    int fresh = 0, touched = 0;
    for (int call = 0; call < 1000; call++) {
        int scan_mib = 20 + call * 7 % 5, result_mib = scan_mib * 2 / 5;
        ct_store_begin_call(store, 0);
        char *scan = take(store, (size_t)scan_mib * CT_MIB);
        char *result = take(store, (size_t)result_mib * CT_MIB);
        fresh += touch(scan, scan_mib) + touch(result, result_mib);
        touched += scan_mib + result_mib;
        give(store, scan);
        give(store, previous);
        previous = result;
        assert_in_range(mapped_mib() - start, 0, 25 + 2 * 10 + 1);
    }
    assert_in_range(fresh, 1, 24 + 2 * 9);
    assert_true(touched > 500 * fresh);
    give(store, previous);
    ct_store_close(store);
    assert_in_range(mapped_mib() - start, 0, 1);
}

static void a_larger_scan_keeps_the_pages_of_a_smaller_one(void **state) {
    ct_store *store = store_of_mappings();
    char *smaller = take(store, 12 * CT_MIB);
    touch(smaller, 12);
    give(store, smaller);
    ct_store_begin_call(store, 0);
    char *larger = take(store, 20 * CT_MIB);
    assert_in_range(touch(larger, 20), 1, 8);
    give(store, larger);
    ct_store_close(store);
}

static void many_results_freed_at_once_are_not_hoarded(void **state) {
    ct_store *store = store_of_mappings();
    size_t start = mapped_mib();
    char *results[40];
    for (size_t i = 0; i < CT_COUNT(results); i++) {
        ct_store_begin_call(store, 0);
        results[i] = take(store, 7 * CT_MIB);
    }
    for (size_t i = 0; i < CT_COUNT(results); i++)
        give(store, results[i]);
    assert_in_range(mapped_mib() - start, 8, 2 * 8 + 1);
    /* And calls that need little let even those go. */
    for (int call = 0; call < 50; call++)
        ct_store_begin_call(store, 0);
    assert_in_range(mapped_mib() - start, 0, 1);
    ct_store_close(store);
}

static void idle_memory_makes_way_under_a_limit(void **state) {
    ct_store *store = store_of_mappings();
    size_t start = mapped_mib();
    ct_store_begin_call(store, 32 * CT_MIB);
    give(store, take(store, 29 * CT_MIB));
    char *small = take(store, 7 * CT_MIB);
    assert_in_range(mapped_mib() - start, 8, 9);
    give(store, small);
    ct_store_close(store);
}

static void *release(void *buffer) {
    ct_shared_buffer_release(buffer);
    return NULL;
}

static void the_last_holder_frees_a_buffer_after_its_store_was_closed(void **state) {
    ct_store *store = ct_store_new(&error);
    char *bytes = take(store, 4 * CT_MIB);
    ct_shared_buffer *buffer = ct_shared_buffer_new(ct_store_allocator(store), NULL, bytes, &error);
    bytes[3 * CT_MIB] = 42;
    assert_ok(ct_shared_buffer_export(buffer, true, NULL, &error), &error);
    pthread_t threads[4];
    for (size_t i = 0; i < CT_COUNT(threads); i++)
        assert_int_equal(
            pthread_create(&threads[i], NULL, release, ct_shared_buffer_retain(buffer)), 0);
    ct_store_close(store);
    for (size_t i = 0; i < CT_COUNT(threads); i++)
        pthread_join(threads[i], NULL);
    assert_int_equal(bytes[3 * CT_MIB], 42);
    assert_int_equal(pthread_create(&threads[0], NULL, release, buffer), 0);
    pthread_join(threads[0], NULL);
    if (!CT_ADDRESS_SANITIZER) /* which looks for the leak itself */
        assert_false(is_resident(bytes + 3 * CT_MIB));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_loop_gets_warm_pages_and_stays_flat),
        cmocka_unit_test(a_larger_scan_keeps_the_pages_of_a_smaller_one),
        cmocka_unit_test(many_results_freed_at_once_are_not_hoarded),
        cmocka_unit_test(idle_memory_makes_way_under_a_limit),
        cmocka_unit_test(the_last_holder_frees_a_buffer_after_its_store_was_closed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
