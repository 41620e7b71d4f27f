/* libctpipe: CT preprocessing pipelines, on files or on volumes in memory.
 *
 * The library never prints or exits and has no global state. A function that can fail returns a
 * status and describes it in `error`, which may not be NULL; what it hands out is then NULL.
 * A context, together with its pipelines, serves one thread at a time; different contexts are
 * independent, and a result belongs to none. Every _free function takes NULL. */
#ifndef CTPIPE_CTPIPE_H
#define CTPIPE_CTPIPE_H

#include <ctpipe/types.h>

#ifdef __cplusplus
extern "C" {
#endif

const char *ctpipe_version(void);
/* What this build can do, as words: "cpu cuda isa-l dicom". */
const char *ctpipe_features(void);
/* The cores, and the bytes of memory, that this process may use now, within a container's or a
 * job's limits. */
int ctpipe_usable_cores(void);
size_t ctpipe_usable_memory(void);
/* Frees text that the library handed out as a char *. */
void ctpipe_text_free(char *text);

/* ---- Contexts: options, plugins, threads and devices ---- */

typedef struct ctpipe_context ctpipe_context;

ctpipe_status ctpipe_context_new(ctpipe_context **context, ctpipe_error *error);
/* Free its pipelines first. */
void ctpipe_context_free(ctpipe_context *context);

/* Sets an option to text as the command line takes it: "input" (adds one), "labels", "output",
 * "device", "threads", "jobs", "memory", "shard", "force" and "allow-empty" ("true" or "false").
 * Set them before making a pipeline. None can be unset: other inputs need another context. */
ctpipe_status ctpipe_context_set(ctpipe_context *context, const char *name, const char *value,
                                 ctpipe_error *error);

/* Adds the stages of a shared object, or of every one in a folder. This runs their code. */
ctpipe_status ctpipe_context_load_plugin(ctpipe_context *context, const char *path,
                                         ctpipe_error *error);

typedef enum ctpipe_event_kind {
    CTPIPE_EVENT_WARNING = 1, /* `code` and `message`; `name` if it concerns a case */
    CTPIPE_EVENT_STARTED = 2, /* `total` is known */
    CTPIPE_EVENT_DONE = 3,    /* the case `name` succeeded */
    CTPIPE_EVENT_SKIPPED = 4, /* it is up to date or not selected; `message` says which */
    CTPIPE_EVENT_FAILED = 5,  /* `message` says why, and `code` is its cause */
    CTPIPE_EVENT_TIMING = 6   /* the step `message` of the case `name` took `seconds` */
} ctpipe_event_kind;

/* Valid during the callback. Later releases may add kinds, and fields at the end. */
typedef struct ctpipe_event {
    ctpipe_event_kind kind;
    const char *name, *code, *message, *device; /* NULL where they do not apply */
    int64_t finished, total;                    /* cases */
    double seconds;
} ctpipe_event;

/* `progress` is called from any of the library's threads, one call at a time. Neither callback may
 * use the context, and NULL removes one. */
void ctpipe_context_on_progress(ctpipe_context *context,
                                void (*progress)(void *user, const ctpipe_event *event),
                                void *user);
/* `cancelled` is polled often, from many threads at once. Once it returns true, work stops with
 * CTPIPE_ERROR_CANCELLED and finished cases stay whole. */
void ctpipe_context_on_cancel(ctpipe_context *context, bool (*cancelled)(void *user), void *user);

/* ---- Pipelines ---- */

typedef struct ctpipe_pipeline ctpipe_pipeline;

/* Where there is no such file, a bare name may be that of a recipe, such as "isotropic". */
ctpipe_status ctpipe_pipeline_load(ctpipe_context *context, const char *config_path,
                                   ctpipe_pipeline **pipeline, ctpipe_error *error);
/* The same from YAML text, whose paths are relative to the working folder. */
ctpipe_status ctpipe_pipeline_parse(ctpipe_context *context, const char *config_text,
                                    ctpipe_pipeline **pipeline, ctpipe_error *error);
void ctpipe_pipeline_free(ctpipe_pipeline *pipeline);

/* Of cases. The caller allocates it, so it will never grow. */
typedef struct ctpipe_totals {
    int64_t done, skipped, failed;
} ctpipe_totals;

/* Runs every case from file to file. A case that fails is counted and is not an error. */
ctpipe_status ctpipe_pipeline_run(ctpipe_pipeline *pipeline, ctpipe_totals *totals,
                                  ctpipe_error *error);
/* Reads headers only and describes each case's grids, types and files. */
ctpipe_status ctpipe_pipeline_dry_run(ctpipe_pipeline *pipeline, ctpipe_totals *totals, char **text,
                                      ctpipe_error *error);
/* Reads headers only, and gives a manifest with a row for each scan or DICOM series of the input.
 */
ctpipe_status ctpipe_pipeline_list(ctpipe_pipeline *pipeline, char **csv, ctpipe_error *error);
/* Statistics of the pipeline's inputs as JSON; writes an nnU-Net-style config unless
 * `config_path` is NULL. Only the option "force" lets that replace a file. */
ctpipe_status ctpipe_pipeline_fingerprint(ctpipe_pipeline *pipeline, const char *config_path,
                                          ctpipe_totals *totals, char **json, ctpipe_error *error);

typedef struct ctpipe_result ctpipe_result;

/* Runs the stages on host volumes, which are neither changed nor kept. `labels` may be NULL.
 * The config's input and output play no part, and its writers are passed over. It uses a GPU only
 * if the option "device" is "cuda" or "cuda:N". */
ctpipe_status ctpipe_pipeline_apply(ctpipe_pipeline *pipeline, const ctpipe_volume *image,
                                    const ctpipe_volume *labels, ctpipe_result **result,
                                    ctpipe_error *error);
/* In host memory that the result owns; NULL if the case has no such volume there.
 * <ctpipe/arrays.h> has more ways to make and to read a result. */
const ctpipe_volume *ctpipe_result_volume(const ctpipe_result *result, ctpipe_role role);
/* What the stage at `stage_index` (from 0, without those that labels "none" leaves out) recorded,
 * such as (NULL, "max") or ("percentiles", "99.5"); NaN if it recorded no such thing. */
double ctpipe_result_number(const ctpipe_result *result, int stage_index, const char *group,
                            const char *name);
void ctpipe_result_free(ctpipe_result *result);

/* ---- The other commands ---- */

typedef enum ctpipe_format {
    CTPIPE_FORMAT_TEXT = 0,
    CTPIPE_FORMAT_JSON = 1,
    CTPIPE_FORMAT_MARKDOWN = 2
} ctpipe_format;

/* Help for one stage, or for all when `name` is NULL. JSON gives the schema of a config. */
ctpipe_status ctpipe_describe_stages(ctpipe_context *context, const char *name,
                                     ctpipe_format format, char **text, ctpipe_error *error);
/* A scan's header, orientation, value range and warnings, as text or JSON. */
ctpipe_status ctpipe_describe_file(ctpipe_context *context, const char *path, ctpipe_format format,
                                   char **text, ctpipe_error *error);
/* `same`: one grid, and |a - b| <= atol + rtol * |b| everywhere. `text` names the worst voxel. */
ctpipe_status ctpipe_compare(ctpipe_context *context, const char *path_a, const char *path_b,
                             double atol, double rtol, bool *same, char **text,
                             ctpipe_error *error);

/* Zero is the default of every member but the first. Later releases may add members at the end. */
typedef struct ctpipe_compare_options {
    size_t struct_size;   /* sizeof(ctpipe_compare_options) */
    ctpipe_format format; /* text or JSON */
    bool as_labels;       /* by each label's Dice, which must be 1 */
    bool has_min_dice;    /* the same, but a Dice of `min_dice` will do */
    double atol, rtol, min_dice;
} ctpipe_compare_options;

/* ctpipe_compare with all options, which may be NULL. Both take two folders of results too. */
ctpipe_status ctpipe_compare_with(ctpipe_context *context, const char *path_a, const char *path_b,
                                  const ctpipe_compare_options *options, bool *same, char **text,
                                  ctpipe_error *error);
/* Takes one scan through `stages`, each the YAML of an item in a config's list, and writes the
 * volume `role` to a file. The option "labels" names a file of labels; without it, CTPIPE_LABELS
 * has `input` read as labels. Only the option "force" lets it replace a file. */
ctpipe_status ctpipe_convert(ctpipe_context *context, const char *input, const char *output,
                             const char *const *stages, size_t stage_count, ctpipe_role role,
                             ctpipe_error *error);
/* Writes a synthetic CT, and its labels unless `labels_path` is NULL. */
ctpipe_status ctpipe_write_phantom(ctpipe_context *context, const int64_t size[3], const char *path,
                                   const char *labels_path, ctpipe_error *error);

typedef enum ctpipe_restore_as {
    CTPIPE_RESTORE_AUTO = 0,   /* ARGMAX for several classes; LABELS if all is whole; else IMAGE */
    CTPIPE_RESTORE_LABELS = 1, /* a label map stays one */
    CTPIPE_RESTORE_IMAGE = 2,  /* float32, with a volume for each class */
    CTPIPE_RESTORE_ARGMAX = 3, /* the class with the highest score; the lowest on a tie */
    CTPIPE_RESTORE_REGIONS = 4 /* 1 + the last class whose score is over `above`, else 0 */
} ctpipe_restore_as;

/* The axis across which the nearest slice is taken in place of interpolating. */
typedef enum ctpipe_separate_z {
    CTPIPE_SEPARATE_NEVER = 0,
    CTPIPE_SEPARATE_AUTO = 1,   /* nnU-Net's rule: one that is over 3 times the finest */
    CTPIPE_SEPARATE_ALWAYS = 2, /* the same rule, at any ratio */
    CTPIPE_SEPARATE_X = 3,      /* this axis of the prediction, whatever the spacings are */
    CTPIPE_SEPARATE_Y = 4,
    CTPIPE_SEPARATE_Z = 5
} ctpipe_separate_z;

typedef enum ctpipe_restore_format {
    CTPIPE_RESTORE_FORMAT_AUTO = 0, /* by the file's name; NIfTI for a batch */
    CTPIPE_RESTORE_FORMAT_NIFTI = 1,
    CTPIPE_RESTORE_FORMAT_SEG = 2, /* a DICOM segmentation of the case's series */
    CTPIPE_RESTORE_FORMAT_NRRD = 3
} ctpipe_restore_format;

/* Zero is the default of every member but the first. Later releases may add members at the end. */
typedef struct ctpipe_restore_options {
    size_t struct_size; /* sizeof(ctpipe_restore_options) */
    ctpipe_restore_as as;
    ctpipe_separate_z separate_z;
    bool vote;             /* a label map's neighbours vote, as in `resample`; else the nearest */
    bool round_to_float16; /* each interpolated score, before choosing, as nnU-Net does */
    double fill;           /* where a stage cut the scan */
    double above;          /* for CTPIPE_RESTORE_REGIONS */
    /* The label to write for each class, or NULL. Outside all regions it is 0. */
    const int32_t *class_labels;
    size_t class_label_count;
    /* For results in files; the two paths are for a DICOM SEG, and may be NULL. */
    ctpipe_restore_format format;
    const char *names_path;  /* a YAML or JSON map from label value to name */
    const char *source_path; /* where the series is, if not where the record says */
} ctpipe_restore_options;

/* Puts a result back on its scan's grid. Takes a record, a volume and a file to write; or an
 * output folder, a pattern with {case} and a folder to write into. */
ctpipe_status ctpipe_restore(ctpipe_context *context, const char *record_or_folder,
                             const char *volume_or_pattern, const char *destination,
                             ctpipe_restore_as as, double fill, ctpipe_totals *totals,
                             ctpipe_error *error);
/* The same with all options, which may be NULL. The prediction may also be one score per class. */
ctpipe_status ctpipe_restore_with(ctpipe_context *context, const char *record_or_folder,
                                  const char *prediction_or_pattern, const char *destination,
                                  const ctpipe_restore_options *options, ctpipe_totals *totals,
                                  ctpipe_error *error);
/* Rebuilds summary.csv and report.html from the records of an output folder. */
ctpipe_status ctpipe_report(ctpipe_context *context, const char *folder, bool thumbnails,
                            ctpipe_totals *totals, ctpipe_error *error);

#ifdef __cplusplus
}
#endif

#endif
