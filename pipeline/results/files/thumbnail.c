#include "pipeline/results/files/thumbnail.h"

#include "kernels/resample/gather.h"
#include "pipeline/results/files/picture.h"
#include "pipeline/results/record/record.h"

/* The palette has at most the grays and a cube of colours: 248 entries. */
enum { GRAYS = 32, SHADES = 6, KINDS = GRAYS + SHADES * SHADES * SHADES };

typedef struct thumbnail {
    int64_t side, width;
    uint8_t *rendered; /* one square, in colour */
    uint8_t *indices;  /* the whole picture */
    uint8_t palette[KINDS][3];
    uint8_t index_of_kind[KINDS]; /* 0 until the kind is seen, and for black */
    int palette_size;
} thumbnail;

/* Few levels keep the file small: they leave out most of the noise. */
static uint8_t palette_index(thumbnail *self, const uint8_t *pixel, int channels) {
    bool is_gray = channels == 1 || (pixel[0] == pixel[1] && pixel[1] == pixel[2]);
    int top = (is_gray ? GRAYS : SHADES) - 1, levels[3];
    for (int c = 0; c < 3; c++)
        levels[c] = (pixel[is_gray ? 0 : c] * top + 127) / 255;
    int kind = is_gray ? levels[0] : GRAYS + (levels[0] * SHADES + levels[1]) * SHADES + levels[2];
    if (kind != 0 && self->index_of_kind[kind] == 0) {
        for (int c = 0; c < 3; c++)
            self->palette[self->palette_size][c] = (uint8_t)(levels[c] * 255 / top);
        self->index_of_kind[kind] = (uint8_t)self->palette_size++;
    }
    return self->index_of_kind[kind];
}

/* The plane's middle slice, as large as fits its square. */
static ctpipe_status paint_plane(thumbnail *self, ct_exec *exec, const ct_scene *scene,
                                 ct_plane plane, int64_t square) {
    ct_slicing slicing = ct_slicing_of(&scene->volume->stored.grid, plane);
    double longest = fmax((double)slicing.count[CT_ACROSS] * slicing.spacing[CT_ACROSS],
                          (double)slicing.count[CT_DOWN] * slicing.spacing[CT_DOWN]);
    int64_t side = self->side;
    ct_slicing_scale(&slicing, longest / (double)side);
    slicing.width = CT_MIN(slicing.width, side);
    slicing.height = CT_MIN(slicing.height, side);
    int64_t middle = slicing.count[CT_THROUGH] / 2;
    CT_TRY(ct_render(exec, scene, &slicing, &middle, 1, self->rendered));

    int channels = ct_style_channels(&scene->style, scene->overlay != NULL);
    int64_t left = square * side + (side - slicing.width) / 2, top = (side - slicing.height) / 2;
    const uint8_t *pixel = self->rendered;
    for (int64_t y = 0; y < slicing.height; y++)
        for (int64_t x = 0; x < slicing.width; x++, pixel += channels)
            self->indices[(top + y) * self->width + left + x] =
                palette_index(self, pixel, channels);
    return CTPIPE_OK;
}

static ctpipe_status collect(void *context, const void *bytes, size_t size, ctpipe_error *error) {
    ct_text *text = context;
    ct_text_append(text, bytes, size);
    return text->failed ? ct_fail_memory(error) : CTPIPE_OK;
}

static ctpipe_status encode(const thumbnail *self, ct_text *file, ctpipe_error *error) {
    ct_png_format format = {self->width, self->side, 1, 8, self->palette, self->palette_size};
    ct_png *png;
    ctpipe_status status = ct_png_begin(&format, collect, file, &png, error);
    if (status == CTPIPE_OK)
        status = ct_png_add_rows(png, self->indices, self->side);
    ct_png_free(png);
    return status;
}

static ctpipe_status to_base64(ct_arena *arena, const uint8_t *bytes, size_t size,
                               const char **base64, ctpipe_error *error) {
    static const char digits[] = CT_BASE64_DIGITS;
    char *text = ct_arena_alloc(arena, (size + 2) / 3 * 4 + 1, 1, error);
    if (!text)
        return CTPIPE_ERROR_MEMORY;
    *base64 = text;
    for (size_t i = 0; i < size; i += 3) {
        uint32_t group = 0;
        for (size_t k = 0; k < 3; k++)
            group = group << 8 | (i + k < size ? bytes[i + k] : 0U);
        for (size_t k = 0; k < 4; k++)
            *text++ = i + k <= size ? digits[group >> (18 - 6 * k) & 63] : '=';
    }
    return CTPIPE_OK;
}

/* For each plane, a volume whose middle slice is to be shown. */
typedef struct three_planes {
    ct_view images[3], overlays[3]; /* an overlay may be absent */
} three_planes;

static three_planes planes_of(const ct_view *image, const ct_view *overlay) {
    ct_view marks = overlay ? *overlay : (ct_view){0};
    return (three_planes){{*image, *image, *image}, {marks, marks, marks}};
}

/* Only the middle slices of a deferred channel exist, so the overlay is cut down to them too. */
static ctpipe_status planes_of_deferred(ct_case *item, ct_exec *exec, int volume,
                                        const ct_view *overlay, three_planes *planes) {
    static const int through[3] = {[CT_AXIAL] = 2, [CT_CORONAL] = 1, [CT_SAGITTAL] = 0};
    ct_view slices[3];
    CT_TRY(ct_case_middle_slices(item, exec, volume, slices));
    ct_axes axes;
    ct_grid_axes_to(&slices->stored.grid, "RAS", &axes);
    for (int plane = 0; plane < 3; plane++) {
        int axis = axes.from[through[plane]];
        planes->images[plane] = slices[axis];
        planes->overlays[plane] = overlay ? *overlay : (ct_view){0};
        if (!overlay)
            continue;
        int64_t start[3] = {0};
        start[axis] = ct_middle_slice(&overlay->stored.grid, axis);
        ctpipe_volume *cut = &planes->overlays[plane].stored;
        cut->grid.size[axis] = 1;
        if (!(cut->voxels = ct_scratch(exec, ct_volume_bytes(&cut->grid, cut->type))))
            return ct_failure(exec->error);
        CT_TRY(ct_gather_box(exec, overlay, start, 0, cut));
    }
    return CTPIPE_OK;
}

static ctpipe_status paint_images(ct_exec *exec, const three_planes *images, int count, int side,
                                  ct_text *png) {
    size_t bytes = 3 * (size_t)side * (size_t)side;
    uint8_t *pixels = ct_alloc(1 + (size_t)count, bytes, exec->error);
    if (!pixels)
        return CTPIPE_ERROR_MEMORY;
    thumbnail self = {side, 3 * side * count, pixels, pixels + bytes, .palette_size = 1};
    ctpipe_status status = CTPIPE_OK;
    for (int square = 0; square < 3 * count && status == CTPIPE_OK; square++) {
        ct_plane plane = (ct_plane)(square % 3);
        const ct_view *image = &images[square / 3].images[plane];
        const ct_view *overlay = &images[square / 3].overlays[plane];
        ct_scene scene = {
            .volume = image,
            .overlay = overlay->type != CTPIPE_ABSENT ? overlay : NULL,
            .style = {.paint = ct_type_is_colour(image->type) ? CT_PAINT_COLOUR : CT_PAINT_WINDOW,
                      .windows = {ct_auto_window(image)},
                      .window_count = 1,
                      .bits = 8}};
        status = paint_plane(&self, exec, &scene, plane, square);
    }
    if (status == CTPIPE_OK)
        status = encode(&self, png, exec->error);
    ct_free(pixels);
    return status;
}

ctpipe_status ct_three_planes(ct_exec *exec, const ct_view *image, const ct_view *overlay, int side,
                              ct_text *png) {
    three_planes planes = planes_of(image, overlay);
    return paint_images(exec, &planes, 1, side, png);
}

ctpipe_status ct_case_thumbnail(ct_case *item, ct_exec *exec, const char **base64) {
    ctpipe_role role = ct_case_has(item, CTPIPE_LABELS) ? CTPIPE_LABELS : CTPIPE_MASK;
    const ct_view *overlay = NULL;
    if (ct_case_has(item, role) && !(overlay = ct_case_view(item, exec, role)))
        return ct_failure(exec->error);
    three_planes images[CT_THUMBNAIL_CHANNELS] = {0};
    int count = CT_MIN(item->channels.count, CT_THUMBNAIL_CHANNELS);
    for (int channel = 0; channel < count; channel++) {
        int volume = ct_channel_volume(channel);
        if (ct_case_is_deferred(item, volume)) {
            CT_TRY(planes_of_deferred(item, exec, volume, overlay, &images[channel]));
            continue;
        }
        const ct_view *image = ct_case_view(item, exec, volume);
        if (!image)
            return ct_failure(exec->error);
        images[channel] = planes_of(image, overlay);
    }
    ct_text file = {0};
    ctpipe_status status = paint_images(exec, images, count, CT_THUMBNAIL_SIDE, &file);
    if (status == CTPIPE_OK)
        status = to_base64(&item->arena, (uint8_t *)file.data, file.length, base64, exec->error);
    ct_text_free(&file);
    return status;
}
