/* With libFuzzer, this writes a target's seeds into the folder CTPIPE_FUZZ_SEEDS. Without, it is a
 * test that runs the target on the files it is given, or on its seeds, whole and damaged. */
#include "tests/fuzz/fuzz.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

void fuzz_check(bool holds, const char *condition) {
    if (holds)
        return;
    fprintf(stderr, "does not hold: %s\n", condition);
    abort();
}

static const char *path_of(const char *name) {
    static const char *folder, *paths[16];
    if (!folder)
        folder = test_folder();
    size_t i = 0;
    while (i < CT_COUNT(paths) - 1 && paths[i] && strcmp(paths[i] + strlen(folder) + 1, name) != 0)
        i++;
    fuzz_require(i < CT_COUNT(paths) - 1);
    if (!paths[i])
        paths[i] = test_write_text(test_format("%s/%s", folder, name), "");
    return paths[i];
}

/* Truncating to 0 would make some file systems flush each time. */
const char *fuzz_file(const char *name, const void *bytes, size_t size) {
    const char *path = path_of(name);
    int file = open(path, O_WRONLY);
    fuzz_require(file >= 0 && write(file, bytes, size) == (ssize_t)size);
    fuzz_require(ftruncate(file, (off_t)size) == 0 && close(file) == 0);
    return path;
}

void fuzz_seed_text(const char *text) {
    fuzz_seed(text, strlen(text));
}

#if FUZZ_WITH_LIBFUZZER

void fuzz_seed(const void *bytes, size_t size) {
    static int count;
    test_write(test_format("%s/seed%d", getenv("CTPIPE_FUZZ_SEEDS"), count++), bytes, size);
}

int LLVMFuzzerInitialize(int *count, char ***arguments) {
    if (getenv("CTPIPE_FUZZ_SEEDS"))
        fuzz_make_seeds();
    return 0;
}

#else

void fuzz_seed(const void *bytes, size_t size) {
    LLVMFuzzerTestOneInput(bytes, size);
    uint8_t *damaged = test_memory(size + 1);
    uint64_t seed = size;
    for (int round = 0; round < 40 && size > 0; round++) {
        LLVMFuzzerTestOneInput(bytes, test_random(&seed) % size);
        memcpy(damaged, bytes, size);
        size_t at = test_random(&seed) % size;
        damaged[at] = (uint8_t)test_random(&seed);
        LLVMFuzzerTestOneInput(damaged, size);
    }
}

int main(int count, char **arguments) {
    if (count == 1)
        fuzz_make_seeds();
    for (int i = 1; i < count; i++) {
        size_t size;
        const char *bytes = test_read(arguments[i], &size);
        LLVMFuzzerTestOneInput((const uint8_t *)bytes, size);
    }
    return 0;
}

#endif
