#include "kernels/labels/label_stats.h"

#include "core/base/text.h"
#include "pipeline/engine/call.h"

static const ctpipe_parameter channel_name[] = {{.kind = CTPIPE_PARAMETER_TEXT}, {0}};

static const ctpipe_parameter parameters[] = {
    {"volume", CTPIPE_PARAMETER_CHOICE, CTPIPE_FLAG_NAMES_ROLE,
     .help = "the regions to measure; a mask is the label 1", .fallback = "labels",
     .choices = "labels|mask"},
    {"channel", CTPIPE_PARAMETER_LIST, .help = "the channels to measure, by name, or `all`",
     .fallback = "[all]", .parts = channel_name, .min_count = 1},
    {0},
};

static const char *const columns[] = {
    "label", "name",   "channel", "voxels",     "volume_ml",  "mean",       "std",
    "min",   "median", "max",     "centroid_x", "centroid_y", "centroid_z", "touches_edge"};
enum { LABEL, NAME, CHANNEL, FIRST_MEASURE };

static ctpipe_status check(ctpipe_call *call) {
    ct_call_declare_table(call, CT_LABEL_STATS_TABLE, columns, CT_COUNT(columns));
    return CTPIPE_OK;
}

static ctpipe_status plan(ctpipe_call *call, ctpipe_layout *layout) {
    int channels = ctpipe_call_channel_count(call);
    size_t scratch = 0;
    for (int i = 0; i < channels; i++) {
        CT_TRY(ctpipe_call_select_channel(call, i));
        ctpipe_type type = ctpipe_call_incoming(call)->types[CTPIPE_IMAGE];
        if (ct_type_is_colour(type))
            return ctpipe_call_fail(
                call, NULL, "the channel is in colour: put grayscale: {channel: all} first");
        scratch = CT_MAX(scratch, ct_label_stats_scratch(&layout->grid, type));
    }
    ctpipe_call_expect(call, scratch, 1e-9 * channels * (double)ct_voxel_count(&layout->grid));
    return CTPIPE_OK;
}

/* A case in memory has no record to keep rows in, so its caller gets them as results. */
static ctpipe_status record_row(ctpipe_call *call, const ct_cell *row) {
    ct_number_text label = ct_number(row[LABEL].number);
    const char *group = strcmp(row[CHANNEL].text, ct_role_name(CTPIPE_IMAGE)) == 0
                            ? label.text
                            : ct_arena_printf(ct_call_arena(call), ct_call_error(call),
                                              "channel:%s:%s", row[CHANNEL].text, label.text);
    if (!group)
        return CTPIPE_ERROR_MEMORY;
    for (size_t i = FIRST_MEASURE; i < CT_COUNT(columns); i++)
        CT_TRY(ctpipe_call_record(call, group, columns[i], row[i].number));
    return CTPIPE_OK;
}

static ctpipe_status add_row(ctpipe_call *call, int32_t label, const char *name,
                             const ct_label_shape *shape, const ct_label_values *values) {
    const ctpipe_grid *grid = &ctpipe_call_incoming(call)->grid;
    double voxels = (double)shape->voxels, index[3], centroid[3];
    for (int axis = 0; axis < 3; axis++)
        index[axis] = (double)shape->index_sums[axis] / voxels;
    ct_grid_world(grid, index, centroid);
    const ct_cell row[CT_COUNT(columns)] = {{.number = label},
                                            {.text = name, .number = NAN},
                                            {.text = ctpipe_call_channel(call)},
                                            {.number = voxels},
                                            {.number = voxels * ct_grid_voxel_volume(grid) / 1000},
                                            {.number = values->mean},
                                            {.number = values->std},
                                            {.number = values->min},
                                            {.number = values->median},
                                            {.number = values->max},
                                            {.number = centroid[0]},
                                            {.number = centroid[1]},
                                            {.number = centroid[2]},
                                            {.number = shape->edge_contacts > 0}};
    return ct_call_has_record(call) ? ct_call_add_row(call, row) : record_row(call, row);
}

static ctpipe_status run(ctpipe_call *call) {
    ct_exec *exec = ct_call_exec(call);
    ctpipe_role role = CTPIPE_LABELS;
    ct_call_role(call, "volume", &role);
    const ct_view *labels = ct_call_view(call, role);
    if (!labels)
        return ct_call_failure(call);
    ct_label_survey survey;
    CT_TRY(ct_survey_labels(exec, labels, &survey));
    if (survey.count == 0)
        return ctpipe_call_warn(call, "empty_region", "there is no voxel within the %s",
                                ct_role_name(role));

    int channels = ctpipe_call_channel_count(call);
    ct_label_values *values = ct_host_scratch(exec, channels * survey.count * sizeof *values);
    if (!values)
        return ct_call_failure(call);
    for (int channel = 0; channel < channels; channel++) {
        CT_TRY(ctpipe_call_select_channel(call, channel));
        const ct_view *image = ct_call_view(call, CTPIPE_IMAGE);
        CT_TRY(image ? ct_measure_labels(exec, &survey, image, values + channel * survey.count)
                     : ct_call_failure(call));
    }
    for (size_t i = 0; i < survey.count; i++) {
        const char *name = role == CTPIPE_LABELS
                               ? ct_label_name_of(ct_call_label_names(call), survey.labels[i])
                               : ct_role_name(role);
        for (int channel = 0; channel < channels; channel++) {
            CT_TRY(ctpipe_call_select_channel(call, channel));
            CT_TRY(add_row(call, survey.labels[i], name, &survey.shapes[i],
                           &values[channel * survey.count + i]));
        }
    }
    return CTPIPE_OK;
}

const ctpipe_stage ct_stage_label_stats = {
    .name = "label_stats",
    .summary = "Measure the volume, place and intensity of every label, for label_stats.csv",
    .details = "There is a row for each label other than 0 that is present, and for each channel. "
               "It has the label's `name`, its `voxels` and `volume_ml`, the `mean`, `std`, `min`, "
               "`median` and `max` of the channel within it, its centroid in RAS mm, and "
               "`touches_edge`, which is 1 if the label reaches a face of the volume and so may be "
               "cut off.\n\n"
               "`std` is the population standard deviation, and the median is exact, both as in "
               "NumPy. The volumes are measured as the stages before have left them, so put this "
               "stage first for Hounsfield units on the scan's own grid.",
    .example = "label_stats: {volume: labels}",
    .parameters = parameters,
    .flags = CTPIPE_STAGE_KEEPS_RANGE | CTPIPE_STAGE_JOINS_CHANNELS,
    .reads = CTPIPE_USES_ALL,
    .replaces = CTPIPE_USES_NOTHING,
    .check = check,
    .plan = plan,
    .run = run,
    .run_cuda = run,
};
