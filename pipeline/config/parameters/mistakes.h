/* The messages for what a parameter table refuses. */
#ifndef CT_PIPELINE_CONFIG_PARAMETERS_MISTAKES_H
#define CT_PIPELINE_CONFIG_PARAMETERS_MISTAKES_H

#include "pipeline/config/parameters/parameter.h"
#include "pipeline/config/parameters/yaml.h"

/* What is being read: the key `name` of the map `owner`. */
typedef struct ct_subject {
    const ct_document *document;
    const char *owner, *name;
} ct_subject;

/* Each sets the document's error and returns its status, which is never CTPIPE_OK. */
ctpipe_status ct_refuse_value(const ct_subject *subject, const ctpipe_parameter *row,
                              const ct_node *node);
ctpipe_status ct_refuse_key(const ct_subject *subject, const ctpipe_parameter *table,
                            const ct_node *key);
ctpipe_status ct_refuse_table_key(const ct_subject *subject, const ctpipe_parameter *row,
                                  const ct_node *key);
ctpipe_status ct_refuse_missing(const ct_subject *subject, const ctpipe_parameter *row,
                                const ct_node *map);
ctpipe_status ct_refuse_repeat(const ct_subject *subject, const ct_node *first_key,
                               const ct_node *second_key);
/* Whether `key` is a slip away from one of the table's names. */
bool ct_key_is_misspelt(const ctpipe_parameter *table, const char *key);

#endif
