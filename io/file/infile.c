/* The reading half of io/file/file.h. */
#include "core/base/text.h"
#include "core/exec/simd.h"
#include "io/file/digest.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

struct ct_infile {
    int descriptor;
    ct_file_facts facts;
    ct_digest *digest;
    int64_t skipped;
};

void ct_file_facts_from(const struct stat *status, ct_file_facts *facts) {
    facts->bytes = status->st_size;
    /* Unsigned, since a time past the year 2262 wraps. */
    facts->mtime_ns = (int64_t)((uint64_t)status->st_mtim.tv_sec * 1000000000 +
                                (uint64_t)status->st_mtim.tv_nsec);
}

static ctpipe_status facts_of_regular(const char *path, const struct stat *status,
                                      ct_file_facts *facts, ctpipe_error *error) {
    if (!S_ISREG(status->st_mode))
        return ct_fail_input(error, CT_CAUSE_CANNOT_READ, "%s: is %s, not a file", path,
                             S_ISDIR(status->st_mode) ? "a folder" : "a pipe, socket or device");
    *facts = (ct_file_facts){.path = path};
    ct_file_facts_from(status, facts);
    return CTPIPE_OK;
}

/* macOS stores an accent as a character of its own, and other systems as part of its letter. The
 * two look alike, so a name that was written on one is puzzling to miss on the other. */
static void explain_failure_to_open(const char *path, ctpipe_error *error) {
    bool is_ascii = true;
    for (const char *at = path; *at; at++)
        is_ascii &= !(*at & 0x80);
    bool may_look_alike = errno == ENOENT && !is_ascii;
    ctpipe_error cause;
    ct_set_errno(&cause, CTPIPE_ERROR_INPUT, "open", path);
    ct_set_error(error, CTPIPE_ERROR_INPUT, "%s%s", cause.message,
                 may_look_alike
                     ? "; if it seems to be there, copy its name from a listing of the "
                       "folder, since an accent can be stored in two ways that look alike"
                     : "");
    ct_set_cause(error, ct_cause_of(&cause));
}

static ctpipe_status fail_to_open(const char *path, ctpipe_error *error) {
    explain_failure_to_open(path, error);
    return CTPIPE_ERROR_INPUT;
}

static ctpipe_status facts_of_open(const char *path, int descriptor, ct_file_facts *facts,
                                   ctpipe_error *error) {
    struct stat status;
    if (descriptor < 0 || fstat(descriptor, &status) != 0)
        return fail_to_open(path, error);
    return facts_of_regular(path, &status, facts, error);
}

ctpipe_status ct_file_stat(const char *path, ct_file_facts *facts, ctpipe_error *error) {
    struct stat status;
    if (stat(path, &status) != 0)
        return fail_to_open(path, error);
    return facts_of_regular(path, &status, facts, error);
}

ctpipe_status ct_infile_open(const char *path, ct_infile **file, ctpipe_error *error) {
    ct_infile *made = ct_alloc(1, sizeof *made, error);
    *file = NULL;
    if (!made)
        return CTPIPE_ERROR_MEMORY;
    /* Without O_NONBLOCK, opening a pipe would wait for a writer. */
    made->descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    ctpipe_status status = facts_of_open(path, made->descriptor, &made->facts, error);
    if (status == CTPIPE_OK && !(made->digest = ct_digest_new(!ct_avx512_slows_clock(), error)))
        status = CTPIPE_ERROR_MEMORY;
    if (status == CTPIPE_OK)
        *file = made;
    else
        ct_infile_close(made);
    return status;
}

ctpipe_status ct_infile_check_same(const ct_infile *file, const ct_file_facts *earlier,
                                   ctpipe_error *error) {
    if (file->facts.bytes == earlier->bytes && file->facts.mtime_ns == earlier->mtime_ns)
        return CTPIPE_OK;
    return ct_fail_input(error, CT_CAUSE_FILE_CHANGING,
                         "%s: the file changed after its header was read", earlier->path);
}

const ct_file_facts *ct_infile_facts(const ct_infile *file) {
    return &file->facts;
}

ctpipe_status ct_infile_read(ct_infile *file, void *bytes, size_t size, size_t *got,
                             ctpipe_error *error) {
    for (*got = 0; *got < size;) {
        ssize_t count = read(file->descriptor, (char *)bytes + *got, size - *got);
        if (count == 0)
            break;
        if (count > 0)
            *got += (size_t)count;
        else if (errno != EINTR)
            return ct_fail_errno(error, CTPIPE_ERROR_INPUT, "read", file->facts.path);
    }
    ct_digest_add(file->digest, bytes, *got);
    return CTPIPE_OK;
}

ctpipe_status ct_infile_skip(ct_infile *file, int64_t bytes, ctpipe_error *error) {
    char part[4096];
    for (size_t got = 1; file->skipped < bytes && got > 0; file->skipped += (int64_t)got)
        CT_TRY(ct_infile_read(file, part, CT_MIN((size_t)(bytes - file->skipped), sizeof part),
                              &got, error));
    return CTPIPE_OK;
}

int64_t ct_infile_size(const ct_infile *file) {
    return file->facts.bytes - file->skipped;
}

bool ct_infile_peek(ct_infile *file, int64_t offset, void *bytes, size_t size) {
    return pread(file->descriptor, bytes, size, file->skipped + offset) == (ssize_t)size;
}

ctpipe_status ct_infile_finish(ct_infile *file, ct_file_facts *facts, ctpipe_error *error) {
    char rest[1 << 16];
    for (size_t got = sizeof rest; got == sizeof rest;)
        CT_TRY(ct_infile_read(file, rest, sizeof rest, &got, error));
    ct_file_facts now;
    CT_TRY(facts_of_open(file->facts.path, file->descriptor, &now, error));
    if (now.bytes != file->facts.bytes || now.mtime_ns != file->facts.mtime_ns)
        return ct_fail_input(error, CT_CAUSE_FILE_CHANGING, "%s: changed while it was being read",
                             now.path);
    now.checksum = ct_digest_result(file->digest);
    *facts = now;
    return CTPIPE_OK;
}

void ct_infile_close(ct_infile *file) {
    if (!file)
        return;
    if (file->descriptor >= 0)
        close(file->descriptor);
    ct_free(file->digest);
    ct_free(file);
}

ctpipe_status ct_file_checksum(const char *path, ct_file_facts *facts, ctpipe_error *error) {
    ct_infile *file;
    CT_TRY(ct_infile_open(path, &file, error));
    ctpipe_status status = ct_infile_finish(file, facts, error);
    ct_infile_close(file);
    return status;
}

ctpipe_status ct_file_slurp(ct_arena *arena, const char *path, size_t limit, char **bytes,
                            size_t *size, ctpipe_error *error) {
    ct_infile *file;
    CT_TRY(ct_infile_open(path, &file, error));
    size_t expected = (size_t)file->facts.bytes;
    ctpipe_status status = CTPIPE_ERROR_MEMORY;
    if (expected > limit)
        status = ct_fail_input(error, CT_CAUSE_PAST_LIMIT, "%s: at %s it is past the limit of %s",
                               path, ct_byte_size(expected).text, ct_byte_size(limit).text);
    else if ((*bytes = ct_arena_alloc(arena, expected + 1, 1, error)))
        status = ct_infile_read(file, *bytes, expected, size, error);
    ct_infile_close(file);
    return status;
}
