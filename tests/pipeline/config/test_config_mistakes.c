/* A mistake in a config gives its place, its cause and a way out. */
#include "tests/support/configs.h"

typedef struct mistake {
    const char *config, *place, *cause, *hint;
} mistake;

/* The parameters start at line 2, column 1. */
#define PROBE(parameters) "stages: [probe: {\n" parameters "}]"

static void check(const mistake *rows, size_t count) {
    for (const mistake *row = rows; row < rows + count; row++) {
        const char *message = test_config_error(row->config);
        assert_contains(message, test_format("config:%s: ", row->place));
        assert_contains(message, row->cause);
        assert_contains(message, row->hint);
    }
}

static void broken_yaml(void **state) {
    static const mistake rows[] = {
        {"stages:\n\t- max", "2:1", "tab", "use spaces"},
        {"input:\n  image: a\n\tlabels: b", "3:1", "tab", "use spaces"},
        {"stages: []\n---\nstages: []", "2:1", "second document", "remove the '---'"},
        {"output: \"out\nstages: []", "1:9", "quote", "never closed"},
        {"stages: [max, max\noutput: a", "1:9", "brackets", "never closed"},
        {"output: out\ninput scans\nstages: []", "2:1", "a key needs", "colon"},
        {"output: out\n  input: a", "2:8", "colon", "indentation"},
        {"stages:\n  - max\n - max", "3:2", "YAML", "indentation"},
        {"stages:\n- clip:{min: 0, max: 1}", "2:20", "YAML", "space after the colon"},
        {"# é\noutput: é\x01", "2:10", "control characters", "delete"},
        {"output: !env OUT", "1:9", "the tag '!env'", "quotes"},
        {"```yaml\nstages: []\n```", "1:1", "```", "remove"},
        {"version:\u00A01\noutput: a", "2:7", "no-break space", "plain"},
        {"version: 1\noutput:\u00A0a\nstages: []", "3:1", "no-break space", "plain"},
        {"input:\n\u00A0\u00A0image: a", "2:1", "no-break space", "plain"},
        {"output: @out", "1:9", "YAML", "quotes"},
        {"stages: &loop [*loop]", "1:16", "no anchor &loop", "before this alias"},
        {PROBE("<<: 1"), "2:5", "<<", "takes a map"},
        {"", "1:1", "empty", "input, output and stages"},
        {"- max", "1:1", "is a map", "input, output and stages"},
    };
    check(rows, CT_COUNT(rows));
}

static void patterns_and_paths_that_need_quotes(void **state) {
    static const mistake rows[] = {
        {"input: *.nii", "1:9", "starts with *", "quotes"},
        {"input: **/ct.nii", "1:9", "starts with *", "quotes"},
        {"input: *_ct", "1:8", "starts with *", "quotes"},
        {"input: {case}/ct.nii", "1:14", "braces", "quotes"},
        {"input: {case}", "1:8", "braces", "quotes"},
        {"stages:\n- write_nifti:\n    path: {case}.nii", "3:17", "braces", "quotes"},
        {"stages:\n- write_nifti: {path: {case}.nii}", "2:29", "braces", "quotes"},
        {"stages:\n- write_nifti: {path: a/{case}.nii}", "2:25", "braces", "quotes"},
        {"stages:\n- write_nifti: {path: {case}}", "2:23", "braces", "quotes"},
        {"input: \"D:\\scans\"", "1:11", "backslash", "with /"},
        {"input: \"scans\\new\"", "1:8", "backslash", "with /"},
        {"input: \"scans\\001\"", "1:8", "backslash", "with /"},
        {PROBE("like: \"a\\template.nii\""), "2:7", "backslash", "with /"},
    };
    check(rows, CT_COUNT(rows));
}

static void unknown_names(void **state) {
    static const mistake rows[] = {
        {"ouptut: a", "1:1", "unknown key 'ouptut'", "did you mean 'output'?"},
        {"stage: [&a max]", "1:1", "unknown key 'stage'", "did you mean 'stages'?"},
        {"device: cuda", "1:1", "unknown key 'device'", "version, input, output, private, stages"},
        {"input: {images: a}", "1:9", "unknown key 'images'", "did you mean 'image'?"},
        {"input: {select: {modalty: CT}}", "1:18", "select: unknown", "mean 'modality'?"},
        {"stages: [normalise]", "1:10", "unknown stage 'normalise'", "did you mean 'normalize'?"},
        {"stages: [nifti]", "1:10", "unknown stage 'nifti'", "did you mean 'write_nifti'?"},
        {"stages: [zzz]", "1:10", "unknown stage 'zzz'", "ctpipe stages"},
        {"stages: [max: {of: a}]", "1:16", "max: unknown key 'of'", "the keys are channel"},
        {PROBE("sgima: 1"), "2:1", "probe: unknown key 'sgima'", "did you mean 'sigma'?"},
        {PROBE("level:1"), "2:1", "unknown key 'level:1'", "space after the colon"},
        {PROBE("level=1"), "2:1", "unknown key 'level=1'", "'name: value'"},
        {PROBE("method: liner"), "2:9", "nearest, Linear", "did you mean 'Linear'?"},
        {PROBE("slices: midle"), "2:9", "a map {every}", "did you mean 'middle'?"},
        {PROBE("slices: {evry: 2}"), "2:9", "not a map with 'evry'", "did you mean 'every'?"},
        {PROBE("slices: {center: 2, widht: 1}"), "2:21", "unknown key", "did you mean 'width'?"},
    };
    check(rows, CT_COUNT(rows));
}

static void duplicate_keys(void **state) {
    static const mistake rows[] = {
        {"stages: []\nstages: [max]", "2:1", "duplicate key 'stages'", "line 1"},
        {PROBE("level: 1,\nLevel: 1"), "3:1", "duplicate key 'Level'", "line 2"},
        {PROBE("map: {1: 2,\n1.0: 3}"), "3:1", "duplicate key '1.0'", "line 2"},
        {PROBE("<<: {level: 1,\nlevel: 2}"), "3:1", "duplicate key 'level'", "line 2"},
        {PROBE("<<: {},\n<<: {}"), "3:1", "duplicate key '<<'", "[*first, *second]"},
    };
    check(rows, CT_COUNT(rows));
}

static void decimal_commas(void **state) {
    static const mistake rows[] = {
        {"stages:\n- probe:\n    level: 1,5", "3:12", "decimal comma", "1.5"},
        {PROBE("level: '1,5'"), "2:8", "decimal comma", "1.5"},
        {PROBE("level: -1,5"), "2:11", "decimal comma", "1.5"},
        {PROBE("level: 1,5, count: 2"), "2:10", "decimal comma", "1.5"},
        {PROBE("sigma: [1,5, 1,5, 3]"), "2:8", "not a list of 5", "decimal comma"},
        {PROBE("sigma: [1,5, 3]"), "2:9", "decimal comma", "1.5"},
        {PROBE("levels: [0,5, 99,5]"), "2:10", "decimal comma", "1.5"},
        {PROBE("pair: [0,5,99,5]"), "2:7", "not a list of 4", "decimal comma"},
    };
    check(rows, CT_COUNT(rows));
}

static void values_out_of_range_or_of_another_kind(void **state) {
    static const mistake rows[] = {
        {"version: 2", "1:10", "'version' takes 1", "not '2'"},
        {"input: {frame: -1}", "1:16", "from 0", "not '-1'"},
        {"input: {non_finite: 1e39}", "1:21", "error; or a number", "not '1e39'"},
        {"input: {labels: {liver: a}}", "1:18", "is a whole number", "not 'liver'"},
        {"input: {labels: {case}}", "1:17", "braces", "quotes"},
        {"input:\n  image:", "2:9", "'image' has no value", "text"},
        {"input: {image: a, manifest: b}", "1:29", "'image' or 'manifest'", "not both"},
        {"input: {manifest: a, case: b}", "1:28", "'case'", "a column `case`"},
        {"input: []", "1:8", "1 or more", "not a list of 0"},
        {"output: ''", "1:9", "path", "empty"},
        {PROBE("count: 10"), "2:8", "a whole number from 1 to 9", "not '10'"},
        {PROBE("count: 0"), "2:8", "a whole number from 1 to 9", "not '0'"},
        {PROBE("count: 1.5"), "2:8", "a whole number", "not '1.5'"},
        {PROBE("whole: 1e300"), "2:8", "a whole number", "not '1e300'"},
        {PROBE("sigma: [1, 0, 1]"), "2:12", "a number above 0", "not '0'"},
        {PROBE("sigma: [1, 1]"), "2:8", "a list of three", "not a list of 2"},
        {PROBE("size: [512,512]"), "2:7", "not a list of 2", "the third axis"},
        {PROBE("level: .nan"), "2:8", "a number", "not '.nan'"},
        {PROBE("level: 1e999"), "2:8", "a number", "not '1e999'"},
        {PROBE("level: 0x10"), "2:8", "a number", "not '0x10'"},
        {PROBE("level: \u22121000"), "2:8", "a number", "plain -"},
        {PROBE("flag: maybe"), "2:7", "true or false", "not 'maybe'"},
        {PROBE("pair: 1"), "2:7", "a list of 2", "not '1'"},
        {PROBE("slices: {every: 0}"), "2:17", "from 1 up", "not '0'"},
        {PROBE("window: {width: 1}"), "2:9", "'center' is required", "a number"},
        {"stages:\n- probe:\n    level:", "3:11", "'level' has no value", "a number"},
        {"stages:\n- normalize", "2:3", "'method' is required", "max, minmax or zscore"},
    };
    check(rows, CT_COUNT(rows));
}

static void misshapen_steps(void **state) {
    static const mistake rows[] = {
        {"stages:\n- probe:\n  level: 1", "3:3", "level with 'probe'", "indent"},
        {"stages:\n- probe: {}\n  cast: {}", "3:3", "'cast'", "a dash of its own"},
        {"stages:\n  probe: {}", "2:3", "takes a list", "dash"},
        {"stages:\n- probe: 1", "2:10", "need names", "probe: {level: 1}"},
        {"stages:\n- [max]", "2:3", "each item", "- max"},
        {"stages:\n-\n- max", "2:2", "each item", "- max"},
        {"stages:\n- probe:{level: 1}", "2:3", "unknown stage", "space after the colon"},
        {"stages:\n- write_nifti: {path: a.png}", "2:23", "write_nifti", ".nii.gz"},
    };
    check(rows, CT_COUNT(rows));
}

static void volumes_that_nothing_gives(void **state) {
    static const mistake rows[] = {
        {PROBE("within: labels"), "2:9", "needs labels", "--labels"},
        {PROBE("within: mask"), "2:9", "needs a mask", "threshold"},
        {"stages:\n- relabel: {map: {1: 2}}", "2:3", "relabel needs labels", "--labels"},
        {"stages:\n- apply_mask\n- threshold: {min: 0}", "2:3", "needs a mask", "earlier stage"},
    };
    check(rows, CT_COUNT(rows));
    ctpipe_error error;
    const ct_config *config =
        test_config("stages: [threshold: {min: 0}, apply_mask, probe: {within: labels}]", NULL);
    assert_ok(ct_config_check_roles(config, true, &error), &error);
}

static void in_memory_a_writer_needs_nothing(void **state) {
    ctpipe_volume image = test_volume(CTPIPE_INT16, 2, 2, 2);
    assert_contains(test_config_error("stages: [write_npy: {volume: labels}]"), "needs labels");
    test_apply("[write_npy: {volume: labels}]", &image, NULL);
}

static void writing_nothing_is_a_warning(void **state) {
    const ct_warnings *warnings = &test_config("stages: [max]", NULL)->warnings;
    assert_int_equal(warnings->count, 1);
    assert_string_equal(warnings->items[0].code, "no_writer");
    assert_int_equal(test_config("stages: [write_npy]", NULL)->warnings.count, 0);
}

static void the_program_names_the_file_and_exits_with_2(void **state) {
    const char *folder = test_folder();
    test_write_text(test_format("%s/a.yaml", folder), "input: a\noutput: out\nstages: [mxa]\n");
    test_write(test_format("%s/b.yaml", folder), "\x1F\x8B\x08\0\0", 5);
    static const char *const expected[][2] = {
        {"a.yaml", "a.yaml:3:10: unknown stage 'mxa'; did you mean 'max'?"},
        {"b.yaml", "b.yaml: not a text file"},
        {"absent.yaml", "absent.yaml"},
        {"ct.nii.gz", "ct.nii.gz: this is a scan"}};
    for (size_t i = 0; i < CT_COUNT(expected); i++) {
        test_process process = test_ctpipe(folder, "run", expected[i][0]);
        assert_int_equal(process.status, 2);
        assert_contains(process.err, expected[i][1]);
    }
    assert_false(test_exists(test_format("%s/out", folder)));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(broken_yaml),
        cmocka_unit_test(patterns_and_paths_that_need_quotes),
        cmocka_unit_test(unknown_names),
        cmocka_unit_test(duplicate_keys),
        cmocka_unit_test(decimal_commas),
        cmocka_unit_test(values_out_of_range_or_of_another_kind),
        cmocka_unit_test(misshapen_steps),
        cmocka_unit_test(volumes_that_nothing_gives),
        cmocka_unit_test(in_memory_a_writer_needs_nothing),
        cmocka_unit_test(writing_nothing_is_a_warning),
        cmocka_unit_test(the_program_names_the_file_and_exits_with_2),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
