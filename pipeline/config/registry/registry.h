/* The stages that a context knows: the built-in ones and those of its plugins. */
#ifndef CT_PIPELINE_CONFIG_REGISTRY_REGISTRY_H
#define CT_PIPELINE_CONFIG_REGISTRY_REGISTRY_H

#include "io/file/file.h"

#include <ctpipe/stage.h>

typedef struct ct_registered_stage {
    const ctpipe_stage *stage;
    const ct_file_facts *plugin; /* NULL for a built-in stage */
    bool takes_channel;          /* its parameter `channel` chooses channels */
} ct_registered_stage;

typedef struct ct_registry {
    ct_arena arena;
    ct_registered_stage *stages;
    size_t count;
    void **libraries;
    size_t library_count;
} ct_registry;

/* `registry` needs ct_registry_free even after a failure. */
ctpipe_status ct_registry_init(ct_registry *registry, ctpipe_error *error);
/* What the descriptor points to must outlive the registry. It is not checked. */
ctpipe_status ct_registry_add(ct_registry *registry, ct_registered_stage stage,
                              ctpipe_error *error);
/* See ctpipe_context_load_plugin. */
ctpipe_status ct_registry_load(ct_registry *registry, const char *path, ctpipe_error *error);
/* A plugin that was written for 0.1.0 may have a name that a later built-in stage has too. The
 * plugin's stage then wins. */
bool ct_stage_gives_way(const ct_registered_stage *entry);
/* Removes the built-in stages that a plugin's stage has taken the name of. */
void ct_registry_drop_replaced(ct_registry *registry);
/* The last one of that name, ignoring letter case; NULL if there is none. */
const ct_registered_stage *ct_registry_find(const ct_registry *registry, const char *name);
/* Sets CTPIPE_ERROR_USAGE for a name that it does not have, with the nearest that it has. */
void ct_registry_refuse(const ct_registry *registry, const char *name, ctpipe_error *error);
/* For a record that was written before it held all that a stage declares; NULL if there is none. */
const ctpipe_stage *ct_built_in_stage(const char *name);
void ct_registry_free(ct_registry *registry);

#endif
