#include "kernels/render/render.h"

enum { RUN = 512, PIXELS_PER_TASK = 1 << 16 };

/* ---- Geometry ---- */

ct_slicing ct_slicing_of(const ctpipe_grid *grid, ct_plane plane) {
    /* Which of R, A and S runs across, down and through. The first two always run backwards. */
    static const int directions[3][3] = {
        [CT_AXIAL] = {0, 1, 2}, [CT_CORONAL] = {0, 2, 1}, [CT_SAGITTAL] = {1, 2, 0}};
    const int64_t strides[3] = {1, grid->size[0], grid->size[0] * grid->size[1]};
    ct_axes axes;
    ct_grid_axes_to(grid, "RAS", &axes);

    ct_slicing slicing = {0};
    for (int d = 0; d < 3; d++) {
        int direction = directions[plane][d], axis = axes.from[direction];
        bool backwards = axes.flip[direction] == (d == CT_THROUGH);
        slicing.count[d] = grid->size[axis];
        slicing.spacing[d] = grid->spacing[axis];
        slicing.first[d] = backwards ? (grid->size[axis] - 1) * strides[axis] : 0;
        slicing.step[d] = backwards ? -strides[axis] : strides[axis];
        if (d != CT_THROUGH) {
            slicing.sides[2 * d] = "RAS"[direction];
            slicing.sides[2 * d + 1] = "LPI"[direction];
        }
    }
    ct_slicing_scale(&slicing, CT_MIN(slicing.spacing[CT_ACROSS], slicing.spacing[CT_DOWN]));
    return slicing;
}

/* Capped far beyond any picture that is allowed, yet where width times height cannot overflow. */
static int64_t pixels_along(const ct_slicing *slicing, int d, double pixel_mm) {
    double pixels = nearbyint((double)slicing->count[d] * slicing->spacing[d] / pixel_mm);
    return (int64_t)fmin(fmax(pixels, 1), 1e9);
}

void ct_slicing_scale(ct_slicing *slicing, double pixel_mm) {
    slicing->width = pixels_along(slicing, CT_ACROSS, pixel_mm);
    slicing->height = pixels_along(slicing, CT_DOWN, pixel_mm);
}

static int64_t offset_of(const ct_slicing *slicing, int d, int64_t index) {
    return slicing->first[d] + slicing->step[d] * ct_clamp_index(index, slicing->count[d]);
}

/* The extent grid, counted from the picture's top left so that ties ignore the storage order. */
static void fill_taps(const ct_slicing *slicing, int d, int64_t pixels, ct_pixel_tap *taps) {
    double ratio = (double)slicing->count[d] / (double)pixels;
    for (int64_t j = 0; j < pixels; j++) {
        double x = ratio * ((double)j + 0.5) - 0.5, below = floor(x);
        taps[j] = (ct_pixel_tap){.low = offset_of(slicing, d, (int64_t)below),
                                 .high = offset_of(slicing, d, (int64_t)below + 1),
                                 .nearest = offset_of(slicing, d, (int64_t)floor(x + 0.5)),
                                 .weight = x - below};
    }
}

/* ---- On the CPU ---- */

typedef struct render_job {
    ct_canvas canvas;
    const ct_view *view;
    bool scales_columns;
} render_job;

CT_INLINE void pick_voxels(const char *restrict stored, size_t width, int64_t row,
                           const ct_pixel_tap *columns, bool high, int count, char *restrict out) {
    for (int i = 0; i < count; i++)
        memcpy(out + i * width, stored + (row + (high ? columns[i].high : columns[i].low)) * width,
               width);
}

/* Gathers stored voxels first, so that pending maps run on those alone. They may be colours. */
CT_INLINE void read_voxels(const ct_view *view, int64_t row, const ct_pixel_tap *columns, bool high,
                           int count, float *restrict values) {
    _Alignas(64) char gathered[RUN * sizeof(float)], mapped[RUN * sizeof(float)];
    const char *stored = view->stored.voxels;
    switch (ct_type_size(view->stored.type)) {
    case 1: pick_voxels(stored, 1, row, columns, high, count, gathered); break;
    case 2: pick_voxels(stored, 2, row, columns, high, count, gathered); break;
    case 3: pick_voxels(stored, 3, row, columns, high, count, gathered); break;
    default: pick_voxels(stored, 4, row, columns, high, count, gathered); break;
    }
    const void *real = ct_view_apply(view, gathered, count, mapped);
    CT_BY_TYPE(view->type, type,
               for (int i = 0; i < count; i++) values[i] = ct_load_float(real, type, i));
}

CT_INLINE void read_row(const render_job *job, int64_t row, int64_t x, int count, float *values) {
    const ct_pixel_tap *columns = job->canvas.columns + x;
    read_voxels(job->view, row, columns, false, count, values);
    if (!job->scales_columns)
        return;
    float high[RUN];
    read_voxels(job->view, row, columns, true, count, high);
    for (int i = 0; i < count; i++)
        values[i] = ct_pixel_between(values[i], high[i], columns[i].weight);
}

CT_INLINE void paint_windowed(const render_job *job, const ct_canvas *canvas, int64_t x, int64_t y,
                              int64_t z, int count) {
    const ct_pixel_tap row = canvas->rows[y];
    float values[RUN], high[RUN];
    read_row(job, canvas->slices[z] + row.low, x, count, values);
    if (row.weight != 0) {
        read_row(job, canvas->slices[z] + row.high, x, count, high);
        for (int i = 0; i < count; i++)
            values[i] = ct_pixel_between(values[i], high[i], row.weight);
    }

    const ct_style *style = &canvas->style;
    int32_t levels[3][RUN];
    for (int c = 0; c == 0 || c < style->window_count; c++)
        for (int i = 0; i < count; i++)
            levels[c][i] = ct_pixel_level(values[i], style->windows[c], style->bits);

    if (canvas->channels == 1) {
        int64_t first = (z * canvas->height + y) * canvas->width + x;
        for (int i = 0; i < count; i++)
            ct_sample_store(canvas->pixels, first + i, levels[0][i], style->bits);
        return;
    }
    int next = style->window_count == 3;
    for (int i = 0; i < count; i++) {
        int32_t pixel[3] = {levels[0][i], levels[next][i], levels[2 * next][i]};
        ct_pixel_finish(canvas, x + i, y, z, pixel);
    }
}

/* The same row of each slice comes in turn: slices that lie across x share their cache lines. */
CT_TASK(paint_rows) {
    const render_job *job = context;
    const ct_canvas canvas = job->canvas; /* a copy, which storing bytes cannot change */
    for (int64_t index = begin; index < end; index++) {
        int64_t y = index / canvas.count, z = index % canvas.count;
        if (canvas.style.paint == CT_PAINT_WINDOW) {
            for (int64_t x = 0; x < canvas.width; x += RUN)
                paint_windowed(job, &canvas, x, y, z, (int)CT_MIN(canvas.width - x, RUN));
            continue;
        }
        for (int64_t x = 0; x < canvas.width; x++) {
            int32_t levels[3];
            ct_pixel_copy(&canvas, x, y, z, levels);
            ct_pixel_finish(&canvas, x, y, z, levels);
        }
    }
}

/* ---- Either back end ---- */

int ct_style_channels(const ct_style *style, bool has_overlay) {
    return has_overlay || style->paint == CT_PAINT_COLOUR || style->window_count == 3 ? 3 : 1;
}

static ctpipe_status make_tables(ct_exec *exec, const ct_slicing *slicing, const int64_t *slices,
                                 ct_canvas *canvas) {
    int64_t tap_count = canvas->width + canvas->height;
    size_t bytes = tap_count * sizeof(ct_pixel_tap) + canvas->count * sizeof(int64_t);
    ct_pixel_tap *taps = ct_host_scratch(exec, bytes);
    if (!taps)
        return ct_failure(exec->error);
    fill_taps(slicing, CT_ACROSS, canvas->width, taps);
    fill_taps(slicing, CT_DOWN, canvas->height, taps + canvas->width);
    int64_t *offsets = (int64_t *)(taps + tap_count);
    for (int64_t i = 0; i < canvas->count; i++)
        offsets[i] = offset_of(slicing, CT_THROUGH, slices[i]);

    canvas->columns = ct_table(exec, taps, bytes);
    if (!canvas->columns)
        return ct_failure(exec->error);
    canvas->rows = canvas->columns + canvas->width;
    canvas->slices = (const int64_t *)(canvas->columns + tap_count);
    return CTPIPE_OK;
}

static ctpipe_status paint_on_device(ct_exec *exec, ct_canvas canvas) {
    uint8_t *host = canvas.pixels;
    size_t bytes =
        canvas.width * canvas.height * canvas.count * canvas.channels * canvas.style.bits / 8;
    canvas.pixels = ct_scratch(exec, bytes);
    if (!canvas.pixels)
        return ct_failure(exec->error);
    CT_TRY(CT_CUDA(ct_render_cuda(exec, &canvas)));
    return ct_fetch(exec, host, canvas.pixels, bytes);
}

ctpipe_status ct_render(ct_exec *exec, const ct_scene *scene, const ct_slicing *slicing,
                        const int64_t *slices, int64_t count, uint8_t *pixels) {
    const ct_view *overlay = scene->overlay;
    render_job job = {.canvas = {.voxels = scene->volume->stored.voxels,
                                 .type = scene->volume->type,
                                 .overlay = overlay ? overlay->stored.voxels : NULL,
                                 .overlay_type = overlay ? overlay->type : CTPIPE_ABSENT,
                                 .style = scene->style,
                                 .channels = ct_style_channels(&scene->style, overlay != NULL),
                                 .width = slicing->width,
                                 .height = slicing->height,
                                 .count = count,
                                 .pixels = pixels},
                      .view = scene->volume,
                      .scales_columns = slicing->width != slicing->count[CT_ACROSS]};
    const struct ct_scratch_entry *mark = exec->scratch;
    ctpipe_status status = make_tables(exec, slicing, slices, &job.canvas);
    if (status == CTPIPE_OK)
        status = exec->stream ? paint_on_device(exec, job.canvas)
                              : ct_parallel(exec, slicing->height * count,
                                            ct_divide_up(PIXELS_PER_TASK, slicing->width),
                                            paint_rows[exec->simd], &job);
    ct_scratch_release(exec, mark);
    return status;
}
