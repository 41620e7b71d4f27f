/* The files of each case's further channels, from the config's patterns or a manifest's columns. */
#include "core/base/letter_case.h"
#include "pipeline/inputs/finding.h"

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
    ct_companion *companions =
        ct_arena_alloc(search->arena, list->count, stride * sizeof *companions, error);
    size_t companion_count = 0;
    if (!files || !paths || !companions)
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
            if (file->source.path)
                companions[companion_count++] = (ct_companion){
                    name, &file->source, &file->fault,
                    has_pattern ? NULL : scans[i].origin->row->channel_series[columns[k + 1]],
                    .image = scans[i].source.series};
        }
    }
    for (size_t i = 0; i < list->count; i++) {
        list->cases[i].channels = files + i * stride;
        list->cases[i].channel_count = scans[i].skip_reason ? 0 : stride;
    }
    return ct_find_companion_series(search, companions, companion_count);
}
