#include "pipeline/stages/common/volume_writer.h"

#include "core/base/text.h"

ctpipe_role ct_writer_role(const ctpipe_call *call) {
    ctpipe_role role = CTPIPE_IMAGE;
    ct_call_role(call, "volume", &role);
    return role;
}

bool ct_writer_path_ends(const ctpipe_call *call, const char *extension) {
    return ct_ends_with(ctpipe_call_parameter(call, "path")->text, extension);
}

void ct_writer_expect(ctpipe_call *call, ctpipe_type type, ct_compression compression) {
    size_t bytes = ct_volume_bytes(&call->before.grid, type);
    ct_save_cost cost = ct_save_expect(bytes, compression, call->threads);
    ctpipe_call_expect(call, cost.host_bytes, cost.core_seconds);
    bool converts = type != call->before.types[ct_writer_role(call)];
    call->device_bytes = cost.device_bytes + (converts ? bytes : 0);
}

ctpipe_status ct_writer_save(ctpipe_call *call, const void *header, size_t header_size,
                             const ct_view *view, ct_compression compression) {
    const char *path = ct_call_output_path(call, ctpipe_call_parameter(call, "path")->text, NULL);
    ct_case_output *output = path ? ct_call_stage_files(call, &path, 1) : NULL;
    if (!output)
        return ctpipe_call_status(call);
    output->is_volume = true;
    output->role = ct_writer_role(call);
    output->type = view->type;
    output->grid = view->stored.grid;

    ct_outfile *file;
    CT_TRY(ct_outfile_create(output->staged_path, path, &file, call->error));
    if (call->item->runs_alone)
        ct_outfile_sync_early(file);
    ctpipe_status status = ct_save_voxels(call->exec, header, header_size, view, compression, file);
    return ct_outfile_finish(file, status, &output->facts, call->error);
}
