/* What the fuzz targets share. A target is a fuzz_<name>.c that defines the first two functions. */
#ifndef CT_TESTS_FUZZ_FUZZ_H
#define CT_TESTS_FUZZ_FUZZ_H

#include "tests/support/support.h"

/* Returns 0. It must free all it takes, which rules out test_memory and test_format. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
/* Calls fuzz_seed for each of the valid inputs that fuzzing starts from. */
void fuzz_make_seeds(void);

void fuzz_seed(const void *bytes, size_t size);
void fuzz_seed_text(const char *text);

/* Writes a file in a private folder and returns its path, which is the same for the same name. */
const char *fuzz_file(const char *name, const void *bytes, size_t size);
/* Aborts, so that the fuzzer keeps the input. */
#define fuzz_require(condition) fuzz_check(condition, #condition)
void fuzz_check(bool holds, const char *condition);

/* Opens and reads a scan under settings that `choice` picks, and checks what comes of it. */
void fuzz_read_scan(const char *path, unsigned choice);

#endif
