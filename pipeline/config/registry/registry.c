#include "pipeline/config/registry/registry.h"

#include "core/base/letter_case.h"
#include "pipeline/config/parameters/hints.h"
#include "pipeline/config/parameters/parameter.h"
#include "pipeline/config/registry/declarations.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#define CT_STAGE(name) extern const ctpipe_stage ct_stage_##name;
#include "pipeline/config/registry/built_in.h"
#undef CT_STAGE

static const ctpipe_stage *const built_in[] = {
#define CT_STAGE(name) &ct_stage_##name,
#include "pipeline/config/registry/built_in.h"
#undef CT_STAGE
    NULL};

static const ctpipe_parameter channel_name[] = {{.kind = CTPIPE_PARAMETER_TEXT}, {0}};
static const ctpipe_parameter channel_row = {
    "channel", CTPIPE_PARAMETER_LIST, .parts = channel_name, .min_count = 1,
    .help = "the channels to work on, by name, or `all`; the image if unset"};

/* Puts a copy of the descriptor, with one more row in its table, in the entry. */
static ctpipe_status add_channel_row(ct_arena *arena, ct_registered_stage *entry,
                                     ctpipe_error *error) {
    size_t count = 0;
    CT_EACH_ROW(row, entry->stage->parameters) count++;
    ctpipe_stage *copy = ct_arena_alloc(arena, 1, sizeof *copy, error);
    ctpipe_parameter *rows = ct_arena_alloc(arena, count + 2, sizeof *rows, error);
    if (!copy || !rows)
        return CTPIPE_ERROR_MEMORY;
    for (size_t i = 0; i < count; i++)
        rows[i] = entry->stage->parameters[i];
    rows[count] = channel_row;
    *copy = *entry->stage;
    copy->parameters = rows;
    entry->stage = copy;
    entry->takes_channel = true;
    return CTPIPE_OK;
}

ctpipe_status ct_registry_add(ct_registry *registry, ct_registered_stage stage,
                              ctpipe_error *error) {
    /* A built-in stage has a row of its own only to give it another default. */
    if (ct_parameter_find(stage.stage->parameters, channel_row.name))
        stage.takes_channel = !stage.plugin;
    else if (ct_stage_reads(stage.stage, CTPIPE_IMAGE) &&
             !(stage.stage->flags & CTPIPE_STAGE_MOVES_VOLUMES))
        CT_TRY(add_channel_row(&registry->arena, &stage, error));
    ct_registered_stage *stages =
        ct_arena_grow(&registry->arena, registry->stages, registry->count, sizeof *stages, error);
    if (!stages)
        return CTPIPE_ERROR_MEMORY;
    registry->stages = stages;
    stages[registry->count++] = stage;
    return CTPIPE_OK;
}

ctpipe_status ct_registry_init(ct_registry *registry, ctpipe_error *error) {
    *registry = (ct_registry){0};
    for (const ctpipe_stage *const *stage = built_in; *stage; stage++)
        CT_TRY(ct_registry_add(registry, (ct_registered_stage){.stage = *stage}, error));
    return CTPIPE_OK;
}

const ct_registered_stage *ct_registry_find(const ct_registry *registry, const char *name) {
    for (size_t i = registry->count; i-- > 0;)
        if (ct_same_word(registry->stages[i].stage->name, name))
            return &registry->stages[i];
    return NULL;
}

bool ct_stage_gives_way(const ct_registered_stage *entry) {
    static const char first_release[] =
        " max stats normalize clip window rescale cast combine grayscale reorient resample untilt"
        " crop fit project gaussian median threshold relabel morphology components fill_holes"
        " body_mask apply_mask write_nifti write_npy write_png ";
    char word[80];
    snprintf(word, sizeof word, " %s ", entry->stage->name);
    return !entry->plugin && !strstr(first_release, word);
}

void ct_registry_drop_replaced(ct_registry *registry) {
    size_t kept = 0;
    for (size_t i = 0; i < registry->count; i++)
        if (ct_registry_find(registry, registry->stages[i].stage->name) == &registry->stages[i])
            registry->stages[kept++] = registry->stages[i];
    registry->count = kept;
}

const ctpipe_stage *ct_built_in_stage(const char *name) {
    const ctpipe_stage *const *stage = built_in;
    while (*stage && strcmp((*stage)->name, name) != 0)
        stage++;
    return *stage;
}

void ct_registry_refuse(const ct_registry *registry, const char *name, ctpipe_error *error) {
    ct_nearest nearest = {.wrong = name};
    for (size_t i = 0; i < registry->count; i++) {
        const char *known = registry->stages[i].stage->name;
        ct_nearest_offer(&nearest, known, strlen(known));
    }
    const char *hint = ct_text_hint(name);
    if (hint)
        ct_set_error(error, CTPIPE_ERROR_USAGE, "unknown stage '%.80s'; %s", name, hint);
    else if (nearest.is_close)
        ct_set_error(error, CTPIPE_ERROR_USAGE, "unknown stage '%.80s'; did you mean '%s'?", name,
                     nearest.name);
    else
        ct_set_error(error, CTPIPE_ERROR_USAGE,
                     "unknown stage '%.80s'; the nearest is '%s', 'ctpipe stages' lists them all, "
                     "and --plugin adds more",
                     name, nearest.name);
}

void ct_registry_free(ct_registry *registry) {
    for (size_t i = 0; i < registry->library_count; i++)
        dlclose(registry->libraries[i]);
    ct_arena_free(&registry->arena);
    *registry = (ct_registry){0};
}
