/* Any bytes as a record. One that reads is written back without loss and goes to everything that
 * uses records: restore, the reports, resume and publishing, which leave other files alone. */
#include "core/volume/volume.h"
#include "tests/fuzz/fuzz.h"
#include "tests/support/batch.h"

#include <string.h>
#include <unistd.h>

enum { MOST_RESTORED_VOXELS = 1 << 16 };

static struct {
    const char *project, *out, *record, *volume, *restored, *kept[2];
    ctpipe_context *context;
    ctpipe_pipeline *succeeding, *failing;
} bench;

static ctpipe_pipeline *pipeline_of(const char *stages) {
    const char *config =
        test_format("{input: %s/scans, output: %s, stages: %s}", bench.project, bench.out, stages);
    ctpipe_pipeline *pipeline;
    ctpipe_error error;
    fuzz_require(ctpipe_pipeline_parse(bench.context, config, &pipeline, &error) == CTPIPE_OK);
    return pipeline;
}

static void set_up(void) {
    if (bench.project)
        return;
    test_folders_in_memory();
    const char *project = bench.project = batch_project(1, "[]");
    bench.out = batch_path(project, "out");
    bench.record = test_write_text(batch_path(project, "out/records/c000.json"), "");
    bench.volume = batch_path(project, "scans/c000.nii.gz");
    bench.restored = batch_path(project, "restored.nii");
    bench.kept[0] = test_write_text(batch_path(project, "kept"), "");
    bench.kept[1] = bench.volume;
    fuzz_require(symlink("..", batch_path(project, "out/up")) == 0);
    ctpipe_error error;
    fuzz_require(ctpipe_context_new(&bench.context, &error) == CTPIPE_OK);
    const char *options[][2] = {{"device", "cpu"}, {"threads", "1"}, {"memory", "1G"}};
    for (size_t i = 0; i < CT_COUNT(options); i++)
        fuzz_require(!ctpipe_context_set(bench.context, options[i][0], options[i][1], &error));
    bench.succeeding = pipeline_of("[stats, {reorient: {to: LAS}}, write_npy]");
    bench.failing = pipeline_of("[{crop: {above: 9999}}, write_npy]");
}

static void run(ctpipe_pipeline *pipeline) {
    ctpipe_totals totals;
    ctpipe_error error;
    fuzz_require(ctpipe_pipeline_run(pipeline, &totals, &error) == CTPIPE_OK);
    fuzz_require(totals.failed == (pipeline == bench.failing));
    for (size_t i = 0; i < CT_COUNT(bench.kept); i++)
        fuzz_require(test_exists(bench.kept[i]));
}

static void write_back(ct_arena *arena, const ct_record *record) {
    char *first, *second;
    ct_record again;
    ctpipe_error error;
    fuzz_require(ct_record_format(record, &first, &error) == CTPIPE_OK);
    fuzz_require(ct_record_parse(arena, first, strlen(first), &again, &error) == CTPIPE_OK);
    fuzz_require(ct_record_format(&again, &second, &error) == CTPIPE_OK);
    fuzz_require(strcmp(first, second) == 0);
    ct_free(first);
    ct_free(second);
}

static void use(const ct_record *record, const uint8_t *data, size_t size) {
    ctpipe_totals totals;
    ctpipe_error error;
    test_write(bench.record, data, size);
    fuzz_require(ctpipe_report(bench.context, bench.out, true, &totals, &error) == CTPIPE_OK);
    const ct_record_file *image = ct_record_image(record);
    if (!image || ct_voxel_count(&image->grid) <= MOST_RESTORED_VOXELS)
        (void)ctpipe_restore(bench.context, bench.record, bench.volume, bench.restored,
                             (ctpipe_restore_as)(size % 3), 0, &totals, &error);
    if (strcmp(record->name, "c000") == 0)
        run(size % 2 ? bench.failing : bench.succeeding);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    set_up();
    ct_arena arena = {0};
    ct_record record;
    ctpipe_error error;
    ctpipe_status status = ct_record_parse(&arena, (const char *)data, size, &record, &error);
    fuzz_require(status == CTPIPE_OK || status == CTPIPE_ERROR_INPUT);
    if (status == CTPIPE_OK) {
        write_back(&arena, &record);
        use(&record, data, size);
    }
    ct_arena_free(&arena);
    return 0;
}

static void seed_with(const ct_record *record) {
    char *text;
    ctpipe_error error;
    fuzz_require(ct_record_format(record, &text, &error) == CTPIPE_OK);
    fuzz_seed_text(text);
    ct_free(text);
}

void fuzz_make_seeds(void) {
    set_up();
    fuzz_seed_text(test_read(TEST_SOURCE_DIR "/tests/pipeline/batch/record.json", NULL));
    run(bench.failing);
    ct_record record = batch_record(bench.project, "c000");
    seed_with(&record);
    run(bench.succeeding);
    record = batch_record(bench.project, "c000");
    record.thumbnail = "iVBORw0KGgo=";
    const char *paths[] = {"c000.npy", "../kept", "up/kept"};
    for (size_t i = 0; i < CT_COUNT(paths); i++) {
        record.outputs[0].facts.path = paths[i];
        seed_with(&record);
    }
}
