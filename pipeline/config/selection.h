/* The keys of `input` that choose DICOM series and say what to record of them. */
#ifndef CT_PIPELINE_CONFIG_SELECTION_H
#define CT_PIPELINE_CONFIG_SELECTION_H

#include "pipeline/config/config.h"
#include "pipeline/config/parameters/yaml.h"

extern const ctpipe_parameter ct_select_fields[];

/* Reads `select`, `tags`, `keep` and `uneven` from the validated map of `input`. */
ctpipe_status ct_read_selection(const ct_document *document, const ctpipe_value *map,
                                ct_input_settings *input);
/* Whether a placeholder of `case` that no pattern captures is meant as a DICOM keyword. */
static inline bool ct_looks_like_keyword(const char *placeholder) {
    return placeholder[1] >= 'A' && placeholder[1] <= 'Z';
}

#endif
