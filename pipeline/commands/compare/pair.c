#include "pipeline/commands/compare/pair.h"

#include "core/volume/grid.h"
#include "io/formats/dicom/dicom.h"
#include "io/formats/png/read.h"

#define MAX_LABELS 65536

typedef struct comparison {
    ct_exec *exec;
    const char *const *paths;
    const ctpipe_compare_options *options;
    ct_warnings *warnings;
    ct_pair *pair;
    ct_distinct labels[2];
} comparison;

/* ---- Reading ---- */

static ctpipe_status find_source(comparison *self, int side, ct_source **source) {
    const char *path = self->paths[side];
    size_t count;
    CT_TRY(ct_inspect_find(self->exec, self->warnings->arena, path, source, &count));
    /* A slice that has lost its UID looks like a second series. The largest tells of it. */
    const ct_dicom_series *largest = (*source)->series;
    for (size_t i = 1; i < count; i++)
        if ((*source)[i].series->slice_count > largest->slice_count)
            largest = (*source)[i].series;
    if (count > 1 && largest->is_damaged && largest->problem)
        return ct_fail_input(self->exec->error, largest->cause, "%s", largest->problem);
    if (count > 1)
        return ct_fail(self->exec->error, CTPIPE_ERROR_INPUT,
                       "%s: the folder holds %zu DICOM series, and only one can be compared; give "
                       "it a folder of its own",
                       path, count);
    return CTPIPE_OK;
}

static ctpipe_status read_values(comparison *self, int side) {
    ct_inspected *read = &self->pair->sides[side];
    if (ct_ends_with(self->paths[side], ".png")) {
        CT_TRY(ct_png_read(self->exec, self->paths[side], &read->volume));
        read->scan = (ct_scan){.grid = read->volume.grid, .frames = 1};
        return CTPIPE_OK;
    }
    ct_source *source;
    CT_TRY(find_source(self, side, &source));
    return ct_inspect_read(self->exec, source, self->warnings, read);
}

static ctpipe_status read_labels(comparison *self, int side) {
    static const ct_read_settings settings = {.as_labels = true, .takes_arrays = true};
    ct_exec *exec = self->exec;
    ct_inspected *read = &self->pair->sides[side];
    ct_source *source;
    CT_TRY(find_source(self, side, &source));
    CT_TRY(ct_scan_open(source, &settings, self->warnings, &read->scan, exec->error));
    CT_TRY(ct_scan_read(exec, &read->scan, NULL, &read->volume));
    ct_view view = ct_view_of(&read->volume);
    CT_TRY(ct_find_distinct(exec, &view, MAX_LABELS, &self->labels[side]));
    if (self->labels[side].are_too_many)
        return ct_fail(exec->error, CTPIPE_ERROR_INPUT,
                       "%s: it is past the limit of %d labels; if it is an image, compare it "
                       "without --labels and --min-dice",
                       self->paths[side], MAX_LABELS);
    return CTPIPE_OK;
}

static void release(comparison *self) {
    for (int side = 0; side < 2; side++) {
        self->exec->host->give(self->exec->host, self->pair->sides[side].volume.voxels);
        self->pair->sides[side].volume.voxels = NULL;
    }
}

/* What cannot be read at all fails again when it is read for its values. */
static ctpipe_status read_both(comparison *self, ct_pair_reading reading, bool *are_labels) {
    *are_labels = reading != CT_READ_AS_VALUES;
    for (int side = 0; side < 2 && *are_labels; side++) {
        ctpipe_status status = read_labels(self, side);
        if (reading == CT_READ_AS_LABELS || status != CTPIPE_ERROR_INPUT)
            CT_TRY(status);
        const ct_distinct *found = &self->labels[side];
        *are_labels = reading == CT_READ_AS_LABELS ||
                      (status == CTPIPE_OK && (found->count == 0 || found->keys[0] >= -1));
    }
    if (*are_labels)
        return CTPIPE_OK;
    release(self);
    *self->exec->error = (ctpipe_error){0};
    CT_TRY(read_values(self, 0));
    return read_values(self, 1);
}

/* ---- Comparing ---- */

static ct_grid_verdict compare_grids(const ct_scan *first, const ct_scan *second) {
    const ctpipe_grid *a = &first->grid, *b = &second->grid;
    bool placed = first->has_position && second->has_position;
    bool same_frames = first->frames == second->frames;
    bool same_size = ct_grid_same_size(a, b) && same_frames;
    ct_axes axes;
    if (same_size && !placed)
        return CT_GRIDS_SAME_SIZE;
    if (same_size && ct_grid_matches(a, b))
        return ct_grid_matches_in_thickness(a, b) ? CT_GRIDS_SAME : CT_GRIDS_DIFFER_IN_THICKNESS;
    if (placed && same_frames && ct_grid_axes_onto(a, b, &axes))
        return CT_GRIDS_DIFFER_IN_ORDER;
    return same_size ? CT_GRIDS_DIFFER_IN_POSITION : CT_GRIDS_DIFFER_IN_SIZE;
}

static ct_difference difference_of(const comparison *self, int64_t index, double a, double b) {
    if (!isfinite(a) || !isfinite(b))
        return (ct_difference){index, a, b, INFINITY, INFINITY};
    double distance = fabs(a - b), allowed = self->options->atol + self->options->rtol * fabs(b);
    return (ct_difference){index, a, b, distance, fmax(distance - allowed, 0)};
}

static ctpipe_status compare_values(comparison *self) {
    ct_pair *pair = self->pair;
    int channels = ct_inspected_channels(&pair->sides[0]);
    if (channels != ct_inspected_channels(&pair->sides[1])) {
        pair->outcome = CT_CHANNELS_DIFFER;
        pair->same = false;
        return CTPIPE_OK;
    }
    double a[CT_INSPECT_TILE], b[CT_INSPECT_TILE];
    int64_t total = ct_inspected_count(&pair->sides[0]), last_counted = -1;
    for (int64_t first = 0; first < total; first += CT_INSPECT_TILE) {
        CT_TRY(ct_poll(self->exec));
        ct_inspected_values(self->exec, &pair->sides[0], first, a);
        int64_t count = ct_inspected_values(self->exec, &pair->sides[1], first, b);
        for (int64_t i = 0; i < count; i++) {
            if (a[i] == b[i] || (isnan(a[i]) && isnan(b[i])))
                continue;
            ct_difference found = difference_of(self, first + i, a[i], b[i]);
            if (found.excess > 0 && found.index / channels != last_counted) {
                last_counted = found.index / channels;
                pair->beyond++;
            }
            if (found.excess > pair->worst.excess ||
                (found.excess == pair->worst.excess && found.distance > pair->worst.distance))
                pair->worst = found;
        }
    }
    pair->outcome = CT_BY_VALUE;
    pair->same &= pair->beyond == 0;
    return CTPIPE_OK;
}

static ctpipe_status compare_labels(comparison *self) {
    ct_pair *pair = self->pair;
    const ctpipe_volume maps[2] = {pair->sides[0].volume, pair->sides[1].volume};
    const double *spacing = maps[pair->sides[1].scan.has_position].grid.spacing;
    CT_TRY(ct_measure_agreement(self->exec, maps, self->labels, spacing, self->warnings->arena,
                                &pair->labels, &pair->label_count));
    for (size_t i = 0; i < pair->label_count; i++)
        pair->labels_below += pair->labels[i].dice < pair->min_dice;
    pair->outcome = CT_BY_LABEL;
    pair->same &= pair->labels_below == 0;
    return CTPIPE_OK;
}

static ctpipe_status compare(comparison *self, ct_pair_reading reading) {
    ct_pair *pair = self->pair;
    bool are_labels;
    CT_TRY(read_both(self, reading, &are_labels));
    pair->grids = compare_grids(&pair->sides[0].scan, &pair->sides[1].scan);
    pair->same = pair->grids <= CT_GRIDS_SAME_SIZE;
    if (pair->grids >= CT_GRIDS_DIFFER_IN_ORDER)
        return CTPIPE_OK;
    return are_labels ? compare_labels(self) : compare_values(self);
}

ctpipe_status ct_compare_pair(ct_exec *exec, const char *const paths[2],
                              const ctpipe_compare_options *options, ct_pair_reading reading,
                              ct_warnings *warnings, ct_pair *pair) {
    *pair = (ct_pair){.worst.index = -1, .min_dice = options->has_min_dice ? options->min_dice : 1};
    comparison self = {
        .exec = exec, .paths = paths, .options = options, .warnings = warnings, .pair = pair};
    const struct ct_scratch_entry *mark = exec->scratch;
    ctpipe_status status = compare(&self, reading);
    release(&self);
    ct_scratch_release(exec, mark);
    return status;
}
