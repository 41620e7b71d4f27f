/* A config's list of stages. */
#ifndef CT_PIPELINE_CONFIG_STEPS_H
#define CT_PIPELINE_CONFIG_STEPS_H

#include "pipeline/config/config.h"
#include "pipeline/config/parameters/yaml.h"

/* Fills the config's steps, as far as the stages' tables can check them. */
ctpipe_status ct_read_steps(const ct_document *document, const ct_node *list,
                            const ct_registry *registry, ct_config *config);

#endif
