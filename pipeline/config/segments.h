/* The keys of `input` that choose and name labels: segments, missing_segments and label_names. */
#ifndef CT_PIPELINE_CONFIG_SEGMENTS_H
#define CT_PIPELINE_CONFIG_SEGMENTS_H

#include "pipeline/config/config.h"
#include "pipeline/config/parameters/yaml.h"

/* The `parts` of the two tables. */
extern const ctpipe_parameter ct_segment_entry[], ct_label_name_entry[];

/* `map` is the input's. Comes after its labels have been read. */
ctpipe_status ct_read_segments(const ct_document *document, const ctpipe_value *map,
                               ct_input_settings *input);
/* Adds those of a YAML or JSON file that is like the value of `label_names`. */
ctpipe_status ct_read_label_names_file(ct_arena *arena, const char *path, ct_label_names *names,
                                       ctpipe_error *error);

#endif
