/* summary.csv and report.html, from records written here. */
#include "pipeline/results/record/record.h"
#include "tests/support/support.h"

#include <jansson.h>

#define A_THUMBNAIL "iVBORw0KGgoAAAANSUhEUg=="

static ct_record make_record(const char *name, int64_t slices, double slice_mm, double mean) {
    static const ct_recorded results[] = {{NULL, "mean", -12.5}, {"percentiles", "99.5", 300}};
    ct_record_file *image = test_memory(sizeof *image);
    *image = (ct_record_file){
        .facts = {.path = "/scans/a.nii"},
        .role = "image",
        .stage = -1,
        .is_volume = true,
        .type = CTPIPE_INT16,
        .grid = ct_grid_make((int64_t[]){512, 400, slices}, (double[]){0.75, 0.5, slice_mm})};
    ct_record_stage *stages = test_memory(2 * sizeof *stages);
    stages[0] = stages[1] =
        (ct_record_stage){.name = "stats",
                          .parameters = "{}",
                          .results = results,
                          .result_count = 2,
                          .seconds = 0.125,
                          .has_run = true,
                          .type = CTPIPE_INT16,
                          .grid = ct_grid_make((int64_t[]){9, 8, 7}, (double[]){1, 2, 3})};
    stages[1].result_count = 1;
    return (ct_record){.name = name,
                       .device = "cpu",
                       .version = "1",
                       .settings = "{}",
                       .inputs = image,
                       .input_count = 1,
                       .has_intensity = true,
                       .min = -1024,
                       .max = 2000,
                       .mean = mean,
                       .stages = stages,
                       .stage_count = 2,
                       .thumbnail = A_THUMBNAIL};
}

static ct_record usual_record(const char *name) {
    return make_record(name, 100, 2.5, -500);
}

static void save(const char *folder, const char *file, ct_record record) {
    char *text;
    ctpipe_error error;
    assert_ok(ct_record_format(&record, &text, &error), &error);
    test_write_text(test_format("%s/records/%s.json", folder, file), text);
    ct_free(text);
}

typedef struct reports {
    const char *csv, *page, *out, *err;
} reports;

static reports report_on(const char *folder, const char *flag) {
    test_process run = test_ctpipe(folder, "report", ".", flag);
    assert_int_equal(run.status, 0);
    return (reports){test_read(test_format("%s/summary.csv", folder), NULL),
                     test_read(test_format("%s/report.html", folder), NULL), run.out, run.err};
}

/* What a browser takes for the contents of a script element. */
static const char *script_in(const char *page, const char *id) {
    const char *start = strstr(page, test_format("id=\"%s\">", id));
    assert_non_null(start);
    start = strchr(start, '>') + 1;
    return test_format("%.*s", (int)(strcasestr(start, "</script") - start), start);
}

static const char *member_in_page(const char *page, size_t row, const char *name) {
    json_t *batch = json_loads(script_in(page, "batch"), 0, NULL);
    const char *text = json_string_value(
        json_object_get(json_array_get(json_object_get(batch, "cases"), row), name));
    assert_non_null(text);
    text = test_format("%s", text);
    json_decref(batch);
    return text;
}

static int count_in(const char *text, const char *part) {
    int count = 0;
    for (const char *at = text; (at = strstr(at, part)); at++)
        count++;
    return count;
}

static void the_summary_has_a_row_for_each_record(void **state) {
    const char *folder = test_folder();
    ct_record done = usual_record("a");
    done.warnings = (ct_warning[]){{"shear", "one"}, {"padding", "two"}, {"shear", "three"}};
    done.warning_count = 3;
    save(folder, "a", done);
    ct_record bare = {.name = "b",
                      .status = CT_RECORD_FAILED,
                      .error = "cut short, at \"x\"",
                      .version = "1",
                      .settings = "{}"};
    save(folder, "b", bare);
    bare.name = "c";
    bare.status = CT_RECORD_SKIPPED;
    bare.error = "a scout";
    save(folder, "c", bare);

    reports made = report_on(folder, NULL);
    assert_string_equal(
        made.csv, "case,status,error,warnings,size_x,size_y,size_z,spacing_x,spacing_y,spacing_z,"
                  "output_size_x,output_size_y,output_size_z,output_spacing_x,output_spacing_y,"
                  "output_spacing_z,input_min,input_max,input_mean,seconds,"
                  "stats.mean,stats.percentiles.99.5,stats_2.mean,orientation,device,cause\n"
                  "a,ok,,shear;padding,512,400,100,0.75,0.5,2.5,9,8,7,1,2,3,-1024,2000,-500,0.25,"
                  "-12.5,300,-12.5,RAS,cpu,\n"
                  "b,failed,\"cut short, at \"\"x\"\"\",,,,,,,,,,,,,,,,,,,,,,,bad_input\n"
                  "c,skipped,a scout,,,,,,,,,,,,,,,,,,,,,,,\n");
    assert_contains(made.out, "1 ok, 1 skipped, 1 failed");
    assert_string_equal(made.err, "");
    assert_string_equal(member_in_page(made.page, 1, "error"), "cut short, at \"x\"");
    assert_string_equal(script_in(made.page, "thumbnails"), A_THUMBNAIL "\n\n\n");
    assert_null(strstr(made.page, "://"));
    assert_null(strstr(report_on(folder, "--no-thumbnails").page, A_THUMBNAIL));
}

static void failures_of_the_first_release_get_their_causes(void **state) {
    static const char *const failures[][2] = {
        {"a.nii: cannot open: No such file or directory", "missing_file"},
        {"a.nii: cannot open: Permission denied", "cannot_read"},
        {"a.nii: not NIfTI or MetaImage: it looks like NRRD", "unknown_format"},
        {"a.nii: the file is cut short in its header", "cut_short"},
        {"a.nii: its datatype, 7, is not one of NIfTI's", "bad_header"},
        {"p1: DICOM series 2: a slice seems to be missing: uneven slice steps, 5 mm between 1 and "
         "2 but 2.5 mm between 2 and 3",
         "uneven_slices"},
        {"p1: DICOM series 2: its slices have mixed sizes: 2 differs from 1", "mixed_slices"},
        {"p1/7.dcm: it is cut short, or has no pixel data", "unreadable_slice"},
        {"a.nii: stats: the image is in colour: put grayscale first", "stage_failed"},
        {"a.nii: needs 9 GiB of memory, and --memory is 1 GiB", "out_of_memory"}};
    for (size_t i = 0; i < CT_COUNT(failures); i++) {
        ct_record record = usual_record("a");
        record.status = CT_RECORD_FAILED;
        record.error = failures[i][0];
        assert_string_equal(ct_record_cause(&record), failures[i][1]);
        record.cause = "of_a_later_release";
        assert_string_equal(ct_record_cause(&record), "of_a_later_release");
    }
}

static void text_is_never_a_formula(void **state) {
    static const char *const cells[][2] = {
        {"=1+1", "'=1+1"},         {"+1", "'+1"},           {"-1", "'-1"},
        {"@SUM(A1)", "'@SUM(A1)"}, {"  =1", "'  =1"},       {"\t=1", "\\x09=1"},
        {"a\n=1", "a\\x0a=1"},     {"a;=1", "a;'=1"},       {"=A1,\"b\"", "\"'=A1,\"\"b\"\"\""},
        {"a-b=c", "a-b=c"},        {"caf\xe9", "caf\\xe9"}, {"caf\xc3\xa9", "caf\xc3\xa9"}};
    const char *folder = test_folder();
    for (size_t i = 0; i < CT_COUNT(cells); i++) {
        ct_record record = usual_record(cells[i][0]);
        record.status = CT_RECORD_FAILED;
        record.error = cells[i][0];
        record.warnings = &(ct_warning){cells[i][0], "message"};
        record.warning_count = 1;
        save(folder, test_format("%zu", i), record);
    }
    const char *csv = report_on(folder, NULL).csv;
    for (size_t i = 0; i < CT_COUNT(cells); i++) {
        const char *cell = cells[i][1];
        assert_contains(csv, test_format("\n%s,failed,%s,%s,512,", cell, cell, cell));
    }
    assert_int_equal(count_in(csv, ",-1024,2000,-500,"), CT_COUNT(cells));
}

static void text_is_never_markup(void **state) {
    const char *markup = "</SCRIPT><!--<b id=x>&amp;\"'\\";
    const char *folder = test_folder();
    ct_record record = usual_record(markup);
    record.status = CT_RECORD_FAILED;
    record.error = record.stages[0].name = markup;
    record.warnings = &(ct_warning){markup, markup};
    record.warning_count = 1;
    save(folder, "a", record);
    const char *page = report_on(folder, NULL).page;
    assert_null(strstr(page, "<b id"));
    assert_null(strpbrk(script_in(page, "batch"), "<>&"));
    assert_string_equal(member_in_page(page, 0, "name"), markup);
    assert_string_equal(member_in_page(page, 0, "error"), markup);
    /* The page's own scripts must not turn strings into markup either. */
    assert_null(strstr(page, "innerHTML"));
    assert_null(strstr(page, "insertAdjacentHTML"));
}

static void a_thumbnail_is_not_trusted(void **state) {
    char *huge = test_memory(100001);
    memset(huge, 'A', 100000);
    huge[100000] = '\0';
    const char *thumbnails[] = {A_THUMBNAIL "</script><b id=x>", A_THUMBNAIL "\nAAAA",
                                "PHN2Zz4=", test_format("iVBORw0KGgoA%s", huge), A_THUMBNAIL};
    const char *folder = test_folder();
    for (size_t i = 0; i < CT_COUNT(thumbnails); i++) {
        ct_record record = usual_record(test_format("%zu", i));
        record.thumbnail = thumbnails[i];
        save(folder, record.name, record);
    }
    assert_string_equal(script_in(report_on(folder, NULL).page, "thumbnails"),
                        "\n\n\n\n" A_THUMBNAIL "\n");
}

static void an_unreadable_record_is_a_row(void **state) {
    const char *folder = test_folder();
    test_write_text(test_format("%s/records/a.json", folder), "{\"format\": 1, \"ca");
    test_write_text(test_format("%s/records/b.json", folder), "[]");
    test_write_text(test_format("%s/records/._c.json", folder), "left by macOS, and no case");
    save(folder, "c", usual_record("c"));
    reports made = report_on(folder, NULL);
    assert_contains(made.csv, "\na,unreadable,");
    assert_contains(made.csv, "\nb,unreadable,");
    assert_contains(made.csv, "\nc,ok,");
    assert_int_equal(count_in(made.err, "unreadable_record"), 2);
    assert_contains(made.err, "records/a.json");
    assert_contains(made.out, "1 ok, 0 skipped, 2 failed");
    assert_string_equal(script_in(made.page, "thumbnails"), "\n\n" A_THUMBNAIL "\n");
}

static void outliers_are_flagged_in_both_files(void **state) {
    const char *folder = test_folder();
    /* More than are read at once, and varied as one scanner's would be. */
    for (int i = 0; i < 150; i++)
        save(folder, test_format("%d", i),
             make_record(test_format("%d", i), 90 + i % 40, i % 10 ? 2.5 : 3, -600 + i));
    save(folder, "thick", make_record("thick", 100, 7.5, -500));
    save(folder, "short", make_record("short", 12, 2.5, -500));
    save(folder, "shifted", make_record("shifted", 100, 2.5, 524));
    ct_record other = usual_record("metal");
    other.max = 30000;
    save(folder, "metal", other);
    other = make_record("scout", 1, 400, 0);
    other.status = CT_RECORD_SKIPPED;
    save(folder, "scout", other);

    reports made = report_on(folder, NULL);
    assert_contains(made.csv, "\nthick,ok,,outlier_spacing,");
    assert_contains(made.csv, "\nshort,ok,,outlier_size,");
    assert_contains(made.csv, "\nshifted,ok,,outlier_intensity,");
    assert_contains(made.csv, "\nmetal,ok,,outlier_intensity,");
    assert_int_equal(count_in(made.csv, "\n"), 1 + 155);
    assert_int_equal(count_in(made.csv, "outlier_"), 4);
    assert_int_equal(count_in(made.page, "outlier_"), 4);
    assert_int_equal(count_in(made.err, "outlier_"), 4);
    assert_contains(made.err, "the spacing in z is 7.5 mm, far from the batch's median of 2.5 mm");
}

static void a_small_or_mixed_batch_has_no_outliers(void **state) {
    const char *folder = test_folder();
    for (int i = 0; i < 12; i++) {
        const char *name = test_format("%d", i);
        save(folder, name, i % 3 == 2 ? make_record(name, 500, 0.5, -500) : usual_record(name));
        if (i == 3 || i == 11)
            assert_null(strstr(report_on(folder, NULL).csv, "outlier_"));
    }
}

static ct_record with_labels(const char *name, double liver_ml, double liver_mean,
                             bool has_spleen) {
    static const char *const columns[] = {"label", "name", "channel", "volume_ml", "mean"};
    const ct_cell cells[] = {{.number = 1},        {.text = "liver"},      {.text = "image"},
                             {.number = liver_ml}, {.number = liver_mean}, {.number = 2},
                             {.number = NAN},      {.text = "image"},      {.number = 200},
                             {.number = 45}};
    ct_record record = usual_record(name);
    record.stages[1].table =
        (ct_rows){.name = "label_stats",
                  .columns = columns,
                  .column_count = 5,
                  .row_count = has_spleen ? 2 : 1,
                  .cells = memcpy(test_memory(sizeof cells), cells, sizeof cells)};
    record.has_mask = true;
    record.mask_ml = 3 * liver_ml;
    return record;
}

static void labels_of_one_name_count_together(void **state) {
    const char *folder = test_folder();
    ct_record record = with_labels("a", 600, 65, true);
    ((ct_cell *)record.stages[1].table.cells)[6].text = "liver";
    save(folder, "a", record);
    assert_contains(report_on(folder, NULL).page, "\"labels\":[0,800,1,60]");
}

static void results_masks_and_labels_have_outliers_too(void **state) {
    const char *folder = test_folder();
    for (int i = 0; i < 40; i++)
        save(folder, test_format("%d", i),
             with_labels(test_format("%d", i), 1200 + 20 * (i * 7 % 40), 40 + i % 30, true));
    ct_record record = with_labels("small", 90, 55, true);
    record.mask_ml = 4000;
    save(folder, "small", record);
    save(folder, "bright", with_labels("bright", 1500, 400, true));
    save(folder, "lacking", with_labels("lacking", 1500, 55, false));
    record = with_labels("empty", 1500, 55, true);
    record.mask_ml = 0;
    save(folder, "empty", record);
    record = with_labels("odd", 1500, 55, true);
    record.stages[1].results = &(ct_recorded){NULL, "mean", 700};
    save(folder, "odd", record);

    reports made = report_on(folder, NULL);
    assert_contains(made.csv, "\nsmall,ok,,outlier_label,");
    assert_contains(made.csv, "\nbright,ok,,outlier_label,");
    assert_contains(made.csv, "\nlacking,ok,,outlier_label_missing,");
    assert_contains(made.csv, "\nempty,ok,,outlier_mask,");
    assert_contains(made.csv, "\nodd,ok,,outlier_result,");
    assert_int_equal(count_in(made.csv, "outlier_"), 5);
    assert_contains(made.err,
                    "the volume of liver is 90 ml, far from the batch's median of 1540 ml");
    assert_contains(made.err, "it has no label 2, unlike 44 of the 45 cases");
    assert_contains(made.err, "stats_2.mean is 700, far from the batch's median of -12.5");
    assert_contains(made.page, "\"labels\":[0,90,1,55,2,200,3,45]");
}

static void a_large_batch_has_its_thumbnails_in_files(void **state) {
    const char *folder = test_folder();
    ct_record bare = {.status = CT_RECORD_SKIPPED, .version = "1", .settings = "{}"};
    for (int i = 0; i < 2500; i++) {
        bare.name = test_format("skipped%d", i);
        save(folder, bare.name, bare);
    }
    save(folder, "a", usual_record("a"));
    const char *page = report_on(folder, NULL).page;
    assert_null(strstr(page, A_THUMBNAIL));
    const char *file =
        test_format("%s/.ctpipe/thumbnails/%.20s", folder, script_in(page, "thumbnails"));
    for (int round = 0; round < 2; round++) {
        size_t size;
        const char *png = test_read(file, &size);
        assert_int_equal(size, 16);
        assert_memory_equal(png, "\x89PNG\r\n\x1a\n\0\0\0\rIHDR", 16);
        assert_int_equal(remove(file), 0); /* and it is made again */
        assert_string_equal(report_on(folder, NULL).page, page);
    }
    assert_null(strstr(script_in(report_on(folder, "--no-thumbnails").page, "thumbnails"), ".png"));
    assert_int_equal(remove(test_format("%s/records/skipped0.json", folder)), 0);
    assert_contains(report_on(folder, NULL).page, A_THUMBNAIL);
    assert_false(test_exists(file));
}

static void results_past_the_last_column_are_announced(void **state) {
    ct_recorded *results = test_memory(1002 * sizeof *results);
    for (int i = 0; i < 1002; i++)
        results[i] = (ct_recorded){NULL, test_format("r%d", i), i};
    ct_record record = usual_record("a");
    record.stages[0].results = results;
    record.stages[0].result_count = 1002;
    const char *folder = test_folder();
    save(folder, "a", record);
    reports made = report_on(folder, NULL);
    assert_contains(made.csv, ",stats.r999,orientation,");
    assert_contains(made.csv, ",998,999,RAS,");
    assert_contains(made.err, "too_many_results");
}

static ct_record made_by(const char *name, const char *parameters) {
    ct_record record = usual_record(name);
    record.stages[1].name = "rescale";
    record.stages[1].parameters = parameters;
    return record;
}

static void cases_made_by_other_stages_stand_apart(void **state) {
    const char *folder = test_folder();
    /* As if `offset` had been added to the stage between the two. */
    save(folder, "new", made_by("new", "{\"scale\": 2, \"offset\": 0}"));
    save(folder, "old", made_by("old", "{\"scale\": 2}"));
    reports alike = report_on(folder, NULL);
    assert_string_equal(alike.err, "");

    save(folder, "a", made_by("a", "{\"scale\": 3, \"offset\": 0}"));
    reports made = report_on(folder, NULL);
    assert_contains(made.err, "made by 2 different lists of stages");
    assert_contains(alike.csv, ",device,cause\n");
    assert_contains(made.csv, ",device,cause,stages\na,ok,,mixed_stages,");
    assert_contains(made.csv, ",cpu,,2\nnew,ok,,,");
    assert_int_equal(count_in(made.csv, ",cpu,,1\n"), 2);
    json_t *batch = json_loads(script_in(made.page, "batch"), 0, NULL);
    assert_contains(json_string_value(json_array_get(json_object_get(batch, "stages"), 1)),
                    "; rescale {\"scale\": 3, \"offset\": 0");
    json_decref(batch);
}

static void mixed_orientations_are_flagged_unless_reoriented(void **state) {
    const char *folder = test_folder();
    save(folder, "a", usual_record("a"));
    save(folder, "b", usual_record("b"));
    ct_record flipped = usual_record("c");
    flipped.inputs->grid.affine[0][0] *= -1;
    save(folder, "c", flipped);
    reports reoriented = report_on(folder, NULL);
    assert_string_equal(reoriented.err, "");

    flipped.stages[1].grid.affine[0][0] *= -1;
    save(folder, "c", flipped);
    reports made = report_on(folder, NULL);
    assert_contains(made.err, "different orientations (2 RAS, 1 LAS)");
    assert_contains(made.csv, "\nc,ok,,mixed_orientations,");
    assert_int_equal(count_in(made.csv, "mixed_"), 1);
    assert_contains(script_in(reoriented.page, "batch"), "[\"RAS\",\"LAS\"]");
}

static void a_folder_without_records_is_refused(void **state) {
    const char *folder = test_folder();
    test_process run = test_ctpipe(folder, "report", ".");
    assert_int_equal(run.status, 2);
    assert_contains(run.err, "has no records/");
    assert_false(test_exists(test_format("%s/report.html", folder)));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_summary_has_a_row_for_each_record),
        cmocka_unit_test(failures_of_the_first_release_get_their_causes),
        cmocka_unit_test(text_is_never_a_formula),
        cmocka_unit_test(text_is_never_markup),
        cmocka_unit_test(a_thumbnail_is_not_trusted),
        cmocka_unit_test(an_unreadable_record_is_a_row),
        cmocka_unit_test(outliers_are_flagged_in_both_files),
        cmocka_unit_test(a_small_or_mixed_batch_has_no_outliers),
        cmocka_unit_test(labels_of_one_name_count_together),
        cmocka_unit_test(results_masks_and_labels_have_outliers_too),
        cmocka_unit_test(a_large_batch_has_its_thumbnails_in_files),
        cmocka_unit_test(results_past_the_last_column_are_announced),
        cmocka_unit_test(cases_made_by_other_stages_stand_apart),
        cmocka_unit_test(mixed_orientations_are_flagged_unless_reoriented),
        cmocka_unit_test(a_folder_without_records_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
