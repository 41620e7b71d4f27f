/* Batches to test with. A project is a folder with config.yaml, scans/ and, after a run, out/. */
#ifndef CT_TESTS_SUPPORT_BATCH_H
#define CT_TESTS_SUPPORT_BATCH_H

#include "pipeline/results/record/record.h"
#include "tests/support/support.h"

#include <stdio.h>
#include <sys/types.h>

/* Scans c000.nii.gz, c001.nii.gz and so on, each with voxels of its own. */
const char *batch_project(int scan_count, const char *stages);
/* `input` and `stages` are YAML; NULL for the input takes scans/. */
void batch_config(const char *project, const char *input, const char *stages);
/* Noise in the range of HU. `path` is below the project; so are those of the functions below. */
const char *batch_scan(const char *project, const char *path, int64_t width, int64_t depth,
                       uint64_t seed);
const char *batch_path(const char *project, const char *path);
bool batch_has(const char *project, const char *path);
/* Moves a file's time by some seconds. */
void batch_touch(const char *project, const char *path, int seconds);

ct_record batch_record(const char *project, const char *case_name);
/* Writes it as the record of its case. */
void batch_forge(const char *project, const ct_record *record);
/* The files below a folder, sorted, a line each. */
const char *batch_files(const char *project, const char *folder);
/* The same without the checksums in .ctpipe/written/ and the caches, which are no results. */
const char *batch_results(const char *project, const char *folder);
/* Every record in `folder` reads, and each `ok` one has its outputs, with their checksums. */
void batch_assert_truthful(const char *project, const char *folder);

/* Runs config.yaml on the CPU with more arguments or NULL, and checks counts and exit status. */
#define batch_run(project, done, skipped, failed, ...)                                             \
    batch_check(test_ctpipe(project, "run", "config.yaml", "--device", "cpu", __VA_ARGS__), done,  \
                skipped, failed, __FILE__, __LINE__)
test_process batch_check(test_process process, int done, int skipped, int failed, const char *file,
                         int line);

/* A run in the background, whose stderr can be followed. */
typedef struct batch_child {
    pid_t pid;
    FILE *log;
} batch_child;

/* `arguments` come after "run config.yaml --device cpu", and end with NULL. */
batch_child batch_start(const char *project, const char *const *arguments);
/* Reads on to a line with `part`; false at the end. */
bool batch_await(batch_child *child, const char *part);
/* Waits for its end; `err` is the rest of the log. */
test_process batch_finish(batch_child *child);

#endif
