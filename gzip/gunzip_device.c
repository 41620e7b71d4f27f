/* ct_gunzip_on_device: the file goes to the device, which unpacks and sums it. */
#include "gzip/gunzip.h"

#include "gzip/compress.h"
#include "gzip/crc32.h"
#include "gzip/inflate/block_codes.h"
#include "gzip/inflate/inflate_device.h"
#include "gzip/member.h"

enum { READ_BYTES = 512 << 10 };

/* With a `to` of NULL the bytes only go into the file's checksum. */
static bool send(ct_exec *exec, const ct_gzip_source *source, size_t size, char *buffer, char *to) {
    for (size_t done = 0, got; done < size; done += got) {
        size_t wanted = CT_MIN(size - done, (size_t)READ_BYTES);
        if (ct_cancelled(exec) || !source->read(source->context, buffer, wanted, &got) ||
            got < wanted ||
            (to &&
             ct_stream_upload(exec->stream, to + done, buffer, got, exec->error) != CTPIPE_OK))
            return false;
    }
    return true;
}

static bool unpack(ct_exec *exec, const ct_gzip_source *source, const ct_member *member,
                   void *bytes, size_t size) {
    size_t packed_size = (size_t)(member->end - member->begin);
    char *buffer = ct_host_scratch(exec, READ_BYTES);
    char *packed = buffer ? ct_scratch(exec, packed_size + CT_LOOKAHEAD) : NULL;
    bool is_whole = false;
    return packed && send(exec, source, (size_t)member->begin, buffer, NULL) &&
           send(exec, source, packed_size, buffer, packed) &&
           ct_fill(exec, packed + packed_size, 0, CT_LOOKAHEAD) == CTPIPE_OK &&
           CT_CUDA(ct_inflate_cuda(exec, packed, packed_size, bytes, size, &is_whole)) ==
               CTPIPE_OK &&
           is_whole;
}

/* The device sums whole words, and the host what is left. */
static ctpipe_status find_crc(ct_exec *exec, const uint32_t *words, size_t size, uint32_t *crc) {
    uint32_t *sum = ct_scratch(exec, sizeof *sum), rest;
    if (!sum)
        return ct_failure(exec->error);
    CT_TRY(ct_fill(exec, sum, 0, sizeof *sum));
    if (size >= sizeof *words)
        CT_TRY(CT_CUDA(ct_crc32_cuda(exec, words, (int64_t)(size / sizeof *words), sum)));
    CT_TRY(ct_fetch(exec, crc, sum, sizeof *crc));
    CT_TRY(ct_fetch(exec, &rest, words + size / sizeof *words, size % sizeof *words));
    *crc = ct_crc32(*crc, &rest, size % sizeof *words);
    return CTPIPE_OK;
}

size_t ct_gunzip_device_bytes(int64_t packed_size, int64_t size) {
    if (size == 0 || (size_t)CT_MAX(packed_size, size) > CT_INFLATE_DEVICE_LIMIT)
        return 0;
    return (size_t)packed_size + CT_LOOKAHEAD +
           ct_inflate_device_scratch((size_t)packed_size, (size_t)size);
}

bool ct_gunzip_on_device(ct_exec *exec, const ct_gzip_source *source, void *bytes, int64_t size) {
    ct_member member;
    if (ct_gunzip_device_bytes(source->size, size) == 0 || !ct_member_peek(source, size, &member))
        return false;
    const struct ct_scratch_entry *mark = exec->scratch;
    uint32_t crc;
    bool is_whole = unpack(exec, source, &member, bytes, (size_t)size) &&
                    find_crc(exec, bytes, (size_t)size, &crc) == CTPIPE_OK && crc == member.crc;
    ct_scratch_release(exec, mark);
    return is_whole;
}
