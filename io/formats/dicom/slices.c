/* The files are read side by side, in lanes. A lane is a thread with a buffer for one file, and a
 * helper of its own if the file needs decoding. It takes the next file, does all that concerns
 * that file alone, and then waits for its turn to add the slices to the volume. The turns go in the
 * order of the slices, so neither the result nor the error depends on the number of lanes.
 *
 * The pool runs a lane only on a core that is free. So in a batch that fills the cores, a case has
 * one lane and starts one helper. */
#include "io/formats/dicom/slices.h"

#include "core/base/system.h"
#include "core/exec/buffers.h"
#include "core/volume/volume.h"
#include "io/formats/dicom/interpolate.h"
#include "io/formats/dicom/padding.h"
#include "io/formats/dicom/worker.h"

#include <pthread.h>

/* Starting a lane costs as much as reading a few slices, but less than one in JPEG 2000. */
#define FILES_FOR_A_LANE 8
#define SLOW_FILES_FOR_A_LANE 1
/* A helper holds GDCM, and a file's pixels a few times over. */
#define HELPER_BYTES (16 * CT_MIB)
#define HELPER_COPIES 4

typedef struct series_reader {
    const ct_exec *exec;
    ct_scan *scan;
    const ct_dicom_stack *stack;
    unsigned char *buffers; /* one for each lane */
    size_t buffer_bytes;
    size_t certain_bytes; /* of the volume, which later values may still widen */

    pthread_mutex_t lock; /* guards the next three */
    pthread_cond_t turn_ended;
    size_t taken, added; /* slices */
    ctpipe_status status;

    /* These belong to the lane whose turn it is. */
    ct_values values;
    ct_dicom_interpolation slices;
    ct_dicom_padding_count padding;
} series_reader;

typedef struct lane {
    series_reader *reader;
    ct_exec exec; /* with an error of its own */
    ct_dicom_worker gdcm, jpeg;
    unsigned char *pixels;
    size_t first, end; /* the slices that it has taken, which all lie in one file */
    ct_dicom_padding_count padding;
} lane;

/* ---- What the headers tell ---- */

static size_t pixel_bytes(const ct_dicom_storage *storage) {
    return (size_t)(ct_dicom_frame_bytes(&storage->layout) * storage->frame_count);
}

static size_t largest(const ct_scan *scan, size_t (*bytes_of)(const ct_dicom_storage *)) {
    const ct_dicom_stack *stack = scan->format_state;
    size_t bytes = 0;
    for (size_t i = 0; i < scan->file_count; i++)
        bytes = CT_MAX(bytes, bytes_of(&stack->storage[i]));
    return bytes;
}

static int most_lanes(const ct_scan *scan) {
    const ct_dicom_stack *stack = scan->format_state;
    bool is_slow = stack->storage[0].flags & CT_DICOM_IS_JPEG_2000;
    return ct_dicom_worker_count(ct_usable_cores(), scan->file_count - 1,
                                 is_slow ? SLOW_FILES_FOR_A_LANE : FILES_FOR_A_LANE);
}

size_t ct_dicom_reading_bytes(const ct_scan *scan) {
    size_t buffer = largest(scan, pixel_bytes);
    size_t helper = scan->compressed ? HELPER_BYTES + HELPER_COPIES * buffer : 0;
    return (size_t)most_lanes(scan) * (buffer + largest(scan, ct_dicom_padding_bytes) + helper);
}

ct_encoding ct_dicom_encoding(const ct_dicom_stack *stack, const ct_dicom_slice *slice) {
    const ct_dicom_storage *storage = &stack->storage[slice->file];
    bool is_signed = storage->flags & CT_DICOM_IS_SIGNED;
    int bits = storage->layout.bits_allocated;
    ct_stored_type type = bits == 8    ? (is_signed ? CT_STORED_INT8 : CT_STORED_UINT8)
                          : bits == 16 ? (is_signed ? CT_STORED_INT16 : CT_STORED_UINT16)
                                       : (is_signed ? CT_STORED_INT32 : CT_STORED_UINT32);
    return (ct_encoding){.type = type, .slope = slice->slope, .intercept = slice->intercept};
}

ctpipe_status ct_dicom_check_unchanged(const ct_file_facts *facts, const ct_dicom_storage *storage,
                                       ctpipe_error *error) {
    if (facts->bytes == storage->file_bytes && facts->mtime_ns == storage->mtime_ns)
        return CTPIPE_OK;
    return ct_fail_input(error, CT_CAUSE_FILE_CHANGING,
                         "%s: it has changed since its header was read", facts->path);
}

/* ---- One file ---- */

/* CTPIPE_ERROR_INPUT says why the helper, once asked, has no pixels to give. */
static ctpipe_status receive_pixels(lane *self, ct_dicom_worker *worker, size_t size) {
    ctpipe_error *error = self->exec.error;
    ct_dicom_reply reply;
    CT_TRY(ct_dicom_hear(&self->exec, worker, &reply));
    if (*reply.problem)
        return ct_fail(error, CTPIPE_ERROR_INPUT, "%s", reply.problem);
    return ct_dicom_take_pixels(worker, self->pixels, size, error);
}

/* Whatever our own decoders do not take is left to GDCM, which knows the vendors' mistakes. */
static ctpipe_status decode(lane *self, const char *path, const ct_dicom_storage *storage) {
    size_t size = pixel_bytes(storage);
    const ct_dicom_coding coding = {
        .pixel_offset = storage->pixel_offset, storage->flags, storage->layout};
    const ct_dicom_call call = {CT_DICOM_ASK_PIXELS, path, &coding, sizeof coding,
                                .pixel_bytes = (int64_t)size};
    if (storage->flags & (CT_DICOM_IS_LOSSLESS_JPEG | CT_DICOM_IS_JPEG_LS)) {
        CT_TRY(ct_dicom_send(&self->jpeg, &call, self->exec.error));
        ctpipe_status status = receive_pixels(self, &self->jpeg, size);
        if (status != CTPIPE_ERROR_INPUT)
            return status;
        *self->exec.error = (ctpipe_error){0};
    }
    CT_TRY(ct_dicom_send(&self->gdcm, &call, self->exec.error));
    ctpipe_status status = receive_pixels(self, &self->gdcm, size);
    return status == CTPIPE_ERROR_INPUT ? ct_set_cause(self->exec.error, CT_CAUSE_UNREADABLE_SLICE)
                                        : status;
}

/* Uncompressed pixels need no helper: the header has told where they lie. */
static ctpipe_status read_plain(lane *self, ct_infile *file, const ct_dicom_storage *storage) {
    ctpipe_error *error = self->exec.error;
    size_t size = pixel_bytes(storage), got = 0;
    CT_TRY(ct_infile_skip(file, storage->pixel_offset, error));
    CT_TRY(ct_infile_read(file, self->pixels, size, &got, error));
    if (got < size)
        return ct_fail_input(error, CT_CAUSE_UNREADABLE_SLICE, "%s: it is cut short",
                             ct_infile_facts(file)->path);
    ct_encoding words = {.type = storage->layout.bits_allocated == 16 ? CT_STORED_UINT16
                                                                      : CT_STORED_UINT32,
                         .swapped = true};
    if (CT_HOST_IS_BIG_ENDIAN && storage->layout.bits_allocated > 8)
        ct_stored_copy(self->exec.simd, &words, self->pixels,
                       (int64_t)size / (storage->layout.bits_allocated / 8), self->pixels);
    return CTPIPE_OK;
}

#define KEEP_STORED_BITS(type)                                                                     \
    for (size_t i = 0; i < size / sizeof(type); i++)                                               \
    ((type *)pixels)[i] = (type)(((((type *)pixels)[i] >> shift & mask) ^ sign) - sign)

/* Bits outside BitsStored may hold anything, such as an old overlay. */
CT_VECTORISED(keep_stored_bits, (void *pixels, const ct_dicom_storage *storage),
              (pixels, storage)) {
    const ct_dicom_layout layout = storage->layout;
    if (layout.bits_stored == layout.bits_allocated)
        return;
    size_t size = pixel_bytes(storage);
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

/* Leaves the pixels in the lane's buffer, and the file's checksum in `facts`. */
static ctpipe_status load_file(lane *self, const ct_dicom_storage *storage, ct_file_facts *facts) {
    ctpipe_error *error = self->exec.error;
    bool is_decoded = storage->flags & CT_DICOM_NEEDS_DECODING;
    ctpipe_status status = is_decoded ? decode(self, facts->path, storage) : CTPIPE_OK;
    if (status != CTPIPE_OK)
        return status == CTPIPE_ERROR_INPUT ? ct_blame(error, "%s", facts->path) : status;
    ct_infile *file = NULL;
    CT_TRY(ct_infile_open(facts->path, &file, error));
    status = ct_dicom_check_unchanged(ct_infile_facts(file), storage, error);
    if (status == CTPIPE_OK && !is_decoded)
        status = read_plain(self, file, storage);
    if (status == CTPIPE_OK)
        status = ct_infile_finish(file, facts, error);
    ct_infile_close(file);
    if (status == CTPIPE_OK)
        keep_stored_bits[self->exec.simd](self->pixels, storage);
    return status;
}

static void *pixels_of(const lane *self, const ct_dicom_slice *slice) {
    const ct_dicom_layout *layout = &self->reader->stack->storage[slice->file].layout;
    return self->pixels + slice->frame * ct_dicom_frame_bytes(layout);
}

/* The system takes longer to hand out the volume's fresh pages than we take to fill them. Asking
 * for them changes no voxel, so it need not wait for a turn. */
static void populate_pages(const lane *self) {
    const series_reader *reader = self->reader;
    char *voxels = reader->values.voxels;
    size_t slice_bytes = reader->certain_bytes / reader->stack->slice_count;
    size_t at = self->first * slice_bytes;
    for (at += -(uintptr_t)(voxels + at) % CT_HUGE_PAGE; at < self->end * slice_bytes;
         at += CT_HUGE_PAGE)
        ct_buffer_populate(voxels + at, voxels + reader->certain_bytes);
}

static ctpipe_status prepare_slices(lane *self, ct_file_facts *facts) {
    const ct_dicom_stack *stack = self->reader->stack;
    const ct_dicom_storage *storage = &stack->storage[stack->slices[self->first].file];
    CT_TRY(ct_poll(&self->exec));
    CT_TRY(load_file(self, storage, facts));
    self->padding = (ct_dicom_padding_count){0};
    for (size_t z = self->first; z < self->end && !self->reader->scan->settings.as_labels; z++) {
        ct_encoding encoding = ct_dicom_encoding(stack, &stack->slices[z]);
        CT_TRY(ct_dicom_padding_to_air(storage, &encoding, pixels_of(self, &stack->slices[z]),
                                       &self->padding, self->exec.error));
    }
    populate_pages(self);
    return CTPIPE_OK;
}

static ctpipe_status add_slices(const lane *self) {
    series_reader *reader = self->reader;
    ct_dicom_add_padding_count(&reader->padding, &self->padding);
    for (size_t z = self->first; z < self->end; z++) {
        const ct_dicom_slice *slice = &reader->stack->slices[z];
        ct_encoding encoding = ct_dicom_encoding(reader->stack, slice);
        CT_TRY(ct_poll(reader->values.exec));
        CT_TRY(ct_dicom_add_slice(&reader->slices, z, &encoding, pixels_of(self, slice)));
    }
    return CTPIPE_OK;
}

/* ---- Taking turns ---- */

/* False once there is nothing left, or the series has failed. `facts` is a copy of the file's,
 * since another lane may have other frames of it. */
static bool take_slices(lane *self, ct_file_facts *facts) {
    series_reader *reader = self->reader;
    const ct_dicom_slice *slices = reader->stack->slices;
    pthread_mutex_lock(&reader->lock);
    self->first = self->end = reader->taken;
    while (reader->status == CTPIPE_OK && self->end < reader->stack->slice_count &&
           slices[self->end].file == slices[self->first].file)
        self->end++;
    reader->taken = self->end;
    if (self->end > self->first)
        *facts = reader->scan->files[slices[self->first].file];
    pthread_mutex_unlock(&reader->lock);
    return self->end > self->first;
}

/* False if earlier slices have failed. */
static bool await_turn(const lane *self) {
    series_reader *reader = self->reader;
    pthread_mutex_lock(&reader->lock);
    while (reader->added != self->first && reader->status == CTPIPE_OK)
        pthread_cond_wait(&reader->turn_ended, &reader->lock);
    bool is_well = reader->status == CTPIPE_OK;
    pthread_mutex_unlock(&reader->lock);
    return is_well;
}

static void end_turn(const lane *self, const ct_file_facts *facts, ctpipe_status status) {
    series_reader *reader = self->reader;
    pthread_mutex_lock(&reader->lock);
    reader->scan->files[reader->stack->slices[self->first].file] = *facts;
    reader->added = self->end;
    reader->status = status;
    pthread_cond_broadcast(&reader->turn_ended);
    pthread_mutex_unlock(&reader->lock);
}

static void run_lane(void *context, int64_t index, int64_t end, int thread) {
    series_reader *reader = context;
    ctpipe_error error = {0};
    lane self = {
        .reader = reader,
        .exec = {.simd = reader->exec->simd, .cancel = reader->exec->cancel, .error = &error},
        .jpeg = {.program = CT_DICOM_JPEG_HELPER},
        .pixels = reader->buffers + (size_t)index * reader->buffer_bytes};
    for (ct_file_facts facts; take_slices(&self, &facts);) {
        ctpipe_status status = prepare_slices(&self, &facts);
        if (!await_turn(&self))
            break;
        if (status == CTPIPE_OK)
            status = add_slices(&self);
        else
            *reader->exec->error = error;
        end_turn(&self, &facts, status);
    }
    ct_dicom_stop(&self.gdcm, 1);
    ct_dicom_stop(&self.jpeg, 1);
}

static ctpipe_status run_lanes(ct_exec *exec, series_reader *self, int lanes) {
    self->certain_bytes = ct_volume_bytes(&self->scan->grid, self->values.type);
    self->slices = (ct_dicom_interpolation){.stack = self->stack, .values = &self->values};
    ctpipe_status status = ct_parallel(exec, lanes, 1, run_lane, self);
    ct_dicom_interpolation_free(&self->slices);
    pthread_cond_destroy(&self->turn_ended);
    pthread_mutex_destroy(&self->lock);
    CT_TRY(status);
    CT_TRY(self->status);
    return ct_dicom_warn_of_padding(&self->padding, self->scan, exec->error);
}

ctpipe_status ct_dicom_read_slices(ct_exec *exec, ct_scan *scan, const ct_voxel_observer *observer,
                                   ctpipe_volume *volume) {
    const size_t cache_line = 64;
    series_reader self = {.exec = exec,
                          .scan = scan,
                          .stack = scan->format_state,
                          .buffer_bytes =
                              (largest(scan, pixel_bytes) + cache_line - 1) & -cache_line,
                          .lock = PTHREAD_MUTEX_INITIALIZER,
                          .turn_ended = PTHREAD_COND_INITIALIZER};
    int lanes = CT_MIN(most_lanes(scan), ct_threads(exec));
    self.buffers = exec->host->take(exec->host, (size_t)lanes * self.buffer_bytes, exec->error);
    if (!self.buffers)
        return ct_failure(exec->error);
    ctpipe_status status = ct_values_begin(&self.values, exec, scan, observer);
    if (status == CTPIPE_OK)
        status = ct_values_finish(&self.values, run_lanes(exec, &self, lanes), volume);
    exec->host->give(exec->host, self.buffers);
    return status;
}
