#include "pipeline/results/files/save.h"

#include "core/base/text.h"
#include "gzip/compress.h"
#include "gzip/deflate/deflate.h"
#include "gzip/format.h"
#include "io/formats/nifti/write_header.h"

#include <pthread.h>
#include <zlib.h>

/* Each chunk starts new codes, and `small` has little size to spare for that. */
#define CHUNK_BYTES CT_MIB
/* How much of a device's volume is on the host at a time. */
#define SLAB_BYTES (32 * CT_MIB)

/* The file, and what gzip's trailer needs to know of all that went into it. */
typedef struct sink {
    ct_outfile *file;
    ct_compression compression;
    uint32_t crc;
    uint64_t plain_bytes;
} sink;

static void count_plain(sink *out, uint32_t crc, size_t size) {
    out->crc = (uint32_t)crc32_combine(out->crc, crc, (z_off_t)size);
    out->plain_bytes += size;
}

/* Never 0, as it would be for a volume that is absent. */
static size_t width_of(const ct_view *view) {
    size_t width = ct_type_size(view->type);
    return width ? width : 1;
}

static ct_deflate_shape shape_of(const ct_view *view) {
    size_t width = width_of(view);
    return (ct_deflate_shape){width, width * view->stored.grid.size[0]};
}

static size_t whole_groups(size_t size) {
    return size - size % CT_DEFLATE_GROUP;
}

/* ---- Chunks on the host ---- */

typedef struct piece {
    const void *bytes; /* NULL until it is packed */
    size_t size, plain_size;
    uint32_t crc;
} piece;

/* A packed chunk waits in a slot until those before it are written. With several slots a thread, no
 * thread has to wait with it. */
#define PACKED_BYTES (CHUNK_BYTES + CHUNK_BYTES / 64)
enum { LANE_SLOTS = PACKED_BYTES / CT_DEFLATE_ROOM };

/* One thread's scratch. */
typedef struct thread_buffers {
    _Alignas(64) uint8_t plain[CT_DEFLATE_WINDOW + CHUNK_BYTES];
    uint8_t workspace[CT_COMPRESS_WORKSPACE];
    uint8_t packed[PACKED_BYTES]; /* one slot for `small`, else LANE_SLOTS */
    piece pieces[LANE_SLOTS];
} thread_buffers;
_Static_assert(CT_DEFLATE_WORKSPACE <= CT_COMPRESS_WORKSPACE, "one workspace serves both");

typedef struct chunk_job {
    const ct_view *view;
    ct_simd simd;
    int64_t first, end, chunk_voxels;
    thread_buffers *threads;
    int thread_count, slot_count;

    pthread_mutex_t lock; /* guards the slots' pieces and what follows */
    pthread_cond_t slot_freed;
    int64_t written;
    bool has_writer; /* the one thread that may use `out` and `error` */
    sink *out;
    ctpipe_status status;
    ctpipe_error *error;
} chunk_job;

static piece *piece_of(const chunk_job *job, int64_t chunk) {
    return &job->threads[chunk % job->thread_count]
                .pieces[chunk % job->slot_count / job->thread_count];
}

static uint8_t *slot_of(const chunk_job *job, int64_t chunk) {
    return job->threads[chunk % job->thread_count].packed +
           chunk % job->slot_count / job->thread_count * CT_DEFLATE_ROOM;
}

/* Only the volume's last chunk can end in part of a group. */
static size_t pack_fast(const chunk_job *job, const uint8_t *plain, size_t size, uint8_t *slot,
                        uint8_t *workspace) {
    size_t body = whole_groups(size), packed = 0;
    if (body > 0)
        packed = ct_deflate_chunk(job->simd, plain, body, shape_of(job->view), slot, workspace);
    if (body < size)
        packed += ct_compress_small(plain + body, size - body, 0, slot + packed, workspace);
    return packed;
}

static piece pack_chunk(const chunk_job *job, int64_t chunk, thread_buffers *thread) {
    ct_compression compression = job->out->compression;
    int64_t first = job->first + chunk * job->chunk_voxels;
    int64_t count = CT_MIN(job->chunk_voxels, job->end - first);
    size_t width = width_of(job->view), size = count * width;
    uint8_t *slot = slot_of(job, chunk);
    if (compression == CT_COMPRESSION_NONE)
        return (piece){ct_view_read(job->view, first, count, slot), size, size, 0};
    int64_t history = compression == CT_COMPRESSION_SMALL
                          ? CT_MIN(first, (int64_t)(CT_DEFLATE_WINDOW / width))
                          : 0;
    const uint8_t *plain = ct_view_read(job->view, first - history, history + count, thread->plain);
    plain += history * width;
    uint32_t crc = ct_crc32(0, plain, size);
    size_t packed = compression == CT_COMPRESSION_SMALL
                        ? ct_compress_small(plain, size, history * width, slot, thread->workspace)
                        : pack_fast(job, plain, size, slot, thread->workspace);
    return (piece){slot, packed, size, crc};
}

/* False once the file has failed. */
static bool await_slot(chunk_job *job, int64_t chunk) {
    pthread_mutex_lock(&job->lock);
    while (chunk >= job->written + job->slot_count && job->status == CTPIPE_OK)
        pthread_cond_wait(&job->slot_freed, &job->lock);
    bool is_well = job->status == CTPIPE_OK;
    pthread_mutex_unlock(&job->lock);
    return is_well;
}

/* Writes every piece whose turn has come. Called with the lock, which it lets go meanwhile. */
static void write_ready(chunk_job *job) {
    job->has_writer = true;
    for (piece *next; job->status == CTPIPE_OK && (next = piece_of(job, job->written))->bytes;) {
        pthread_mutex_unlock(&job->lock);
        count_plain(job->out, next->crc, next->plain_size);
        ctpipe_status status =
            ct_outfile_append(job->out->file, next->bytes, next->size, job->error);
        pthread_mutex_lock(&job->lock);
        job->status = status;
        job->written++;
        next->bytes = NULL;
        pthread_cond_broadcast(&job->slot_freed);
    }
    job->has_writer = false;
}

static void write_chunk(void *context, int64_t chunk, int64_t end, int thread) {
    chunk_job *job = context;
    if (!await_slot(job, chunk))
        return;
    piece packed = pack_chunk(job, chunk, &job->threads[thread]);
    pthread_mutex_lock(&job->lock);
    *piece_of(job, chunk) = packed;
    if (!job->has_writer)
        write_ready(job);
    pthread_mutex_unlock(&job->lock);
}

/* The voxels of a host view from `first` to `end`; those before have been written. */
static ctpipe_status write_chunks(ct_exec *exec, const ct_view *view, int64_t first, int64_t end,
                                  thread_buffers *threads, sink *out) {
    bool is_small = out->compression == CT_COMPRESSION_SMALL;
    size_t chunk_bytes = is_small ? CHUNK_BYTES : CT_DEFLATE_CHUNK;
    chunk_job job = {.view = view,
                     .simd = exec->simd,
                     .first = first,
                     .end = end,
                     .chunk_voxels = (int64_t)whole_groups(chunk_bytes / width_of(view)),
                     .threads = threads,
                     .lock = PTHREAD_MUTEX_INITIALIZER,
                     .slot_freed = PTHREAD_COND_INITIALIZER,
                     .out = out,
                     .error = exec->error};
    int64_t chunks = ct_divide_up(end - first, job.chunk_voxels);
    job.thread_count = (int)CT_MIN(ct_threads(exec), chunks);
    job.slot_count = job.thread_count * (is_small ? 1 : LANE_SLOTS);
    for (int thread = 0; thread < job.thread_count; thread++)
        memset(threads[thread].pieces, 0, sizeof threads[thread].pieces);
    ctpipe_status status = ct_parallel(exec, chunks, 1, write_chunk, &job);
    pthread_cond_destroy(&job.slot_freed);
    pthread_mutex_destroy(&job.lock);
    return status != CTPIPE_OK ? status : job.status;
}

/* For the few bytes around the voxels. */
static ctpipe_status write_small(const uint8_t *bytes, size_t size, thread_buffers *thread,
                                 sink *out, ctpipe_error *error) {
    for (size_t done = 0; done < size; done += CHUNK_BYTES) {
        size_t part = CT_MIN(size - done, CHUNK_BYTES);
        size_t packed = ct_compress_small(bytes + done, part, 0, thread->packed, thread->workspace);
        CT_TRY(ct_outfile_append(out->file, thread->packed, packed, error));
    }
    count_plain(out, ct_crc32(0, bytes, size), size);
    return CTPIPE_OK;
}

/* ---- From a device ---- */

static ctpipe_status deflate_on_device(ct_exec *exec, const ct_view *view, thread_buffers *thread,
                                       sink *out) {
    const uint8_t *bytes = view->stored.voxels;
    size_t size = ct_volume_bytes(&view->stored.grid, view->type), body = whole_groups(size);
    for (size_t done = 0; done < body; done += CT_DEFLATE_DEVICE_LIMIT) {
        const struct ct_scratch_entry *mark = exec->scratch;
        size_t part = CT_MIN(body - done, CT_DEFLATE_DEVICE_LIMIT);
        ct_deflate_piece packed = {0};
        CT_TRY(ct_poll(exec));
        CT_TRY(CT_CUDA(ct_deflate_cuda(exec, bytes + done, part, shape_of(view), &packed)));
        CT_TRY(ct_stream_drain(exec->stream, packed.bytes, packed.size, ct_outfile_sink, out->file,
                               exec->error));
        count_plain(out, packed.crc, part);
        ct_scratch_release(exec, mark);
    }
    if (body == size)
        return CTPIPE_OK;
    CT_TRY(ct_fetch(exec, thread->plain, bytes + body, size - body));
    return write_small(thread->plain, size - body, thread, out, exec->error);
}

/* For zlib, on the host. Each slab comes with the window before it. */
static ctpipe_status write_slabs(ct_exec *exec, const ct_view *view, thread_buffers *threads,
                                 sink *out) {
    size_t width = width_of(view);
    int64_t total = ct_voxel_count(&view->stored.grid);
    int64_t slab_voxels = CT_MIN(total, (int64_t)(SLAB_BYTES / width));
    ct_view slab = *view;
    slab.stored.voxels = ct_host_scratch(exec, CT_DEFLATE_WINDOW + slab_voxels * width);
    if (!slab.stored.voxels)
        return ct_failure(exec->error);
    for (int64_t first = 0; first < total; first += slab_voxels) {
        int64_t history = CT_MIN(first, (int64_t)(CT_DEFLATE_WINDOW / width));
        int64_t count = history + CT_MIN(slab_voxels, total - first);
        const char *from = (const char *)view->stored.voxels + (first - history) * width;
        CT_TRY(ct_fetch(exec, slab.stored.voxels, from, count * width));
        CT_TRY(write_chunks(exec, &slab, history, count, threads, out));
    }
    return CTPIPE_OK;
}

/* ---- The file ---- */

static ctpipe_status write_header(ct_exec *exec, const uint8_t *header, size_t size,
                                  thread_buffers *thread, sink *out) {
    if (out->compression == CT_COMPRESSION_NONE)
        return ct_outfile_append(out->file, header, size, exec->error);
    /* No name and no time: the same voxels give the same file. */
    static const uint8_t gzip_header[] = {0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 3};
    CT_TRY(ct_outfile_append(out->file, gzip_header, sizeof gzip_header, exec->error));
    return write_small(header, size, thread, out, exec->error);
}

static ctpipe_status write_body(ct_exec *exec, const ct_view *view, thread_buffers *threads,
                                sink *out) {
    const ctpipe_grid *grid = &view->stored.grid;
    if (!exec->stream)
        return write_chunks(exec, view, 0, ct_voxel_count(grid), threads, out);
    if (out->compression == CT_COMPRESSION_NONE)
        return ct_stream_drain(exec->stream, view->stored.voxels, ct_volume_bytes(grid, view->type),
                               ct_outfile_sink, out->file, exec->error);
    return out->compression == CT_COMPRESSION_FAST ? deflate_on_device(exec, view, threads, out)
                                                   : write_slabs(exec, view, threads, out);
}

static ctpipe_status write_trailer(const sink *out, ctpipe_error *error) {
    if (out->compression == CT_COMPRESSION_NONE)
        return CTPIPE_OK;
    uint8_t trailer[10] = {CT_COMPRESS_END};
    uint64_t crc_and_length = out->crc | out->plain_bytes << 32; /* the length wraps at 4 GiB */
    for (int i = 0; i < 8; i++)
        trailer[2 + i] = (uint8_t)(crc_and_length >> 8 * i);
    return ct_outfile_append(out->file, trailer, sizeof trailer, error);
}

static ctpipe_status write_all(ct_exec *exec, const void *header, size_t header_size,
                               const ct_view *view, sink *out) {
    bool on_threads = !exec->stream || out->compression == CT_COMPRESSION_SMALL;
    thread_buffers *threads =
        ct_host_scratch(exec, (on_threads ? ct_threads(exec) : 1) * sizeof *threads);
    if (!threads)
        return ct_failure(exec->error);
    CT_TRY(write_header(exec, header, header_size, threads, out));
    CT_TRY(write_body(exec, view, threads, out));
    return write_trailer(out, exec->error);
}

ctpipe_status ct_save_voxels(ct_exec *exec, const void *header, size_t header_size,
                             const ct_view *view, ct_compression compression, ct_outfile *file) {
    const struct ct_scratch_entry *mark = exec->scratch;
    sink out = {.file = file, .compression = compression};
    ctpipe_status status = write_all(exec, header, header_size, view, &out);
    ct_scratch_release(exec, mark);
    return status;
}

ctpipe_status ct_save_nifti(ct_exec *exec, const ct_view *view, const char *path,
                            ct_warnings *warnings) {
    const void *header;
    size_t size;
    CT_TRY(ct_nifti_write_header(&view->stored.grid, view->type, NULL, warnings, &header, &size,
                                 exec->error));
    ct_outfile *file;
    CT_TRY(ct_outfile_replace(path, &file, exec->error));
    ct_compression compression =
        ct_ends_with(path, ".gz") ? CT_COMPRESSION_FAST : CT_COMPRESSION_NONE;
    ctpipe_status status = ct_save_voxels(exec, header, size, view, compression, file);
    return ct_outfile_finish(file, status, NULL, exec->error);
}

ct_save_cost ct_save_expect(size_t volume_bytes, ct_compression compression, int threads) {
    const double fast_bytes_per_second = 0.65e9; /* on CT, with every core at it */
    ct_save_cost cost = {.host_bytes = threads * sizeof(thread_buffers)};
    if (compression == CT_COMPRESSION_SMALL)
        cost.host_bytes += CT_MIN(volume_bytes, SLAB_BYTES);
    if (compression == CT_COMPRESSION_FAST) {
        cost.device_bytes =
            ct_deflate_device_scratch(CT_MIN(volume_bytes, CT_DEFLATE_DEVICE_LIMIT));
        cost.core_seconds = (double)volume_bytes / fast_bytes_per_second;
    }
    return cost;
}
