/* One case on its way through the stages: open (headers and plan), load, run. */
#ifndef CT_PIPELINE_ENGINE_CASE_H
#define CT_PIPELINE_ENGINE_CASE_H

#include "core/volume/view.h"
#include "pipeline/inputs/inputs.h"

/* One number that a stage recorded. */
typedef struct ct_recorded {
    const char *group, *name; /* group may be NULL */
    double value;
} ct_recorded;

/* A volume that the case reads: its image, its labels, or a stage's volume file. */
typedef struct ct_case_scan {
    const char *role; /* "image", "labels", or the parameter's name */
    int step;         /* the stage that asks for it, or -1 */
    bool grid_only;
    ct_scan scan;
} ct_case_scan;

/* A file that a writer has staged. */
typedef struct ct_case_output {
    ct_file_facts facts; /* its path is relative to the output folder */
    const char *staged_path;
    int step;
    bool is_volume; /* and then these are set: */
    ctpipe_role role;
    ctpipe_type type;
    ctpipe_grid grid;
} ct_case_output;

typedef struct ct_step_report {
    ctpipe_layout layout; /* after the step: as planned, and once it has run, as it is */
    bool grid_is_provisional, type_is_provisional; /* as planned: the voxels decide */
    const char **planned_files; /* relative to the output folder, for a dry run */
    size_t planned_file_count;
    bool has_run;
    ct_recorded *results;
    size_t result_count;
    double seconds;
} ct_step_report;

/* What the plan expects, for admission and for --device auto. */
typedef struct ct_case_cost {
    size_t cpu_host_bytes;    /* peak of a run on the CPU */
    size_t cpu_certain_bytes; /* the same, up to a stage after which the voxels decide the grid */
    size_t cuda_host_bytes, cuda_device_bytes; /* peaks of a run on a device */
    size_t device_load_bytes;   /* peak of ct_case_load_on_device; 0 if that cannot serve */
    double read_seconds;        /* on one core */
    double device_read_seconds; /* of those, what that takes off the cores */
    double sparable_seconds;    /* and the most that idle cores can take over */
    double core_seconds;        /* what a device would take off the cores */
} ct_case_cost;

typedef struct ct_held_volume {
    ct_view view;        /* type CTPIPE_ABSENT if the case has none */
    ct_allocator *owner; /* NULL if the voxels are borrowed */
    ct_stream *stream;   /* NULL while they are on the host */
} ct_held_volume;

typedef struct ct_case {
    ct_arena arena;
    const ct_config *config;
    const ct_case_input *input; /* NULL for volumes from memory */
    ct_warnings warnings;
    ct_case_scan *scans; /* the image first */
    size_t scan_count;
    ctpipe_layout start;   /* as the headers give it */
    ct_step_report *steps; /* one for each of the config's */
    ct_case_cost cost;
    size_t host_limit; /* if set, each step is held to it as it comes to run */
    bool runs_alone;   /* no other case has work to do while this one waits for the disk */
    ct_case_output *outputs;
    size_t output_count;
    /* The image as it was read. The mean is of an evenly spread sample. */
    bool is_loaded;
    double input_min, input_max, input_mean;

    /* The engine's own. */
    ct_held_volume volumes[CTPIPE_ROLE_COUNT];
    const char *staging_folder;
    bool is_padded;
    double padding_value, padding_limit;
} ct_case;

/* Reads the headers and plans every stage for `threads` threads. `item` may not move afterwards,
 * and needs ct_case_close even after a failure, which leaves in it what was learned so far. */
ctpipe_status ct_case_open(ct_case *item, const ct_config *config, const ct_case_input *input,
                           int threads, ctpipe_error *error);
/* May come before ct_case_load, which then needs the same exec: has a device inflate the image and
 * keep it. False, with nothing changed, where that does not serve. */
bool ct_case_load_on_device(ct_case *item, ct_exec *exec);
/* Reads the image and labels into host memory and checks them. Needs no device. */
ctpipe_status ct_case_load(ct_case *item, ct_exec *exec);
/* In place of those two, for host volumes that outlive the case. `labels` may be NULL. */
ctpipe_status ct_case_borrow(ct_case *item, const ct_config *config, const ctpipe_volume *image,
                             const ctpipe_volume *labels, ct_exec *exec);
/* Runs the stages, on the device if `exec` has a stream. Writers put their files, not yet synced,
 * in `staging_folder`, which must exist; if that is NULL they are passed over. */
ctpipe_status ct_case_run(ct_case *item, ct_exec *exec, const char *staging_folder);
/* A volume as it is now, where `exec` runs. NULL on failure; the case must have it. */
const ct_view *ct_case_view(ct_case *item, ct_exec *exec, ctpipe_role role);
/* The same with the pending maps applied. */
const ctpipe_volume *ct_case_volume(ct_case *item, ct_exec *exec, ctpipe_role role);
bool ct_case_has(const ct_case *item, ctpipe_role role);
/* Gives the voxels back to their allocators, which must still exist. The reports stay. */
void ct_case_release(ct_case *item);
void ct_case_close(ct_case *item);

#endif
