/* The channels that a config names, and those that each of its steps works on. */
#ifndef CT_PIPELINE_CONFIG_CHANNELS_H
#define CT_PIPELINE_CONFIG_CHANNELS_H

#include "pipeline/config/config.h"
#include "pipeline/config/template.h"

/* The names of a case's channels, "image" first. Names ignore letter case. */
typedef struct ct_channel_names {
    const char *names[CT_MAX_CHANNELS];
    int count;
} ct_channel_names;

#define CT_IMAGE_ALONE ((ct_channel_names){{"image"}, 1})

/* Refuses, with CTPIPE_ERROR_USAGE, a name that is taken or could not stand in a path. */
ctpipe_status ct_channel_add(ct_channel_names *channels, const char *name, ctpipe_error *error);
/* For "labels" or a channel's name. */
ct_align ct_align_of(const ct_input_settings *input, const char *name);
/* Refuses a config whose `align` or steps name a channel that is not among these. */
ctpipe_status ct_config_check_channels(const ct_config *config, const ct_channel_names *channels,
                                       ctpipe_error *error);

/* The channels that a step works on, as indices of their names; the image first if it is one. */
typedef struct ct_chosen_channels {
    int indices[CT_MAX_CHANNELS], count;
    bool are_joined; /* in one call, instead of a call for each */
} ct_chosen_channels;

/* `bindings` are the case's. A stage that joins channels is called for each all the same if its
 * path has {channel}, unless that is one of the case's captures. */
ctpipe_status ct_step_choose_channels(const ct_config *config, const ct_step *step,
                                      const ct_channel_names *channels, const ct_binding *bindings,
                                      ct_chosen_channels *chosen, ctpipe_error *error);
/* `bindings` with {channel} added, unless a capture has that name. NULL if memory ran out. */
const ct_binding *ct_bind_channel(ct_arena *arena, const char *name, const ct_binding *bindings,
                                  ctpipe_error *error);
/* The template that an output path parameter gives, or NULL. */
const char *ct_step_output_template(const ct_step *step, const char *parameter);

#endif
