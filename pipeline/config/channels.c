#include "pipeline/config/channels.h"

#include "core/base/letter_case.h"
#include "pipeline/config/parameters/parameter.h"
#include "pipeline/config/parameters/yaml.h"

#include <string.h>

enum { MAX_NAME = 63 };

static int find_channel(const ct_channel_names *channels, const char *name) {
    for (int i = 0; i < channels->count; i++)
        if (ct_same_word(channels->names[i], name))
            return i;
    return -1;
}

ctpipe_status ct_channel_add(ct_channel_names *channels, const char *name, ctpipe_error *error) {
    static const ct_channel_names reserved = {{"image", "labels", "mask", "all"}, 4};
    size_t length =
        strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-");
    if (length == 0 || length > MAX_NAME || name[length])
        return ct_fail(error, CTPIPE_ERROR_USAGE,
                       "'%.80s' cannot name a channel: use up to %d letters, digits, _ and -", name,
                       MAX_NAME);
    if (find_channel(&reserved, name) >= 0)
        return ct_fail(error, CTPIPE_ERROR_USAGE,
                       "'%s' cannot name a channel, since image, labels, mask and all have other "
                       "meanings: choose another name",
                       name);
    if (find_channel(channels, name) >= 0)
        return ct_fail(error, CTPIPE_ERROR_USAGE, "the channel '%s' is given twice", name);
    if (channels->count == CT_MAX_CHANNELS)
        return ct_fail(error, CTPIPE_ERROR_USAGE, "a case can have at most %d channels",
                       CT_MAX_CHANNELS);
    channels->names[channels->count++] = name;
    return CTPIPE_OK;
}

ct_align ct_align_of(const ct_input_settings *input, const char *name) {
    if (input->align && input->align->kind != CTPIPE_VALUE_MAP)
        return (ct_align)input->align->number;
    for (const ctpipe_value *entry = input->align ? input->align->first : NULL; entry;
         entry = entry->next)
        if (ct_same_word(entry->key->text, name))
            return (ct_align)entry->number;
    return CT_ALIGN_STRICT;
}

static ctpipe_status refuse_name(const ct_config *config, const char *owner,
                                 const ctpipe_value *name, const ct_channel_names *channels,
                                 ctpipe_error *error) {
    const ct_document document = {.name = config->path, .error = error};
    ct_text known = {0};
    for (int i = 0; i < channels->count; i++)
        ct_text_printf(&known, "%s%s", i ? ", " : "", channels->names[i]);
    ctpipe_status status =
        known.failed ? ct_fail_memory(error)
                     : ct_fail_at(&document, name,
                                  "%s: there is no channel '%.80s', only %s; add it to 'channels' "
                                  "under 'input'",
                                  owner, name->text, known.data);
    ct_text_free(&known);
    return status;
}

const char *ct_step_output_template(const ct_step *step, const char *parameter) {
    const ctpipe_value *value = ct_value_member(step->parameters, parameter);
    if (value)
        return value->text;
    return step->stage->default_path ? step->stage->default_path(step->parameters, parameter)
                                     : NULL;
}

const ct_binding *ct_bind_channel(ct_arena *arena, const char *name, const ct_binding *bindings,
                                  ctpipe_error *error) {
    return ct_is_bound(bindings, "channel") ? bindings
                                            : ct_bind(arena, "channel", name, bindings, error);
}

static bool has_path_for_each(const ct_step *step, const ct_binding *bindings) {
    CT_EACH_ROW(row, step->stage->parameters) {
        const char *path = row->kind == CTPIPE_PARAMETER_OUTPUT_PATH
                               ? ct_step_output_template(step, row->name)
                               : NULL;
        if (path && ct_template_has(path, "channel"))
            return !ct_is_bound(bindings, "channel");
    }
    return false;
}

/* Keeps the image first, and passes over a channel that is there already. */
static void choose(ct_chosen_channels *chosen, int index) {
    for (int i = 0; i < chosen->count; i++)
        if (chosen->indices[i] == index)
            return;
    int place = index == 0 ? 0 : chosen->count;
    memmove(chosen->indices + place + 1, chosen->indices + place,
            (size_t)(chosen->count++ - place) * sizeof *chosen->indices);
    chosen->indices[place] = index;
}

ctpipe_status ct_step_choose_channels(const ct_config *config, const ct_step *step,
                                      const ct_channel_names *channels, const ct_binding *bindings,
                                      ct_chosen_channels *chosen, ctpipe_error *error) {
    unsigned flags = step->stage->flags;
    bool takes_all = flags & CTPIPE_STAGE_MOVES_VOLUMES;
    chosen->count = 0;
    chosen->are_joined =
        (flags & CTPIPE_STAGE_JOINS_CHANNELS) && !has_path_for_each(step, bindings);
    if (!step->channels)
        choose(chosen, 0);
    for (const ctpipe_value *name = step->channels ? step->channels->first : NULL; name;
         name = name->next) {
        int index = find_channel(channels, name->text);
        if (index >= 0)
            choose(chosen, index);
        else if (ct_same_word(name->text, "all"))
            takes_all = true;
        else
            return refuse_name(config, step->stage->name, name, channels, error);
    }
    for (int index = 0; takes_all && index < channels->count; index++)
        choose(chosen, index);
    return CTPIPE_OK;
}

ctpipe_status ct_config_check_channels(const ct_config *config, const ct_channel_names *channels,
                                       ctpipe_error *error) {
    const ct_document document = {.name = config->path, .error = error};
    const ctpipe_value *align = config->input.align;
    for (const ctpipe_value *entry = align ? align->first : NULL; entry; entry = entry->next) {
        int index = find_channel(channels, entry->key->text);
        if (index == 0)
            return ct_fail_at(&document, entry->key,
                              "align: the others are put on the image's grid, so name labels or "
                              "another channel");
        if (index < 0 && !ct_same_word(entry->key->text, "labels"))
            return refuse_name(config, "align", entry->key, channels, error);
    }
    ct_chosen_channels chosen;
    for (size_t i = 0; i < config->step_count; i++)
        CT_TRY(ct_step_choose_channels(config, &config->steps[i], channels, NULL, &chosen, error));
    return CTPIPE_OK;
}
