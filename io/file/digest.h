/* A checksum in the making. */
#ifndef CT_IO_FILE_DIGEST_H
#define CT_IO_FILE_DIGEST_H

#include "io/file/file.h"

typedef struct ct_digest ct_digest;

/* NULL on failure; free it with ct_free. Wide vectors give the same checksum sooner. */
ct_digest *ct_digest_new(bool may_be_wide, ctpipe_error *error);
void ct_digest_add(ct_digest *digest, const void *bytes, size_t size);
ct_checksum ct_digest_result(ct_digest *digest);

#endif
