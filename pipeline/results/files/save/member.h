/* What goes around the voxels in a file: its header and, if it is compressed, the start and end of
 * its one gzip member. */
#ifndef CT_PIPELINE_RESULTS_FILES_SAVE_MEMBER_H
#define CT_PIPELINE_RESULTS_FILES_SAVE_MEMBER_H

#include "pipeline/results/files/save.h"
#include "pipeline/results/files/save/packer.h"

/* The file, and what gzip's trailer needs to know of all that went into it. */
typedef struct ct_member {
    ct_outfile *file;
    ct_compression compression;
    uint32_t crc;
    uint64_t plain_bytes;
} ct_member;

ctpipe_status ct_member_start(ct_member *out, const uint8_t *header, size_t size, ct_packer *packer,
                              ctpipe_error *error);
/* Compresses and appends a few bytes, on the calling thread. */
ctpipe_status ct_member_add(ct_member *out, const uint8_t *bytes, size_t size, ct_packer *packer,
                            ctpipe_error *error);
/* Takes note of `size` plain bytes that the caller has compressed and appended itself. */
void ct_member_count(ct_member *out, uint32_t crc, size_t size);
ctpipe_status ct_member_end(const ct_member *out, ctpipe_error *error);

#endif
