/* From a config's input to its list of cases. */
#ifndef CT_PIPELINE_INPUTS_INPUTS_H
#define CT_PIPELINE_INPUTS_INPUTS_H

#include "io/formats/dicom/cache.h"
#include "pipeline/config/channels.h"

typedef struct ct_label_file {
    int32_t value; /* of a binary mask */
    ct_source source;
    const char *fault; /* as for a channel */
} ct_label_file;

typedef struct ct_channel_file {
    const char *name;
    ct_source source;  /* it may not exist, which fails the case when it is opened */
    const char *fault; /* if set, why there is nothing to read, which fails the case likewise */
} ct_channel_file;

/* Its paths are usable as they are. */
typedef struct ct_case_input {
    const char *name;
    const ct_binding *bindings; /* `case` and the captures */
    ct_source image;
    const ct_label_file *labels; /* they may not exist, which fails the case when it is opened */
    size_t label_count;
    bool labels_are_masks;
    const ct_channel_file *channels; /* those beside the image; the same names in every case */
    size_t channel_count;
    double spacing[3];       /* in place of the headers'; 0 if there is none */
    const char *skip_reason; /* set for a DICOM series that `select` passes over */
    const ct_tag *tags;      /* for its record's `acquisition` */
    size_t tag_count;
    const char **former_names; /* see batch/publishing/renames.h */
    size_t former_name_count;
} ct_case_input;

typedef struct ct_case_list {
    ct_arena arena;
    ct_case_input *cases; /* sorted by name, so that every shard sees one order */
    size_t count;
    bool has_labels;
    ct_channel_names channels;
    ct_warnings warnings;
    /* The files that any case of any shard reads; ct_preflight sets them if the output exists. */
    struct ct_file_identity *inputs;
    size_t input_count;
    ct_dicom_cache headers; /* for a run to save at `headers_path`, unless that is NULL */
    const char *headers_path;
} ct_case_list;

/* Refuses, with CTPIPE_ERROR_USAGE, bad or repeated case names and an input that matches
 * nothing. `list` needs ct_case_list_free even after a failure. */
ctpipe_status ct_find_cases(ct_exec *exec, const ct_config *config, bool allow_empty,
                            ct_case_list *list);
void ct_case_list_free(ct_case_list *list);

#endif
