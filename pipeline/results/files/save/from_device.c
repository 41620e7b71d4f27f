#include "pipeline/results/files/save/from_device.h"

#include "pipeline/results/files/save/chunks.h"

static ctpipe_status deflate_on_device(ct_exec *exec, const ct_view *view, ct_packer *packer,
                                       ct_member *out) {
    const uint8_t *bytes = view->stored.voxels;
    size_t size = ct_volume_bytes(&view->stored.grid, view->type), body = ct_whole_groups(size);
    for (size_t done = 0; done < body; done += CT_DEFLATE_DEVICE_LIMIT) {
        const struct ct_scratch_entry *mark = exec->scratch;
        size_t part = CT_MIN(body - done, CT_DEFLATE_DEVICE_LIMIT);
        ct_deflate_piece packed = {0};
        CT_TRY(ct_poll(exec));
        CT_TRY(
            CT_CUDA(ct_deflate_cuda(exec, bytes + done, part, ct_deflate_shape_of(view), &packed)));
        CT_TRY(ct_stream_drain(exec->stream, packed.bytes, packed.size, ct_outfile_sink, out->file,
                               exec->error));
        ct_member_count(out, packed.crc, part);
        ct_scratch_release(exec, mark);
    }
    if (body == size)
        return CTPIPE_OK;
    CT_TRY(ct_fetch(exec, packer->plain, bytes + body, size - body));
    return ct_member_add(out, packer->plain, size - body, packer, exec->error);
}

/* For zlib, on the host. Each slab comes with the window before it. */
static ctpipe_status write_slabs(ct_exec *exec, const ct_view *view, ct_packer *packers,
                                 ct_member *out) {
    size_t width = ct_voxel_width(view);
    int64_t total = ct_voxel_count(&view->stored.grid);
    int64_t slab_voxels = CT_MIN(total, (int64_t)(CT_SAVE_SLAB / width));
    ct_view slab = *view;
    slab.stored.voxels = ct_host_scratch(exec, CT_DEFLATE_WINDOW + slab_voxels * width);
    if (!slab.stored.voxels)
        return ct_failure(exec->error);
    for (int64_t first = 0; first < total; first += slab_voxels) {
        int64_t history = CT_MIN(first, (int64_t)(CT_DEFLATE_WINDOW / width));
        int64_t count = history + CT_MIN(slab_voxels, total - first);
        const char *from = (const char *)view->stored.voxels + (first - history) * width;
        CT_TRY(ct_fetch(exec, slab.stored.voxels, from, count * width));
        CT_TRY(ct_save_chunks(exec, &slab, history, count, packers, out));
    }
    return CTPIPE_OK;
}

ctpipe_status ct_save_from_device(ct_exec *exec, const ct_view *view, ct_packer *packers,
                                  ct_member *out) {
    if (out->compression == CT_COMPRESSION_FAST)
        return deflate_on_device(exec, view, packers, out);
    if (out->compression == CT_COMPRESSION_SMALL)
        return write_slabs(exec, view, packers, out);
    size_t bytes = ct_volume_bytes(&view->stored.grid, view->type);
    return ct_stream_drain(exec->stream, view->stored.voxels, bytes, ct_outfile_sink, out->file,
                           exec->error);
}
