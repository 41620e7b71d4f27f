#include "pipeline/results/files/save/member.h"

#include <zlib.h>

void ct_member_count(ct_member *out, uint32_t crc, size_t size) {
    out->crc = (uint32_t)crc32_combine(out->crc, crc, (z_off_t)size);
    out->plain_bytes += size;
}

ctpipe_status ct_member_add(ct_member *out, const uint8_t *bytes, size_t size, ct_packer *packer,
                            ctpipe_error *error) {
    for (size_t done = 0; done < size; done += CT_SMALL_CHUNK) {
        size_t part = CT_MIN(size - done, CT_SMALL_CHUNK);
        size_t packed = ct_compress_small(bytes + done, part, 0, packer->packed, packer->workspace);
        CT_TRY(ct_outfile_append(out->file, packer->packed, packed, error));
    }
    ct_member_count(out, ct_crc32(0, bytes, size), size);
    return CTPIPE_OK;
}

ctpipe_status ct_member_start(ct_member *out, const uint8_t *header, size_t size, ct_packer *packer,
                              ctpipe_error *error) {
    if (out->compression == CT_COMPRESSION_NONE)
        return ct_outfile_append(out->file, header, size, error);
    /* No name and no time: the same voxels give the same file. */
    static const uint8_t gzip_header[] = {0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 3};
    CT_TRY(ct_outfile_append(out->file, gzip_header, sizeof gzip_header, error));
    return ct_member_add(out, header, size, packer, error);
}

ctpipe_status ct_member_end(const ct_member *out, ctpipe_error *error) {
    if (out->compression == CT_COMPRESSION_NONE)
        return CTPIPE_OK;
    uint8_t trailer[10] = {CT_COMPRESS_END};
    uint64_t crc_and_length = out->crc | out->plain_bytes << 32; /* the length wraps at 4 GiB */
    for (int i = 0; i < 8; i++)
        trailer[2 + i] = (uint8_t)(crc_and_length >> 8 * i);
    return ct_outfile_append(out->file, trailer, sizeof trailer, error);
}
