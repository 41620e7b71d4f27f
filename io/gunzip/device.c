/* ct_gunzip_on_device: the file goes up, and its bytes come back to be summed on the host. */
#include "io/gunzip.h"

#include "io/compress.h"
#include "io/gunzip/member.h"
#include "kernels/inflate.h"
#include "kernels/inflate_codes.h"

enum { READ_BYTES = 512 << 10 };

typedef struct receiver {
    ct_exec *exec;
    const ct_gunzip_request *request;
    uint32_t crc;
} receiver;

static ctpipe_status receive(void *context, const void *bytes, size_t size, ctpipe_error *error) {
    receiver *r = context;
    r->crc = ct_crc32(r->crc, bytes, size);
    return r->request->take(r->request->context, bytes, size) ? ct_poll(r->exec)
                                                              : CTPIPE_ERROR_INPUT;
}

/* With a `to` of NULL the bytes only go into the file's checksum. */
static bool send(ct_exec *exec, ct_infile *file, size_t size, char *buffer, char *to) {
    for (size_t done = 0, got; done < size; done += got) {
        size_t wanted = CT_MIN(size - done, (size_t)READ_BYTES);
        if (ct_cancelled(exec) ||
            ct_infile_read(file, buffer, wanted, &got, exec->error) != CTPIPE_OK || got < wanted ||
            (to &&
             ct_stream_upload(exec->stream, to + done, buffer, got, exec->error) != CTPIPE_OK))
            return false;
    }
    return true;
}

static bool unpack(ct_exec *exec, const ct_gunzip_request *request, const ct_member *member) {
    size_t packed_size = (size_t)(member->end - member->begin), size = (size_t)request->size;
    char *buffer = ct_host_scratch(exec, READ_BYTES);
    char *packed = buffer ? ct_scratch(exec, packed_size + CT_LOOKAHEAD) : NULL;
    const void *bytes = NULL;
    receiver r = {exec, request, 0};
    return packed && send(exec, request->file, (size_t)member->begin, buffer, NULL) &&
           send(exec, request->file, packed_size, buffer, packed) &&
           ct_fill(exec, packed + packed_size, 0, CT_LOOKAHEAD) == CTPIPE_OK &&
           CT_CUDA(ct_inflate_cuda(exec, packed, packed_size, size, &bytes)) == CTPIPE_OK &&
           bytes &&
           ct_stream_drain(exec->stream, bytes, size, receive, &r, exec->error) == CTPIPE_OK &&
           r.crc == member->crc;
}

size_t ct_gunzip_device_bytes(int64_t packed_size, int64_t size) {
    if (size == 0 || (size_t)CT_MAX(packed_size, size) > CT_INFLATE_DEVICE_LIMIT)
        return 0;
    return (size_t)packed_size + CT_LOOKAHEAD +
           ct_inflate_device_scratch((size_t)packed_size, (size_t)size);
}

bool ct_gunzip_on_device(ct_exec *exec, ct_gunzip_request *request) {
    ct_member member;
    if (ct_gunzip_device_bytes(ct_infile_facts(request->file)->bytes, request->size) == 0 ||
        !ct_member_peek(request->file, request->size, &member))
        return false;
    const struct ct_scratch_entry *mark = exec->scratch;
    bool is_whole = unpack(exec, request, &member);
    ct_scratch_release(exec, mark);
    return is_whole;
}
