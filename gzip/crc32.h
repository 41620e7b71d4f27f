/* gzip's CRC-32 on a device. */
#ifndef CT_GZIP_CRC32_H
#define CT_GZIP_CRC32_H

#include "core/exec/exec.h"

/* `count` is not 0. `crc` is device memory that has been cleared. */
ctpipe_status ct_crc32_cuda(ct_exec *exec, const uint32_t *words, int64_t count, uint32_t *crc);

#endif
