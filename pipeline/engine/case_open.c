/* The start of a case: the headers of its volumes, and where each lies on the image's grid. */
#include "core/base/text.h"
#include "io/formats/dicom/dicom.h"
#include "io/voxels/structures.h"
#include "pipeline/config/parameters/parameter.h"
#include "pipeline/engine/case_plan.h"

/* In voxels: a grid that is further off than rounding explains, but is taken all the same. */
#define NOTABLE_OFFSET 0.01

typedef struct opening {
    ct_case *item;
    const double *spacing; /* in place of the headers', or NULL */
    ct_image_grids image;
    ctpipe_error *error;
} opening;

static ctpipe_status begin(ct_case *item, const ct_config *config, const ct_case_input *input,
                           ctpipe_error *error) {
    *item = (ct_case){.config = config,
                      .input = input,
                      .warnings = {.arena = &item->arena},
                      .channels = CT_IMAGE_ALONE};
    item->steps = ct_arena_alloc(&item->arena, config->step_count, sizeof *item->steps, error);
    return item->steps ? CTPIPE_OK : CTPIPE_ERROR_MEMORY;
}

static ctpipe_status open_file(opening *self, const ct_source *file, ct_read_settings settings,
                               ct_scan *scan) {
    ct_warnings *warnings = &self->item->warnings;
    /* `frame` picks from the image; a file that goes with it may well be 3D. */
    ct_read_settings whole = settings;
    whole.has_frame = false;
    bool tries_whole = settings.has_frame && self->item->scan_count > 0;
    ctpipe_status status =
        ct_scan_open(file, tries_whole ? &whole : &settings, warnings, scan, self->error);
    if (tries_whole && status == CTPIPE_ERROR_INPUT)
        status = ct_scan_open(file, &settings, warnings, scan, self->error);
    return status;
}

/* Labels with as many frames as the image follow it through time. Others are most likely one-hot.
 */
static ctpipe_status warn_of_label_frames(opening *self, const ct_scan *labels) {
    if (labels->frames <= 1 || labels->frames == self->item->scans[0].scan.frames)
        return CTPIPE_OK;
    return ct_warn(&self->item->warnings, self->error, "labels_frame",
                   "%s: only volume %lld of its %lld is read; if each is a class (one-hot), the "
                   "other classes are lost, so save one 3D map of label values instead",
                   labels->path, (long long)labels->settings.frame, (long long)labels->frames);
}

/* As for a file whose pixdim contradicts its affine, the affine counts. */
static ctpipe_status settle_spacing(opening *self, ct_scan *scan) {
    const double *given = scan->grid.spacing;
    double lengths[3];
    bool differs = false;
    for (int axis = 0; axis < 3; axis++) {
        lengths[axis] = ct_grid_column_length(&scan->grid, axis);
        differs |= fabs(given[axis] - lengths[axis]) > 0.01 * lengths[axis];
    }
    if (!differs)
        return CTPIPE_OK;
    CT_TRY(ct_warn(&self->item->warnings, self->error, "pixdim_differs",
                   "%s: its spacing is %sx%sx%s mm, but its affine gives %sx%sx%s mm, which is "
                   "used; make the two agree",
                   scan->path, ct_rounded(given[0], 4).text, ct_rounded(given[1], 4).text,
                   ct_rounded(given[2], 4).text, ct_rounded(lengths[0], 4).text,
                   ct_rounded(lengths[1], 4).text, ct_rounded(lengths[2], 4).text));
    memcpy(scan->grid.spacing, lengths, sizeof lengths);
    return CTPIPE_OK;
}

static ctpipe_status open_memory(opening *self, const ct_case_source *source, bool is_labels,
                                 ct_scan *scan) {
    const ctpipe_volume *volume = &source->memory;
    const char *name = source->name;
    if (volume->type < CTPIPE_UINT8 || volume->type > CTPIPE_RGBA32)
        return ct_fail(self->error, CTPIPE_ERROR_INPUT, "%s: its type, %d, is no ctpipe_type", name,
                       (int)volume->type);
    if (is_labels && !ct_type_is_integer(volume->type))
        return ct_fail(self->error, CTPIPE_ERROR_INPUT,
                       "labels: they are %s; convert them to uint8, int16, uint16 or int32",
                       ct_type_name(volume->type));
    if (!volume->voxels)
        return ct_fail(self->error, CTPIPE_ERROR_INPUT, "%s: there are no voxels", name);
    if (ct_grid_check(&volume->grid, CTPIPE_ERROR_INPUT, self->error) != CTPIPE_OK)
        return ct_blame(self->error, "%s", name);
    *scan = (ct_scan){.path = name, .grid = volume->grid, .type = volume->type};
    return settle_spacing(self, scan);
}

static ctpipe_status add_scan(opening *self, const ct_case_scan *entry) {
    ct_case *item = self->item;
    ct_case_scan *scans =
        ct_arena_grow(&item->arena, item->scans, item->scan_count, sizeof *scans, self->error);
    if (!scans)
        return CTPIPE_ERROR_MEMORY;
    scans[item->scan_count++] = *entry;
    item->scans = scans;
    return CTPIPE_OK;
}

static ctpipe_status place_image(opening *self, ct_case_scan *entry) {
    ctpipe_grid *grid = &entry->scan.grid;
    self->image.header = *grid;
    if (self->spacing)
        *grid = ct_grid_respaced(grid, self->spacing);
    self->image.corrected = self->item->start.grid = *grid;
    if (self->spacing && ct_grid_check(grid, CTPIPE_ERROR_INPUT, self->error) != CTPIPE_OK)
        return ct_blame(self->error, "%s: with the spacing that is given", entry->scan.path);
    return CTPIPE_OK;
}

/* Interpolating trusts positions, which two frames of reference need not share. */
static ctpipe_status warn_of_other_frame(opening *self, const ct_case_scan *entry) {
    if (!ct_dicom_frames_differ(self->item->scans[0].source.file.series, entry->source.file.series))
        return CTPIPE_OK;
    return ct_warn(
        &self->item->warnings, self->error, "frame_of_reference",
        "%s: it is in another frame of reference than the image, so the same position "
        "may be another place in the patient; check the overlay, or register the two first",
        entry->scan.path);
}

static ctpipe_status place_other(opening *self, ct_case_scan *entry) {
    ct_alignment *alignment = &entry->alignment;
    CT_TRY(ct_find_alignment(&entry->scan, entry->source.name, entry->source.align, &self->image,
                             alignment, self->error));
    if (alignment->is_interpolated)
        CT_TRY(warn_of_other_frame(self, entry));
    if (!alignment->is_labels || alignment->offset <= NOTABLE_OFFSET)
        return CTPIPE_OK;
    return ct_warn(&self->item->warnings, self->error, "labels_misaligned",
                   "%s: the labels' grid is up to %s voxel off the image's, and is taken for it",
                   entry->scan.path, ct_rounded(alignment->offset, 2).text);
}

/* For a header whose spacing is not going to be used. */
static void drop_spacing_warnings(ct_warnings *warnings, size_t from) {
    ct_withdraw_warnings(warnings, from, "pixdim_differs");
    ct_withdraw_warnings(warnings, from, "placeholder_affine");
}

static ctpipe_status open_source(opening *self, const ct_case_source *source, int volume) {
    ct_case *item = self->item;
    ct_case_scan entry = {.role = source->name, .step = -1, .volume = volume, .source = *source};
    if (volume >= CTPIPE_ROLE_COUNT &&
        !(entry.role = ct_arena_printf(&item->arena, self->error, "channel:%s", source->name)))
        return CTPIPE_ERROR_MEMORY;
    ct_read_settings settings = item->config->input.read;
    settings.image_grid = volume == CTPIPE_IMAGE ? NULL : &self->image.corrected;
    settings.image_series = volume == CTPIPE_IMAGE ? NULL : item->scans[0].source.file.series;
    settings.as_labels = volume == CTPIPE_LABELS;
    size_t earlier_warnings = item->warnings.count;
    CT_TRY(source->file.path ? open_file(self, &source->file, settings, &entry.scan)
                             : open_memory(self, source, settings.as_labels, &entry.scan));
    if (self->spacing || source->align == CT_ALIGN_VOXELS)
        drop_spacing_warnings(&item->warnings, earlier_warnings);
    if (settings.as_labels)
        CT_TRY(warn_of_label_frames(self, &entry.scan));
    CT_TRY(add_scan(self, &entry));
    ct_case_scan *added = &item->scans[item->scan_count - 1];
    CT_TRY(volume == CTPIPE_IMAGE ? place_image(self, added) : place_other(self, added));
    item->start_types[volume] = ct_aligned_type(&added->alignment, added->scan.type);
    return CTPIPE_OK;
}

static bool is_labels(const ct_case_source *source) {
    return strcmp(source->name, ct_role_name(CTPIPE_LABELS)) == 0;
}

static ctpipe_status list_volumes(ct_case *item, const ct_case_source *sources, size_t count,
                                  ctpipe_error *error) {
    for (size_t i = 1; i < count; i++)
        if (!is_labels(&sources[i]))
            CT_TRY(ct_channel_add(&item->channels, sources[i].name, error));
    size_t volumes = CTPIPE_ROLE_COUNT - 1 + (size_t)item->channels.count;
    item->volumes = ct_arena_alloc(&item->arena, volumes, sizeof *item->volumes, error);
    item->start_types = ct_arena_alloc(&item->arena, volumes, sizeof *item->start_types, error);
    item->input_values = ct_arena_alloc(&item->arena, (size_t)item->channels.count,
                                        sizeof *item->input_values, error);
    if (!item->volumes || !item->start_types || !item->input_values)
        return CTPIPE_ERROR_MEMORY;
    item->volume_count = (int)volumes;
    return CTPIPE_OK;
}

static ctpipe_status take_names(opening *self, const ct_label_names *names) {
    for (size_t i = 0; i < names->count; i++)
        CT_TRY(ct_label_names_set(&self->item->arena, &self->item->label_names,
                                  names->items[i].value, names->items[i].name, self->error));
    return CTPIPE_OK;
}

/* The config's names overrule those of the labels' file, which are free text and so not private. */
static ctpipe_status name_labels(opening *self) {
    const ct_case *item = self->item;
    for (const ct_case_scan *entry = item->scans; entry < item->scans + item->scan_count; entry++)
        if (entry->volume == CTPIPE_LABELS && !entry->source.is_mask && entry->scan.structures &&
            !item->config->is_private)
            CT_TRY(take_names(self, &entry->scan.structures->names));
    return take_names(self, &item->config->input.label_names);
}

static ctpipe_status open_sources(opening *self, const ct_case_source *sources, size_t count) {
    ct_case *item = self->item;
    CT_TRY(list_volumes(item, sources, count, self->error));
    CT_TRY(open_source(self, &sources[0], CTPIPE_IMAGE));
    double lowest = 0, highest = 0;
    int channel = 0;
    for (const ct_case_source *source = sources + 1; source < sources + count; source++) {
        CT_TRY(open_source(self, source,
                           is_labels(source) ? CTPIPE_LABELS : ct_channel_volume(++channel)));
        if (!source->is_mask)
            continue;
        lowest = fmin(lowest, source->label);
        highest = fmax(highest, source->label);
        item->start_types[CTPIPE_LABELS] = ct_narrowest_type(lowest, highest);
    }
    memcpy(item->start.types, item->start_types, sizeof item->start.types);
    return name_labels(self);
}

static ctpipe_status open_step_files(opening *self, size_t index) {
    ct_case *item = self->item;
    const ct_config *config = item->config;
    const ct_step *step = &config->steps[index];
    CT_EACH_ROW(row, step->stage->parameters) {
        const ctpipe_value *value = ct_value_member(step->parameters, row->name);
        if (row->kind != CTPIPE_PARAMETER_VOLUME_FILE || !value)
            continue;
        const char *path =
            ct_template_input_path(&item->arena, config->folder, value->text,
                                   item->input ? item->input->bindings : NULL, self->error);
        if (!path)
            return ct_failure(self->error);
        ct_case_scan entry = {
            .role = row->name, .step = (int)index, .grid_only = row->flags & CTPIPE_FLAG_GRID_ONLY};
        ct_read_settings settings = config->input.read;
        settings.image_grid = &self->image.corrected;
        size_t earlier_warnings = item->warnings.count;
        CT_TRY(open_file(self, &(ct_source){.path = path}, settings, &entry.scan));
        if (self->spacing && ct_grid_matches(&entry.scan.grid, &self->image.header)) {
            entry.scan.grid = self->image.corrected;
            drop_spacing_warnings(&item->warnings, earlier_warnings);
        }
        CT_TRY(add_scan(self, &entry));
    }
    return CTPIPE_OK;
}

static ctpipe_status open_steps(opening *self, int threads) {
    for (size_t index = 0; index < self->item->config->step_count; index++)
        CT_TRY(open_step_files(self, index));
    return ct_case_plan(self->item, threads, self->error);
}

/* Gives how many there are, up to the first volume that has no file. */
static size_t list_sources(const ct_config *config, const ct_case_input *input,
                           ct_case_source *sources, const char **fault) {
    size_t count = 0;
    sources[count++] = (ct_case_source){"image", .file = input->image};
    for (size_t i = 0; i < input->label_count; i++) {
        if ((*fault = input->labels[i].fault))
            return count;
        sources[count++] =
            (ct_case_source){"labels", .file = input->labels[i].source,
                             .align = ct_align_of(&config->input, "labels"),
                             .is_mask = input->labels_are_masks, .label = input->labels[i].value};
    }
    for (size_t i = 0; i < input->channel_count; i++) {
        const ct_channel_file *channel = &input->channels[i];
        if ((*fault = channel->fault))
            break;
        sources[count++] = (ct_case_source){channel->name, .file = channel->source,
                                            .align = ct_align_of(&config->input, channel->name)};
    }
    return count;
}

ctpipe_status ct_case_open(ct_case *item, const ct_config *config, const ct_case_input *input,
                           int threads, ctpipe_error *error) {
    CT_TRY(begin(item, config, input, error));
    ct_case_source *sources = ct_arena_alloc(
        &item->arena, 1 + input->label_count + input->channel_count, sizeof *sources, error);
    if (!sources)
        return CTPIPE_ERROR_MEMORY;
    const char *fault = NULL;
    opening self = {item, input->spacing[0] > 0 ? input->spacing : NULL, .error = error};
    CT_TRY(open_sources(&self, sources, list_sources(config, input, sources, &fault)));
    if (fault)
        return ct_fail_input(error, CT_CAUSE_MISSING_FILE, "%s", fault);
    /* A manifest may give labels to some of its rows only. */
    if (ct_config_check_roles(config, input->label_count > 0, error) != CTPIPE_OK)
        return ct_fail_input(error, CT_CAUSE_NO_LABELS, "%s: has no labels (%s)", input->image.path,
                             error->message);
    return open_steps(&self, threads);
}

ctpipe_status ct_case_open_sources(ct_case *item, const ct_config *config,
                                   const ct_case_source *sources, size_t count, int threads,
                                   ctpipe_error *error) {
    CT_TRY(begin(item, config, NULL, error));
    bool has_labels = false;
    for (size_t i = 1; i < count; i++)
        has_labels |= is_labels(&sources[i]);
    CT_TRY(ct_config_check_roles_unwritten(config, has_labels, error));
    /* The config's spacing corrects the headers of files, and not what a caller gives. */
    bool is_respaced = sources[0].file.path && config->input.spacing[0] > 0;
    opening self = {item, is_respaced ? config->input.spacing : NULL, .error = error};
    CT_TRY(open_sources(&self, sources, count));
    return open_steps(&self, threads);
}
