/* A config, read and validated. Errors are CTPIPE_ERROR_USAGE: "file:line:column: cause". */
#ifndef CT_PIPELINE_CONFIG_CONFIG_H
#define CT_PIPELINE_CONFIG_CONFIG_H

#include "io/formats/scan.h"
#include "io/voxels/label_names.h"
#include "pipeline/config/registry/registry.h"
#include "pipeline/config/rows.h"

/* What the command line puts in place of the config's own; NULL or 0 where it does not. */
typedef struct ct_overrides {
    const char **inputs;
    size_t input_count;
    const char *labels; /* "none" drops them */
    const char *output;
} ct_overrides;

/* A path or pattern as the user wrote it, with `~` expanded. The folder it is relative to stands
 * apart, since a * or { in that is no pattern. */
typedef struct ct_pattern {
    const char *folder, *text;
    int line, column; /* 0 from the command line */
} ct_pattern;

typedef struct ct_label_pattern {
    int32_t value; /* of a binary mask */
    ct_pattern pattern;
} ct_label_pattern;

/* The most that a case can have, the image among them. */
#define CT_MAX_CHANNELS 256
/* In mm, for a spacing that replaces a header's. */
#define CT_MAX_SPACING 1e6

typedef struct ct_channel_pattern {
    const char *name;
    ct_pattern pattern;
} ct_channel_pattern;

/* What becomes of a volume on another grid than the image's; in the order of the choices. */
typedef enum ct_align { CT_ALIGN_STRICT, CT_ALIGN_RESAMPLE, CT_ALIGN_VOXELS } ct_align;

typedef enum ct_best { CT_BEST_ALL, CT_BEST_THINNEST, CT_BEST_LONGEST } ct_best;

typedef struct ct_input_settings {
    const ct_pattern *images;
    size_t image_count;
    ct_pattern manifest;   /* text NULL without one */
    const char *case_name; /* a template over captures and keywords, or NULL */
    const ct_label_pattern *labels;
    size_t label_count;
    bool labels_are_masks; /* else at most one pattern, for a whole segmentation */
    bool image_is_labels;  /* a label map is converted by itself, so there are no HU to check */
    bool labels_dropped;   /* --labels none, which also overrules a manifest */
    const char *modality, *description; /* `select`; description may be NULL */
    int64_t min_slices;
    const ctpipe_value *where; /* NULL, or a map from keywords to lists of globs or to {min, max} */
    ct_best best;
    const ctpipe_value *tags, *keep; /* NULL, or lists of keywords and of the manifest's columns */
    ct_read_settings read;
    ct_label_names label_names;
    const ct_channel_pattern *channels; /* those beside the image */
    size_t channel_count;
    const ctpipe_value *align; /* NULL, a choice, or a map of them: see ct_align_of */
    double spacing[3];         /* in place of the headers'; 0 if there is none */
} ct_input_settings;

typedef struct ct_step {
    const ctpipe_stage *stage;
    const ct_file_facts *plugin;    /* NULL for a built-in stage */
    const ctpipe_value *parameters; /* a map in the table's order, defaults included; its line is
                                       the step's. A triple is always a list of three. */
    const ctpipe_value *channels;   /* the list that `channel` gives; NULL for the image alone */

    /* From the stage's `check`. */
    ct_rows table;                /* its name and columns */
    const char *loaded_path;      /* of a file that it read for all cases, or NULL */
    const char *loaded_parameter; /* the one that names it */
    const void *loaded;           /* and what it made of that */
} ct_step;

typedef struct ct_config {
    ct_arena arena;
    const char *path;   /* for messages */
    const char *folder; /* what its paths are relative to */
    ct_input_settings input;
    const char *output; /* usable as it is; NULL if neither config nor command line gives one */
    bool is_private;    /* nothing that tells a source may reach the output folder */
    ct_step *steps;
    size_t step_count;
    ct_warnings warnings; /* for a run from file to file */
} ct_config;

/* Refuses a stage that needs a volume which neither the input nor an earlier stage gives. */
ctpipe_status ct_config_check_roles(const ct_config *config, bool has_labels, ctpipe_error *error);
/* The same for a run that passes over the writers. */
ctpipe_status ct_config_check_roles_unwritten(const ct_config *config, bool has_labels,
                                              ctpipe_error *error);
/* For --labels none: leaves out label overlays, and the steps that serve only labels. */
void ct_config_drop_label_steps(ct_config *config);

#endif
