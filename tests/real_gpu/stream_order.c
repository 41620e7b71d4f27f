/* The order between streams on a real GPU. A second stream of ours plays another library's, and is
 * given so much to do that anything which failed to wait for it would overtake it. */
#include "core/exec/shared_buffer.h"
#include "tests/support/support.h"

enum { BALLAST_BYTES = 256 << 20, BALLAST_FILLS = 400, BYTES = 1 << 20 };

static ctpipe_error error;
static ct_stream *ours, *theirs;
static void *ballast, *witness;

static void *take(ct_stream *stream, size_t bytes) {
    ct_allocator *from = ct_stream_allocator(stream);
    void *buffer = from->take(from, bytes, &error);
    assert_non_null(buffer);
    assert_ok(ct_stream_fill(stream, buffer, 0, bytes, &error), &error);
    assert_ok(ct_stream_wait(stream, &error), &error);
    return buffer;
}

static void hold_up(ct_stream *stream) {
    for (int i = 0; i < BALLAST_FILLS; i++)
        assert_ok(ct_stream_fill(stream, ballast, i, BALLAST_BYTES, &error), &error);
}

static int witnessed(ct_stream *stream) {
    unsigned char byte = 0;
    assert_ok(ct_stream_download(stream, &byte, witness, 1, &error), &error);
    return byte;
}

static void our_stream_waits_for_theirs(void **state) {
    hold_up(theirs);
    assert_ok(ct_stream_fill(theirs, witness, 1, BYTES, &error), &error);
    assert_ok(ct_stream_follow(ours, ct_stream_handle(theirs), &error), &error);
    assert_int_equal(witnessed(ours), 1);
}

static void their_stream_waits_for_ours(void **state) {
    hold_up(ours);
    assert_ok(ct_stream_fill(ours, witness, 2, BYTES, &error), &error);
    assert_ok(ct_stream_precede(ours, ct_stream_handle(theirs), &error), &error);
    assert_int_equal(witnessed(theirs), 2);
}

static void dlpacks_numbers_for_the_default_streams_are_taken(void **state) {
    char *const handles[] = {(char *)1, (char *)2};
    for (int i = 0; i < 2; i++) {
        hold_up(ours);
        assert_ok(ct_stream_fill(ours, witness, 3 + i, BYTES, &error), &error);
        assert_ok(ct_stream_precede(ours, handles[i], &error), &error);
        assert_ok(ct_stream_follow(theirs, handles[i], &error), &error);
        assert_int_equal(witnessed(theirs), 3 + i);
    }
}

static void an_exported_buffer_is_not_reused_while_it_is_read(void **state) {
    void *bytes = take(ours, BYTES);
    assert_ok(ct_stream_fill(ours, bytes, 5, BYTES, &error), &error);
    ct_shared_buffer *buffer = ct_shared_buffer_new(ct_stream_allocator(ours), ours, bytes, &error);
    assert_ok(ct_shared_buffer_export(buffer, true, ct_stream_handle(theirs), &error), &error);
    hold_up(theirs);
    assert_ok(ct_stream_copy(theirs, witness, bytes, BYTES, &error), &error);
    ct_shared_buffer_release(buffer);
    void *next = take(ours, BYTES); /* a pool gives the same memory again, and this clears it */
    assert_int_equal(witnessed(theirs), 5);
    ct_stream_allocator(ours)->give(ct_stream_allocator(ours), next);
}

static int make_streams(void **state) {
    assert_ok(ct_stream_new(0, &ours, &error), &error);
    assert_ok(ct_stream_new(0, &theirs, &error), &error);
    ballast = take(ours, BALLAST_BYTES);
    witness = take(ours, BYTES);
    return 0;
}

/* The buffers go last, and take their stream with them. */
static int free_streams(void **state) {
    ct_allocator *owner = ct_stream_allocator(ours);
    ct_stream_free(theirs);
    ct_stream_free(ours);
    owner->give(owner, ballast);
    owner->give(owner, witness);
    return 0;
}

int main(void) {
    test_devices();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(our_stream_waits_for_theirs),
        cmocka_unit_test(their_stream_waits_for_ours),
        cmocka_unit_test(dlpacks_numbers_for_the_default_streams_are_taken),
        cmocka_unit_test(an_exported_buffer_is_not_reused_while_it_is_read),
    };
    return cmocka_run_group_tests(tests, make_streams, free_streams);
}
