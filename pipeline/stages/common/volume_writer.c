#include "pipeline/stages/common/volume_writer.h"

#include "core/base/text.h"
#include "pipeline/stages/common/convert.h"

#include <stdio.h>

ctpipe_role ct_writer_role(const ctpipe_call *call) {
    ctpipe_role role = CTPIPE_IMAGE;
    ct_call_role(call, "volume", &role);
    return role;
}

ctpipe_type ct_writer_type(const ctpipe_call *call) {
    int choice = ct_call_choice(call, "type");
    return choice < 0 ? CTPIPE_ABSENT : (ctpipe_type)(CTPIPE_UINT8 + choice);
}

bool ct_writer_path_ends(const ctpipe_call *call, const char *extension) {
    return ct_ends_with(ctpipe_call_parameter(call, "path")->text, extension);
}

const char *ct_writer_numbered_path(ctpipe_call *call, const char *name, int64_t number,
                                    const ct_binding *more) {
    char digits[24];
    if (number >= 0)
        snprintf(digits, sizeof digits, "%04lld", (long long)number);
    else
        snprintf(digits, sizeof digits, "{%s}", name);
    return ct_call_output_path(call, "path", &(ct_binding){name, digits, more});
}

ctpipe_status ct_writer_check(ctpipe_call *call) {
    if (ct_writer_role(call) != CTPIPE_IMAGE && ctpipe_call_parameter(call, "channel"))
        return ctpipe_call_fail(call, "channel",
                                "only the image has channels: leave out 'channel' or 'volume'");
    return CTPIPE_OK;
}

static ctpipe_type common_type(ctpipe_type a, ctpipe_type b) {
    if (a == b || a == CTPIPE_ABSENT)
        return b;
    if (!ct_type_is_integer(a) || !ct_type_is_integer(b))
        return CTPIPE_FLOAT32;
    return ct_narrowest_type(fmin(ct_type_min(a), ct_type_min(b)),
                             fmax(ct_type_max(a), ct_type_max(b)));
}

ctpipe_status ct_writer_plan(ctpipe_call *call, ctpipe_type type, ct_compression compression) {
    const ctpipe_layout *layout = ctpipe_call_incoming(call);
    int count = ctpipe_call_channel_count(call);
    ctpipe_type common = CTPIPE_ABSENT;
    bool converts = false;
    for (int i = 0; i < count; i++) {
        CT_TRY(ctpipe_call_select_channel(call, i));
        ctpipe_type held = layout->types[ct_writer_role(call)];
        if (ct_type_is_colour(held) && (type || count > 1))
            return ctpipe_call_fail(
                call, "type", "a colour image cannot be %s%s: put grayscale first%s",
                type ? "written as " : "stacked", type ? ct_type_name(type) : "",
                ctpipe_call_parameter(call, "channel") ? ", with channel: all" : "");
        converts |= type ? held != type : i > 0 && held != common;
        common = common_type(common, held);
    }
    ct_writer_contents *contents = ctpipe_call_state(call);
    *contents = (ct_writer_contents){type ? type : common, count > 1 ? count : 0, converts};

    size_t bytes = ct_volume_bytes(&layout->grid, contents->type);
    ct_save_cost cost = ct_save_expect(bytes, compression, ctpipe_call_threads(call));
    ctpipe_call_expect(call, cost.host_bytes, cost.core_seconds * count);
    ct_call_expect_on_device(call, cost.device_bytes + (converts ? bytes : 0));
    return CTPIPE_OK;
}

void ct_writer_plan_one_pass(ctpipe_call *call) {
    const ct_writer_contents *contents = ctpipe_call_state(call);
    if (ct_writer_role(call) != CTPIPE_IMAGE)
        ct_call_declare_use(call, CT_USE_NOTHING);
    else if (!contents->converts) /* the warnings of a conversion need the range first */
        ct_call_declare_use(call, CT_USE_IN_ORDER);
}

static ctpipe_status give_volume(void *context, int64_t index, ct_view *view) {
    ctpipe_call *call = context;
    const ct_writer_contents *contents = ctpipe_call_state(call);
    CT_TRY(ctpipe_call_select_channel(call, (int)index));
    if (ct_call_deferred(call, ct_writer_role(call), view))
        return CTPIPE_OK;
    const ct_view *held = ct_call_view(call, ct_writer_role(call));
    return held ? ct_convert_view(call, held, contents->type, view) : ct_call_failure(call);
}

static ct_deferred *give_deferred(void *context) {
    ct_view view;
    return ct_call_deferred(context, ct_writer_role(context), &view);
}

static ctpipe_status name_channels(ctpipe_call *call, ct_case_output *output) {
    int count = ctpipe_call_channel_count(call);
    if (count == 1 && strcmp(ctpipe_call_channel(call), ct_role_name(CTPIPE_IMAGE)) == 0)
        return CTPIPE_OK;
    const char **names =
        ct_arena_alloc(ct_call_arena(call), (size_t)count, sizeof *names, ct_call_error(call));
    if (!names)
        return CTPIPE_ERROR_MEMORY;
    for (int i = 0; i < count; i++) {
        CT_TRY(ctpipe_call_select_channel(call, i));
        names[i] = ctpipe_call_channel(call);
    }
    output->channels = names;
    output->channel_count = (size_t)count;
    return CTPIPE_OK;
}

ctpipe_status ct_writer_save(ctpipe_call *call, const void *header, size_t header_size,
                             ct_compression compression) {
    return ct_writer_save_with(call, ct_save_stack, header, header_size, compression);
}

ctpipe_status ct_writer_save_with(ctpipe_call *call, ct_stack_saver *save, const void *header,
                                  size_t header_size, ct_compression compression) {
    const ct_writer_contents *contents = ctpipe_call_state(call);
    const char *path = ct_call_output_path(call, "path", NULL);
    ct_case_output *output = path ? ct_call_stage_files(call, &path, 1) : NULL;
    if (!output)
        return ct_call_failure(call);
    output->is_volume = true;
    output->role = ct_writer_role(call);
    output->type = contents->type;
    output->grid = ctpipe_call_incoming(call)->grid;
    CT_TRY(name_channels(call, output));

    ct_outfile *file;
    CT_TRY(ct_call_create(call, output, &file));
    ct_stack stack = {ctpipe_call_channel_count(call), give_volume, call, give_deferred};
    ctpipe_status status = save(ct_call_exec(call), header, header_size, &stack, compression, file);
    return ct_outfile_finish(file, status, &output->facts, ct_call_error(call));
}
