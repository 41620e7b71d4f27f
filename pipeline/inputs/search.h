/* Walking the file system: patterns with *, ?, [...], ** and {captures}, and whole folders. */
#ifndef CT_PIPELINE_INPUTS_SEARCH_H
#define CT_PIPELINE_INPUTS_SEARCH_H

#include "io/formats/dicom/dicom.h"
#include "pipeline/config/config.h"
#include "pipeline/config/template.h"

#include <sys/stat.h>

/* Its strings live in the search's arena. */
typedef struct ct_match {
    const char *path;
    size_t root; /* where in `path` the part below a searched folder or ** starts */
    bool has_root, is_folder;
    bool is_spelled_out;        /* the pattern ends in plain text, not in a wildcard */
    const ct_binding *captures; /* the last one first */
} ct_match;

typedef ctpipe_status ct_match_function(void *context, const ct_match *match);

typedef struct ct_search {
    ct_exec *exec;
    ct_arena *arena;
    ct_warnings *warnings;
    bool has_output;
    struct stat output; /* the folder to pass over */
    ct_dicom_query dicom;
    size_t recorded_keywords; /* how many of the first go into records */
} ct_search;

/* Calls `found` for each file or folder that matches. What exists under the very name that is
 * written is never taken for a pattern. Where a name splits among the captures in several ways,
 * earlier captures take as much as they can, unless `every_split` asks for them all. */
ctpipe_status ct_search_pattern(ct_search *search, const ct_pattern *pattern, bool every_split,
                                ct_match_function *found, void *context);
/* Calls `found` for each file at any depth below a folder that matched. */
ctpipe_status ct_search_folder(ct_search *search, const ct_match *folder, ct_match_function *found,
                               void *context);
/* For a file or folder that a search cannot look into. */
ctpipe_status ct_search_warn_unreadable(ct_search *search, const ctpipe_error *cause);
/* As ct_dicom_detect, without opening a file whose header is known. */
bool ct_search_is_dicom(const ct_search *search, const char *path);
bool ct_has_wildcard(const char *text);
/* Puts the place of a pattern in the config before a usage error, and returns the status. */
ctpipe_status ct_blame_pattern(const ct_config *config, const ct_pattern *pattern,
                               ctpipe_error *error);

#endif
