#include "kernels/cuda/launch.cuh"

extern "C" {
#include "kernels/render/render.h"
}

static __device__ __forceinline__ float along_row(const ct_canvas &canvas, int64_t row,
                                                  const ct_pixel_tap &column) {
    return ct_pixel_between(ct_load_float(canvas.voxels, canvas.type, row + column.low),
                            ct_load_float(canvas.voxels, canvas.type, row + column.high),
                            column.weight);
}

static __device__ __forceinline__ void windowed(const ct_canvas &canvas, int64_t x, int64_t y,
                                                int64_t z, int32_t levels[3]) {
    const ct_pixel_tap column = canvas.columns[x], row = canvas.rows[y];
    float value =
        ct_pixel_between(along_row(canvas, canvas.slices[z] + row.low, column),
                         along_row(canvas, canvas.slices[z] + row.high, column), row.weight);
    for (int c = 0; c < 3; c++)
        levels[c] = c < canvas.style.window_count
                        ? ct_pixel_level(value, canvas.style.windows[c], canvas.style.bits)
                        : levels[0];
}

/* A pixel a thread is enough: the host encodes a slice far more slowly than this paints it. */
extern "C" ctpipe_status ct_render_cuda(ct_exec *exec, const ct_canvas *batch) {
    const ct_canvas canvas = *batch;
    return ct_launch(exec, canvas.width, canvas.height, canvas.count,
                     [=] __device__(int64_t x, int64_t y, int64_t z) {
                         int32_t levels[3] = {0, 0, 0};
                         if (canvas.style.paint == CT_PAINT_WINDOW)
                             windowed(canvas, x, y, z, levels);
                         else
                             ct_pixel_copy(&canvas, x, y, z, levels);
                         ct_pixel_finish(&canvas, x, y, z, levels);
                     });
}
