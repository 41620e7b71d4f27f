#include "io/voxels/block_boxes.h"

#include "io/file/path.h"
#include "io/file/reader.h"
#include "io/formats/format.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

enum { PIECE_BYTES = 1 << 20, TILE = 4096 };

static const ct_file_facts *data_file(const ct_scan *scan) {
    return &scan->files[scan->file_count - 1];
}

/* Which of x, y, z and the frames is the `rank`th fastest in the file. */
static int stored_axis(const ct_scan *scan, int rank) {
    return scan->z_fastest ? 3 - rank : rank;
}

/* An array of these sizes that is packed in the file's order. */
static ct_array packed_as_stored(const ct_scan *scan, ct_element type, const int64_t size[4]) {
    ct_array array = ct_array_packed(NULL, type, size[3], size);
    int64_t stride = 1;
    for (int rank = 0; rank < 4; rank++) {
        int axis = stored_axis(scan, rank);
        *(axis == 3 ? &array.class_stride : &array.strides[axis]) = stride;
        stride *= size[axis];
    }
    return array;
}

/* ---- Opening ---- */

static ctpipe_status spill(ct_exec *exec, ct_reader *packed, int descriptor, const char *folder,
                           int64_t needed) {
    char *piece = ct_host_scratch(exec, PIECE_BYTES);
    if (!piece)
        return ct_failure(exec->error);
    /* Only the very end proves compressed data whole. */
    for (size_t got = PIECE_BYTES; got == PIECE_BYTES;) {
        CT_TRY(ct_poll(exec));
        CT_TRY(ct_reader_read(packed, piece, PIECE_BYTES, &got, exec->error));
        for (size_t done = 0; done < got && needed > 0;) {
            ssize_t count = write(descriptor, piece + done, got - done);
            if (count < 0 && errno != EINTR)
                return ct_fail_errno(exec->error, CTPIPE_ERROR_OUTPUT,
                                     "unpack the prediction into it", folder);
            done += (size_t)CT_MAX(count, 0);
            needed -= CT_MAX(count, 0);
        }
    }
    if (needed > 0)
        return ct_fail_input(exec->error, CT_CAUSE_CUT_SHORT,
                             "%s: the file is cut short in its data; copy it again",
                             packed->facts.path);
    return CTPIPE_OK;
}

static ctpipe_status unpack(ct_exec *exec, ct_box_reader *reader, const char *beside,
                            ct_reader *packed) {
    const ct_scan *scan = reader->scan;
    const ct_block *block = scan->format_state;
    ctpipe_error *error = exec->error;
    const char *folder = ct_path_folder(scan->warnings->arena, beside, error);
    char *name =
        folder ? ct_arena_printf(scan->warnings->arena, error, "%s/.ctpipe-XXXXXX", folder) : NULL;
    if (!name)
        return ct_failure(error);
    CT_TRY(ct_make_parents(beside, error));
    reader->descriptor = mkostemp(name, O_CLOEXEC);
    if (reader->descriptor < 0 || unlink(name) != 0)
        return ct_fail_errno(error, CTPIPE_ERROR_OUTPUT, "unpack the prediction into it", folder);

    CT_TRY(ct_reader_open(data_file(scan)->path, packed, error));
    char header[TILE];
    for (int64_t left = block->start; left > 0; left -= TILE)
        CT_TRY(ct_reader_need(packed, header, (size_t)CT_MIN(left, TILE), "header", error));
    CT_TRY(ct_reader_unpack(packed, block->packing, error));
    int64_t bytes = (int64_t)ct_stored_traits_of(block->encoding.type)->size * scan->frames *
                    ct_voxel_count(&scan->grid);
    return spill(exec, packed, reader->descriptor, folder, block->offset + bytes);
}

static bool is_kept_as_stored(const ct_encoding *encoding) {
    return (encoding->type == CT_STORED_FLOAT16 || encoding->type == CT_STORED_FLOAT32) &&
           encoding->slope == 1 && encoding->intercept == 0;
}

ctpipe_status ct_box_reader_open(ct_exec *exec, const ct_scan *scan, const char *beside,
                                 ct_box_reader *reader) {
    *reader = (ct_box_reader){.scan = scan, .descriptor = -1};
    if (scan->descriptor->read != ct_block_read)
        return ct_fail(exec->error, CTPIPE_ERROR_INPUT,
                       "%s: scores cannot be read from %s; save them as .npy or NIfTI", scan->path,
                       scan->format);
    const ct_block *block = scan->format_state;
    const int64_t *size = scan->grid.size;
    bool is_half = is_kept_as_stored(&block->encoding) && block->encoding.type == CT_STORED_FLOAT16;
    reader->encoding = block->encoding;
    reader->layout = packed_as_stored(scan, is_half ? CT_ELEMENT_FLOAT16 : CT_ELEMENT_FLOAT32,
                                      (int64_t[]){size[0], size[1], size[2], scan->frames});
    reader->offset = block->offset;
    if (block->packing != CT_PACKING_NONE) {
        ct_reader packed = {0};
        ctpipe_status status = unpack(exec, reader, beside, &packed);
        ct_reader_close(&packed);
        return status;
    }
    reader->offset += block->start;
    reader->descriptor = open(data_file(scan)->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (reader->descriptor < 0)
        return ct_fail_errno(exec->error, CTPIPE_ERROR_INPUT, "open", data_file(scan)->path);
    return CTPIPE_OK;
}

ctpipe_status ct_box_reader_close(ct_exec *exec, ct_box_reader *reader, ctpipe_status status) {
    exec->host->give(exec->host, reader->buffer);
    if (reader->descriptor >= 0)
        close(reader->descriptor);
    CT_TRY(status);
    const ct_file_facts *then = data_file(reader->scan);
    ct_file_facts now;
    CT_TRY(ct_file_stat(then->path, &now, exec->error));
    if (now.bytes != then->bytes || now.mtime_ns != then->mtime_ns)
        return ct_fail_input(exec->error, CT_CAUSE_FILE_CHANGING,
                             "%s: changed while it was being read; try again once it is complete",
                             then->path);
    return CTPIPE_OK;
}

/* ---- Reading ---- */

/* A box lies in the file as runs of one length. Arrays here go from the fastest axis on. */
typedef struct box_work {
    const ct_box_reader *reader;
    ct_simd simd;
    int64_t start, run_length;
    int64_t counts[4], strides[4]; /* of the runs */
    atomic_int failure;            /* an errno, or -1 for the end of the file */
} box_work;

static bool read_stored(box_work *work, int64_t index, int64_t count, char *to) {
    int64_t size = (int64_t)ct_stored_traits_of(work->reader->encoding.type)->size;
    for (int64_t done = 0; done < count * size;) {
        ssize_t got = pread(work->reader->descriptor, to + done, (size_t)(count * size - done),
                            work->reader->offset + index * size + done);
        if (got == 0 || (got < 0 && errno != EINTR)) {
            work->failure = got == 0 ? -1 : errno;
            return false;
        }
        done += CT_MAX(got, 0);
    }
    return true;
}

static void read_run(box_work *work, int64_t index, void *to) {
    const ct_encoding *encoding = &work->reader->encoding;
    if (is_kept_as_stored(encoding)) {
        if (read_stored(work, index, work->run_length, to))
            ct_stored_copy(work->simd, encoding, to, work->run_length, to);
        return;
    }
    char stored[TILE * sizeof(double)];
    double values[TILE];
    for (int64_t done = 0; done < work->run_length; done += TILE) {
        int64_t count = CT_MIN(work->run_length - done, TILE);
        if (!read_stored(work, index + done, count, stored))
            return;
        ct_stored_decode(work->simd, encoding, stored, count, values);
        for (int64_t i = 0; i < count; i++)
            ((float *)to)[done + i] = (float)values[i];
    }
}

static void read_runs(void *context, int64_t begin, int64_t end, int thread) {
    box_work *work = context;
    int64_t run_bytes = work->run_length * (int64_t)ct_element_size(work->reader->layout.type);
    for (int64_t run = begin; run < end && work->failure == 0; run++) {
        int64_t index = work->start, rest = run;
        for (int rank = 0; rank < 4; rest /= work->counts[rank++])
            index += rest % work->counts[rank] * work->strides[rank];
        read_run(work, index, (char *)work->reader->buffer + run * run_bytes);
    }
}

ctpipe_status ct_box_read(ct_exec *exec, ct_box_reader *reader, const int64_t first[4],
                          const int64_t size[4], ct_array *box) {
    const ct_array *layout = &reader->layout;
    int64_t count = size[0] * size[1] * size[2] * size[3];
    size_t bytes = (size_t)count * ct_element_size(layout->type);
    if (bytes > reader->buffer_bytes) {
        exec->host->give(exec->host, reader->buffer);
        reader->buffer = exec->host->take(exec->host, bytes, exec->error);
        if (!reader->buffer)
            return ct_failure(exec->error);
        reader->buffer_bytes = bytes;
    }
    *box = packed_as_stored(reader->scan, layout->type, size);
    box->values = reader->buffer;

    box_work work = {.reader = reader, .simd = exec->simd, .run_length = 1};
    for (int rank = 0; rank < 4; rank++) {
        int axis = stored_axis(reader->scan, rank);
        int64_t stride = axis == 3 ? layout->class_stride : layout->strides[axis];
        bool continues_run = stride == work.run_length;
        work.start += first[axis] * stride;
        work.strides[rank] = stride;
        work.counts[rank] = continues_run ? 1 : size[axis];
        work.run_length *= continues_run ? size[axis] : 1;
    }
    CT_TRY(ct_parallel(exec, count / work.run_length, ct_divide_up(PIECE_BYTES, work.run_length),
                       read_runs, &work));
    const char *path = data_file(reader->scan)->path;
    if (work.failure < 0)
        return ct_fail_input(exec->error, CT_CAUSE_CUT_SHORT,
                             "%s: the file is cut short in its data; copy it again", path);
    errno = work.failure;
    return errno ? ct_fail_errno(exec->error, CTPIPE_ERROR_INPUT, "read", path) : CTPIPE_OK;
}
