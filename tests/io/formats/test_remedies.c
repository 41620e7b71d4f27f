/* Each test provokes a message about an input, does what it says, and checks what comes of that. */
#include "tests/support/dicom_files.h"
#include "tests/support/scan_files.h"
#include "tests/support/scan_reading.h"

#include <stdio.h>

enum { COUNT = 60, FLOAT32 = 16 };

static const char *folder;

static int new_folder(void **state) {
    folder = test_folder();
    return 0;
}

static const char *in_folder(const char *name) {
    return test_format("%s/%s", folder, name);
}

static test_bytes scan_bytes(int frames, const double *values) {
    test_nifti nifti = test_nifti_default();
    nifti.datatype = FLOAT32;
    nifti.dim[0] = 4;
    nifti.dim[4] = frames;
    return test_nifti_file(&nifti, values);
}

static double *image_values(void) {
    return test_ramp(2 * COUNT, -1000, 10);
}

static void write_scan(const char *name, int frames, const double *values) {
    test_write_bytes(folder, name, scan_bytes(frames, values));
}

/* Writes each case's `volume` to out/<case>.nii. */
static test_process run_writing(const char *input, const char *volume) {
    test_write_text(in_folder("config.yaml"),
                    test_format("input: %s\noutput: out\n"
                                "stages: [write_nifti: {path: '{case}.nii', volume: %s}]",
                                input, volume));
    return test_ctpipe(folder, "run", "config.yaml", "--device", "cpu");
}

static test_process run(const char *input) {
    return run_writing(input, "image");
}

static test_process assert_advises(test_process process, const char *advice) {
    assert_contains(process.err, advice);
    assert_int_not_equal(process.status, 0);
    return process;
}

static void assert_works(test_process process) {
    if (process.status != 0)
        fail_msg("%s", process.err);
}

static void assert_writes(test_process process, const char *name, ctpipe_type type,
                          const double *values) {
    assert_works(process);
    ctpipe_volume volume = test_load(in_folder(name));
    test_assert_values(&volume, type, values);
}

static void a_frame_of_a_4d_image(void **state) {
    write_scan("a.nii", 2, image_values());
    assert_advises(run("a.nii"), "set the input's frame to one of 0 to 1");
    assert_writes(run("{image: a.nii, frame: 1}"), "out/a.nii", CTPIPE_FLOAT32,
                  image_values() + COUNT);
    /* The scans may be on the command line. */
    test_write_text(in_folder("bare.yaml"),
                    "{input: {frame: 0}, output: bare, stages: [write_nifti]}");
    assert_writes(test_ctpipe(folder, "run", "bare.yaml", "a.nii"), "bare/a.nii.gz", CTPIPE_FLOAT32,
                  image_values());
}

static void one_hot_labels(void **state) {
    double classes[2 * COUNT] = {[3] = 1, [COUNT + 7] = 1}, map[COUNT] = {[3] = 1, [7] = 2};
    write_scan("a.nii", 1, image_values());
    write_scan("hot.nii", 2, classes);
    test_process refusal = assert_advises(run_writing("{image: a.nii, labels: hot.nii}", "labels"),
                                          "save one 3D map of label values");
    assert_contains(refusal.err, "labels: {1: FILE, 2: FILE}");
    assert_null(strstr(refusal.err, "frame"));

    write_scan("one.nii", 1, classes);
    write_scan("two.nii", 1, classes + COUNT);
    assert_writes(run_writing("{image: a.nii, labels: {1: one.nii, 2: two.nii}}", "labels"),
                  "out/a.nii", CTPIPE_UINT8, map);
    write_scan("map.nii", 1, map);
    assert_writes(run_writing("{image: a.nii, labels: map.nii}", "labels"), "out/a.nii",
                  CTPIPE_UINT8, map);
}

/* A config that sets `frame` anyway still runs, and is told. Labels of a 4D image are not. */
static void a_frame_of_one_hot_labels_is_announced(void **state) {
    double classes[2 * COUNT] = {[3] = 1, [COUNT + 7] = 1};
    write_scan("a.nii", 1, image_values());
    write_scan("hot.nii", 2, classes);
    test_process picked = run_writing("{image: a.nii, labels: hot.nii, frame: 0}", "labels");
    assert_writes(picked, "out/a.nii", CTPIPE_UINT8, classes);
    assert_contains(picked.err, "only volume 0 of its 2 is read");
    write_scan("b.nii", 2, image_values());
    picked = run_writing("{image: b.nii, labels: hot.nii, frame: 1}", "labels");
    assert_writes(picked, "out/b.nii", CTPIPE_UINT8, classes + COUNT);
    assert_null(strstr(picked.err, "labels_frame"));
}

static void nan_in_an_image(void **state) {
    double *values = image_values();
    values[5] = NAN;
    write_scan("a.nii", 1, values);
    assert_advises(run("a.nii"), "set the input's non_finite to a number");
    values[5] = -1024;
    assert_writes(run("{image: a.nii, non_finite: -1024}"), "out/a.nii", CTPIPE_FLOAT32, values);
}

static void nan_in_labels(void **state) {
    write_scan("a.nii", 1, image_values());
    write_scan("labels.nii", 1, (double[COUNT]){[2] = 3, [5] = NAN});
    assert_advises(run_writing("{image: a.nii, labels: labels.nii}", "labels"),
                   "set the input's non_finite to a number");
    assert_writes(run_writing("{image: a.nii, labels: labels.nii, non_finite: -1024}", "labels"),
                  "out/a.nii", CTPIPE_UINT8, (double[COUNT]){[2] = 3});
}

static void a_spacing_in_doubt(void **state) {
    test_nifti nifti = test_nifti_default();
    memset(nifti.sform, 0, sizeof nifti.sform);
    nifti.sform[0][0] = nifti.sform[1][1] = nifti.sform[2][2] = 1;
    test_write_bytes(folder, "a.nii", test_nifti_file(&nifti, image_values()));
    test_process doubtful = run("a.nii");
    assert_contains(doubtful.err, "as input.spacing [pixdim_differs]");
    assert_contains(doubtful.err, "as input.spacing [placeholder_affine]");

    test_process told = run("{image: a.nii, spacing: [0.5, 0.75, 2]}");
    assert_works(told);
    assert_null(strstr(told.err, "input.spacing"));
    ctpipe_volume written = test_load(in_folder("out/a.nii"));
    test_assert_affine(&written.grid, (double[]){0.5, 0, 0, 0, 0, 0.75, 0, 0, 0, 0, 2, 0}, 0);
}

static test_process restore(const char *prediction) {
    return test_ctpipe(folder, "restore", "out/records/a.json", prediction, "--as", "labels", "-o",
                       "back.nii");
}

static void restore_advises_no_key_of_a_config(void **state) {
    write_scan("a.nii", 1, image_values());
    assert_works(run("a.nii"));
    double labels[2 * COUNT] = {[3] = 1, [COUNT + 7] = 1};
    write_scan("hot.nii", 2, labels);
    test_process refusal = assert_advises(restore("hot.nii"), "hot.nii");
    assert_null(strstr(refusal.err, "frame"));
    assert_null(strstr(refusal.err, "FILE"));
    assert_contains(refusal.err, "--as argmax where the first is the background, and --above 0.5");
    assert_writes(test_ctpipe(folder, "restore", "out/records/a.json", "hot.nii", "--above", "0.5",
                              "-o", "regions.nii"),
                  "regions.nii", CTPIPE_UINT8, (double[COUNT]){[3] = 1, [7] = 2});
    assert_writes(test_ctpipe(folder, "restore", "out/records/a.json", "hot.nii", "--as", "argmax",
                              "-o", "argmax.nii"),
                  "argmax.nii", CTPIPE_UINT8, (double[COUNT]){[7] = 1});
    labels[5] = NAN;
    write_scan("nan.nii", 1, labels);
    assert_advises(restore("nan.nii"), "save the file with numbers in place of NaN");
    labels[5] = 0;
    write_scan("map.nii", 1, labels);
    assert_writes(restore("map.nii"), "back.nii", CTPIPE_UINT8, labels);
}

static void unpack(const char *name) {
    assert_works(test_spawn(folder, (const char *[]){"gzip", "-dr", name, NULL}));
}

static void files_that_need_unpacking(void **state) {
    test_write_bytes(folder, "a.nii.gz.gz",
                     test_gzip_bytes(test_gzip_bytes(scan_bytes(1, image_values()))));
    assert_advises(run("a.nii.gz.gz"), "gzipped twice; unpack it once");
    unpack("a.nii.gz.gz");
    assert_writes(run("a.nii.gz"), "out/a.nii", CTPIPE_FLOAT32, image_values());

    test_write_bytes(folder, "b.mha.gz",
                     test_gzip_bytes(test_text_bytes(
                         "ObjectType = Image\nNDims = 2\nDimSize = 2 1\nElementType = MET_UCHAR\n"
                         "ElementDataFile = LOCAL\nAC")));
    assert_advises(run("b.mha.gz"), "a MetaImage that was gzipped; unpack it first");
    unpack("b.mha.gz");
    assert_writes(run("b.mha"), "out/b.nii", CTPIPE_UINT8, (double[]){'A', 'C'});
}

#if CT_HAVE_DICOM
static void dicom_files(void **state) {
    test_dicom_write_series(in_folder("ct"), "s", test_dicom_slice(0), 3);
    assert_works(test_spawn(folder, (const char *[]){"gzip", "-r", "ct", NULL}));
    assert_advises(test_ctpipe(folder, "info", "ct/s0.gz"),
                   "unpack the files of its series and give their folder");
    unpack("ct");
    assert_advises(test_ctpipe(folder, "info", "ct/s0"), "give the folder that holds its series");
    assert_contains(test_ctpipe(folder, "info", "ct").out, "22 x 17 x 3");

    test_dicom_write_series(in_folder("drawn"), "s", test_dicom_slice(0), 3);
    assert_advises(run("{image: ct, labels: drawn/s0}"), "give the folder that holds the series");
    assert_works(run("{image: ct, labels: drawn}"));
    assert_works(run("ct"));
    assert_int_equal(rename(in_folder("out/ct.nii"), in_folder("labels.nii")), 0);
    assert_works(run("{image: ct, labels: labels.nii}"));

    test_write_text(in_folder("ct/stump.dcm"), "");
    assert_advises(run("ct"), "mend or remove it");
    assert_int_equal(remove(in_folder("ct/stump.dcm")), 0);
    assert_works(run("ct"));
}
#endif

static void inputs_that_match_nothing_or_twice(void **state) {
    assert_advises(run("gone"), "--allow-empty accepts that");
    assert_works(test_ctpipe(folder, "run", "config.yaml", "--allow-empty"));

    write_scan("p1/ct.nii", 1, image_values());
    write_scan("p2/ct.nii", 1, image_values() + COUNT);
    assert_advises(run("\n  image:\u00a0p1/ct.nii"), "no-break space");
    assert_works(run("\n  image: p1/ct.nii"));
    assert_advises(run("[p1/ct.nii, p1/ct.nii]"), "name it only once");
    assert_writes(run("[p1/ct.nii]"), "out/ct.nii", CTPIPE_FLOAT32, image_values());
    assert_advises(run("'p*/ct.nii'"), "capture what tells them apart");
    assert_writes(run("'{case}/ct.nii'"), "out/p2.nii", CTPIPE_FLOAT32, image_values() + COUNT);
    assert_advises(run("{image: '{patient}/{kind}.nii', case: '{kind}'}"),
                   "put the captures that tell them apart into `case`");
    assert_writes(run("{image: '{patient}/{kind}.nii', case: '{patient}_{kind}'}"), "out/p2_ct.nii",
                  CTPIPE_FLOAT32, image_values() + COUNT);
}

static void labels_that_name_no_one_file(void **state) {
    double labels[COUNT] = {[9] = 4};
    write_scan("a.nii", 1, image_values());
    test_write_bytes(folder, "labels/a.nii.gz", test_gzip_bytes(scan_bytes(1, labels)));
    write_scan("labels/a_old.nii", 1, image_values());
    assert_advises(run("{image: a.nii, labels: labels}"), "\"labels/{case}.nii.gz\"");
    assert_advises(run("{image: a.nii, labels: 'labels/*'}"), "\"labels/{case}.nii.gz\"");
    assert_writes(run_writing("{image: a.nii, labels: 'labels/{case}.nii.gz'}", "labels"),
                  "out/a.nii", CTPIPE_UINT8, labels);
}

static test_process run_manifest(const char *text) {
    test_write_text(in_folder("list.csv"), text);
    return run("{manifest: list.csv}");
}

static void manifests(void **state) {
    static const char *const steps[][4] = {
        /* The manifest, the advice, the manifest mended, and what that writes. */
        {"a.nii\n", "a header such as \"case,image,labels\"", "case,image,labels\nb,a.nii,\n", "b"},
        {"case,image\nc,d,a.nii\n", "in quotes", "case,image\n\"c,d\",a.nii\n", "c,d"},
        {"case,image\n\"e\"f\",a.nii\n", "write a quote as \"\"", "case,image\n\"e\"\"f\",a.nii\n",
         "e\"f"},
        {"case,image\ng,a.nii\ntotal,\n", "remove the row", "case,image\ng,a.nii\n", "g"},
        {"image\na.nii\na.nii\n", "give each row its own `case`", "image,case\na.nii,h\na.nii,i\n",
         "i"},
        {"image\n\xc8.nii\n", "save the file as UTF-8", "image\n\u0418.nii\n", "\u0418"},
        {"image\nMu\u0308ller.nii\n", "copy its name from a listing", "image\nM\u00fcller.nii\n",
         "M\u00fcller"},
    };
    write_scan("a.nii", 1, image_values());
    write_scan("M\u00fcller.nii", 1, image_values());
    write_scan("\u0418.nii", 1, image_values());
    for (size_t i = 0; i < CT_COUNT(steps); i++) {
        assert_advises(run_manifest(steps[i][0]), steps[i][1]);
        assert_writes(run_manifest(steps[i][2]), test_format("out/%s.nii", steps[i][3]),
                      CTPIPE_FLOAT32, image_values());
    }
    assert_advises(run("list.csv"), "input: {manifest: FILE}");
    assert_works(run("{manifest: list.csv}"));
}

static void another_storage_order(void **state) {
    test_nifti nifti = test_nifti_default();
    write_scan("a.nii", 1, test_ramp(COUNT, 7, 0));
    nifti.sform[2][2] = -2;
    nifti.sform[2][3] = 34;
    test_write_bytes(folder, "b.nii", test_nifti_file(&nifti, test_ramp(COUNT, 7, 0)));
    assert_contains(test_ctpipe(folder, "compare", "a.nii", "b.nii").out, "the stage reorient");
    test_write_text(in_folder("turn.yaml"),
                    "{input: b.nii, output: out, stages: [reorient: {to: RAS}, write_nifti]}");
    assert_works(test_ctpipe(folder, "run", "turn.yaml"));
    assert_works(test_ctpipe(folder, "compare", "a.nii", "out/b.nii.gz"));
}

int main(void) {
    test_folders_in_memory();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(a_frame_of_a_4d_image, new_folder),
        cmocka_unit_test_setup(one_hot_labels, new_folder),
        cmocka_unit_test_setup(a_frame_of_one_hot_labels_is_announced, new_folder),
        cmocka_unit_test_setup(nan_in_an_image, new_folder),
        cmocka_unit_test_setup(nan_in_labels, new_folder),
        cmocka_unit_test_setup(a_spacing_in_doubt, new_folder),
        cmocka_unit_test_setup(restore_advises_no_key_of_a_config, new_folder),
        cmocka_unit_test_setup(files_that_need_unpacking, new_folder),
#if CT_HAVE_DICOM
        cmocka_unit_test_setup(dicom_files, new_folder),
#endif
        cmocka_unit_test_setup(inputs_that_match_nothing_or_twice, new_folder),
        cmocka_unit_test_setup(labels_that_name_no_one_file, new_folder),
        cmocka_unit_test_setup(manifests, new_folder),
        cmocka_unit_test_setup(another_storage_order, new_folder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
