/* A JSON Schema (draft 7) from the parameter tables. It describes the plain spelling of a config:
 * ctpipe itself also takes other letter cases and quoted numbers, and knows more rules. */
#ifndef CT_PIPELINE_COMMANDS_STAGES_SCHEMA_H
#define CT_PIPELINE_COMMANDS_STAGES_SCHEMA_H

#include "pipeline/config/registry/registry.h"

/* For a whole config, or for the parameters of `stage` unless that is NULL. */
ctpipe_status ct_schema(const ct_registry *registry, const ctpipe_stage *stage, char **text,
                        ctpipe_error *error);

#endif
