/* From YAML nodes to validated values, as a parameter table says. */
#ifndef CT_PIPELINE_CONFIG_PARAMETERS_VALUES_H
#define CT_PIPELINE_CONFIG_PARAMETERS_VALUES_H

#include "pipeline/config/parameters/parameter.h"
#include "pipeline/config/parameters/yaml.h"

/* Reads a map, or a null node for an empty one, into a map in the table's order with the defaults
 * filled in. `owner` names it in messages. A list row without `parts` is only checked to be a
 * list, and left to the caller. */
ctpipe_status ct_read_fields(const ct_document *document, const char *owner,
                             const ctpipe_parameter *table, const ct_node *node, ctpipe_value *map);
/* The value of a row's `fallback`, which must be set. */
ctpipe_status ct_read_default(const ct_document *document, const ctpipe_parameter *row,
                              ctpipe_value *value);
/* The home folder if `path` is "~" or starts with "~/", and then `rest` is what lies below it;
 * otherwise NULL. */
const char *ct_home_of(const char *path, const char **rest);

/* "true", "false", or NULL for any other word. */
const char *ct_boolean_word(const char *text);

#endif
