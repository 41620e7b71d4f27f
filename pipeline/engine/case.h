/* One case on its way through the stages: open (headers and plan), load, run.
 *
 * A case is a list of named volumes on one grid. The first three are the image, the labels and the
 * mask, so a ctpipe_role is an index into it; the further channels follow. */
#ifndef CT_PIPELINE_ENGINE_CASE_H
#define CT_PIPELINE_ENGINE_CASE_H

#include "pipeline/config/channels.h"
#include "pipeline/engine/align.h"
#include "pipeline/engine/outputs.h"
#include "pipeline/inputs/inputs.h"

/* One number that a stage recorded. */
typedef struct ct_recorded {
    const char *group, *name; /* group may be NULL */
    double value;
} ct_recorded;

/* Where one of a case's volumes comes from: a file, or the caller's memory. */
typedef struct ct_case_source {
    const char *name; /* "image", "labels" or a channel's */
    ct_source file;
    ctpipe_volume memory; /* if the file has no path. It is not changed, and outlives the case */
    bool is_on_device;    /* the device of the exec that loads the case */
    ct_align align;
    bool is_mask; /* the labels are made of several of these, each of which stands for: */
    int32_t label;
} ct_case_source;

/* A volume that the case reads: one of its own, or a stage's volume file. */
typedef struct ct_case_scan {
    const char *role; /* "image", "labels", "channel:NAME", or the parameter's name */
    int step;         /* the stage that asks for it, or -1 */
    bool grid_only;
    ct_scan scan;
    /* Of the case's own: */
    int volume;
    ct_case_source source;
    ct_alignment alignment;
} ct_case_scan;

typedef struct ct_step_report {
    ctpipe_layout layout; /* after the step: as planned, and once it has run, as it is */
    ctpipe_type *types;   /* the same for every volume */
    /* As planned: the grid, or the image's type, is an upper bound until the voxels are read. */
    bool grid_is_provisional, type_is_provisional;
    const char **planned_files; /* relative to the output folder, for a dry run */
    size_t planned_file_count;
    bool has_run;
    ct_recorded *results;
    size_t result_count;
    ct_cell *cells; /* of the rows that it added to its step's table */
    size_t row_count;
    ct_checksum depends_on; /* see ct_call_depend_on; empty without */
    double seconds;
} ct_step_report;

/* What the plan expects, for admission and for --device auto. */
typedef struct ct_case_cost {
    size_t cpu_host_bytes;      /* peak of a run on the CPU */
    size_t cpu_certain_bytes;   /* the same, up to the first stage whose grid is provisional */
    size_t cpu_unwritten_bytes; /* of a run that writes no files, and so defers nothing */
    size_t cuda_host_bytes, cuda_device_bytes; /* peaks of a run on a device */
    size_t device_load_bytes;   /* peak of ct_case_load_on_device; 0 if that cannot serve */
    double read_seconds;        /* on one core */
    double device_read_seconds; /* of those, what that takes off the cores */
    double sparable_seconds;    /* and the most that idle cores can take over */
    double core_seconds;        /* what a device would take off the cores */
} ct_case_cost;

/* Of a channel as it was read. The mean is of an evenly spread sample. */
typedef struct ct_input_values {
    double min, max, mean;
} ct_input_values;

/* For an image that does not look like HU: see inspection.h. */
typedef struct ct_doubted_units {
    bool can_be_mended; /* no stage has made use of the values yet */
    double air, water;
} ct_doubted_units;

typedef struct ct_case {
    ct_arena arena;
    const ct_config *config;
    const ct_case_input *input; /* NULL unless the case is one of a config's */
    ct_warnings warnings;
    ct_channel_names channels;
    ct_label_names label_names; /* of the labels as they are now */
    ct_held_volume *volumes;
    int volume_count;
    ct_case_scan *scans; /* the image first */
    size_t scan_count;
    ctpipe_layout start;      /* as the headers give it */
    ctpipe_type *start_types; /* the same for every volume */
    ct_step_report *steps;    /* one for each of the config's */
    ct_case_cost cost;
    size_t host_limit; /* if set, each step is checked against it as it comes to run */
    bool runs_alone;   /* no other case has work to do while this one waits for the disk */
    ct_case_output *outputs;
    size_t output_count;
    bool is_loaded;
    ct_input_values *input_values; /* for each channel, once it is loaded */

    /* The engine's own. */
    const char *staging_folder;
    const ct_step *deferring_step; /* see deferred.h; NULL if there is none */
    bool is_padded;
    double padding_value, padding_limit;
    ct_doubted_units units;
} ct_case;

/* The volume of a channel, by its index among the names. */
static inline int ct_channel_volume(int channel) {
    return channel == 0 ? CTPIPE_IMAGE : CTPIPE_ROLE_COUNT - 1 + channel;
}

/* Reads the headers and plans every stage for `threads` threads. `item` may not move afterwards,
 * and needs ct_case_close even after a failure, which leaves in it what was learned so far. */
ctpipe_status ct_case_open(ct_case *item, const ct_config *config, const ct_case_input *input,
                           int threads, ctpipe_error *error);
/* The same for a case that is none of the config's and writes no files. The image comes first.
 * Names and paths must outlive the case. */
ctpipe_status ct_case_open_sources(ct_case *item, const ct_config *config,
                                   const ct_case_source *sources, size_t count, int threads,
                                   ctpipe_error *error);
/* May come before ct_case_load, which then needs the same exec: has a device inflate the image and
 * keep it. False, with nothing changed, where that does not serve. */
bool ct_case_load_on_device(ct_case *item, ct_exec *exec);
/* Reads the files into host memory, puts every volume on the image's grid and checks them. Needs a
 * device only for volumes that are on one already. */
ctpipe_status ct_case_load(ct_case *item, ct_exec *exec);
/* Opens and loads a case of host volumes. `labels` may be NULL. */
ctpipe_status ct_case_borrow(ct_case *item, const ct_config *config, const ctpipe_volume *image,
                             const ctpipe_volume *labels, ct_exec *exec);
/* Runs the stages, on the device if `exec` has a stream. Writers put their files, not yet synced,
 * in `staging_folder`, which must exist; if that is NULL no files are written. */
ctpipe_status ct_case_run(ct_case *item, ct_exec *exec, const char *staging_folder);

/* A volume as it is now, where `exec` runs. NULL on failure; the case must have it. */
const ct_view *ct_case_view(ct_case *item, ct_exec *exec, int volume);
/* The same with the pending maps applied. */
const ctpipe_volume *ct_case_volume(ct_case *item, ct_exec *exec, int volume);
/* For pictures of a deferred channel, which these leave as it is: its middle slice across each
 * axis, with the whole channel's range. */
bool ct_case_is_deferred(const ct_case *item, int volume);
ctpipe_status ct_case_middle_slices(ct_case *item, ct_exec *exec, int volume, ct_view slices[3]);
bool ct_case_has(const ct_case *item, int volume);
/* "image", "labels", "mask" or a channel's. */
const char *ct_case_volume_name(const ct_case *item, int volume);
/* Gives the voxels back to their allocators, which must still exist. The reports stay. */
void ct_case_release(ct_case *item);
void ct_case_close(ct_case *item);

#endif
