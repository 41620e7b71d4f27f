/* What runs on a mock GPU. Its memory is the host's, so a kernel is handed to its CPU version.
 * These definitions take the place of the library's own when that is loaded. */
#include "gzip/gunzip.h"
#include "kernels/render/render.h"
#include "kernels/resample/gather.h"
#include "kernels/statistics/range.h"
#include "pipeline/api/context.h"
#include "tests/mock_gpus/mock_gpus.h"

#include <dlfcn.h>
#include <string.h>
#include <unistd.h>

#define REAL(name) (__extension__(__typeof__(&(name))) dlsym(RTLD_NEXT, #name))

static ctpipe_status launch(ct_exec *exec, bool is_picture) {
    if (!exec->stream)
        return CTPIPE_OK;
    mock_launch(ct_stream_handle(exec->stream), is_picture);
    return ct_stream_check(exec->stream, exec->error);
}

static ctpipe_status finish(ct_exec *host, ctpipe_status status) {
    ct_scratch_release(host, NULL);
    return status;
}

ctpipe_status ct_find_range(ct_exec *exec, ct_view *view) {
    CT_TRY(launch(exec, false));
    ct_exec host = ct_exec_on_host(exec);
    return finish(&host, REAL(ct_find_range)(&host, view));
}

ctpipe_status ct_gather_keys(ct_exec *exec, const ctpipe_volume *in, const int64_t *indices,
                             size_t count, int32_t *keys) {
    CT_TRY(launch(exec, false));
    ct_exec host = ct_exec_on_host(exec);
    return finish(&host, REAL(ct_gather_keys)(&host, in, indices, count, keys));
}

ctpipe_status ct_render(ct_exec *exec, const ct_scene *scene, const ct_slicing *slicing,
                        const int64_t *slices, int64_t count, uint8_t *pixels) {
    CT_TRY(launch(exec, true));
    ct_exec host = ct_exec_on_host(exec);
    return finish(&host, REAL(ct_render)(&host, scene, slicing, slices, count, pixels));
}

/* A mock inflates files of any size, so that tests can keep theirs small. */
bool ct_gunzip_suits(int64_t packed_size, int64_t size) {
    return true;
}

static bool append(void *context, const uint8_t *bytes, size_t size) {
    char **end = context;
    *end = mempcpy(*end, bytes, size);
    return true;
}

bool ct_gunzip_on_device(ct_exec *exec, const ct_gzip_source *source, void *bytes, int64_t size) {
    if (launch(exec, false) != CTPIPE_OK)
        return false;
    ct_exec host = ct_exec_on_host(exec);
    char *end = bytes;
    bool is_whole = ct_gunzip(
        &host, &(ct_gunzip_request){*source, size, append, .context = &end, .persists = true});
    ct_scratch_release(&host, NULL);
    mock.inflated += is_whole;
    if (mock.on_inflate)
        mock.on_inflate();
    return is_whole;
}

/* ---- A stage, as a plugin would write it ---- */

static size_t scratch_bytes(const ctpipe_grid *grid) {
    return (size_t)ct_voxel_count(grid) * mock.stage_bytes_per_voxel;
}

static ctpipe_status plan(ctpipe_call *call, ctpipe_layout *layout) {
    ctpipe_call_expect(call, scratch_bytes(&layout->grid), mock.stage_core_seconds);
    return CTPIPE_OK;
}

static ctpipe_status run(ctpipe_call *call) {
    const ctpipe_volume *in = ctpipe_call_input(call, CTPIPE_IMAGE);
    const ctpipe_volume *out = in ? ctpipe_call_output(call, CTPIPE_IMAGE) : NULL;
    if (!out || !ctpipe_call_scratch(call, scratch_bytes(&in->grid)))
        return ctpipe_call_status(call);
    for (int64_t i = 0; i < ct_voxel_count(&in->grid); i++)
        ((int16_t *)out->voxels)[i] = (int16_t)(((const int16_t *)in->voxels)[i] + 1);
    return CTPIPE_OK;
}

static ctpipe_status run_cuda(ctpipe_call *call) {
    cudaStream_t stream = ctpipe_call_stream(call);
    CT_TRY(run(call));
    mock_launch(stream, false);
    cudaError_t result = cudaGetLastError();
    if (result != cudaSuccess) {
        (void)ctpipe_call_fail(call, NULL, "%s", cudaGetErrorString(result));
        return CTPIPE_ERROR_DEVICE;
    }
    mock.gpus[stream->device].cases++;
    usleep(mock.stage_microseconds);
    return CTPIPE_OK;
}

ctpipe_context *mock_context(const char *device) {
    static const ctpipe_stage add_one = {.name = "add_one",
                                         .summary = "Add 1",
                                         .example = "add_one",
                                         .plan = plan,
                                         .run = run,
                                         .run_cuda = run_cuda};
    ctpipe_context *context;
    ctpipe_error error;
    assert_ok(ctpipe_context_new(&context, &error), &error);
    assert_ok(ctpipe_context_set(context, "device", device, &error), &error);
    assert_ok(ct_registry_add(&context->registry, (ct_registered_stage){.stage = &add_one}, &error),
              &error);
    return context;
}
