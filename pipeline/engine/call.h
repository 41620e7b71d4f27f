/* What built-in stages have beside <ctpipe/stage.h>: the kernels' exec, views and staged files.
 * The call itself stays closed to them, as it is to plugins. */
#ifndef CT_PIPELINE_ENGINE_CALL_H
#define CT_PIPELINE_ENGINE_CALL_H

#include "core/volume/grid.h"
#include "io/formats/scan.h"
#include "io/voxels/label_names.h"
#include "pipeline/config/parameters/parameter.h"
#include "pipeline/config/rows.h"
#include "pipeline/config/template.h"
#include "pipeline/engine/deferred.h"
#include "pipeline/engine/outputs.h"

/* For the kernels. NULL in `check` and `plan`. */
ct_exec *ct_call_exec(const ctpipe_call *call);
ctpipe_error *ct_call_error(const ctpipe_call *call);
/* The status to return after something gave NULL. */
static inline ctpipe_status ct_call_failure(const ctpipe_call *call) {
    return ct_failure(ct_call_error(call));
}
/* As ctpipe_call_fail, with a cause that says more than `stage_failed`. */
#define ct_call_fail_for(call, cause, ...)                                                         \
    (ctpipe_call_fail(call, NULL, __VA_ARGS__), ct_set_cause(ct_call_error(call), cause))
/* These two are the case's, and in `check` the config's. */
ct_arena *ct_call_arena(const ctpipe_call *call);
ct_warnings *ct_call_warnings(const ctpipe_call *call);
/* The names of the labels as they are now. A stage that renumbers them changes these as it runs. */
ct_label_names *ct_call_label_names(const ctpipe_call *call);
/* The free text of the file that the call's image came from. */
const ct_metadata *ct_call_metadata(const ctpipe_call *call);

/* Whether the config keeps what can tell the patient out of the output folder. */
bool ct_call_is_private(const ctpipe_call *call);
/* Of a case that has a record. */
const char *ct_call_case_name(const ctpipe_call *call);
bool ct_call_has_capture(const ctpipe_call *call, const char *name);

/* A choice's index, or -1 when it is unset. */
int ct_call_choice(const ctpipe_call *call, const char *name);
bool ct_call_flag(const ctpipe_call *call, const char *name);
/* The volume that a choice names; false when it is unset or names none. */
bool ct_call_role(const ctpipe_call *call, const char *name, ctpipe_role *role);

/* What `plan` and `measure` have made of the layout. */
const ctpipe_layout *ct_call_planned(const ctpipe_call *call);
/* Whether this is a geometry stage's call for a further channel, which follows the image. */
bool ct_call_follows(const ctpipe_call *call);
/* For `plan`: more scratch, which is taken only on a device. */
void ct_call_expect_on_device(ctpipe_call *call, size_t bytes);

/* A plan is made from headers. Its grid or image type is provisional where that is only an upper
 * bound until the voxels are read, as after a crop to the body. */
bool ct_call_grid_is_provisional(const ctpipe_call *call); /* the one that comes in */
/* For a stage with CTPIPE_STAGE_MEASURES_GRID whose parameters leave nothing to measure. */
void ct_call_fix_grid(ctpipe_call *call);
/* Says whether the planned type is. Without this, it is if the one that came in was. */
void ct_call_set_type_provisional(ctpipe_call *call, bool is_provisional);
/* For `measure`: withdraws CTPIPE_STAGE_MONOTONIC for this call. */
void ct_call_not_monotonic(ctpipe_call *call);

/* An input with its range, and on the CPU with its maps still pending. Prefer it to
 * ctpipe_call_input, which applies them to a whole new volume and outdates earlier views. */
const ct_view *ct_call_view(ctpipe_call *call, ctpipe_role role);
/* The volume that the parameter `within` names, or NULL if it is unset. */
ctpipe_status ct_call_within(ctpipe_call *call, const ctpipe_volume **within);
/* Does what CTPIPE_STAGE_BLENDS does, for a stage that blends only with some parameters. */
ctpipe_status ct_call_before_blending(ctpipe_call *call);

/* For `plan`: on the CPU, the stage changes each volume where it lies if it may. */
void ct_call_expect_in_place(ctpipe_call *call);
/* The stored voxels of an input, for that. NULL, without a failure, if it may not. Pending maps
 * stay pending. */
const ctpipe_volume *ct_call_in_place(ctpipe_call *call, ctpipe_role role);

/* What a call needs of its image, which decides whether an earlier one is deferred (deferred.h). */
typedef enum ct_image_use {
    CT_USE_WHOLE,   /* unless `plan` says otherwise */
    CT_USE_NOTHING, /* not even the range. A map has to be monotonic, and to keep float32 */
    CT_USE_IN_ORDER /* one pass, through ct_call_deferred where that gives something */
} ct_image_use;
void ct_call_declare_use(ctpipe_call *call, ct_image_use use);
/* For `plan`: the stage can leave its image to be made like this. */
void ct_call_offer_maker(ctpipe_call *call, const ct_slice_maker *maker);
/* For `run`: whether the engine has taken that offer. The stage then leaves the image alone. */
bool ct_call_defers(const ctpipe_call *call);
/* NULL unless the volume is deferred. Else `view` gets its grid, type and maps. */
ct_deferred *ct_call_deferred(const ctpipe_call *call, ctpipe_role role, ct_view *view);

/* Fails unless a volume file lies on the current grid, in whatever storage order. */
ctpipe_status ct_call_check_file_grid(ctpipe_call *call, const char *name);
/* The template of an output path parameter, also where the stage's `default_path` gives it. */
const char *ct_call_output_template(const ctpipe_call *call, const char *name);
/* A checked path below the output folder, from that template, the case's bindings and `extra` (may
 * be NULL). It lives as long as the case. */
const char *ct_call_output_path(ctpipe_call *call, const char *name, const ct_binding *extra);
/* For `plan`: tells a dry run about a file. The engine does so itself for an output path
 * parameter that has no `choices`. */
ctpipe_status ct_call_announce(ctpipe_call *call, const char *path);
/* Adds `count` outputs to the case, for the stage to create at `staged_path` (from any thread)
 * and to fill `facts` in. The pointer is valid until the next such call. */
ct_case_output *ct_call_stage_files(ctpipe_call *call, const char *const *paths, size_t count);
/* Creates one of them, for ct_outfile_finish. */
ctpipe_status ct_call_create(ctpipe_call *call, const ct_case_output *output, ct_outfile **file);

/* A text parameter as the path of a file to read, from the config's folder. NULL on failure. */
const char *ct_call_resolve_path(ctpipe_call *call, const char *name);
/* For `check`: keeps what the stage made of a file that serves all cases, which no output may then
 * overwrite. `name` is its parameter. All must last as long as the config. */
void ct_call_keep_loaded(ctpipe_call *call, const char *name, const char *path, const void *loaded);
const void *ct_call_loaded(const ctpipe_call *call); /* NULL if it kept nothing */
/* For `plan`: the checksum of this case's share of that. The case is redone when it changes. */
void ct_call_depend_on(ctpipe_call *call, const ct_checksum *checksum);

/* For `check`: the stage adds rows to this table. The names must last as long as the config. */
void ct_call_declare_table(ctpipe_call *call, const char *name, const char *const *columns,
                           size_t count);
/* False for a case in memory, whose rows nobody would see. */
bool ct_call_has_record(const ctpipe_call *call);
/* A cell for each column. Their text must last as long as the case. */
ctpipe_status ct_call_add_row(ctpipe_call *call, const ct_cell *cells);

#endif
