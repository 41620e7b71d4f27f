/* Reading a config, and having its stages check it. */
#ifndef CT_PIPELINE_API_LOAD_H
#define CT_PIPELINE_API_LOAD_H

#include "pipeline/config/config.h"

/* `config` may not move afterwards, and needs ct_config_free even after a failure.
 * `overrides` may be NULL. */
ctpipe_status ct_config_load(ct_config *config, const char *path, const ct_registry *registry,
                             const ct_overrides *overrides, ctpipe_error *error);
ctpipe_status ct_config_parse(ct_config *config, const char *text, size_t size,
                              const ct_registry *registry, const ct_overrides *overrides,
                              ctpipe_error *error);
void ct_config_free(ct_config *config);

#endif
