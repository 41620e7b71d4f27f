#include "tests/support/batch.h"

#include "core/base/text.h"
#include "core/volume/volume.h"
#include "io/file/path.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static ct_arena kept;

const char *batch_path(const char *project, const char *path) {
    return test_format("%s/%s", project, path);
}

bool batch_has(const char *project, const char *path) {
    return test_exists(batch_path(project, path));
}

void batch_config(const char *project, const char *input, const char *stages) {
    test_write_text(
        batch_path(project, "config.yaml"),
        test_format("input: %s\noutput: out\nstages: %s\n", input ? input : "scans", stages));
}

const char *batch_scan(const char *project, const char *path, int64_t width, int64_t depth,
                       uint64_t seed) {
    ctpipe_volume volume = test_volume(CTPIPE_INT16, width, width, depth);
    int16_t *voxels = volume.voxels;
    for (int64_t i = 0; i < width * width * depth; i++)
        voxels[i] = (int16_t)((int)(test_random(&seed) % 2048) - 1024);
    return test_save(batch_path(project, path), &volume);
}

const char *batch_project(int scan_count, const char *stages) {
    const char *project = test_folder();
    for (int i = 0; i < scan_count; i++)
        batch_scan(project, test_format("scans/c%03d.nii.gz", i), 9, 5, (uint64_t)i + 1);
    batch_config(project, NULL, stages);
    return project;
}

void batch_touch(const char *project, const char *path, int seconds) {
    struct stat facts;
    assert_int_equal(stat(batch_path(project, path), &facts), 0);
    facts.st_mtim.tv_sec += seconds;
    struct timespec times[2] = {facts.st_atim, facts.st_mtim};
    assert_int_equal(utimensat(AT_FDCWD, batch_path(project, path), times, 0), 0);
}

static const char *record_path(const char *project, const char *case_name) {
    return test_format("%s/out/records/%s.json", project, case_name);
}

ct_record batch_record(const char *project, const char *case_name) {
    ct_record record;
    ctpipe_error error;
    assert_ok(ct_record_load(&kept, record_path(project, case_name), &record, &error), &error);
    return record;
}

void batch_forge(const char *project, const ct_record *record) {
    char *text;
    ctpipe_error error;
    assert_ok(ct_record_format(record, &text, &error), &error);
    test_write_text(record_path(project, record->name), text);
    ct_free(text);
}

static void list_files(ct_arena *arena, const char *folder, const char *prefix, ct_text *listing) {
    char **names;
    size_t count;
    ctpipe_error error;
    assert_ok(ct_list_folder(arena, folder, &names, &count, &error), &error);
    for (size_t i = 0; i < count; i++) {
        const char *path = ct_path_join(arena, folder, names[i], &error);
        if (ct_is_folder(path))
            list_files(arena, path, ct_arena_printf(arena, &error, "%s%s/", prefix, names[i]),
                       listing);
        else
            ct_text_printf(listing, "%s%s\n", prefix, names[i]);
    }
}

const char *batch_files(const char *project, const char *folder) {
    ct_arena arena = {0};
    ct_text listing = {0};
    list_files(&arena, batch_path(project, folder), "", &listing);
    ct_arena_free(&arena);
    return test_keep_text(&listing);
}

const char *batch_results(const char *project, const char *folder) {
    ct_text listing = {0};
    for (const char *line = batch_files(project, folder); *line;) {
        size_t length = strcspn(line, "\n") + 1;
        if (!memmem(line, length, "written/", strlen("written/")) &&
            !memmem(line, length, "cache/", strlen("cache/")))
            ct_text_append(&listing, line, length);
        line += length;
    }
    return test_keep_text(&listing);
}

void batch_assert_truthful(const char *project, const char *folder) {
    const char *out = batch_path(project, folder);
    ct_arena arena = {0};
    ctpipe_error error;
    char **paths;
    size_t count;
    assert_ok(ct_record_list(&arena, out, &paths, &count, &error), &error);
    for (size_t i = 0; i < count; i++) {
        ct_record record;
        assert_ok(ct_record_load(&arena, paths[i], &record, &error), &error);
        for (size_t k = 0; record.status == CT_RECORD_OK && k < record.output_count; k++) {
            const ct_file_facts *recorded = &record.outputs[k].facts;
            ct_file_facts present;
            const char *path = ct_path_join(&arena, out, recorded->path, &error);
            assert_ok(ct_file_checksum(path, &present, &error), &error);
            assert_string_equal(present.checksum.text, recorded->checksum.text);
        }
    }
    ct_arena_free(&arena);
}

test_process batch_check(test_process process, int done, int skipped, int failed, const char *file,
                         int line) {
    const char *log = test_format("\n%s", process.err);
    test_assert_contains(log, test_format("\n%d done, %d skipped", done, skipped), file, line);
    test_assert_contains(log, test_format(", %d failed in ", failed), file, line);
    test_assert_contains(test_format("exit %d after%s", process.status, log),
                         test_format("exit %d after", failed > 0), file, line);
    return process;
}

batch_child batch_start(const char *project, const char *const *arguments) {
    const char *words[16] = {TEST_PROGRAM, "run", "config.yaml", "--device", "cpu"};
    for (size_t i = 0; arguments && arguments[i]; i++)
        words[5 + i] = arguments[i];
    int ends[2];
    assert_int_equal(pipe2(ends, O_CLOEXEC), 0);
    pid_t pid = fork();
    if (pid == 0) {
        if (chdir(project) == 0 && dup2(ends[1], STDERR_FILENO) >= 0)
            execv(words[0], (char *const *)words);
        _exit(127);
    }
    assert_true(pid > 0);
    close(ends[1]);
    return (batch_child){pid, fdopen(ends[0], "r")};
}

bool batch_await(batch_child *child, const char *part) {
    for (char line[4096]; fgets(line, sizeof line, child->log);)
        if (strstr(line, part))
            return true;
    return false;
}

test_process batch_finish(batch_child *child) {
    ct_text rest = {0};
    for (char line[4096]; fgets(line, sizeof line, child->log);)
        ct_text_add(&rest, line);
    fclose(child->log);
    int status;
    assert_int_equal(waitpid(child->pid, &status, 0), child->pid);
    return (test_process){WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), "",
                          test_keep_text(&rest)};
}
