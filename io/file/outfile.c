/* The writing half of io/file/file.h. */
#include "io/file/digest.h"
#include "io/file/flusher.h"
#include "io/file/path.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

/* The disk starts on each stretch of this size once it is written, so the sync has little left. */
enum { WRITEBACK_BYTES = 4 << 20 };

struct ct_outfile {
    ct_arena arena;
    const char *path, *shown_path;
    bool replaces; /* it is renamed to `shown_path` at the end */
    bool syncs_early;
    int descriptor;
    int64_t length;
    ct_digest *digest;
    ct_flusher flusher;
};

static void free_outfile(ct_outfile *file) {
    ct_arena_free(&file->arena);
    ct_free(file->digest);
    ct_free(file);
}

/* A NULL `path` asks for a hidden one beside `shown_path`. */
static ctpipe_status open_outfile(ct_outfile *file, const char *path, const char *shown_path,
                                  ctpipe_error *error) {
    file->replaces = !path;
    file->shown_path = ct_arena_printf(&file->arena, error, "%s", shown_path);
    file->path = path ? ct_arena_printf(&file->arena, error, "%s", path)
                      : ct_path_hidden_beside(&file->arena, shown_path, ".tmp", error);
    file->digest = ct_digest_new(true, error);
    if (!file->shown_path || !file->path || !file->digest)
        return CTPIPE_ERROR_MEMORY;
    CT_TRY(ct_make_parents(file->path, error));
    file->descriptor =
        open(file->path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0666);
    if (file->descriptor < 0)
        return ct_fail_errno(error, CTPIPE_ERROR_OUTPUT, "create", shown_path);
    return CTPIPE_OK;
}

ctpipe_status ct_outfile_create(const char *path, const char *shown_path, ct_outfile **file,
                                ctpipe_error *error) {
    *file = ct_alloc(1, sizeof **file, error);
    if (!*file)
        return CTPIPE_ERROR_MEMORY;
    ctpipe_status status = open_outfile(*file, path, shown_path, error);
    if (status != CTPIPE_OK) {
        free_outfile(*file);
        *file = NULL;
    }
    return status;
}

ctpipe_status ct_outfile_replace(const char *path, ct_outfile **file, ctpipe_error *error) {
    return ct_outfile_create(NULL, path, file, error);
}

void ct_outfile_sync_early(ct_outfile *file) {
    file->syncs_early = true;
}

ctpipe_status ct_outfile_append(ct_outfile *file, const void *bytes, size_t size,
                                ctpipe_error *error) {
    int64_t offset = file->length;
    file->length += (int64_t)size;
    ct_digest_add(file->digest, bytes, size);
    for (size_t done = 0; done < size;) {
        ssize_t count = pwrite(file->descriptor, (const char *)bytes + done, size - done,
                               offset + (int64_t)done);
        if (count > 0)
            done += (size_t)count;
        else if (count == 0 || errno != EINTR)
            return ct_fail_errno(error, CTPIPE_ERROR_OUTPUT, "write", file->shown_path);
    }
    int64_t first = offset / WRITEBACK_BYTES, last = file->length / WRITEBACK_BYTES;
    if (last == first)
        return CTPIPE_OK;
    if (!file->syncs_early || !ct_flusher_ask(&file->flusher, file->descriptor))
        /* Only advice: the sync reports what goes wrong. */
        sync_file_range(file->descriptor, first * WRITEBACK_BYTES, (last - first) * WRITEBACK_BYTES,
                        SYNC_FILE_RANGE_WRITE);
    return CTPIPE_OK;
}

ctpipe_status ct_outfile_sink(void *file, const void *bytes, size_t size, ctpipe_error *error) {
    return ct_outfile_append(file, bytes, size, error);
}

/* EINVAL comes from a file system that cannot sync this kind of file, or any. */
static bool sync_descriptor(int descriptor) {
    return fsync(descriptor) == 0 || errno == EINVAL;
}

static ctpipe_status complete(ct_outfile *file, ct_file_facts *facts, ctpipe_error *error) {
    if (!file->replaces)
        sync_file_range(file->descriptor, 0, 0, SYNC_FILE_RANGE_WRITE);
    else if (!sync_descriptor(file->descriptor))
        return ct_fail_errno(error, CTPIPE_ERROR_OUTPUT, "write", file->shown_path);
    int descriptor = file->descriptor;
    file->descriptor = -1;
    /* A network file system settles the time, and reports a full disk, only on closing. */
    struct stat status;
    if (close(descriptor) != 0 || stat(file->path, &status) != 0 ||
        (file->replaces && rename(file->path, file->shown_path) != 0))
        return ct_fail_errno(error, CTPIPE_ERROR_OUTPUT, "write", file->shown_path);
    if (facts) {
        ct_file_facts_from(&status, facts);
        facts->checksum = ct_digest_result(file->digest);
    }
    return CTPIPE_OK;
}

ctpipe_status ct_outfile_finish(ct_outfile *file, ctpipe_status status, ct_file_facts *facts,
                                ctpipe_error *error) {
    int failure = ct_flusher_stop(&file->flusher);
    if (status == CTPIPE_OK && failure != 0) {
        errno = failure;
        status = ct_fail_errno(error, CTPIPE_ERROR_OUTPUT, "write", file->shown_path);
    }
    if (status == CTPIPE_OK)
        status = complete(file, facts, error);
    if (file->descriptor >= 0)
        close(file->descriptor);
    if (status != CTPIPE_OK)
        unlink(file->path);
    free_outfile(file);
    return status;
}

ctpipe_status ct_file_sync(const char *path, ctpipe_error *error) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    bool synced = descriptor >= 0 && sync_descriptor(descriptor);
    ctpipe_status status =
        synced ? CTPIPE_OK : ct_fail_errno(error, CTPIPE_ERROR_OUTPUT, "sync", path);
    if (descriptor >= 0)
        close(descriptor);
    return status;
}

ctpipe_status ct_file_replace(const char *path, const void *bytes, size_t size,
                              ctpipe_error *error) {
    ct_outfile *file;
    CT_TRY(ct_outfile_replace(path, &file, error));
    return ct_outfile_finish(file, ct_outfile_append(file, bytes, size, error), NULL, error);
}
