/* What the writers of volumes share. All have the parameters `path` and `volume`. */
#ifndef CT_PIPELINE_STAGES_COMMON_VOLUME_WRITER_H
#define CT_PIPELINE_STAGES_COMMON_VOLUME_WRITER_H

#include "pipeline/engine/call.h"
#include "pipeline/results/files/save.h"

#define CT_WRITER_VOLUME_PARAMETER                                                                 \
    {                                                                                              \
        .name = "volume", .kind = CTPIPE_PARAMETER_CHOICE, .flags = CTPIPE_FLAG_NAMES_ROLE,        \
        .help = "which volume to write", .fallback = "image", .choices = "image|labels|mask"       \
    }

#define CT_WRITER_TYPE_PARAMETER                                                                   \
    {                                                                                              \
        .name = "type", .kind = CTPIPE_PARAMETER_CHOICE, .choices = CT_TYPE_CHOICES,               \
        .help = "the type in the file, converted as by cast; the volume's own if unset"            \
    }

ctpipe_role ct_writer_role(const ctpipe_call *call);
/* What CT_WRITER_TYPE_PARAMETER chooses, or CTPIPE_ABSENT. */
ctpipe_type ct_writer_type(const ctpipe_call *call);
/* Whether `path` ends so, in any letter case. */
bool ct_writer_path_ends(const ctpipe_call *call, const char *extension);
/* Its path, with `number` for the placeholder `name`, in four digits or more. A negative number
 * leaves the placeholder in. `more` may be NULL. */
const char *ct_writer_numbered_path(ctpipe_call *call, const char *name, int64_t number,
                                    const ct_binding *more);
/* The rules that every writer has. */
ctpipe_status ct_writer_check(ctpipe_call *call);

/* What goes into the file: one volume, or the chosen channels stacked. */
typedef struct ct_writer_contents {
    ctpipe_type type;
    int stacked; /* how many channels; 0 for one volume, which gets no axis for them */
    bool converts;
} ct_writer_contents;

/* For `plan`: fills in the stage's state, which is a ct_writer_contents, and gives the cost.
 * Without a `type`, the file takes the narrowest that holds the types of all its channels. */
ctpipe_status ct_writer_plan(ctpipe_call *call, ctpipe_type type, ct_compression compression);
/* After that, for a stage whose `run` reads its volume only through ct_writer_save. */
void ct_writer_plan_one_pass(ctpipe_call *call);
/* Stages the file as one of the case's outputs. */
ctpipe_status ct_writer_save(ctpipe_call *call, const void *header, size_t header_size,
                             ct_compression compression);
/* The same for a format whose header is not saved as ct_save_stack does it. */
ctpipe_status ct_writer_save_with(ctpipe_call *call, ct_stack_saver *save, const void *header,
                                  size_t header_size, ct_compression compression);

#endif
