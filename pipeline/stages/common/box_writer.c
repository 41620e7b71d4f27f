#include "pipeline/stages/common/box_writer.h"

#include "kernels/resample/gather.h"
#include "pipeline/stages/common/convert.h"

void ct_plan_boxes(ctpipe_call *call, const ctpipe_grid *box, ct_compression compression) {
    const ct_writer_contents *contents = ctpipe_call_state(call);
    size_t bytes = ct_volume_bytes(box, contents->type);
    ct_save_cost cost = ct_save_expect(bytes, compression, ctpipe_call_threads(call));
    /* The time goes into making files, which a device cannot take over. */
    ctpipe_call_expect(call, cost.host_bytes + bytes, 0);
    ct_call_expect_on_device(
        call, (size_t)contents->stacked *
                  ct_volume_bytes(&ctpipe_call_incoming(call)->grid, contents->type));
}

ct_box_source *ct_box_sources(ctpipe_call *call) {
    const ct_writer_contents *contents = ctpipe_call_state(call);
    int count = ctpipe_call_channel_count(call);
    ctpipe_role role = ct_writer_role(call);
    ct_box_source *sources = ct_host_scratch(ct_call_exec(call), (size_t)count * sizeof *sources);
    for (int i = 0; sources && i < count; i++) {
        const ct_view *held =
            ctpipe_call_select_channel(call, i) == CTPIPE_OK ? ct_call_view(call, role) : NULL;
        if (!held || ct_convert_view(call, held, contents->type, &sources[i].view) != CTPIPE_OK)
            return NULL;
        sources[i].fill = role == CTPIPE_IMAGE ? sources[i].view.min : 0;
    }
    return ctpipe_call_select_channel(call, 0) == CTPIPE_OK ? sources : NULL;
}

typedef struct cutting {
    ct_exec *exec;
    const ct_box_source *sources;
    const ct_box *box;
} cutting;

static ctpipe_status cut(void *context, int64_t index, ct_view *view) {
    const cutting *self = context;
    const ct_box_source *source = &self->sources[index];
    ctpipe_volume piece = {self->box->grid, source->view.type, NULL};
    if (!(piece.voxels = ct_scratch(self->exec, ct_volume_bytes(&piece.grid, piece.type))))
        return ct_failure(self->exec->error);
    *view = ct_view_of(&piece);
    return ct_gather_box(self->exec, &source->view, self->box->start, source->fill, &piece);
}

ctpipe_status ct_save_box(ctpipe_call *call, const ct_box_source *sources, const ct_box *box) {
    ct_case_output *output = ct_call_stage_files(call, &box->path, 1);
    if (!output)
        return ct_call_failure(call);
    ct_outfile *file;
    CT_TRY(ct_call_create(call, output, &file));
    cutting self = {ct_call_exec(call), sources, box};
    ct_stack stack = {ctpipe_call_channel_count(call), cut, &self, NULL};
    ctpipe_status status =
        ct_save_stack(self.exec, box->header, box->header_size, &stack, box->compression, file);
    return ct_outfile_finish(file, status, &output->facts, ct_call_error(call));
}
