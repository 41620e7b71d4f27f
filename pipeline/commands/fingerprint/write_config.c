/* The config that `fingerprint --write-config` leaves. */
#include "io/file/path.h"
#include "io/voxels/structures.h"
#include "pipeline/commands/fingerprint/fingerprint.h"
#include "pipeline/results/json.h"

#include <inttypes.h>

typedef struct config_writer {
    ct_text text;
    ct_arena arena;
    const char *folder; /* the new config's, absolute */
    ctpipe_error *error;
} config_writer;

/* A JSON string is a YAML string too. */
static void add_quoted(config_writer *out, const char *string) {
    json_t *quoted = string ? ct_json_string(string) : NULL;
    ct_json_write(&out->text, quoted);
    json_decref(quoted);
}

/* Relative to the new config where it lies below that one's folder, so that both can be moved. */
static void add_pattern(config_writer *out, const ct_pattern *pattern) {
    const char *path = ct_path_join(&out->arena, pattern->folder, pattern->text, out->error);
    path = path ? ct_path_absolute(&out->arena, path, out->error) : NULL;
    size_t length = strlen(out->folder);
    if (path && strncmp(path, out->folder, length) == 0 && path[length] == '/')
        path += length + 1;
    add_quoted(out, path);
}

static void add_labels(config_writer *out, const ct_input_settings *input) {
    ct_text_add(&out->text, input->label_count > 0 ? "\n  labels:" : "");
    for (size_t i = 0; i < input->label_count; i++) {
        if (input->labels_are_masks)
            ct_text_printf(&out->text, "\n    %" PRId32 ":", input->labels[i].value);
        ct_text_add(&out->text, " ");
        add_pattern(out, &input->labels[i].pattern);
    }
}

static void add_value(config_writer *out, const char *before, const ctpipe_value *value) {
    if (!value)
        return;
    json_t *json = ct_json_value(value);
    ct_text_add(&out->text, before);
    ct_json_write_in_page(&out->text, json); /* on one line */
    json_decref(json);
}

static void add_segments_and_names(config_writer *out, const ct_input_settings *input) {
    const ct_segments *segments = input->read.segments;
    for (size_t i = 0; segments && i < segments->count; i++) {
        const ct_segment *segment = &segments->entries[i];
        ct_text_printf(&out->text, "%s\n    %" PRId32 ": [",
                       i ? "" : "\n  segments:", segment->label);
        for (size_t k = 0; k < segment->glob_count; k++) {
            add_quoted(out, segment->globs[k]);
            ct_text_add(&out->text, k + 1 < segment->glob_count ? ", " : "]");
        }
    }
    if (segments && segments->allows_missing)
        ct_text_add(&out->text, "\n  missing_segments: allow");
    for (size_t i = 0; i < input->label_names.count; i++) {
        const ct_label_name *each = &input->label_names.items[i];
        ct_text_printf(&out->text, "%s\n    %" PRId32 ": ",
                       i ? "" : "\n  label_names:", each->value);
        add_quoted(out, each->name);
    }
}

static void add_channels_and_grids(config_writer *out, const ct_input_settings *input) {
    for (size_t i = 0; i < input->channel_count; i++) {
        ct_text_add(&out->text, i ? "\n    " : "\n  channels:\n    ");
        add_quoted(out, input->channels[i].name);
        ct_text_add(&out->text, ": ");
        add_pattern(out, &input->channels[i].pattern);
    }
    add_value(out, "\n  align: ", input->align);
    if (input->spacing[0] > 0)
        ct_text_printf(&out->text, "\n  spacing: [%s, %s, %s]", ct_number(input->spacing[0]).text,
                       ct_number(input->spacing[1]).text, ct_number(input->spacing[2]).text);
}

static void add_input(config_writer *out, const ct_input_settings *input) {
    ct_text *text = &out->text;
    ct_text_add(text, input->manifest.text ? "input:\n  manifest: " : "input:\n  image:");
    if (input->manifest.text)
        add_pattern(out, &input->manifest);
    for (size_t i = 0; i < input->image_count; i++) {
        ct_text_add(text, input->image_count > 1 ? "\n    - " : " ");
        add_pattern(out, &input->images[i]);
    }
    if (input->case_name) {
        ct_text_add(text, "\n  case: ");
        add_quoted(out, input->case_name);
    }
    add_labels(out, input);
    add_segments_and_names(out, input);
    add_channels_and_grids(out, input);
    ct_text_printf(text, "\n  select: {min_slices: %" PRId64 ", modality: ", input->min_slices);
    add_quoted(out, input->modality);
    if (input->description) {
        ct_text_add(text, ", description: ");
        add_quoted(out, input->description);
    }
    add_value(out, ", where: ", input->where);
    if (input->best != CT_BEST_ALL)
        ct_text_add(text, input->best == CT_BEST_THINNEST ? ", best: thinnest" : ", best: longest");
    ct_text_add(text, "}  # for DICOM");
    add_value(out, "\n  tags: ", input->tags);
    add_value(out, "\n  keep: ", input->manifest.text ? input->keep : NULL);
    ct_text_add(text, input->read.interpolates_uneven ? "\n  uneven: interpolate\n" : "\n");
    if (input->read.has_frame)
        ct_text_printf(text, "  frame: %" PRId64 "\n", input->read.frame);
    if (input->read.replaces_non_finite)
        ct_text_printf(text, "  non_finite: %s\n", ct_number(input->read.non_finite).text);
}

static void end_stage(ct_text *text, const ct_channel_survey *channel, bool is_further) {
    if (is_further)
        ct_text_printf(text, ", channel: \"%s\"", channel->name);
    ct_text_add(text, "}\n");
}

static void add_normalization(ct_text *text, const ct_channel_survey *channel, bool is_further) {
    ct_text_printf(text, "  - clip: {min: %s, max: %s", ct_number(channel->low).text,
                   ct_number(channel->high).text);
    end_stage(text, channel, is_further);
    ct_text_printf(text, "  - normalize: {method: zscore, mean: %s, std: %s",
                   ct_rounded(channel->mean, 9).text, ct_rounded(channel->std, 9).text);
    end_stage(text, channel, is_further);
}

static void add_stages(ct_text *text, const ct_fingerprint *summary, bool has_labels) {
    ct_text_add(text, "output: preprocessed\n"
                      "stages:\n"
                      "  - crop: {to: nonzero}\n");
    for (int i = 0; i < summary->channel_count; i++)
        add_normalization(text, &summary->channels[i], i > 0);
    const double *spacing = summary->target_spacing;
    ct_text_printf(text,
                   "  - resample:\n"
                   "      spacing: [%s, %s, %s]\n"
                   "      grid: extent\n"
                   "      interpolation: cubic\n"
                   "      clamp: true\n"
                   "      separate_z: auto\n"
                   "      label_interpolation: argmax\n"
                   "  - write_nifti: {path: \"images/{case}.nii.gz\"%s}\n",
                   ct_number(spacing[0]).text, ct_number(spacing[1]).text,
                   ct_number(spacing[2]).text, summary->channel_count > 1 ? ", channel: all" : "");
    if (has_labels)
        ct_text_add(text, "  - write_nifti: {path: \"labels/{case}.nii.gz\", volume: labels}\n");
}

static ctpipe_status write_config(config_writer *out, const ct_fingerprint *summary,
                                  const ct_config *source, bool has_labels, const char *path) {
    for (int i = 0; i < summary->channel_count; i++)
        if (!(summary->channels[i].std > 0))
            return ct_fail(out->error, CTPIPE_ERROR_INPUT,
                           "%s: not written, since the foreground is empty or has one value%s%s",
                           path, i > 0 ? " in the channel " : "",
                           i > 0 ? summary->channels[i].name : "");
    const char *absolute = ct_path_absolute(&out->arena, path, out->error);
    if (!absolute || !(out->folder = ct_path_folder(&out->arena, absolute, out->error)))
        return ct_failure(out->error);
    ct_text_printf(&out->text,
                   "# nnU-Net's preprocessing of CT, with the numbers of %" PRId64 " cases.\n"
                   "version: 1\n",
                   summary->cases);
    ct_text_add(&out->text, source->is_private ? "private: true\n" : "");
    add_input(out, &source->input);
    add_stages(&out->text, summary, has_labels);
    if (out->text.failed)
        return ct_fail_memory(out->error);
    return ct_file_replace(path, out->text.data, out->text.length, out->error);
}

ctpipe_status ct_fingerprint_write_config(const ct_fingerprint *summary, const ct_config *source,
                                          bool has_labels, const char *path, ctpipe_error *error) {
    config_writer out = {.error = error};
    ctpipe_status status = write_config(&out, summary, source, has_labels, path);
    ct_text_free(&out.text);
    ct_arena_free(&out.arena);
    return status;
}
