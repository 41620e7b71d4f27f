/* Where the packed bytes come from, so that gzip/ need know nothing of files. */
#ifndef CT_GZIP_SOURCE_H
#define CT_GZIP_SOURCE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct ct_gzip_source {
    int64_t size;
    /* Gives the next bytes, one call at a time from any thread. `got` is short of `size` only at
     * the end. False if they cannot be read. */
    bool (*read)(void *context, void *bytes, size_t size, size_t *got);
    /* Gives bytes from anywhere, and leaves `read` where it is. False unless all of them came. */
    bool (*peek)(void *context, int64_t offset, void *bytes, size_t size);
    void *context;
} ct_gzip_source;

#endif
