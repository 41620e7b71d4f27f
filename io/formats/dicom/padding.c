/* The standard says that no pixel of the picture itself has the padding value, but scanners do not
 * all keep to that: with 12 bits, metal saturates at 4095 too. So only pixels that are joined to
 * the edge of the slice count as padding. */
#include "io/formats/dicom/padding.h"

#include "core/base/text.h"

#include <inttypes.h>

static const double AIR_HU = -1000;

typedef struct slice {
    const ct_dicom_storage *storage;
    const ct_encoding *encoding;
    void *pixels;
    int64_t air;       /* the stored value nearest to air */
    double ceiling;    /* in HU; padding up to here stays as it is */
    uint32_t *waiting; /* pixels that have become air, and whose neighbours are yet to be seen */
    size_t waiting_count;
    ct_dicom_padding_count *count;
} slice;

static int64_t stored_at(const slice *self, size_t index) {
    switch (self->encoding->type) {
    case CT_STORED_UINT8: return ((const uint8_t *)self->pixels)[index];
    case CT_STORED_INT8: return (int64_t)((const int8_t *)self->pixels)[index];
    case CT_STORED_UINT16: return ((const uint16_t *)self->pixels)[index];
    case CT_STORED_INT16: return ((const int16_t *)self->pixels)[index];
    case CT_STORED_UINT32: return ((const uint32_t *)self->pixels)[index];
    default: return ((const int32_t *)self->pixels)[index];
    }
}

static void store_air(const slice *self, size_t index) {
    switch (self->storage->layout.bits_allocated) {
    case 8: ((uint8_t *)self->pixels)[index] = (uint8_t)self->air; break;
    case 16: ((uint16_t *)self->pixels)[index] = (uint16_t)self->air; break;
    default: ((uint32_t *)self->pixels)[index] = (uint32_t)self->air;
    }
}

static double in_hu(const slice *self, int64_t stored) {
    return (double)stored * self->encoding->slope + self->encoding->intercept;
}

static bool is_high_padding(const slice *self, int64_t stored) {
    const ct_dicom_padding *range = &self->storage->padding;
    return stored >= range->first && stored <= range->last && in_hu(self, stored) > self->ceiling;
}

/* Air is not high padding, so no pixel waits twice. */
static void visit(slice *self, size_t index) {
    int64_t stored = stored_at(self, index);
    if (!is_high_padding(self, stored))
        return;
    store_air(self, index);
    self->waiting[self->waiting_count++] = (uint32_t)index;
    self->count->replaced++;
}

static void flood_from_edge(slice *self) {
    size_t width = self->storage->layout.columns, height = self->storage->layout.rows;
    if (width == 0 || height == 0)
        return;
    for (size_t x = 0; x < width; x++) {
        visit(self, x);
        visit(self, (height - 1) * width + x);
    }
    for (size_t y = 0; y < height; y++) {
        visit(self, y * width);
        visit(self, y * width + width - 1);
    }
    while (self->waiting_count > 0) {
        size_t index = self->waiting[--self->waiting_count], x = index % width, y = index / width;
        if (x > 0)
            visit(self, index - 1);
        if (x + 1 < width)
            visit(self, index + 1);
        if (y > 0)
            visit(self, index - width);
        if (y + 1 < height)
            visit(self, index + width);
    }
}

void ct_dicom_add_padding_count(ct_dicom_padding_count *total, const ct_dicom_padding_count *more) {
    if (more->replaced > 0)
        *total = (ct_dicom_padding_count){total->replaced + more->replaced, total->kept,
                                          more->highest, more->air};
    total->kept += more->kept;
}

size_t ct_dicom_padding_bytes(const ct_dicom_storage *storage) {
    size_t pixel_count = (size_t)storage->layout.rows * storage->layout.columns;
    return storage->flags & CT_DICOM_HAS_PADDING ? pixel_count * sizeof(uint32_t) : 0;
}

ctpipe_status ct_dicom_padding_to_air(const ct_dicom_storage *storage, const ct_encoding *encoding,
                                      void *pixels, ct_dicom_padding_count *count,
                                      ctpipe_error *error) {
    if (!(storage->flags & CT_DICOM_HAS_PADDING))
        return CTPIPE_OK;
    const ct_stored_traits *traits = ct_stored_traits_of(encoding->type);
    double air = rint((AIR_HU - encoding->intercept) / encoding->slope);
    slice self = {.storage = storage,
                  .encoding = encoding,
                  .pixels = pixels,
                  .air = (int64_t)fmin(fmax(air, traits->min), traits->max),
                  .count = count};
    self.ceiling = fmax(AIR_HU, in_hu(&self, self.air));
    double highest =
        fmax(in_hu(&self, storage->padding.first), in_hu(&self, storage->padding.last));
    if (highest <= self.ceiling)
        return CTPIPE_OK;

    self.waiting = ct_resize(NULL, ct_dicom_padding_bytes(storage), 1, error);
    if (!self.waiting)
        return CTPIPE_ERROR_MEMORY;
    flood_from_edge(&self);
    ct_free(self.waiting);
    for (size_t i = 0, end = (size_t)storage->layout.rows * storage->layout.columns; i < end; i++)
        count->kept += is_high_padding(&self, stored_at(&self, i));
    count->highest = highest;
    count->air = in_hu(&self, self.air);
    return CTPIPE_OK;
}

ctpipe_status ct_dicom_warn_of_padding(const ct_dicom_padding_count *count, const ct_scan *scan,
                                       ctpipe_error *error) {
    if (count->replaced > 0)
        CT_TRY(ct_warn(scan->warnings, error, "dicom_padding",
                       "%s: its PixelPaddingValue marks values up to %s HU as padding, so %" PRId64
                       " voxels around the field of view became air (%s HU)",
                       scan->path, ct_rounded(count->highest, 7).text, count->replaced,
                       ct_rounded(count->air, 7).text));
    if (count->kept > 0)
        CT_TRY(ct_warn(scan->warnings, error, "dicom_padding",
                       "%s: %" PRId64 " voxels have its PixelPaddingValue, but lie inside the "
                       "field of view and were left as they are",
                       scan->path, count->kept));
    return CTPIPE_OK;
}
