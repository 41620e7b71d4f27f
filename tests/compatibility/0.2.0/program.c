/* A program as someone wrote it for 0.2.0: program PLUGIN, in an empty folder. It calls every
 * function of ctpipe.h and arrays.h, and ends with a message at the first answer that is not the
 * documented one. */
#include <ctpipe/arrays.h>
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
    OK(ctpipe_pipeline_list(pipeline, &text, &error));
    expect_text(text, "case,image,");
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

/* Leaves tiny.nrrd and tiny_labels.nii, of 2 x 2 x 2 voxels. */
static void write_tiny_case(ctpipe_context *context) {
    int16_t voxels[] = {10, 20, 30, 40, 50, 60, 70, 80};
    uint8_t marks[] = {0, 1, 1, 0, 2, 2, 2, 2};
    ctpipe_grid grid = {{2, 2, 2}, {1, 1, 3}, {{1, 0, 0, 5}, {0, 1, 0, 6}, {0, 0, 3, 7}}, 1};
    ctpipe_volume image = {grid, CTPIPE_INT16, voxels}, labels = {grid, CTPIPE_UINT8, marks};
    ctpipe_pipeline *pipeline;
    ctpipe_result *result;
    OK(ctpipe_pipeline_parse(context, "stages: [second_label]", &pipeline, &error));
    OK(ctpipe_pipeline_apply(pipeline, &image, &labels, &result, &error));
    EXPECT(ctpipe_result_number(result, 0, NULL, "label") == 1);
    OK(ctpipe_array_save(context, ctpipe_result_array(result, "image"), "tiny.nrrd", &error));
    OK(ctpipe_array_save(context, ctpipe_result_array(result, "labels"), "tiny_labels.nii",
                         &error));
    ctpipe_result_free(result);
    ctpipe_pipeline_free(pipeline);
}

static void use_arrays(ctpipe_context *context, const ctpipe_array *image,
                       const ctpipe_array *labels) {
    EXPECT(image->frames == 1 && image->device == CTPIPE_HOST && !image->is_borrowed);
    ctpipe_array *copy, *shared;
    struct DLManagedTensor *tensor;
    OK(ctpipe_array_copy(context, image, CTPIPE_HOST, &copy, &error));
    EXPECT(copy->volume.type == CTPIPE_INT16 && ((const int16_t *)copy->volume.voxels)[7] == 80);
    OK(ctpipe_array_export(copy, CTPIPE_ORDER_XYZ, &tensor, &error));
    OK(ctpipe_array_import(context, tensor, CTPIPE_ORDER_XYZ, &copy->volume.grid, &shared, &error));
    EXPECT(shared->is_borrowed && shared->volume.voxels == copy->volume.voxels);
    ctpipe_array_free(copy);
    ctpipe_array_free(shared);

    char *png;
    size_t size;
    OK(ctpipe_array_picture(context, image, labels, 32, &png, &size, &error));
    EXPECT(size > 8 && memcmp(png + 1, "PNG", 3) == 0);
    ctpipe_text_free(png);

    int64_t starts[8], count, numbers[3];
    uint8_t marks[8];
    int16_t values[8];
    OK(ctpipe_array_runs(context, labels, starts, marks, 8, &count, &error));
    EXPECT(count == 4 && starts[2] == 3 && marks[3] == 2);
    OK(ctpipe_array_foreground(context, image, labels, values, 8, &count, &error));
    EXPECT(count == 6 && values[0] == 20 && values[2] == 50);
    /* NumPy's RandomState(0).choice(10, 3, replace=False). */
    OK(ctpipe_draw_numbers(context, 0, &(ctpipe_draw){10, 3}, 1, numbers, &error));
    EXPECT(numbers[0] == 2 && numbers[1] == 8 && numbers[2] == 4);

    double point[] = {1, 0, 1};
    ctpipe_grid_to_world(&image->volume.grid, point, 1);
    EXPECT(point[0] == 6 && point[1] == 6 && point[2] == 10);
    ctpipe_grid_to_index(&image->volume.grid, point, 1);
    EXPECT(point[0] == 1 && point[1] == 0 && point[2] > 0.999 && point[2] < 1.001);
    void *stream;
    EXPECT(ctpipe_context_stream(context, 1000, &stream, &error) != CTPIPE_OK); /* no such GPU */
}

static void use_channels(ctpipe_context *context, const ctpipe_array *image) {
    static const char config[] = "stages: [{row_sums: {channel: all}}, nudge]";
    ctpipe_source sources[] = {{sizeof *sources, "image", .array = image},
                               {sizeof *sources, "pet", "tiny_labels.nii", .align = "voxels"}};
    ctpipe_pipeline *pipeline;
    ctpipe_result *result;
    OK(ctpipe_pipeline_parse_in(context, config, strlen(config), "mine", ".", &pipeline, &error));
    OK(ctpipe_pipeline_process(pipeline, sources, 2, &result, &error));
    ctpipe_pipeline_free(pipeline);
    EXPECT(strcmp(ctpipe_result_name(result, 1), "pet") == 0 && !ctpipe_result_name(result, 2));
    const ctpipe_step *sums = ctpipe_result_step(result, 0), *nudge = ctpipe_result_step(result, 1);
    EXPECT(strcmp(sums->stage, "row_sums") == 0 && sums->is_reversible);
    EXPECT(sums->recorded_count == 2 && sums->recorded[0].value == 30);
    EXPECT(strcmp(sums->recorded[1].name, "pet") == 0 && sums->recorded[1].value == 1);
    EXPECT(!nudge->is_reversible && nudge->grid.affine[0][3] == 5.5);
    EXPECT(ctpipe_result_scan_grid(result)->affine[0][3] == 5 && !ctpipe_result_step(result, 2));
    ctpipe_array *pet = ctpipe_array_retain(ctpipe_result_array(result, "pet"));
    ctpipe_result_free(result);
    EXPECT(((const float *)pet->volume.voxels)[0] == 0.5f);
    ctpipe_array_free(pet);

    ctpipe_totals totals;
    OK(ctpipe_pipeline_parse(context, "{input: tiny.nrrd, output: sums, stages: [row_sums]}",
                             &pipeline, &error));
    OK(ctpipe_pipeline_run(pipeline, &totals, &error));
    ctpipe_pipeline_free(pipeline);
    char text[16] = {0};
    FILE *file = fopen("sums/tiny/sums_0001.txt", "r");
    EXPECT(file && fread(text, 1, sizeof text - 1, file) && strcmp(text, "110\n150\n") == 0);
    fclose(file);
}

static void use_options(ctpipe_context *context, const ctpipe_array *image) {
    ctpipe_restore_options regions = {sizeof regions, CTPIPE_RESTORE_REGIONS, .above = 45,
                                      .class_labels = (int32_t[]){7}, .class_label_count = 1};
    ctpipe_grid grids[] = {image->volume.grid, image->volume.grid};
    struct DLManagedTensor *tensor;
    ctpipe_array *restored;
    OK(ctpipe_array_export(image, CTPIPE_ORDER_ZYX, &tensor, &error));
    OK(ctpipe_array_restore(context, tensor, CTPIPE_ORDER_ZYX, grids, 2, &regions, &restored,
                            &error));
    EXPECT(restored->volume.type == CTPIPE_UINT8);
    EXPECT(memcmp(restored->volume.voxels, (uint8_t[]){0, 0, 0, 0, 7, 7, 7, 7}, 8) == 0);
    ctpipe_array_free(restored);

    bool same;
    char *text;
    ctpipe_totals totals;
    ctpipe_restore_options as_nrrd = {sizeof as_nrrd, .format = CTPIPE_RESTORE_FORMAT_NRRD};
    ctpipe_compare_options exact = {sizeof exact, .format = CTPIPE_FORMAT_JSON};
    OK(ctpipe_restore_with(context, "out", "out/{case}.nii.gz", "back", &as_nrrd, &totals, &error));
    OK(ctpipe_compare_with(context, "back/scan.nrrd", "scan.nii.gz", &exact, &same, &text, &error));
    EXPECT(same && text[0] == '{');
    ctpipe_text_free(text);

    /* Label 1 grows from 2 voxels to 4, which is a Dice of 2/3. */
    const char *stages[] = {"relabel: {map: {0: 1}}"};
    OK(ctpipe_convert(context, "tiny_labels.nii", "grown.nii", stages, 1, CTPIPE_LABELS, &error));
    for (int tenths = 6; tenths <= 7; tenths++) {
        ctpipe_compare_options dice = {sizeof dice, .has_min_dice = true, .min_dice = tenths / 10.};
        OK(ctpipe_compare_with(context, "grown.nii", "tiny_labels.nii", &dice, &same, &text,
                               &error));
        ctpipe_text_free(text);
        EXPECT(same == (tenths == 6));
    }
}

int main(int argc, char **argv) {
    EXPECT(argc == 2 && *ctpipe_version() && strstr(ctpipe_features(), "cpu"));
    EXPECT(ctpipe_usable_cores() >= 1 && ctpipe_usable_memory() > 0);
    ctpipe_context *context;
    OK(ctpipe_context_new(&context, &error));
    OK(ctpipe_context_set(context, "device", "cpu", &error));
    OK(ctpipe_context_set(context, "threads", "2", &error));
    OK(ctpipe_context_load_plugin(context, argv[1], &error));
    use_memory(context);
    use_files(context);

    ctpipe_array *image, *labels;
    write_tiny_case(context);
    OK(ctpipe_array_load(context, "tiny.nrrd", CTPIPE_HOST, &image, &error));
    OK(ctpipe_array_load(context, "tiny_labels.nii", CTPIPE_HOST, &labels, &error));
    use_arrays(context, image, labels);
    use_channels(context, image);
    use_options(context, image);
    ctpipe_array_free(image);
    ctpipe_array_free(labels);
    ctpipe_context_free(context);
    return 0;
}
