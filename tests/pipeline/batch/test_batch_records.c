/* The format of records. record.json is one of format 1, which every later version has to read. */
#include "tests/support/batch.h"

#include <string.h>

static ct_arena arena;

static const char *sample(void) {
    return test_read(TEST_SOURCE_DIR "/tests/pipeline/batch/record.json", NULL);
}

static ct_record parse(const char *text) {
    ct_record record;
    ctpipe_error error;
    assert_ok(ct_record_parse(&arena, text, strlen(text), &record, &error), &error);
    return record;
}

static const char *format(const ct_record *record) {
    char *text;
    ctpipe_error error;
    assert_ok(ct_record_format(record, &text, &error), &error);
    const char *kept = test_format("%s", text);
    ct_free(text);
    return kept;
}

static const char *sample_with(const char *old, const char *new) {
    const char *text = sample(), *at = strstr(text, old);
    assert_non_null(at);
    return test_format("%.*s%s%s", (int)(at - text), text, new, at + strlen(old));
}

static void the_sample_reads_and_is_written_back_unchanged(void **state) {
    ct_record record = parse(sample());
    assert_string_equal(record.name, "M\xfcller");
    const ct_record_file *image = ct_record_image(&record);
    assert_string_equal(image->facts.path, "/M\xfcller.nii");
    assert_int_equal(image->facts.mtime_ns, 1700000000123456789);
    assert_true(image->grid.size[2] == 5 && image->grid.affine[0][3] == 0.1);
    assert_string_equal(record.warnings[0].message, "a \"quote\", \x1b[0m and \xc3\xa9");
    const ct_recorded *last = &record.stages[0].results[2];
    assert_true(strcmp(last->group, "percentiles") == 0 && strcmp(last->name, "99.5") == 0);
    assert_true(last->value == 1e300);
    assert_string_equal(format(&record), sample());
}

static void unknown_members_are_passed_over(void **state) {
    ct_record record = parse(sample_with("\"status\"", "\"later\": [{}], \"status\""));
    assert_string_equal(format(&record), sample());
}

static void what_is_wrong_is_refused_by_name(void **state) {
    const char *rows[][3] = {
        {"\"format\": 1", "\"format\": 2", "needs a newer ctpipe"},
        {"\"format\": 1", "\"format\": \"1\"", "\"format\""},
        {"\"ok\"", "\"fine\"", "\"status\""},
        {"4dfc6c6c6572", "4d00", "\"case_hex\""},
        {"4dfc6c6c6572", "4df", "\"case_hex\""},
        {"[9, 7, 5]", "[9, 7]", "\"size\""},
        {"[9, 7, 5]", "[9, 7, -5]", "\"size\""},
        {"[9, 7, 5]", "[1000000, 1000000, 1000000]", "voxels"},
        {"[0.5, 0.5, 2]", "[0.5, 0, 2]", "\"spacing\""},
        {"[-0.5, 0, 0, 0.1]", "[0, 0, 0, 0.1]", "singular"},
        {"\"int16\"", "\"int7\"", "\"type\""},
        {"\"stage\": 1", "\"stage\": 2", "\"stage\""},
        {"\"bytes\": 982", "\"bytes\": -1", "\"bytes\""},
        {"xxh3:", "xxh3:0000000000", "\"checksum\""},
        {"\"outputs\": [", "\"outputs\": [3, ", "\"outputs\""},
        {"iVBORw0KGgo=", "\\\"><script>", "\"thumbnail\""},
        {"\"cpu\"", "\"c\\u0000pu\"", "line"},
    };
    for (size_t i = 0; i < CT_COUNT(rows); i++) {
        const char *path = test_write_text(batch_path(test_folder(), "bad.json"),
                                           sample_with(rows[i][0], rows[i][1]));
        ct_record record;
        ctpipe_error error;
        assert_int_equal(ct_record_load(&arena, path, &record, &error), CTPIPE_ERROR_INPUT);
        assert_contains(error.message, "bad.json: ");
        assert_contains(error.message, rows[i][2]);
    }
}

static void a_record_cut_short_anywhere_is_refused(void **state) {
    const char *text = sample();
    for (size_t size = 0; size < strlen(text) - 1; size++) {
        ct_record record;
        ctpipe_error error;
        assert_int_equal(ct_record_parse(&arena, text, size, &record, &error), CTPIPE_ERROR_INPUT);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_sample_reads_and_is_written_back_unchanged),
        cmocka_unit_test(unknown_members_are_passed_over),
        cmocka_unit_test(what_is_wrong_is_refused_by_name),
        cmocka_unit_test(a_record_cut_short_anywhere_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
