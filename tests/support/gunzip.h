/* Gzip files of many makes, packed by zlib, and gzip/gunzip.h held against zlib's reading of them.
 */
#ifndef CT_TESTS_SUPPORT_GUNZIP_H
#define CT_TESTS_SUPPORT_GUNZIP_H

#include "tests/support/scan_files.h"

typedef enum test_content {
    TEST_TISSUE,  /* noisy int16 */
    TEST_FLOATS,  /* next to no matches */
    TEST_RUNS,    /* long matches, at every short distance */
    TEST_SKEWED,  /* bytes so uneven that their words reach 15 bits */
    TEST_NOISE,   /* ends up in stored blocks */
    TEST_MIXTURE, /* stretches of all those, and copies from a whole window back */
    TEST_CONTENT_COUNT
} test_content;

test_bytes test_content_bytes(test_content content, size_t size);

/* zlib's parameters; `memory` is its memLevel, which sets the length of blocks. */
typedef struct test_packing {
    int level, strategy, memory;
    int flush;
    size_t flush_every; /* 0: never */
} test_packing;

test_bytes test_pack(test_bytes plain, test_packing packing);

typedef struct test_unpacking {
    bool by_zlib, in_pieces; /* who took the file as exactly one whole member */
    double guessed;          /* the share of it that was decoded from guessed starts */
} test_unpacking;

/* `path` holds `packed`. Aborts if ct_gunzip takes what zlib does not, or gives other bytes. A
 * `piece_bytes` of 0 runs it as the product does; with any other it persists. Keeps no memory. */
test_unpacking test_unpack(ct_exec *exec, const char *path, const uint8_t *packed, size_t size,
                           size_t piece_bytes);

#endif
