/* A program as someone wrote it for 0.1.0: program PLUGIN, in an empty folder. It calls every
 * function of ctpipe.h, and ends with a message at the first answer that is not the documented
 * one. */
#include <ctpipe/ctpipe.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static ctpipe_error error;

static void expect(bool holds, const char *condition, int line) {
    if (holds)
        return;
    fprintf(stderr, "program.c:%d: not so: %s (last error: %s)\n", line, condition, error.message);
    exit(1);
}
#define EXPECT(condition) expect(condition, #condition, __LINE__)
#define OK(call) EXPECT((call) == CTPIPE_OK)

static void expect_text(char *text, const char *part) {
    expect(strstr(text, part) != NULL, part, __LINE__);
    ctpipe_text_free(text);
}

static void count_event(void *user, const ctpipe_event *event) {
    if (event->kind == CTPIPE_EVENT_DONE && strcmp(event->name, "scan") == 0 && event->total == 1)
        ++*(int *)user;
}

static bool is_set(void *user) {
    return *(const bool *)user;
}

static void use_memory(ctpipe_context *context) {
    int16_t voxels[] = {-1000, 0, 40, 900, -5, 7, 8, 9};
    uint8_t marks[] = {0, 1, 2, 0, 3, 3, 3, 3};
    ctpipe_grid grid = {{2, 2, 2}, {1, 1, 3}, {{1, 0, 0, 5}, {0, 1, 0, 6}, {0, 0, 3, 7}}, 1};
    ctpipe_volume image = {grid, CTPIPE_INT16, voxels}, labels = {grid, CTPIPE_UINT8, marks};
    ctpipe_pipeline *pipeline;
    ctpipe_result *result;
    OK(ctpipe_pipeline_parse(context,
                             "stages: [from_lowest, add, {add: {amount: 5, note: '{case}.txt'}},\n"
                             "  {first_slices: {size: 1}}, max, write_nifti]",
                             &pipeline, &error));
    OK(ctpipe_pipeline_apply(pipeline, &image, &labels, &result, &error));
    const ctpipe_volume *made = ctpipe_result_volume(result, CTPIPE_IMAGE);
    EXPECT(made->type == CTPIPE_FLOAT32 && made->grid.size[2] == 1 && made->grid.affine[2][3] == 7);
    for (int i = 0; i < 4; i++)
        EXPECT(((const float *)made->voxels)[i] == voxels[i] + 1000 + 100 + 5);
    EXPECT(memcmp(ctpipe_result_volume(result, CTPIPE_LABELS)->voxels, marks, 4) == 0);
    EXPECT(ctpipe_result_volume(result, CTPIPE_MASK) == NULL);
    EXPECT(ctpipe_result_number(result, 0, "found", "lowest") == -1000);
    EXPECT(ctpipe_result_number(result, 4, NULL, "max") == 2005);
    ctpipe_result_free(result);
    ctpipe_pipeline_free(pipeline);
    EXPECT(ctpipe_pipeline_parse(context, "stages: [{add: {amount: 0}}]", &pipeline, &error) ==
           CTPIPE_ERROR_USAGE);
    EXPECT(error.status == CTPIPE_ERROR_USAGE && strstr(error.message, "does nothing"));
}

static void use_files(ctpipe_context *context) {
    OK(ctpipe_write_phantom(context, (int64_t[]){32, 32, 16}, "scan.nii.gz", NULL, &error));
    FILE *config = fopen("config.yaml", "w");
    EXPECT(config != NULL);
    fputs("input: scan.nii.gz\noutput: out\nstages:\n"
          "  - size_of: {file: scan.nii.gz}\n"
          "  - reorient: {to: SAL}\n"
          "  - write_nifti\n"
          "  - add: {note: '{case}.txt'}\n",
          config);
    fclose(config);

    int done = 0;
    bool stops = true;
    char *text;
    ctpipe_totals totals;
    ctpipe_pipeline *pipeline;
    ctpipe_context_on_progress(context, count_event, &done);
    ctpipe_context_on_cancel(context, is_set, &stops);
    OK(ctpipe_pipeline_load(context, "config.yaml", &pipeline, &error));
    EXPECT(ctpipe_pipeline_run(pipeline, &totals, &error) == CTPIPE_ERROR_CANCELLED);
    ctpipe_context_on_cancel(context, NULL, NULL);
    OK(ctpipe_pipeline_run(pipeline, &totals, &error));
    EXPECT(totals.done == 1 && totals.skipped == 0 && totals.failed == 0 && done == 1);
    ctpipe_context_on_progress(context, NULL, NULL);
    OK(ctpipe_pipeline_dry_run(pipeline, &totals, &text, &error));
    expect_text(text, "scan");
    OK(ctpipe_pipeline_fingerprint(pipeline, NULL, &totals, &text, &error));
    expect_text(text, "\"target_spacing\"");
    ctpipe_pipeline_free(pipeline);

    bool same;
    OK(ctpipe_restore(context, "out/records/scan.json", "out/scan.nii.gz", "back.nii.gz",
                      CTPIPE_RESTORE_AUTO, 0, &totals, &error));
    OK(ctpipe_compare(context, "back.nii.gz", "scan.nii.gz", 0, 0, &same, &text, &error));
    ctpipe_text_free(text);
    EXPECT(same);
    OK(ctpipe_report(context, "out", true, &totals, &error));
    EXPECT(totals.done == 1);
    OK(ctpipe_describe_file(context, "scan.nii.gz", CTPIPE_FORMAT_JSON, &text, &error));
    expect_text(text, "\"int16\"");
    OK(ctpipe_describe_stages(context, "add", CTPIPE_FORMAT_TEXT, &text, &error));
    expect_text(text, "what to add");
}

int main(int argc, char **argv) {
    EXPECT(argc == 2 && *ctpipe_version() && strstr(ctpipe_features(), "cpu"));
    ctpipe_context *context;
    OK(ctpipe_context_new(&context, &error));
    OK(ctpipe_context_set(context, "device", "cpu", &error));
    OK(ctpipe_context_set(context, "threads", "2", &error));
    OK(ctpipe_context_load_plugin(context, argv[1], &error));
    use_memory(context);
    use_files(context);
    ctpipe_context_free(context);
    return 0;
}
