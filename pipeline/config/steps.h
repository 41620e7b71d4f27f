/* A config's list of stages. */
#ifndef CT_PIPELINE_CONFIG_STEPS_H
#define CT_PIPELINE_CONFIG_STEPS_H

#include "pipeline/config/config.h"
#include "pipeline/config/yaml.h"

/* Fills the steps of a config whose input has been read. */
ctpipe_status ct_read_steps(const ct_document *document, const ct_node *list,
                            const ct_registry *registry, ct_config *config);

#endif
