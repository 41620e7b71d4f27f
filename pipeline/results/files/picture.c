#include "pipeline/results/files/picture.h"

#include "core/base/text.h"
#include "kernels/render/lettering.h"
#include "pipeline/stages/common/presets.h"

#include <float.h>
#include <stdio.h>
#include <string.h>

#define BATCH_BYTES (16 * CT_MIB)
enum { SOFT_TISSUE = 0 };

/* A width of 0 or infinity in float32 could make a pixel NaN. */
ct_display_window ct_display_window_at(double center, double width) {
    return (ct_display_window){(float)fmin(fmax(center, -FLT_MAX), FLT_MAX),
                               (float)fmin(fmax(width, FLT_TRUE_MIN), FLT_MAX)};
}

ct_display_window ct_preset_window(int index) {
    return ct_display_window_at(ct_preset(index).center, ct_preset(index).width);
}

ct_display_window ct_range_window(const ct_view *view) {
    if (view->min == view->max)
        return (ct_display_window){INFINITY, 1};
    return ct_display_window_at((view->min + view->max) / 2, view->max - view->min);
}

ct_display_window ct_auto_window(const ct_view *view) {
    return view->min < -500 && view->max > 200 ? ct_preset_window(SOFT_TISSUE)
                                               : ct_range_window(view);
}

static int pixel_bytes(const ct_pictures *pictures) {
    return pictures->channels * pictures->bits / 8;
}

static size_t slice_bytes(const ct_pictures *pictures, const ct_slicing *slicing) {
    return (size_t)(slicing->width * slicing->height * pixel_bytes(pictures));
}

/* ---- One PNG file ---- */

typedef struct png_file {
    ct_outfile *file;
    ct_png *png;
    ct_case_output *output;
} png_file;

/* Needs close_png even after a failure. */
static ctpipe_status open_png(png_file *self, const ct_pictures *pictures, int64_t width,
                              int64_t height, ctpipe_error *error) {
    ct_png_format format = {
        .width = width, .height = height, .channels = pictures->channels, .bits = pictures->bits};
    ct_outfile *file;
    CT_TRY(ct_outfile_create(self->output->staged_path, self->output->facts.path, &file, error));
    self->file = file;
    return ct_png_begin(&format, ct_outfile_sink, file, &self->png, error);
}

static ctpipe_status close_png(png_file *self, ctpipe_status status, ctpipe_error *error) {
    ct_png_free(self->png);
    return self->file ? ct_outfile_finish(self->file, status, &self->output->facts, error) : status;
}

/* ---- A file for each slice ---- */

typedef struct slice_batch {
    const ct_pictures *pictures;
    const uint8_t *pixels;
    ct_case_output *outputs;
    ctpipe_error *errors; /* one for each thread */
} slice_batch;

static int64_t slices_per_batch(const ct_pictures *pictures) {
    int64_t fitting = (int64_t)(BATCH_BYTES / slice_bytes(pictures, pictures->slicings));
    return CT_MIN(CT_MAX(fitting, 1), pictures->count);
}

ct_picture_size ct_slice_files_size(const ct_pictures *pictures, int threads) {
    const ct_slicing *slicing = pictures->slicings;
    int64_t batch = slices_per_batch(pictures);
    return (ct_picture_size){slicing->width, slicing->height,
                             batch * slice_bytes(pictures, slicing) +
                                 CT_MIN(batch, threads) * CT_PNG_ENCODER_BYTES};
}

static void encode_slices(void *context, int64_t begin, int64_t end, int thread) {
    const slice_batch *batch = context;
    const ct_slicing *slicing = batch->pictures->slicings;
    ctpipe_error *error = &batch->errors[thread];
    for (int64_t i = begin; i < end && error->status == CTPIPE_OK; i++) {
        const uint8_t *pixels = batch->pixels + i * slice_bytes(batch->pictures, slicing);
        png_file file = {.output = &batch->outputs[i]};
        ctpipe_status status =
            open_png(&file, batch->pictures, slicing->width, slicing->height, error);
        if (status == CTPIPE_OK)
            status = ct_png_add_rows(file.png, pixels, slicing->height);
        error->status = close_png(&file, status, error);
    }
}

static ctpipe_status encode_batch(ct_exec *exec, slice_batch batch, int64_t count) {
    CT_TRY(ct_parallel(exec, count, 1, encode_slices, &batch));
    for (int thread = 0; thread < ct_threads(exec); thread++)
        if (batch.errors[thread].status != CTPIPE_OK) {
            *exec->error = batch.errors[thread];
            return exec->error->status;
        }
    return CTPIPE_OK;
}

ctpipe_status ct_write_slice_files(ct_exec *exec, const ct_scene *scene,
                                   const ct_pictures *pictures, ct_case_output *outputs) {
    int64_t step = slices_per_batch(pictures);
    uint8_t *pixels = ct_host_scratch(exec, step * slice_bytes(pictures, pictures->slicings));
    ctpipe_error *errors = pixels ? ct_host_scratch(exec, ct_threads(exec) * sizeof *errors) : NULL;
    if (!errors)
        return ct_failure(exec->error);
    for (int thread = 0; thread < ct_threads(exec); thread++)
        errors[thread].status = CTPIPE_OK;
    for (int64_t first = 0; first < pictures->count; first += step) {
        int64_t count = CT_MIN(step, pictures->count - first);
        CT_TRY(ct_render(exec, scene, pictures->slicings, pictures->slices + first, count, pixels));
        CT_TRY(encode_batch(exec, (slice_batch){pictures, pixels, outputs + first, errors}, count));
    }
    return CTPIPE_OK;
}

/* ---- Sheets: rows of cells, each a slice inside a margin that holds its lettering ---- */

/* In the lettering's dots. The narrowest cell keeps a slice's number clear of the letter beside
 * it. */
enum { GAP_DOTS = 2, MARGIN_DOTS = CT_LETTER_HEIGHT + 2 * GAP_DOTS, NUMBERED_CELL_DOTS = 64 };
enum { PIXELS_PER_DOT = 200, RULE_GRAY = 56 };

typedef struct sheet {
    const ct_pictures *pictures;
    int64_t columns, width, cell_height;
    int scale;
    size_t slice_bytes; /* of the largest */
} sheet;

static const ct_slicing *slicing_in(const ct_pictures *pictures, int64_t cell) {
    return &pictures->slicings[pictures->is_ortho ? cell : 0];
}

static int64_t cell_width(const sheet *self, int64_t cell) {
    int64_t width = slicing_in(self->pictures, cell)->width + 2 * MARGIN_DOTS * self->scale;
    return CT_MAX(width, self->pictures->has_numbers ? NUMBERED_CELL_DOTS * self->scale : 0);
}

static sheet lay_out(const ct_pictures *pictures) {
    sheet self = {.pictures = pictures};
    self.columns = pictures->is_ortho ? 3 : (int64_t)ceil(sqrt((double)pictures->count));
    int64_t widest = 0, tallest = 0;
    for (int64_t cell = 0; cell < self.columns; cell++) {
        const ct_slicing *slicing = slicing_in(pictures, cell);
        widest = CT_MAX(widest, slicing->width);
        tallest = CT_MAX(tallest, slicing->height);
        self.slice_bytes = CT_MAX(self.slice_bytes, slice_bytes(pictures, slicing));
    }
    self.scale = 1 + (int)CT_MIN(CT_MAX(widest, tallest) / PIXELS_PER_DOT, 7);
    self.cell_height = tallest + 2 * MARGIN_DOTS * self.scale;
    for (int64_t cell = 0; cell < self.columns; cell++)
        self.width += cell_width(&self, cell);
    return self;
}

static size_t band_bytes(const sheet *self) {
    return (size_t)self->width * (size_t)self->cell_height * (size_t)pixel_bytes(self->pictures);
}

ct_picture_size ct_sheet_size(const ct_pictures *pictures) {
    sheet self = lay_out(pictures);
    return (ct_picture_size){self.width,
                             self.cell_height * ct_divide_up(pictures->count, self.columns),
                             band_bytes(&self) + self.slice_bytes + CT_PNG_ENCODER_BYTES};
}

static void letter_cell(const sheet *self, const ct_bitmap *band, int64_t cell, int64_t left,
                        int64_t x, int64_t y) {
    const ct_slicing *slicing = slicing_in(self->pictures, cell);
    int64_t gap = GAP_DOTS * self->scale;
    int64_t width = CT_LETTER_WIDTH * self->scale, height = CT_LETTER_HEIGHT * self->scale;
    int64_t centre_x = x + (slicing->width - width) / 2;
    int64_t centre_y = y + (slicing->height - height) / 2;
    const int64_t places[4][2] = {{x - gap - width, centre_y},
                                  {x + slicing->width + gap, centre_y},
                                  {centre_x, y - gap - height},
                                  {centre_x, y + slicing->height + gap}};
    for (int side = 0; side < 4 && self->pictures->has_sides; side++)
        ct_draw_text(band, places[side][0], places[side][1], self->scale,
                     (const char[]){slicing->sides[side], '\0'});
    if (self->pictures->has_numbers) {
        char number[24];
        snprintf(number, sizeof number, "%lld", (long long)self->pictures->slices[cell]);
        ct_draw_text(band, left + gap, gap, self->scale, number);
    }
}

/* Shows which slice a letter between two belongs to. */
static void rule_cell(const ct_bitmap *band, int64_t left, int64_t width) {
    size_t pixel = (size_t)band->pixel_bytes;
    memset(band->pixels + ((band->height - 1) * band->width + left) * pixel, RULE_GRAY,
           width * pixel);
    for (int64_t y = 0; y < band->height; y++)
        memset(band->pixels + (y * band->width + left + width - 1) * pixel, RULE_GRAY, pixel);
}

static void paste_cell(const sheet *self, const ct_bitmap *band, int64_t cell, int64_t left,
                       const uint8_t *pixels) {
    const ct_slicing *slicing = slicing_in(self->pictures, cell);
    int64_t x = left + (cell_width(self, cell) - slicing->width) / 2;
    int64_t y = (self->cell_height - slicing->height) / 2;
    size_t row_bytes = (size_t)(slicing->width * band->pixel_bytes);
    for (int64_t row = 0; row < slicing->height; row++)
        memcpy(band->pixels + ((y + row) * band->width + x) * band->pixel_bytes,
               pixels + row * row_bytes, row_bytes);
    letter_cell(self, band, cell, left, x, y);
    if (self->pictures->has_sides)
        rule_cell(band, left, cell_width(self, cell));
}

/* Only one row of cells is in memory at a time. */
static ctpipe_status encode_bands(ct_exec *exec, const ct_scene *scene, const sheet *self,
                                  ct_png *png) {
    const ct_pictures *pictures = self->pictures;
    ct_bitmap band = {ct_host_scratch(exec, band_bytes(self)), self->width, self->cell_height,
                      pixel_bytes(pictures)};
    uint8_t *pixels = band.pixels ? ct_host_scratch(exec, self->slice_bytes) : NULL;
    if (!pixels)
        return ct_failure(exec->error);
    for (int64_t first = 0; first < pictures->count; first += self->columns) {
        memset(band.pixels, 0, band_bytes(self));
        int64_t end = CT_MIN(first + self->columns, pictures->count);
        for (int64_t cell = first, left = 0; cell < end; left += cell_width(self, cell++)) {
            CT_TRY(ct_poll(exec));
            CT_TRY(ct_render(exec, scene, slicing_in(pictures, cell), pictures->slices + cell, 1,
                             pixels));
            paste_cell(self, &band, cell, left, pixels);
        }
        CT_TRY(ct_png_add_rows(png, band.pixels, band.height));
    }
    return CTPIPE_OK;
}

ctpipe_status ct_write_sheet(ct_exec *exec, const ct_scene *scene, const ct_pictures *pictures,
                             ct_case_output *output) {
    sheet self = lay_out(pictures);
    ct_picture_size size = ct_sheet_size(pictures);
    png_file file = {.output = output};
    ctpipe_status status = open_png(&file, pictures, size.width, size.height, exec->error);
    if (status == CTPIPE_OK)
        status = encode_bands(exec, scene, &self, file.png);
    return close_png(&file, status, exec->error);
}
