/* The steps of ct_find_cases: inputs.c finds the scans, case_names.c names them, pairing.c
 * gives them labels and channel_files.c channels, and companions.c finds the series of those.
 * drawn_labels.c chooses among structure sets and segmentations. */
#ifndef CT_PIPELINE_INPUTS_FINDING_H
#define CT_PIPELINE_INPUTS_FINDING_H

#include "pipeline/inputs/inputs.h"
#include "pipeline/inputs/manifest.h"
#include "pipeline/inputs/search.h"

/* One match of a pattern, or one row of a manifest. */
typedef struct ct_origin {
    ct_match match;
    const char *name;      /* from the captures or the row; NULL if the path gives it */
    bool is_named_by_tags; /* so that `name` is only that of what is no DICOM */
    const char *scope;     /* DICOM files of different scopes never share a series */
    const char *labels;    /* from the row, or NULL */
    const ct_pattern *pattern;
    const ct_manifest_row *row; /* NULL without a manifest */
} ct_origin;

typedef struct ct_found_scan {
    const ct_origin *origin;
    ct_source source;
    size_t root; /* where in the path the part that names it starts */
    bool yields; /* to other scans that its pattern or row finds: see ct_scan_yields */
    const char *skip_reason;
    const char *tag_name; /* what `case` makes of its tags, or NULL */
    bool hides_place;     /* its name may hold nothing of its path; set by ct_name_scans */
    const char *name;     /* set by ct_name_scans */
} ct_found_scan;

/* Sets an origin's name from its captures and the config's `case`. */
ctpipe_status ct_name_origin(ct_arena *arena, const ct_config *config, ct_origin *origin,
                             ctpipe_error *error);
/* Names the scans and sorts them by name. The data half of a pair is dropped. */
ctpipe_status ct_name_scans(ct_arena *arena, const ct_config *config, ct_found_scan *scans,
                            size_t *count, ctpipe_error *error);
/* Fills `paths` with what the pattern for `name`, "labels" or a channel's, gives each scan; NULL
 * for one that is skipped. */
ctpipe_status ct_pair_pattern(ct_search *search, const ct_config *config, const ct_pattern *pattern,
                              const char *name, const ct_found_scan *scans, size_t count,
                              const char **paths);
/* Gives each case of the list, which stands for the scan of the same index, its labels. */
ctpipe_status ct_pair_labels(ct_search *search, const ct_config *config, const ct_found_scan *scans,
                             ct_case_list *list);
/* Likewise its channels. `manifest` is all zeros if there is none. */
ctpipe_status ct_pair_channels(ct_search *search, const ct_config *config,
                               const ct_manifest *manifest, const ct_found_scan *scans,
                               ct_case_list *list);

/* The labels or a channel of one case. */
typedef struct ct_companion {
    const char *name;  /* "labels" or the channel's */
    ct_source *source; /* has its path */
    const char **fault;
    const char *pick;                    /* the manifest's cell that names its series, or NULL */
    const struct ct_dicom_series *image; /* NULL if the image is no series */
    const struct ct_segments *segments;  /* for labels; may be NULL */
} ct_companion;

/* Gives each whose path is DICOM its series, or a fault. Reorders `companions`. */
ctpipe_status ct_find_companion_series(ct_search *search, ct_companion *companions, size_t count);

struct ct_dicom_object;
/* Gives `labels` the one of these objects that suits its image and segments best, or a fault if
 * several do. It finds none only if all are doses. Reorders `objects`. */
ctpipe_status ct_choose_drawn_labels(ct_search *search, const ct_companion *labels,
                                     const struct ct_dicom_object **objects, size_t count,
                                     bool *is_found);
/* The same among those that refer to the image, whose path `labels` comes with. */
ctpipe_status ct_find_referring_labels(ct_search *search, const ct_companion *labels);

#endif
