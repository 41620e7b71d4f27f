#include "core/exec/exec.h"

#include <string.h>

struct ct_scratch_entry {
    struct ct_scratch_entry *older;
    ct_allocator *owner;
    void *bytes;
};

static void *scratch_from(ct_exec *exec, ct_allocator *owner, size_t bytes) {
    struct ct_scratch_entry *entry = ct_alloc(1, sizeof *entry, exec->error);
    void *buffer = entry ? owner->take(owner, bytes, exec->error) : NULL;
    if (!buffer) {
        ct_free(entry);
        return NULL;
    }
    *entry = (struct ct_scratch_entry){exec->scratch, owner, buffer};
    exec->scratch = entry;
    return buffer;
}

void *ct_scratch(ct_exec *exec, size_t bytes) {
    return scratch_from(exec, ct_exec_allocator(exec), bytes);
}

void *ct_host_scratch(ct_exec *exec, size_t bytes) {
    return scratch_from(exec, exec->host, bytes);
}

const void *ct_table(ct_exec *exec, const void *host, size_t bytes) {
    if (!exec->stream)
        return host;
    void *copy = ct_scratch(exec, bytes);
    if (!copy || ct_stream_upload(exec->stream, copy, host, bytes, exec->error) != CTPIPE_OK)
        return NULL;
    return copy;
}

void ct_scratch_release(ct_exec *exec, const struct ct_scratch_entry *mark) {
    while (exec->scratch != mark) {
        struct ct_scratch_entry *entry = exec->scratch;
        exec->scratch = entry->older;
        entry->owner->give(entry->owner, entry->bytes);
        ct_free(entry);
    }
}

typedef struct byte_job {
    char *to;
    const char *from; /* NULL to fill with `byte` */
    int byte;
} byte_job;

static void move_bytes(void *context, int64_t begin, int64_t end, int thread) {
    const byte_job *job = context;
    if (job->from)
        memcpy(job->to + begin, job->from + begin, (size_t)(end - begin));
    else
        memset(job->to + begin, job->byte, (size_t)(end - begin));
}

ctpipe_status ct_fetch(ct_exec *exec, void *host, const void *from, size_t bytes) {
    if (exec->stream)
        return ct_stream_download(exec->stream, host, from, bytes, exec->error);
    return ct_copy(exec, host, from, bytes);
}

ctpipe_status ct_copy(ct_exec *exec, void *to, const void *from, size_t bytes) {
    if (exec->stream)
        return ct_stream_copy(exec->stream, to, from, bytes, exec->error);
    return ct_parallel(exec, (int64_t)bytes, 2 * CT_MIB, move_bytes, &(byte_job){to, from, 0});
}

ctpipe_status ct_fill(ct_exec *exec, void *to, int byte, size_t bytes) {
    if (exec->stream)
        return ct_stream_fill(exec->stream, to, byte, bytes, exec->error);
    return ct_parallel(exec, (int64_t)bytes, 2 * CT_MIB, move_bytes, &(byte_job){to, NULL, byte});
}

int ct_threads(const ct_exec *exec) {
    return ct_pool_width(exec->pool);
}

static ctpipe_status fail_cancelled(ct_exec *exec) {
    return ct_fail(exec->error, CTPIPE_ERROR_CANCELLED, "interrupted");
}

ctpipe_status ct_parallel(ct_exec *exec, int64_t count, int64_t grain, ct_range_function *function,
                          void *context) {
    bool is_whole = ct_pool_run(exec->pool, count, grain, function, context, &exec->cancel);
    /* A range that polls for itself may have stopped early too. */
    return is_whole ? ct_poll(exec) : fail_cancelled(exec);
}

bool ct_cancelled(const ct_exec *exec) {
    return ct_cancel_requested(&exec->cancel);
}

ctpipe_status ct_poll(ct_exec *exec) {
    return ct_cancelled(exec) ? fail_cancelled(exec) : CTPIPE_OK;
}
