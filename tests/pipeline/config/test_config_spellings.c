/* Configs as people type and save them mean what the plain spelling does. */
#include "io/file/text_file.h"
#include "pipeline/config/parameters/parameter.h"
#include "tests/support/configs.h"

#include <stdlib.h>
#include <string.h>
#include <uchar.h>

static void assert_steps(const char *text, const char *expected) {
    assert_string_equal(test_config_steps(test_config(text, NULL)), expected);
}

static void assert_probe(const char *given, const char *expected) {
    assert_steps(test_format("stages: [probe: {%s}]", given), test_format("probe{%s}", expected));
}

static const char *decoded(const void *bytes, size_t size) {
    ct_arena arena = {0};
    ctpipe_error error;
    char *text;
    assert_ok(ct_text_decode(&arena, "name", bytes, size, &text, &error), &error);
    const char *copy = test_format("%s", text);
    ct_arena_free(&arena);
    return copy;
}

static void marks_and_line_ends(void **state) {
    assert_steps("\xEF\xBB\xBFstages:\n- probe:\n    note: a\n", "probe{note=a}");
    assert_steps("stages:\r\n- probe:\r\n    note: a\r\n\x1A", "probe{note=a}");
    assert_steps("stages:\r- probe:\r    note: a", "probe{note=a}");
    assert_steps("%YAML 1.1\n---\nstages: [probe]\n...\n", "probe{}");
    assert_steps("---\nstages: [probe]\n---\n# the end\n", "probe{}");
    assert_steps("stages:\n- probe: {level:\t1}\t# a tab that indents nothing\n", "probe{level=1}");
}

static void windows_1252(void **state) {
    assert_steps("# gr\xF6\xDF"
                 "er \x96 \x81\nstages: [probe: {note: \x80\xE9}]",
                 "probe{note=€é}");
    assert_steps("# \xB5m\nstages: [probe: {note: 肺é}]", "probe{note=肺é}");
}

static void utf16_in_either_order_with_or_without_a_mark(void **state) {
    static const char16_t units[] = u"\uFEFFstages: [probe: {note: é肺\U0001F600}]\r\n";
    for (int form = 0; form < 4; form++) {
        uint8_t bytes[sizeof units];
        size_t size = 0;
        for (const char16_t *unit = units + form / 2; *unit; unit++, size += 2) {
            bytes[size + form % 2] = (uint8_t)*unit;
            bytes[size + 1 - form % 2] = (uint8_t)(*unit >> 8);
        }
        ct_config config;
        ctpipe_error error;
        const char *path = test_write(test_format("%s/a.yaml", test_folder()), bytes, size);
        assert_ok(ct_config_load(&config, path, test_registry(), NULL, &error), &error);
        assert_string_equal(test_config_steps(&config), "probe{note=é肺\U0001F600}");
        ct_config_free(&config);
    }
    assert_string_equal(decoded("\xFF\xFE\x3D\xD8"
                                "a\0\x3D\xD8",
                                8),
                        "\uFFFDa\uFFFD");
}

static void numbers(void **state) {
    assert_probe("level: '1.5', count: \"3\"", "count=3 level=1.5");
    assert_probe("level: 1e3, whole: 1E3", "whole=1000 level=1000");
    assert_probe("levels: [+2, .5, 5., -2.5e-1, 010]", "levels=[2 0.5 5 -0.25 10]");
    assert_probe("count: 9.0, level: !!float 2", "count=9 level=2");
    assert_probe("sigma: 2, size: [1,2,3]", "sigma=[2 2 2] size=[1 2 3]");
    assert_probe("size: [512,512, 64], sigma: [1,1,3]", "sigma=[1 1 3] size=[512 512 64]");
    assert_probe("levels: [-1,-2,3.5,4,5]", "levels=[-1 -2 3.5 4 5]");
}

static void truth_values_and_choices(void **state) {
    assert_probe("flag: yes, method: Yes", "flag=true method=true");
    assert_probe("flag: True, method: OFF", "flag=true method=false");
    assert_probe("flag: 'NO', method: 26.0", "flag=false method=26");
    assert_steps("STAGES: [Probe: {Method: LINEAR}]", "probe{method=Linear}");
    const ct_config *config = test_config("stages: [probe: {flag: on, method: linear}]", NULL);
    assert_true(ct_value_member(config->steps[0].parameters, "flag")->number == 1);
    assert_true(ct_value_member(config->steps[0].parameters, "method")->number == 1);
}

static void text_stays_as_written(void **state) {
    assert_probe("note: 007", "note=007");
    assert_probe("note: no", "note=no");
    assert_probe("note: 'null'", "note=null");
    assert_string_equal(test_config("input: {image: a, case: 007}", NULL)->input.case_name, "007");
    const ct_config *config = test_config("stages: [probe: {level: 99.50}]", NULL);
    assert_string_equal(config->steps[0].parameters->first->text, "99.50");
}

static void lists_maps_and_alternatives(void **state) {
    assert_probe("levels: 5, pair: [1, 2]", "pair=[1 2] levels=[5]");
    assert_probe("levels: [], map: {}", "levels=[] map={}");
    assert_probe("map: {3: 1, '1': 2, -2: 0}", "map={3=1 1=2 -2=0}");
    assert_probe("window: {center: 40}", "window={center=40 width=400}");
    assert_probe("slices: ALL", "slices=all");
    assert_probe("slices: 4", "slices=4");
    assert_probe("slices: 4.5", "slices=[4.5]");
    assert_probe("slices: {every: 2}", "slices={every=2}");
    assert_probe("slices: {width: 1, center: 2}", "slices={center=2 width=1}");
    assert_probe("level: null, window: {center: 0, width: ~}", "window={center=0 width=400}");
}

static void steps_without_parameters(void **state) {
    assert_steps("stages:\n- max\n- max:\n- max: {}\n- {max: ~}\n", "max{} max{} max{} max{}");
    assert_steps("stages: []", "");
}

static void anchors_and_merges(void **state) {
    assert_steps("stages:\n- &first {probe: {level: &one 1}}\n- *first\n- probe: {count: *one}",
                 "probe{level=1} probe{level=1} probe{count=1}");
    assert_steps("private: &a {level: 1}\nprivates: [&b 2]\nstages: [probe: {<<: *a, count: *b}]",
                 "probe{count=2 level=1}");
    assert_steps("private: &a 3\nstages: [probe: {count: *a}]", "probe{count=3}");
    assert_contains(test_config_error("privat: &a true\nstages: [probe]"), "mean 'private'");
    assert_steps("shared: &a {level: 1, count: 2}\n"
                 "x-more: [&b {<<: *a, count: 3, note: b}, &m {1: 1, 2: 2}]\n"
                 "stages:\n"
                 "- probe: {<<: *a, LEVEL: 5}\n"
                 "- probe: {level: 5, <<: *a}\n"
                 "- probe: {<<: [*b, *a, *a]}\n"
                 "- probe: {map: {<<: *m, 2.0: 7}}\n",
                 "probe{count=2 level=5} probe{count=2 level=5} probe{count=3 level=1 note=b} "
                 "probe{map={2=7 1=1}}");
}

static void a_leading_tilde(void **state) {
    setenv("HOME", "/home/a*b", 1);
    const ct_config *config = test_config("input: {image: [~/scans, ~x], labels: '~'}\n"
                                          "output: ~/out\n"
                                          "stages: [probe: {like: '~/{case}.nii', note: ~/a}]",
                                          NULL);
    assert_string_equal(config->input.images[0].folder, "/home/a*b");
    assert_string_equal(config->input.images[0].text, "scans");
    assert_string_equal(config->input.images[1].text, "~x");
    assert_string_equal(config->input.labels[0].pattern.folder, "/home/a*b");
    assert_string_equal(config->output, "/home/a*b/out");
    assert_string_equal(test_config_steps(config), "probe{note=~/a like=/home/a*b/{case}.nii}");
}

static void values_know_their_place_and_defaults_have_none(void **state) {
    const ct_config *config = test_config("stages:\n  - probe:\n      window: {center: 4}", NULL);
    const ctpipe_value *step = config->steps[0].parameters, *center = step->first->first;
    assert_true(step->line == 2 && step->column == 5);
    assert_true(center->line == 3 && center->column == 24);
    assert_true(center->next->line == 0 && center->next->column == 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(marks_and_line_ends),
        cmocka_unit_test(windows_1252),
        cmocka_unit_test(utf16_in_either_order_with_or_without_a_mark),
        cmocka_unit_test(numbers),
        cmocka_unit_test(truth_values_and_choices),
        cmocka_unit_test(text_stays_as_written),
        cmocka_unit_test(lists_maps_and_alternatives),
        cmocka_unit_test(steps_without_parameters),
        cmocka_unit_test(anchors_and_merges),
        cmocka_unit_test(a_leading_tilde),
        cmocka_unit_test(values_know_their_place_and_defaults_have_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
