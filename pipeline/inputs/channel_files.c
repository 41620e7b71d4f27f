/* The files of each case's further channels, from the config's patterns or a manifest's columns. */
#include "core/base/letter_case.h"
#include "io/file/path.h"
#include "io/formats/dicom/dicom.h"
#include "pipeline/inputs/finding.h"

/* The DICOM files of all channels, which are grouped at once so that the helper program is started
 * only a few times. A file's scope is its channel's, so that no series spans two. */
typedef struct dicom_files {
    ct_search *search;
    ct_channel_file *owner; /* the one being searched */
    const char *scope;
    const char **paths, **scopes;
    ct_channel_file **owners;
    size_t count;
} dicom_files;

static ctpipe_status add_if_dicom(void *context, const ct_match *file) {
    dicom_files *self = context;
    ct_arena *arena = self->search->arena;
    ctpipe_error *error = self->search->exec->error;
    if (ct_scan_extension(ct_path_name(file->path)) > 0 || !ct_dicom_detect(file->path))
        return CTPIPE_OK;
    self->paths = ct_arena_grow(arena, self->paths, self->count, sizeof *self->paths, error);
    self->scopes = ct_arena_grow(arena, self->scopes, self->count, sizeof *self->scopes, error);
    self->owners = ct_arena_grow(arena, self->owners, self->count, sizeof(void *), error);
    if (!self->paths || !self->scopes || !self->owners)
        return CTPIPE_ERROR_MEMORY;
    self->paths[self->count] = file->path;
    self->scopes[self->count] = self->scope;
    self->owners[self->count++] = self->owner;
    return CTPIPE_OK;
}

static ctpipe_status gather_dicom(dicom_files *self, ct_channel_file *file, size_t index) {
    const ct_match match = {.path = file->source.path,
                            .is_folder = ct_is_folder(file->source.path)};
    self->owner = file;
    self->scope = ct_arena_printf(self->search->arena, self->search->exec->error, "%zu", index);
    if (!self->scope)
        return CTPIPE_ERROR_MEMORY;
    return match.is_folder ? ct_search_folder(self->search, &match, add_if_dicom, self)
                           : add_if_dicom(self, &match);
}

static ctpipe_status take_series(ct_search *search, ct_channel_file *file,
                                 const ct_dicom_series *series) {
    const ct_dicom_series *earlier = file->source.series;
    if (!earlier || earlier->is_scout) {
        file->source.series = series;
    } else if (!series->is_scout) {
        file->fault = ct_arena_printf(
            search->arena, search->exec->error,
            "%s: the channel %s could be series %lld or %lld; name a folder that holds one series",
            file->source.path, file->name, (long long)earlier->number, (long long)series->number);
        return file->fault ? CTPIPE_OK : CTPIPE_ERROR_MEMORY;
    }
    return CTPIPE_OK;
}

static ctpipe_status find_series(ct_search *search, ct_channel_file *files, size_t count) {
    dicom_files found = {.search = search};
    for (size_t i = 0; i < count; i++)
        if (files[i].source.path)
            CT_TRY(gather_dicom(&found, &files[i], i));
    if (found.count == 0)
        return CTPIPE_OK;
    ct_dicom_series *series;
    size_t series_count;
    CT_TRY(ct_dicom_group_within(search->exec, search->arena, found.paths, found.scopes,
                                 found.count, &series, &series_count));
    for (size_t i = 0; i < series_count; i++)
        CT_TRY(take_series(search, found.owners[series[i].first_index], &series[i]));
    return CTPIPE_OK;
}

/* A pattern in the config overrules a manifest's column of the same name, as it does for labels. */
static ctpipe_status name_channels(const ct_input_settings *input, const ct_manifest *manifest,
                                   int *columns, ct_channel_names *names, ctpipe_error *error) {
    *names = CT_IMAGE_ALONE;
    for (size_t i = 0; i < input->channel_count; i++)
        CT_TRY(ct_channel_add(names, input->channels[i].name, error));
    for (int column = 0; column < manifest->channel_count; column++) {
        bool is_overruled = false;
        for (size_t i = 0; i < input->channel_count; i++)
            is_overruled |= ct_same_word(input->channels[i].name, manifest->channels[column]);
        if (is_overruled)
            continue;
        CT_TRY(ct_channel_add(names, manifest->channels[column], error));
        columns[names->count - 1] = column;
    }
    return CTPIPE_OK;
}

static ctpipe_status read_cell(ct_search *search, const ct_manifest *manifest,
                               const ct_manifest_row *row, int column, ct_channel_file *file) {
    ctpipe_error *error = search->exec->error;
    if (row->channels[column])
        file->source.path =
            ct_manifest_path(search->arena, manifest->folder, row->channels[column], error);
    else
        file->fault = ct_arena_printf(search->arena, error,
                                      "%s:%d: the row has no `channel:%s`; fill it in or remove "
                                      "the row",
                                      manifest->path, row->line, file->name);
    return file->source.path || file->fault ? CTPIPE_OK : CTPIPE_ERROR_MEMORY;
}

ctpipe_status ct_pair_channels(ct_search *search, const ct_config *config,
                               const ct_manifest *manifest, const ct_found_scan *scans,
                               ct_case_list *list) {
    ctpipe_error *error = search->exec->error;
    int columns[CT_MAX_CHANNELS] = {0};
    CT_TRY(name_channels(&config->input, manifest, columns, &list->channels, error));
    size_t stride = (size_t)list->channels.count - 1;
    if (stride == 0)
        return CTPIPE_OK;
    ct_channel_file *files =
        ct_arena_alloc(search->arena, list->count, stride * sizeof *files, error);
    const char **paths = ct_arena_alloc(search->arena, list->count, sizeof *paths, error);
    if (!files || !paths)
        return CTPIPE_ERROR_MEMORY;
    for (size_t k = 0; k < stride; k++) {
        const char *name = list->channels.names[k + 1];
        bool has_pattern = k < config->input.channel_count;
        if (has_pattern)
            CT_TRY(ct_pair_pattern(search, config, &config->input.channels[k].pattern, name, scans,
                                   list->count, paths));
        for (size_t i = 0; i < list->count; i++) {
            ct_channel_file *file = &files[i * stride + k];
            *file = (ct_channel_file){name, .source.path = has_pattern ? paths[i] : NULL};
            if (!has_pattern && !scans[i].skip_reason)
                CT_TRY(read_cell(search, manifest, scans[i].origin->row, columns[k + 1], file));
        }
    }
    for (size_t i = 0; i < list->count; i++) {
        list->cases[i].channels = files + i * stride;
        list->cases[i].channel_count = scans[i].skip_reason ? 0 : stride;
    }
    return find_series(search, files, list->count * stride);
}
