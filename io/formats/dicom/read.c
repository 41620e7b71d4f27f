#include "core/base/system.h"
#include "core/base/text.h"
#include "io/formats/dicom/interpolate.h"
#include "io/formats/dicom/padding.h"
#include "io/formats/dicom/worker.h"
#include "io/formats/format.h"
#include "io/voxels/values.h"

#include <string.h>

/* A worker takes as long to start as to decode some 20 slices, or a third of one in JPEG 2000. */
#define FILES_FOR_A_WORKER 24
#define SLOW_FILES_FOR_A_WORKER 4
/* A worker holds GDCM, and a file's pixels a few times over. */
#define WORKER_BYTES (16 * CT_MIB)
#define WORKER_COPIES 4

/* Slices are taken in order, while the workers decode the files that come next. */
typedef struct series_reader {
    ct_exec *exec;
    ct_scan *scan;
    const ct_dicom_stack *stack;
    ct_dicom_worker workers[CT_DICOM_MAX_WORKERS];
    int64_t worker_count, asked, heard;
    int64_t ahead; /* the next slice whose file may need a worker */
    unsigned char *pixels;
} series_reader;

static int64_t pixel_bytes(const ct_dicom_storage *storage) {
    return ct_dicom_frame_bytes(&storage->layout) * storage->frame_count;
}

static size_t largest_file(const ct_dicom_stack *stack, size_t file_count) {
    int64_t largest = 0;
    for (size_t i = 0; i < file_count; i++)
        largest = CT_MAX(largest, pixel_bytes(&stack->storage[i]));
    return (size_t)largest;
}

static int worker_count(const ct_scan *scan, int threads) {
    const ct_dicom_stack *stack = scan->format_state;
    bool is_slow = stack->storage[0].flags & CT_DICOM_IS_JPEG_2000;
    return ct_dicom_worker_count(threads, scan->file_count,
                                 is_slow ? SLOW_FILES_FOR_A_WORKER : FILES_FOR_A_WORKER);
}

static ct_encoding encoding_of(const ct_dicom_stack *stack, const ct_dicom_slice *slice) {
    const ct_dicom_storage *storage = &stack->storage[slice->file];
    bool is_signed = storage->flags & CT_DICOM_IS_SIGNED;
    int bits = storage->layout.bits_allocated;
    ct_stored_type type = bits == 8    ? (is_signed ? CT_STORED_INT8 : CT_STORED_UINT8)
                          : bits == 16 ? (is_signed ? CT_STORED_INT16 : CT_STORED_UINT16)
                                       : (is_signed ? CT_STORED_INT32 : CT_STORED_UINT32);
    return (ct_encoding){.type = type, .slope = slice->slope, .intercept = slice->intercept};
}

static ctpipe_status check_unchanged(const ct_file_facts *facts, const ct_dicom_storage *storage,
                                     ctpipe_error *error) {
    if (facts->bytes == storage->file_bytes && facts->mtime_ns == storage->mtime_ns)
        return CTPIPE_OK;
    return ct_fail_input(error, CT_CAUSE_FILE_CHANGING,
                         "%s: it has changed since its header was read", facts->path);
}

static ctpipe_status plan_values(const ct_dicom_stack *stack, ct_scan *scan, ctpipe_error *error) {
    if (stack->blends && !scan->settings.as_labels)
        return ct_dicom_plan_interpolation(scan, error);
    size_t count = stack->slice_count;
    ct_encoding *encodings = ct_alloc(count, sizeof *encodings, error);
    if (!encodings)
        return ct_failure(error);
    for (size_t i = 0; i < count; i++)
        encodings[i] = encoding_of(stack, &stack->slices[i]);
    ctpipe_status status = ct_values_plan(encodings, count, scan, error);
    ct_free(encodings);
    return status;
}

static ctpipe_status warn(const ct_dicom_stack *stack, uint32_t flags, ct_scan *scan,
                          ctpipe_error *error) {
    for (size_t i = 0; i < stack->doubts.count && !scan->settings.as_labels; i++)
        CT_TRY(ct_warn(scan->warnings, error, stack->doubts.items[i].code, "%s: %s", scan->path,
                       stack->doubts.items[i].message));
    if (stack->blends)
        CT_TRY(ct_warn(
            scan->warnings, error, "slices_interpolated",
            "%s: its %zu uneven slices became %lld, %s mm apart; the largest gap was %s mm",
            scan->path, stack->slice_count, (long long)stack->grid.size[2],
            ct_rounded(stack->grid.spacing[2], 5).text, ct_rounded(stack->largest_gap, 5).text));
    if (flags & CT_DICOM_IS_LOSSY)
        CT_TRY(ct_warn(scan->warnings, error, "dicom_lossy",
                       "%s: the series has been through lossy compression", scan->path));
    if (stack->scouts_left_out == 0)
        return CTPIPE_OK;
    return ct_warn(scan->warnings, error, "dicom_scout",
                   "%s: left out %zu scout view or screen capture%s among the series' slices",
                   scan->path, stack->scouts_left_out, stack->scouts_left_out == 1 ? "" : "s");
}

static ctpipe_status open_series(const ct_opening *opening, ct_scan *scan, ctpipe_error *error) {
    const ct_dicom_series *series = opening->source->series;
    const ct_dicom_stack *stack = series->stack;
    if (series->problem)
        return ct_fail_input(error, series->cause, "%s", series->problem);
    if (stack->blends && !scan->settings.interpolates_uneven)
        return ct_fail_input(
            error, CT_CAUSE_UNEVEN_SLICES,
            "%s: DICOM series %lld: %s; `uneven: interpolate` in a config's input puts "
            "it on an even grid",
            series->folder, (long long)series->number, stack->unevenness);
    scan->grid = stack->grid;
    scan->format_state = stack;
    scan->files =
        ct_arena_alloc(scan->warnings->arena, series->file_count, sizeof *scan->files, error);
    if (!scan->files)
        return ct_failure(error);
    uint32_t flags = 0;
    size_t padding_bytes = 0;
    for (size_t i = 0; i < series->file_count; i++) {
        CT_TRY(ct_file_stat(series->files[i], &scan->files[i], error));
        CT_TRY(check_unchanged(&scan->files[i], &stack->storage[i], error));
        scan->file_count++;
        flags |= stack->storage[i].flags;
        padding_bytes = CT_MAX(padding_bytes, ct_dicom_padding_bytes(&stack->storage[i]));
    }
    scan->compressed = flags & CT_DICOM_NEEDS_DECODING;
    CT_TRY(plan_values(stack, scan, error));
    size_t buffer = largest_file(stack, scan->file_count);
    scan->peak_bytes += buffer + padding_bytes;
    if (scan->compressed)
        scan->peak_bytes +=
            (size_t)worker_count(scan, ct_usable_cores()) * (WORKER_BYTES + WORKER_COPIES * buffer);
    return warn(stack, flags, scan, error);
}

static bool starts_file(const ct_dicom_stack *stack, int64_t slice) {
    return slice == 0 || stack->slices[slice].file != stack->slices[slice - 1].file;
}

static ctpipe_status blame_file(series_reader *self, size_t file, ctpipe_status status) {
    if (status != CTPIPE_ERROR_INPUT)
        return status;
    return ct_blame(self->exec->error, "%s", self->scan->files[file].path);
}

static ctpipe_status keep_workers_busy(series_reader *self) {
    const ct_dicom_stack *stack = self->stack;
    for (; self->ahead < (int64_t)stack->slice_count &&
           self->asked - self->heard < self->worker_count;
         self->ahead++) {
        size_t file = stack->slices[self->ahead].file;
        const ct_dicom_storage *storage = &stack->storage[file];
        if (!starts_file(stack, self->ahead) || !(storage->flags & CT_DICOM_NEEDS_DECODING))
            continue;
        ct_dicom_worker *worker = &self->workers[self->asked++ % self->worker_count];
        CT_TRY(blame_file(self, file,
                          ct_dicom_ask(worker, CT_DICOM_ASK_PIXELS, self->scan->files[file].path,
                                       pixel_bytes(storage), self->exec->error)));
    }
    return CTPIPE_OK;
}

static ctpipe_status receive_pixels(series_reader *self, size_t size) {
    ct_dicom_worker *worker = &self->workers[self->heard++ % self->worker_count];
    ct_dicom_reply reply;
    CT_TRY(ct_dicom_hear(self->exec, worker, &reply));
    if (*reply.problem)
        return ct_fail_input(self->exec->error, CT_CAUSE_UNREADABLE_SLICE, "%s", reply.problem);
    return ct_dicom_receive(self->exec, worker, self->pixels, size);
}

/* Uncompressed pixels need no helper: the header has told where they lie. */
static ctpipe_status read_plain(series_reader *self, ct_infile *file,
                                const ct_dicom_storage *storage) {
    ctpipe_error *error = self->exec->error;
    size_t size = (size_t)pixel_bytes(storage), got = 0;
    for (size_t left = (size_t)storage->pixel_offset; left > 0; left -= CT_MIN(left, size))
        CT_TRY(ct_infile_read(file, self->pixels, CT_MIN(left, size), &got, error));
    CT_TRY(ct_infile_read(file, self->pixels, size, &got, error));
    if (got < size)
        return ct_fail_input(error, CT_CAUSE_UNREADABLE_SLICE, "%s: it is cut short",
                             ct_infile_facts(file)->path);
    ct_encoding words = {.type = storage->layout.bits_allocated == 16 ? CT_STORED_UINT16
                                                                      : CT_STORED_UINT32,
                         .swapped = true};
    if (CT_HOST_IS_BIG_ENDIAN && storage->layout.bits_allocated > 8)
        ct_stored_copy(self->exec->simd, &words, self->pixels,
                       (int64_t)size / (storage->layout.bits_allocated / 8), self->pixels);
    return CTPIPE_OK;
}

/* Bits outside BitsStored may hold anything, such as an old overlay. */
#define KEEP_STORED_BITS(type)                                                                     \
    for (int64_t i = 0; i < count; i++)                                                            \
    ((type *)pixels)[i] = (type)(((((type *)pixels)[i] >> shift & mask) ^ sign) - sign)

static void keep_stored_bits(void *pixels, const ct_dicom_storage *storage) {
    const ct_dicom_layout layout = storage->layout;
    if (layout.bits_stored == layout.bits_allocated)
        return;
    int64_t count = pixel_bytes(storage) / (layout.bits_allocated / 8);
    int shift = layout.high_bit + 1 - layout.bits_stored;
    uint32_t mask = (1U << layout.bits_stored) - 1;
    uint32_t sign = storage->flags & CT_DICOM_IS_SIGNED ? 1U << (layout.bits_stored - 1) : 0;
    if (layout.bits_allocated == 8)
        KEEP_STORED_BITS(uint8_t);
    else if (layout.bits_allocated == 16)
        KEEP_STORED_BITS(uint16_t);
    else
        KEEP_STORED_BITS(uint32_t);
}

static ctpipe_status load_file(series_reader *self, size_t index) {
    ctpipe_error *error = self->exec->error;
    const ct_dicom_storage *storage = &self->stack->storage[index];
    ct_file_facts *facts = &self->scan->files[index];
    bool is_decoded = storage->flags & CT_DICOM_NEEDS_DECODING;
    if (is_decoded)
        CT_TRY(blame_file(self, index, receive_pixels(self, (size_t)pixel_bytes(storage))));
    CT_TRY(keep_workers_busy(self));
    ct_infile *file = NULL;
    CT_TRY(ct_infile_open(facts->path, &file, error));
    ctpipe_status status = check_unchanged(ct_infile_facts(file), storage, error);
    if (status == CTPIPE_OK && !is_decoded)
        status = read_plain(self, file, storage);
    if (status == CTPIPE_OK)
        status = ct_infile_finish(file, facts, error);
    ct_infile_close(file);
    if (status == CTPIPE_OK)
        keep_stored_bits(self->pixels, storage);
    return status;
}

static ctpipe_status read_slices(series_reader *self, ct_dicom_interpolation *slices) {
    const ct_dicom_stack *stack = self->stack;
    ctpipe_error *error = self->exec->error;
    ct_dicom_padding_count padding = {0};
    CT_TRY(keep_workers_busy(self));
    for (int64_t z = 0; z < (int64_t)stack->slice_count; z++) {
        const ct_dicom_slice *slice = &stack->slices[z];
        CT_TRY(ct_poll(self->exec));
        if (starts_file(stack, z))
            CT_TRY(load_file(self, slice->file));
        ct_encoding encoding = encoding_of(stack, slice);
        const ct_dicom_storage *storage = &stack->storage[slice->file];
        void *pixels = self->pixels + slice->frame * ct_dicom_frame_bytes(&storage->layout);
        if (!self->scan->settings.as_labels)
            CT_TRY(ct_dicom_padding_to_air(storage, &encoding, pixels, &padding, error));
        CT_TRY(ct_dicom_add_slice(slices, (size_t)z, &encoding, pixels));
    }
    return ct_dicom_warn_of_padding(&padding, self->scan, error);
}

static ctpipe_status read_series(ct_exec *exec, ct_scan *scan, const ct_voxel_observer *observer,
                                 ctpipe_volume *volume) {
    series_reader self = {.exec = exec,
                          .scan = scan,
                          .stack = scan->format_state,
                          .worker_count = worker_count(scan, ct_threads(exec))};
    self.pixels =
        exec->host->take(exec->host, largest_file(self.stack, scan->file_count), exec->error);
    if (!self.pixels)
        return ct_failure(exec->error);
    ct_values values;
    ct_dicom_interpolation slices = {.stack = self.stack, .values = &values};
    ctpipe_status status = ct_values_begin(&values, exec, scan, observer);
    if (status == CTPIPE_OK)
        status = ct_values_finish(&values, read_slices(&self, &slices), volume);
    ct_dicom_interpolation_free(&slices);
    ct_dicom_stop(self.workers, CT_DICOM_MAX_WORKERS);
    exec->host->give(exec->host, self.pixels);
    return status;
}

/* Files become a series before anything is opened: see ct_dicom_group. */
static bool probe(const ct_opening *opening) {
    return opening->source->series != NULL;
}

const ct_format ct_dicom_format = {
    .name = "DICOM",
    .probe = probe,
    .open = open_series,
    .read = read_series,
};
