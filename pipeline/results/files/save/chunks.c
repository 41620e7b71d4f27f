#include "pipeline/results/files/save/chunks.h"

#include <pthread.h>

typedef struct chunk_job {
    const ct_view *view;
    ct_simd simd;
    int64_t first, end, chunk_voxels;
    ct_packer *packers;
    int thread_count, slot_count;

    pthread_mutex_t lock; /* guards the slots' pieces and what follows */
    pthread_cond_t slot_freed;
    int64_t written;
    bool has_writer; /* the one thread that may use `out` and `error` */
    ct_member *out;
    ctpipe_status status;
    ctpipe_error *error;
} chunk_job;

static ct_packed_chunk *piece_of(const chunk_job *job, int64_t chunk) {
    return &job->packers[chunk % job->thread_count]
                .pieces[chunk % job->slot_count / job->thread_count];
}

static uint8_t *slot_of(const chunk_job *job, int64_t chunk) {
    return job->packers[chunk % job->thread_count].packed +
           chunk % job->slot_count / job->thread_count * CT_DEFLATE_ROOM;
}

/* Only the volume's last chunk can end in part of a group. */
static size_t pack_fast(const chunk_job *job, const uint8_t *plain, size_t size, uint8_t *slot,
                        uint8_t *workspace) {
    size_t body = ct_whole_groups(size), packed = 0;
    if (body > 0)
        packed = ct_deflate_chunk(job->simd, plain, body, ct_deflate_shape_of(job->view), slot,
                                  workspace);
    if (body < size)
        packed += ct_compress_small(plain + body, size - body, 0, slot + packed, workspace);
    return packed;
}

static ct_packed_chunk pack_chunk(const chunk_job *job, int64_t chunk, ct_packer *packer) {
    ct_compression compression = job->out->compression;
    int64_t first = job->first + chunk * job->chunk_voxels;
    int64_t count = CT_MIN(job->chunk_voxels, job->end - first);
    size_t width = ct_voxel_width(job->view), size = count * width;
    uint8_t *slot = slot_of(job, chunk);
    if (compression == CT_COMPRESSION_NONE)
        return (ct_packed_chunk){ct_view_read(job->view, first, count, slot), size, size, 0};
    int64_t history = compression == CT_COMPRESSION_SMALL
                          ? CT_MIN(first, (int64_t)(CT_DEFLATE_WINDOW / width))
                          : 0;
    const uint8_t *plain = ct_view_read(job->view, first - history, history + count, packer->plain);
    plain += history * width;
    uint32_t crc = ct_crc32(0, plain, size);
    size_t packed = compression == CT_COMPRESSION_SMALL
                        ? ct_compress_small(plain, size, history * width, slot, packer->workspace)
                        : pack_fast(job, plain, size, slot, packer->workspace);
    return (ct_packed_chunk){slot, packed, size, crc};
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
    for (ct_packed_chunk *next;
         job->status == CTPIPE_OK && (next = piece_of(job, job->written))->bytes;) {
        pthread_mutex_unlock(&job->lock);
        ct_member_count(job->out, next->crc, next->plain_size);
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
    ct_packed_chunk packed = pack_chunk(job, chunk, &job->packers[thread]);
    pthread_mutex_lock(&job->lock);
    *piece_of(job, chunk) = packed;
    if (!job->has_writer)
        write_ready(job);
    pthread_mutex_unlock(&job->lock);
}

ctpipe_status ct_save_chunks(ct_exec *exec, const ct_view *view, int64_t first, int64_t end,
                             ct_packer *packers, ct_member *out) {
    bool is_small = out->compression == CT_COMPRESSION_SMALL;
    size_t chunk_bytes = is_small ? CT_SMALL_CHUNK : CT_DEFLATE_CHUNK;
    chunk_job job = {.view = view,
                     .simd = exec->simd,
                     .first = first,
                     .end = end,
                     .chunk_voxels = (int64_t)ct_whole_groups(chunk_bytes / ct_voxel_width(view)),
                     .packers = packers,
                     .lock = PTHREAD_MUTEX_INITIALIZER,
                     .slot_freed = PTHREAD_COND_INITIALIZER,
                     .out = out,
                     .error = exec->error};
    int64_t chunks = ct_divide_up(end - first, job.chunk_voxels);
    job.thread_count = (int)CT_MIN(ct_threads(exec), chunks);
    job.slot_count = job.thread_count * (is_small ? 1 : CT_PACKER_SLOTS);
    for (int thread = 0; thread < job.thread_count; thread++)
        memset(packers[thread].pieces, 0, sizeof packers[thread].pieces);
    ctpipe_status status = ct_parallel(exec, chunks, 1, write_chunk, &job);
    pthread_cond_destroy(&job.slot_freed);
    pthread_mutex_destroy(&job.lock);
    return status != CTPIPE_OK ? status : job.status;
}
