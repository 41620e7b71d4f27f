/* A case's record, records/<case>.json, as a struct. docs/records.md describes the file.
 *
 * Reading checks every member's type and every grid, and gives names and paths back as the bytes
 * they were. Beyond that a record is untrusted: its text may be anything. */
#ifndef CT_PIPELINE_RESULTS_RECORD_RECORD_H
#define CT_PIPELINE_RESULTS_RECORD_RECORD_H

#include "pipeline/engine/case.h"

#define CT_RECORD_FORMAT 1
#define CT_RECORDS_FOLDER "records"
#define CT_RECORD_EXTENSION ".json"
#define CT_MAX_RECORD_BYTES (256 * CT_MIB)
#define CT_BASE64_DIGITS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/="

typedef enum ct_record_status {
    CT_RECORD_OK,
    CT_RECORD_FAILED,
    CT_RECORD_SKIPPED,
    CT_RECORD_INCOMPLETE
} ct_record_status;

typedef struct ct_record_file {
    ct_file_facts facts; /* an input's path is absolute, an output's relative to the folder */
    const char
        *role; /* "image", "labels", "mask", "channel:NAME" or a stage's parameter; may be NULL */
    int stage; /* the index of the stage that reads or writes it, or -1 */
    bool is_volume; /* of a scan of several files, only the first; and then these are set: */
    ctpipe_type type;
    ctpipe_grid grid;
    const char *const *channels; /* of an output, as in ct_case_output */
    size_t channel_count;
    /* On the first file of a DICOM input: its series' UID, or NULL, and its acquisition, or 0. */
    const char *series;
    int32_t acquisition;
    const char
        *alias; /* under `private`, what is written for `facts.path`; reading leaves it NULL */
} ct_record_file;

static inline const char *ct_recorded_path(const ct_record_file *file) {
    return file->alias ? file->alias : file->facts.path;
}

/* A channel beside the image, with its values as they were read. */
typedef struct ct_record_channel {
    const char *name;
    ct_input_values values;
} ct_record_channel;

typedef struct ct_record_stage {
    const char *name;
    const char *parameters; /* JSON from ct_json_text, so that equal parameters are equal strings */
    const char *plugin;     /* its checksum; NULL for a built-in stage */
    const ct_recorded *results;
    size_t result_count;
    ct_rows table;
    const char *depends_on; /* a checksum from ct_call_depend_on, or NULL */
    double seconds;
    bool is_irreversible; /* see CTPIPE_STAGE_IRREVERSIBLE */
    bool has_run;         /* and then these say what it left: */
    ctpipe_type type;
    ctpipe_grid grid;
} ct_record_stage;

/* Strings are never NULL unless their comment says so. */
typedef struct ct_record {
    const char *name;
    ct_record_status status;
    bool has_intensity; /* and then `min`, `max` and `mean` are set */
    const char *error;  /* why it failed or was skipped; otherwise NULL */
    const char *cause;  /* the code of a failure, or NULL; to read it, use ct_record_cause */
    const ct_warning *warnings;
    size_t warning_count;
    const char *device; /* "cpu" or "cuda:0"; NULL if no stage was begun */
    const char *version;
    bool is_private; /* see private.h */
    const ct_tag *acquisition;
    size_t acquisition_count;
    const char *settings;       /* of the input, likewise as JSON */
    const ct_binding *captures; /* those in `settings`; set only by reading */
    ct_record_file *inputs, *outputs;
    size_t input_count, output_count;
    double min, max, mean;       /* of the image as it was read */
    ct_record_channel *channels; /* only with `has_intensity` */
    size_t channel_count;
    bool has_mask; /* after the last stage; and then this is its volume: */
    double mask_ml;
    ct_label_names label_names; /* as the last stage left them */
    ct_record_stage *stages;
    size_t stage_count;
    const char *thumbnail; /* a PNG in base64, and no other characters; or NULL */
} ct_record;

/* What these two fill in lives in `arena`. A file that is missing or no record is
 * CTPIPE_ERROR_INPUT, and the message names it. */
ctpipe_status ct_record_load(ct_arena *arena, const char *path, ct_record *record,
                             ctpipe_error *error);
ctpipe_status ct_record_parse(ct_arena *arena, const char *text, size_t size, ct_record *record,
                              ctpipe_error *error);

/* Fails with `refusal` for a folder without records/. */
ctpipe_status ct_record_check_folder(const char *output_folder, ctpipe_status refusal,
                                     ctpipe_error *error);
/* The paths of an output folder's records, sorted; CTPIPE_ERROR_INPUT without records/. */
ctpipe_status ct_record_list(ct_arena *arena, const char *output_folder, char ***paths,
                             size_t *count, ctpipe_error *error);
/* Calls `visit` for each record in turn, which lives only that long. Passes over damaged ones. */
typedef ctpipe_status ct_record_function(void *context, const ct_record *record,
                                         ctpipe_error *error);
ctpipe_status ct_record_each(const char *output_folder, ct_record_function *visit, void *context,
                             ctpipe_error *error);
char *ct_record_path(ct_arena *arena, const char *output_folder, const char *case_name,
                     ctpipe_error *error);

/* The record of a case as far as it has come, with the status `ok`. It lives in the case's arena
 * and lacks the device and the thumbnail. */
ctpipe_status ct_record_of_case(ct_case *item, ct_record *record, ctpipe_error *error);
/* Its `settings` alone, which are known before the case is opened. NULL on failure. */
const char *ct_record_settings(ct_arena *arena, const ct_config *config, const ct_case_input *input,
                               ctpipe_error *error);
/* The file's text, for ct_free. */
ctpipe_status ct_record_format(const ct_record *record, char **text, ctpipe_error *error);

/* Whether the two would be written with the same `acquisition`. */
bool ct_record_same_acquisition(const ct_record *a, const ct_record *b);
/* "ok", "failed", "skipped" or "incomplete" */
const char *ct_record_status_name(ct_record_status status);
/* The code of why the case has no result, for records of any release; NULL if it is ok or skipped.
 */
const char *ct_record_cause(const ct_record *record);
/* The input with the image's original grid and type; NULL if its header could not be read. */
const ct_record_file *ct_record_image(const ct_record *record);

#endif
