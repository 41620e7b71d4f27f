/* What the test programs share. A helper that cannot do its job fails the running test. */
#ifndef CT_TESTS_SUPPORT_SUPPORT_H
#define CT_TESTS_SUPPORT_SUPPORT_H

#include "core/base/text.h"
#include "core/base/warnings.h"
#include "core/exec/exec.h"
#include "core/volume/grid.h"
#include "core/volume/view.h"

#include <ctpipe/ctpipe.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define TEST_SKIPPED 77

/* Fails with the error's message. */
#define assert_ok(status, error) test_assert_ok(status, error, __FILE__, __LINE__)
#define assert_contains(text, part) test_assert_contains(text, part, __FILE__, __LINE__)
void test_assert_ok(ctpipe_status status, const ctpipe_error *error, const char *file, int line);
void test_assert_contains(const char *text, const char *part, const char *file, int line);

/* Call first in main to be run on each device. Exits as skipped where CUDA is wanted and absent. */
void test_devices(void);
/* "cpu" or "cuda". */
const char *test_device(void);
/* A real scan below CTPIPE_TEST_DATA. Exits as skipped without it, so such tests get a program
 * of their own. */
const char *test_data(const char *relative_path);

/* Strings and memory from these live until the program ends. */
const char *test_format(const char *format, ...) CT_PRINTF(1);
void *test_memory(size_t bytes); /* cleared */
/* Frees `text`. */
const char *test_keep_text(ct_text *text);
/* Lines of "code: message". */
const char *test_warning_lines(const ct_warnings *warnings);
/* A new empty folder, removed when the program ends. */
const char *test_folder(void);
/* Call first in main, in a program that syncs thousands of small files. */
void test_folders_in_memory(void);
/* Makes the folders above the file, and returns `path`. */
const char *test_write(const char *path, const void *bytes, size_t size);
const char *test_write_text(const char *path, const char *text);
/* Followed by a zero byte; `size` may be NULL. */
const char *test_read(const char *path, size_t *size);
bool test_exists(const char *path);

/* The same numbers everywhere from the same seed. */
uint32_t test_random(uint64_t *seed);
double test_uniform(uint64_t *seed, double low, double high);

/* A cleared volume on ct_grid_make's grid at 1 mm. */
ctpipe_volume test_volume(ctpipe_type type, int64_t nx, int64_t ny, int64_t nz);
ctpipe_volume test_load(const char *path);
const char *test_save(const char *path, const ctpipe_volume *volume);

/* An exec on `device` whose buffers come poisoned and between guard bands, which are checked as
 * they go back. Freeing it releases the scratch and checks that nothing else is left. */
ct_exec *test_exec_new(const char *device, int threads, ct_simd simd);
void test_exec_free(ct_exec *exec);

/* What came out of test_apply. */
typedef struct test_outcome {
    ctpipe_error error;
    ctpipe_volume volumes[CTPIPE_ROLE_COUNT]; /* type CTPIPE_ABSENT where there is none */
    const char *warnings;                     /* lines of "code: message" */
    const char *results;                      /* lines of "1 percentiles.50=-12.5" */
    bool came_back_early;                     /* a volume left the device in mid-chain */
} test_outcome;

/* Runs a whole config, less its writers. Its paths are relative to the working folder. */
test_outcome test_run_config(ct_exec *exec, const char *config_text, const ctpipe_volume *image,
                             const ctpipe_volume *labels);

/* Runs `stages`, the YAML of a config's list ("[max, {clip: {min: 0}}]"), on test_device() with
 * guard bands. `labels` may be NULL. test_apply also asserts that it succeeded. */
test_outcome test_try(const char *stages, const ctpipe_volume *image, const ctpipe_volume *labels);
test_outcome test_apply(const char *stages, const ctpipe_volume *image,
                        const ctpipe_volume *labels);

typedef struct test_process {
    int status; /* the exit status, or 128 plus the signal */
    const char *out, *err;
} test_process;

/* Runs the program in `folder`: test_ctpipe(folder, "run", "config.yaml"). */
#define test_ctpipe(folder, ...)                                                                   \
    test_spawn(folder, (const char *[]){TEST_PROGRAM, __VA_ARGS__, NULL})
test_process test_spawn(const char *folder, const char *const *arguments);

#endif
