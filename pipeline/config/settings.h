/* A config's top level: its input and output, with the command line's overrides. */
#ifndef CT_PIPELINE_CONFIG_SETTINGS_H
#define CT_PIPELINE_CONFIG_SETTINGS_H

#include "pipeline/config/config.h"
#include "pipeline/config/parameters/yaml.h"

/* The top level's keys. `stages` is a list without `parts`: the registry says what it holds. */
extern const ctpipe_parameter ct_config_table[];

/* Checks every key of the map `root`, and fills the config's input and output. */
ctpipe_status ct_read_top_level(const ct_document *document, const ct_node *root,
                                const ct_overrides *overrides, ct_config *config);

#endif
