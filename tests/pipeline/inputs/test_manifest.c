#include "tests/support/finding.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CLEAN "case,image,labels\n007,s/a.nii,l/a.nii\n1e3,s/b.nii,l/b.nii\n"
#define CLEAN_CASES "007=m/s/a.nii+m/l/a.nii 1e3=m/s/b.nii+m/l/b.nii"

static test_found find_in(const char *folder, const void *bytes, size_t size) {
    test_write(test_format("%s/m/list.csv", folder), bytes, size);
    return test_find_input(folder, "{manifest: m/list.csv}");
}

static test_found find(const char *text) {
    return find_in(test_folder(), text, strlen(text));
}

static void assert_gives(test_found found, const char *cases) {
    assert_ok(found.error.status, &found.error);
    assert_string_equal(found.cases, cases);
}

static void every_spelling_gives_the_clean_result(void **state) {
    static const char *const spellings[] = {
        CLEAN,
        ("\xef\xbb\xbf" CLEAN),
        "case,image,labels\r\n007,s/a.nii,l/a.nii\r\n1e3,s/b.nii,l/b.nii",
        "case,image,labels\r007,s/a.nii,l/a.nii\r1e3,s/b.nii,l/b.nii\r",
        "case;image;labels\n007;s/a.nii;l/a.nii\n1e3;s/b.nii;l/b.nii\n",
        "sep=;\ncase;image;labels;dose, mGy\n007;s/a.nii;l/a.nii;1,5\n1e3;s/b.nii;l/b.nii;2,5\n",
        "\tcase\timage\tlabels\n\t007\ts/a.nii\tl/a.nii\nx\t1e3\ts/b.nii \t l/b.nii\n",
        "\"case\",\"image\",\"labels\"\n\"007\",\"s/a.nii\",l/a.nii\n=\"1e3\",s/b.nii,\"l/b.nii\"",
        " case , image ,\tlabels \n 007\u00a0, \" s/a.nii \" , l/a.nii\n1e3,\u200bs/b.nii,l/b.nii ",
        "\n\ncase,image,labels\n\n007,s/a.nii,l/a.nii\n,,\n  \n1e3,s/b.nii,l/b.nii,,\n,,,,\n",
        ("labels,\"my\nnotes\",image,case\nl/b.nii,\"a \"\"b\"\",\nc\",s/b.nii,1e3\n"
         "l/a.nii,5\" Z\xfcrich,s/a.nii,007\n"),
        ("\"Study list; one image, one label\nexported today,,\n\n" CLEAN),
        "\u00a0\"case\"\u00a0,image,labels\n\"007\" \u200b ,s/a.nii,l/a.nii\n1e3,s/b.nii,l/b.nii,",
        "CASE,Image,LABELS\n007,s/a.nii,l/a.nii\n1e3,s/b.nii,l/b.nii\n",
        "case,image,labels\n007,s\\a.nii,l\\a.nii\n1e3,s\\b.nii,\"l\\b.nii\"\n",
        "case,image,labels\n007,s/a.nii,l/a.nii\n\ufeffcase,image,labels\n1e3,s/b.nii,l/b.nii\n",
    };
    for (size_t i = 0; i < CT_COUNT(spellings); i++)
        assert_gives(find(spellings[i]), CLEAN_CASES);
}

static void utf16_and_windows_1252_are_decoded(void **state) {
    const char *latin = "case\timage\r\nM\xfcller\t\xe9.nii\r\n";
    assert_gives(find(latin), "M\u00fcller=m/\u00e9.nii");
    for (int low = 0; low < 2; low++) {
        unsigned char wide[128] = {0};
        wide[low] = 0xff;
        wide[1 - low] = 0xfe;
        for (size_t i = 0; latin[i]; i++)
            wide[2 + 2 * i + low] = (unsigned char)latin[i];
        assert_gives(find_in(test_folder(), wide, 2 + 2 * strlen(latin)),
                     "M\u00fcller=m/\u00e9.nii");
    }
}

static void a_manifest_that_is_not_unicode_says_how_it_was_read(void **state) {
    /* A Russian name in Windows-1251, then the five bytes that Windows-1252 leaves undefined. */
    test_found found = find("case,image\r\nM\u00fcller,a.nii\r\n\xc8\xe2\xe0\xed,b.nii\r\n"
                            "x\x81\x8d\x8f\x90\x9d\x80,c.nii");
    assert_gives(found, "M\u00fcller=m/a.nii x\ufffd\ufffd\ufffd\ufffd\ufffd\u20ac=m/c.nii "
                        "\u00c8\u00e2\u00e0\u00ed=m/b.nii");
    assert_contains(found.warnings, "not_unicode: ");
    assert_contains(found.warnings,
                    "list.csv:3: the file is not Unicode and was read as Windows-1252");
    assert_contains(found.warnings, "\"\u00c8\u00e2\u00e0\u00ed,b.nii\"");

    found = find("case,image\n\u0418\u0432\u0430\u043d,b.nii\n");
    assert_gives(found, "\u0418\u0432\u0430\u043d=m/b.nii");
    assert_string_equal(found.warnings, "");

    /* Half a surrogate pair, in the middle and at the very end. */
    static const char wide[] = "\xff\xfei\0m\0a\0g\0e\0\n\0\0\xd8x\0\n\0\x3d\xd8";
    found = find_in(test_folder(), wide, sizeof wide - 1);
    assert_gives(found, "\ufffd=m/\ufffd \ufffdx=m/\ufffdx");
    assert_string_equal(found.warnings, "");
}

static void control_characters_stay_out_of_case_names(void **state) {
    test_found found = find("case,image\na\tb,a.nii\nc\x1b[2J\x7f,c.nii\nd\xc2\x9b\u00b5,d.nii\n");
    assert_gives(found, "a_b=m/a.nii c_[2J_=m/c.nii d_\u00b5=m/d.nii");
    assert_contains(found.warnings, "case_renamed: ");
    assert_contains(found.warnings, "list.csv:2: the case is named \"a_b\"");
}

static void only_the_image_is_required(void **state) {
    assert_gives(find("image\ns/a,1.nii.gz\n/x/b;2.nii\n"), "a,1=m/s/a,1.nii.gz b;2=/x/b;2.nii");
    assert_gives(find("image,case,labels\na.nii\nb.nii,,l.nii\n"), "a=m/a.nii b=m/b.nii+m/l.nii");
    assert_gives(find("case,image\n\"a,\"\"b\"\"\",*.nii\n"), "a,\"b\"=m/*.nii");
}

static void a_path_is_taken_as_written_if_it_exists(void **state) {
    const char *folder = test_folder_with("m/a\\b.nii|m/empty/readme|m/set/x.nii|m/set/y.nii");
    assert_int_equal(setenv("HOME", folder, 1), 0);
    const char *text = "case,image\n1,a\\b.nii\n2,~/c.nii\n3,empty\n4,set\n";
    assert_gives(find_in(folder, text, strlen(text)),
                 "1=m/a\\b.nii 2=c.nii 3=m/empty 4_x=m/set/x.nii 4_y=m/set/y.nii");
}

static void the_config_s_labels_replace_the_column(void **state) {
    const char *folder = test_folder();
    test_write_text(test_format("%s/list.csv", folder), CLEAN);
    assert_cases(folder, "{manifest: list.csv, labels: 'new/{case}.nii'}",
                 "007=s/a.nii+new/007.nii 1e3=s/b.nii+new/1e3.nii");
}

static void a_mistake_names_its_line(void **state) {
    static const char *const mistakes[][2] = {
        {"", "list.csv:1: no column is named `image`"},
        {"case,file\na,a.nii\n", "list.csv:1: no column is named `image`"},
        {"image,case,Image\na,b,c\n", "two columns named `image`"},
        {"case,image\n\n", "has no rows"},
        {"case,image\na,a.nii\nb,\n", "list.csv:3: the row has no `image`"},
        {"case,image\nDoe, J,a.nii\n", "list.csv:2: the row has more cells than the header"},
        {"case,image,note\na,a.nii,\"x\nb,b.nii,y\n", "list.csv:2: a quote is never closed"},
        {"case,image\na,\"a.nii\nb,b.nii\"\n", "list.csv:2: a name or path runs over several"},
        {"case,image\n\"a\"b,a.nii\n", "list.csv:2: text follows a closing quote"},
        {"case,image\na,a.nii\nimage,case\nb.nii,b\n", "list.csv:3: this is a second header"},
        {"n,case,image\n\"1\n2\",a,a.nii\n,a,b.nii\n", "list.csv:4: two cases have the name \"a\""},
        {"case,image\n../a,a.nii\n", "list.csv:2: "},
    };
    for (size_t i = 0; i < CT_COUNT(mistakes); i++)
        assert_refusal(find(mistakes[i][0]), mistakes[i][1]);
    assert_refusal(test_find_input(test_folder(), "{manifest: gone.csv}"),
                   "cannot open the manifest");
}

static void a_manifest_past_the_limit_is_refused(void **state) {
    const char *folder = test_folder_with("list.csv");
    assert_int_equal(truncate(test_format("%s/list.csv", folder), 64 * CT_MIB + 1), 0);
    assert_refusal(test_find_input(folder, "{manifest: list.csv}"), "64 MiB");
}

static void a_missing_file_fails_only_its_case(void **state) {
    const char *folder = test_folder();
    ctpipe_volume volume = test_volume(CTPIPE_UINT8, 3, 3, 3);
    test_save(test_format("%s/a.nii", folder), &volume);
    test_write_text(test_format("%s/list.csv", folder),
                    "case,image,labels\nwhole,a.nii,a.nii\nno_image,gone.nii,a.nii\n"
                    "no_labels,a.nii,\n");
    test_write_text(test_format("%s/config.yaml", folder),
                    "input: {manifest: list.csv}\noutput: out\n"
                    "stages: [{write_nifti: {volume: labels}}]\n");
    test_process run = test_ctpipe(folder, "run", "config.yaml");
    assert_int_equal(run.status, 1);
    assert_contains(run.err, "gone.nii");
    assert_true(test_exists(test_format("%s/out/whole.nii.gz", folder)));
    assert_false(test_exists(test_format("%s/out/no_image.nii.gz", folder)));
    assert_contains(test_read(test_format("%s/out/records/no_labels.json", folder), NULL),
                    "\"failed\"");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_spelling_gives_the_clean_result),
        cmocka_unit_test(utf16_and_windows_1252_are_decoded),
        cmocka_unit_test(a_manifest_that_is_not_unicode_says_how_it_was_read),
        cmocka_unit_test(control_characters_stay_out_of_case_names),
        cmocka_unit_test(only_the_image_is_required),
        cmocka_unit_test(a_path_is_taken_as_written_if_it_exists),
        cmocka_unit_test(the_config_s_labels_replace_the_column),
        cmocka_unit_test(a_mistake_names_its_line),
        cmocka_unit_test(a_manifest_past_the_limit_is_refused),
        cmocka_unit_test(a_missing_file_fails_only_its_case),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
