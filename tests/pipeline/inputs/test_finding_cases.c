#include "tests/support/finding.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static void link_in(const char *folder, const char *target, const char *name) {
    assert_int_equal(symlink(target, test_format("%s/%s", folder, name)), 0);
}

static void a_file_is_named_without_its_extension(void **state) {
    const char *folder = test_folder_with("s/a.nii.gz|s/B.1.NII|s/c.mha|s/d.nrrd|s/007.hdr");
    assert_cases(folder, "[s/a.nii.gz, s/B.1.NII, s/c.mha, s/d.nrrd, s/007.hdr]",
                 "007=s/007.hdr B.1=s/B.1.NII a=s/a.nii.gz c=s/c.mha d=s/d.nrrd");
}

static void a_folder_is_searched_to_any_depth(void **state) {
    const char *folder = test_folder_with("s/a.nii|s/p/q/b.nii.gz|s/p/c.hdr|s/p/c.img|s/p/d.mhd|"
                                          "s/p/d.raw|s/notes.txt|s/.e.nii|s/.git/f.nii");
    const char *expected = "a=s/a.nii p_c=s/p/c.hdr p_d=s/p/d.mhd p_q_b=s/p/q/b.nii.gz";
    assert_cases(folder, "s", expected);
    assert_cases(folder, "s/", expected);
    assert_cases(folder, "'s/**'", expected);
    assert_cases(folder, "'s/**/*'", expected);
}

static void a_search_passes_over_the_output_folder_links_to_folders_and_pipes(void **state) {
    const char *folder = test_folder_with("a.nii|out/old.nii|.far/b.nii");
    link_in(folder, ".", "loop");
    link_in(folder, ".far/b.nii", "linked.nii");
    link_in(folder, "gone", "broken.nii");
    assert_int_equal(mkfifo(test_format("%s/pipe", folder), 0600), 0);
    assert_cases(folder, ".", "a=./a.nii broken=./broken.nii linked=./linked.nii");
    assert_cases(folder, "'**/*.nii'", "a=a.nii broken=broken.nii linked=linked.nii");
    assert_refusal(test_find_input(folder, "'*/old.nii'"), "matches nothing");
    assert_cases(folder, "out/old.nii", "old=out/old.nii");
}

static void what_a_search_cannot_open_gives_a_warning(void **state) {
    const char *folder = test_folder_with("s/a.nii|s/notes");
    assert_string_equal(test_find_input(folder, "s").warnings, "");
    link_in(folder, "gone", "s/IM0001");
    test_found found = test_find_input(folder, "s");
    assert_string_equal(found.cases, "a=s/a.nii");
    assert_contains(found.warnings, test_format("unreadable_input: %s/s/IM0001", folder));
}

static void scans_in_other_formats_are_counted_in_one_warning(void **state) {
    const char *folder = test_folder_with("s/a.nii|s/p/b.nrrd|s/p/c.MGZ|s/notes.txt");
    const char *inputs[] = {"s", "'s/**/*'"};
    for (size_t i = 0; i < CT_COUNT(inputs); i++) {
        test_found found = test_find_input(folder, inputs[i]);
        assert_string_equal(found.cases, "a=s/a.nii");
        assert_contains(found.warnings, "foreign_scans: 2 scans are left out");
        assert_contains(found.warnings, "s/p/b.nrrd is the first");
    }
    assert_string_equal(test_find_input(folder, "'s/**/*.nii'").warnings, "");
}

static void a_manifest_named_as_a_scan_is_told_where_it_goes(void **state) {
    const char *folder = test_folder_with("s/a.nii|s/cases.csv");
    assert_cases(folder, "'s/*'", "a=s/a.nii");
    assert_refusal(test_find_input(folder, "s/cases.csv"), "input: {manifest: FILE}");
    test_process run = test_ctpipe(folder, "run", "config.yaml", "s/cases.csv");
    assert_int_equal(run.status, 2);
    assert_contains(run.err, "s/cases.csv is no scan; a manifest goes in the config");
}

static void allow_empty_turns_the_refusal_into_a_warning(void **state) {
    const char *folder = test_folder_with("a.nii");
    test_write_text(test_format("%s/config.yaml", folder),
                    "input: '*.mha'\noutput: out\nstages: [write_nifti]\n");
    assert_int_equal(test_ctpipe(folder, "run", "config.yaml").status, 2);
    assert_false(test_exists(test_format("%s/out", folder)));
    test_process run = test_ctpipe(folder, "run", "config.yaml", "--allow-empty");
    assert_int_equal(run.status, 0);
    assert_contains(run.err, "empty_input");
}

static void globs_match_as_a_shell_does(void **state) {
    const char *folder = test_folder_with("s/a1.nii|s/a2.nii|s/b1.nii|s/.a3.nii|s/x.txt|t/p/c.nii");
    assert_cases(folder, "'s/a*.nii'", "a1=s/a1.nii a2=s/a2.nii");
    assert_cases(folder, "'s/?1.nii'", "a1=s/a1.nii b1=s/b1.nii");
    assert_cases(folder, "'s/[!a][0-9].nii'", "b1=s/b1.nii");
    assert_cases(folder, "'s/*'", "a1=s/a1.nii a2=s/a2.nii b1=s/b1.nii");
    assert_cases(folder, "'t/*/c.nii'", "c=t/p/c.nii");
    assert_cases(folder, "'t/**/c.nii'", "p_c=t/p/c.nii");
    assert_cases(folder, test_format("'%s/s/b*'", folder), "b1=s/b1.nii");
}

static void an_existing_name_is_never_a_pattern(void **state) {
    const char *folder = test_folder_with("a[1].nii|a1.nii|{case}.nii|b*.nii|bb.nii|old [2]/c.nii");
    assert_cases(folder, "'a[1].nii'", "a[1]=a[1].nii");
    assert_cases(folder, "'{case}.nii'", "{case}={case}.nii");
    assert_cases(folder, "'b*.nii'", "b*=b*.nii");
    assert_cases(folder, "'old [2]/*.nii'", "c=old [2]/c.nii");
    assert_cases(folder, "{image: a1.nii, labels: '{case}.nii'}", "a1=a1.nii+{case}.nii");
    const char *odd = test_format("%s/[x]{y}*", folder);
    test_write_text(test_format("%s/d.nii", odd), "");
    assert_cases(odd, "'*.nii'", "d=d.nii");
}

static void captures_name_the_case(void **state) {
    const char *folder = test_folder_with("i/a_1_0000.nii.gz|i/b_0000.nii.gz|i/b_0001.nii.gz|"
                                          "e/p1/s1/ct.nii|e/p1/s2/ct.nii|e/p2/s1/p2.nii");
    assert_cases(folder, "'i/{case}_0000.nii.gz'", "a_1=i/a_1_0000.nii.gz b=i/b_0000.nii.gz");
    assert_cases(folder, "'i/b_{Case}'", "0000=i/b_0000.nii.gz 0001=i/b_0001.nii.gz");
    assert_cases(folder, "'e/{patient}/{study}/ct.nii'",
                 "p1_s1=e/p1/s1/ct.nii p1_s2=e/p1/s2/ct.nii");
    assert_cases(folder, "{image: 'e/{patient}/{study}/ct.nii', case: '{study}-{patient}'}",
                 "s1-p1=e/p1/s1/ct.nii s2-p1=e/p1/s2/ct.nii");
    assert_cases(folder, "'e/{case}/*/{case}.nii'", "p2=e/p2/s1/p2.nii");
    assert_cases(folder, "{image: 'i/{a}_{b}.nii.gz', case: '{b}~{a}'}",
                 "0000~a_1=i/a_1_0000.nii.gz 0000~b=i/b_0000.nii.gz 0001~b=i/b_0001.nii.gz");
    assert_cases(folder, "'e/{case}'",
                 "p1_s1_ct=e/p1/s1/ct.nii p1_s2_ct=e/p1/s2/ct.nii p2=e/p2/s1/p2.nii");
}

static void a_capture_follows_a_link_to_a_folder(void **state) {
    const char *folder = test_folder_with("store/x/ct.nii|set/readme");
    link_in(folder, "../store/x", "set/p1");
    assert_cases(folder, "'set/{case}/ct.nii'", "p1=set/p1/ct.nii");
}

static void both_halves_of_a_pair_are_one_case(void **state) {
    const char *folder = test_folder_with("a.hdr|a.img|b.mhd|b.raw");
    assert_cases(folder, "[a.hdr, a.img, b.mhd, b.raw]", "a=a.hdr b=b.mhd");
}

static void labels_pair_by_path_pattern_or_organ(void **state) {
    const char *folder =
        test_folder_with("i/a.nii|i/a_1.nii|l/seg_a-v2.nii|l/x_a_1-v1.nii|e/p1/s1/ct.nii");
    assert_cases(folder, "{image: i, labels: atlas.nii}",
                 "a=i/a.nii+atlas.nii a_1=i/a_1.nii+atlas.nii");
    assert_cases(folder, "{image: i, labels: 'l/{case}.nii'}",
                 "a=i/a.nii+l/a.nii a_1=i/a_1.nii+l/a_1.nii");
    assert_cases(folder, "{image: i, labels: 'l/*_{case}-*.nii'}",
                 "a=i/a.nii+l/seg_a-v2.nii a_1=i/a_1.nii+l/x_a_1-v1.nii");
    assert_cases(folder, "{image: 'e/{p}/{s}/ct.nii', labels: {5: '{p}/liver.nii', 2: '{s}.nii'}}",
                 "p1_s1=e/p1/s1/ct.nii+5:p1/liver.nii+2:s1.nii");
    assert_cases(folder, "{image: 'i/{case}_1.nii', case: 'ct_{case}', labels: '{case}.nii'}",
                 "ct_a=i/a_1.nii+a.nii");
}

static void doubtful_labels_are_refused(void **state) {
    const char *folder = test_folder_with("i/a.nii|l/a_1.nii|l/a_2.nii");
    assert_refusal(test_find_input(folder, "{image: i, labels: 'l/{case}_*.nii'}"), "could be");
    assert_refusal(test_find_input(folder, "{image: i, labels: l}"), "\"l/{case}.nii.gz\"");
    assert_refusal(test_find_input(folder, "{image: i, labels: 'l/{id}.nii'}"),
                   "config.yaml:1:27: nothing fills {id}");
}

static void two_cases_with_one_name_are_refused(void **state) {
    const char *folder =
        test_folder_with("p/ct.nii|q/ct.nii|r/a.nii|r/a.nii.gz|t/a_b.nii|t/a/b.nii");
    assert_refusal(test_find_input(folder, "'*/ct.nii'"), "two cases have the name \"ct\"");
    assert_refusal(test_find_input(folder, "r"), "r/a.nii.gz");
    assert_refusal(test_find_input(folder, "t"), "two cases have the name \"a_b\"");
    assert_refusal(test_find_input(folder, "[p/ct.nii, p/ct.nii]"), "name it only once");
    assert_refusal(test_find_input(folder, "{image: '{p}/ct.nii', case: same}"), "\"same\"");
}

static void a_name_that_cannot_be_a_file_name_is_refused(void **state) {
    const char *folder = test_folder_with(test_format("p/ct.nii|a..b.nii|.h.nii|%0201d.nii", 1));
    assert_refusal(test_find_input(folder, "{image: '{p}/ct.nii', case: 'x/{p}'}"), "a \"/\"");
    assert_refusal(test_find_input(folder, "a..b.nii"), "holds \"..\"");
    assert_refusal(test_find_input(folder, ".h.nii"), "starts with a dot");
    assert_refusal(test_find_input(folder, "'0*'"), "longer than 200 bytes");
    assert_refusal(test_find_input(folder, "{image: '{p}/ct.nii', case: '{q}'}"), "fills {q}");
}

static void each_input_must_match_something(void **state) {
    const char *folder = test_folder_with("a.nii|docs/readme.txt");
    assert_refusal(test_find_input(folder, "[a.nii, b.nii]"), "config.yaml:1:16: the input");
    assert_refusal(test_find_input(folder, "'*.mha'"), "*.mha\" matches nothing");
    assert_refusal(test_find_input(folder, "docs"),
                   "nothing that is NIfTI, MetaImage, NRRD or DICOM");
    assert_refusal(test_find_input(folder, "a.nii/"), "matches nothing");
    assert_refusal(test_find(folder, "output: out\nstages: [write_nifti]"), "no input");
}

static void thousands_of_cases_each_find_their_own_labels(void **state) {
    const int count = 2000;
    const char *folder = test_folder();
    for (int i = 0; i < count; i++) {
        test_write_text(test_format("%s/i/c%d.nii", folder, i), "");
        test_write_text(test_format("%s/l/r%d_c%d.nii", folder, i % 7, i), "");
    }
    test_found found = test_find_input(folder, "{image: i, labels: 'l/*_{case}.nii'}");
    assert_ok(found.error.status, &found.error);
    assert_int_equal(found.count, count);
    assert_null(strchr(found.cases, '*'));
    assert_contains(found.cases, " c1999=i/c1999.nii+l/r4_c1999.nii c2=i/c2.nii+l/r2_c2.nii ");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_file_is_named_without_its_extension),
        cmocka_unit_test(a_folder_is_searched_to_any_depth),
        cmocka_unit_test(a_search_passes_over_the_output_folder_links_to_folders_and_pipes),
        cmocka_unit_test(what_a_search_cannot_open_gives_a_warning),
        cmocka_unit_test(scans_in_other_formats_are_counted_in_one_warning),
        cmocka_unit_test(a_manifest_named_as_a_scan_is_told_where_it_goes),
        cmocka_unit_test(allow_empty_turns_the_refusal_into_a_warning),
        cmocka_unit_test(globs_match_as_a_shell_does),
        cmocka_unit_test(an_existing_name_is_never_a_pattern),
        cmocka_unit_test(captures_name_the_case),
        cmocka_unit_test(a_capture_follows_a_link_to_a_folder),
        cmocka_unit_test(both_halves_of_a_pair_are_one_case),
        cmocka_unit_test(labels_pair_by_path_pattern_or_organ),
        cmocka_unit_test(doubtful_labels_are_refused),
        cmocka_unit_test(two_cases_with_one_name_are_refused),
        cmocka_unit_test(a_name_that_cannot_be_a_file_name_is_refused),
        cmocka_unit_test(each_input_must_match_something),
        cmocka_unit_test(thousands_of_cases_each_find_their_own_labels),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
