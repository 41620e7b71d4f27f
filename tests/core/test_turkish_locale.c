/* The program that embeds the library chooses the locale. In a Turkish one, the C library does not
 * take I for the capital of i. */
#include "core/base/letter_case.h"
#include "tests/support/finding.h"

#include <ctype.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>

/* glibc never frees the copy of LOCPATH that it makes for each locale. */
__attribute__((visibility("default"))) const char *__lsan_default_suppressions(void);
const char *__lsan_default_suppressions(void) {
    return "leak:__argz_add_sep";
}

/* Only the letters' part of the locale, which compiles quickly. */
static bool enter_turkish_locale(void) {
    const char *folder = test_folder();
    test_write_text(test_format("%s/source", folder), "LC_CTYPE\ncopy \"tr_TR\"\nEND LC_CTYPE\n");
    test_spawn(folder, (const char *[]){"localedef", "-c", "-i", "./source", "-f", "ISO-8859-9",
                                        "./dotless", NULL});
    return setenv("LOCPATH", folder, 1) == 0 && setlocale(LC_CTYPE, "dotless") &&
           toupper('i') != 'I';
}

static void an_orientation_code(void **state) {
    ctpipe_volume image = test_volume(CTPIPE_INT16, 2, 2, 2);
    test_outcome outcome = test_apply("[reorient: {to: rai}]", &image, NULL);
    char code[4];
    ct_grid_orientation(&outcome.volumes[CTPIPE_IMAGE].grid, code);
    assert_string_equal(code, "RAI");
}

static void a_config_s_words(void **state) {
    ctpipe_volume image = test_volume(CTPIPE_INT16, 2, 2, 2);
    test_outcome outcome =
        test_apply("[CLIP: {MIN: 5}, resample: {spacing: 1, interpolation: LINEAR}]", &image, NULL);
    const ctpipe_volume *result = &outcome.volumes[CTPIPE_IMAGE];
    assert_true(ct_load_double(result->voxels, result->type, 0) == 5);
}

static void names_of_files_and_columns(void **state) {
    const char *folder = test_folder_with("in/A.NII");
    assert_cases(folder, "{IMAGE: in}", "A=in/A.NII");
    test_write_text(test_format("%s/list.csv", folder), "IMAGE\nin/A.NII\n");
    assert_cases(folder, "{MANIFEST: list.csv}", "A=in/A.NII");
    assert_true(ct_glob_matches_any_case("*liver*", "LIVER 1.0"));
    assert_false(ct_glob_matches_any_case("*liver*", "LUNG 1.0"));
}

int main(void) {
    if (!enter_turkish_locale()) {
        puts("Skipped: the Turkish locale's source is missing (Debian's package locales).");
        return TEST_SKIPPED;
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_orientation_code),
        cmocka_unit_test(a_config_s_words),
        cmocka_unit_test(names_of_files_and_columns),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
