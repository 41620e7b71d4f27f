/* Taking in the stage descriptors of a plugin, which may come from another release. */
#ifndef CT_PIPELINE_CONFIG_REGISTRY_DESCRIPTOR_H
#define CT_PIPELINE_CONFIG_REGISTRY_DESCRIPTOR_H

#include "core/base/memory.h"

#include <ctpipe/stage.h>

/* Errors are CTPIPE_ERROR_USAGE and do not name the plugin. */
ctpipe_status ct_descriptor_check_abi(const ctpipe_plugin_descriptor *plugin, ctpipe_error *error);
/* Checks one of its stages and copies it, with its tables, into this release's layout. Fields that
 * the plugin lacks are zero. Text and functions stay the plugin's. */
ctpipe_status ct_descriptor_import(ct_arena *arena, const ctpipe_plugin_descriptor *plugin,
                                   const void *foreign, const ctpipe_stage **stage,
                                   ctpipe_error *error);

#endif
