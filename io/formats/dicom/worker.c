#include "io/formats/dicom/worker.h"

#include "core/base/memory.h"
#include "io/file/path.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define POLL_MILLISECONDS 100

static const char *const helper_names[] = {
    [CT_DICOM_GDCM_HELPER] = "ctpipe-dicom", [CT_DICOM_JPEG_HELPER] = "ctpipe-jpeg"};

int ct_dicom_worker_count(int threads, size_t file_count, size_t files_each) {
    return (int)CT_MIN(file_count / files_each + 1, (size_t)CT_MIN(threads, CT_DICOM_MAX_WORKERS));
}

/* The library's folder as the loader found it, and that of the file behind any links. Each ends in
 * a slash, or is empty. They are written once, on loading, because the loader's path may be
 * relative and the program may change its working folder before it reads a series. */
static char library_folders[2][PATH_MAX];

__attribute__((constructor)) static void note_library_folders(void) {
    Dl_info library;
    if (!dladdr(helper_names, &library) || !library.dli_fname)
        return;
    const char *own = library.dli_fname;
    char working[PATH_MAX] = "";
    if (own[0] == '/' || getcwd(working, sizeof working))
        if (snprintf(library_folders[0], PATH_MAX, "%s%s%s", working, *working ? "/" : "", own) >=
            PATH_MAX)
            library_folders[0][0] = '\0';
    if (!realpath(own, library_folders[1]))
        library_folders[1][0] = '\0';
    for (size_t i = 0; i < CT_COUNT(library_folders); i++)
        library_folders[i][ct_path_name(library_folders[i]) - library_folders[i]] = '\0';
}

/* Installed, it lies in ctpipe/ beside the library. In the build folder and in a Python wheel it
 * lies right beside it. */
static ctpipe_status find_helper(const char *helper_name, char path[PATH_MAX],
                                 ctpipe_error *error) {
    if (!CT_HAVE_DICOM)
        return ct_fail(error, CTPIPE_ERROR_INPUT,
                       "this build of ctpipe cannot read DICOM: install GDCM (libgdcm-dev on "
                       "Debian and Ubuntu) and build again with -DCTPIPE_DICOM=ON");
    static const char *const places[] = {"ctpipe/", ""};
    for (size_t i = 0; i < CT_COUNT(library_folders); i++)
        for (size_t k = 0; k < CT_COUNT(places) && *library_folders[i]; k++)
            if (snprintf(path, PATH_MAX, "%s%s%s", library_folders[i], places[k], helper_name) <
                    PATH_MAX &&
                access(path, X_OK) == 0)
                return CTPIPE_OK;
    return ct_fail(error, CTPIPE_ERROR_INPUT,
                   "reading DICOM needs the program %sctpipe/%s, which is missing: install "
                   "ctpipe again",
                   library_folders[1], helper_name);
}

/* In a process group of its own, so that Ctrl-C cancels a case and does not look like a crash. It
 * ends when its socket closes. Returns an errno value. */
static int spawn(char *path, int socket, posix_spawn_file_actions_t *actions,
                 ct_dicom_worker *worker) {
    posix_spawnattr_t attributes;
    int cause = posix_spawnattr_init(&attributes);
    if (cause != 0)
        return cause;
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK |
                                              POSIX_SPAWN_SETSIGDEF);
    cause = posix_spawn_file_actions_adddup2(actions, socket, STDIN_FILENO);
    if (cause == 0)
        cause = posix_spawn_file_actions_adddup2(actions, worker->pixel_file, CT_DICOM_PIXEL_FILE);
    for (int stream = STDOUT_FILENO; stream <= STDERR_FILENO && cause == 0; stream++)
        cause = posix_spawn_file_actions_addopen(actions, stream, "/dev/null", O_WRONLY, 0);
    if (cause == 0)
        cause = posix_spawn(&worker->process, path, actions, &attributes, (char *[]){path, NULL},
                            environ);
    posix_spawnattr_destroy(&attributes);
    return cause;
}

static ctpipe_status start(ct_dicom_worker *worker, ctpipe_error *error) {
    char path[PATH_MAX];
    CT_TRY(find_helper(helper_names[worker->program], path, error));
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return ct_fail_errno(error, CTPIPE_ERROR_INPUT, "start", path);
    posix_spawn_file_actions_t actions;
    ct_dicom_worker started = {0, ends[0], memfd_create("pixels", MFD_CLOEXEC), worker->program};
    int cause = started.pixel_file < 0 ? errno : posix_spawn_file_actions_init(&actions);
    if (cause == 0) {
        cause = spawn(path, ends[1], &actions, &started);
        posix_spawn_file_actions_destroy(&actions);
    }
    close(ends[1]);
    if (cause != 0) {
        close(started.socket);
        if (started.pixel_file >= 0)
            close(started.pixel_file);
        errno = cause;
        return ct_fail_errno(error, CTPIPE_ERROR_INPUT, "start", path);
    }
    *worker = started;
    return CTPIPE_OK;
}

/* Returns its wait status. One that is already dying keeps its own cause of death. */
static int stop(ct_dicom_worker *worker) {
    int status = 0;
    if (worker->process == 0)
        return status;
    kill(worker->process, SIGKILL);
    close(worker->socket);
    close(worker->pixel_file);
    while (waitpid(worker->process, &status, 0) < 0 && errno == EINTR)
        continue;
    worker->process = 0;
    return status;
}

void ct_dicom_stop(ct_dicom_worker *workers, int count) {
    for (int i = 0; i < count; i++)
        stop(&workers[i]);
}

static ctpipe_status explain_end(ct_dicom_worker *worker, ctpipe_error *error) {
    const int exit_of_loader = 127;
    const char *helper_name = helper_names[worker->program];
    int status = stop(worker);
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGPROF)
        return ct_fail_input(error, CT_CAUSE_BAD_HEADER,
                             "it is damaged: GDCM does not finish with it");
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL)
        return ct_fail_input(error, CT_CAUSE_CANNOT_READ, "%s was killed while reading it",
                             helper_name);
    if (WIFSIGNALED(status))
        return ct_fail_input(error, CT_CAUSE_CUT_SHORT,
                             "it is cut short or damaged: GDCM crashed on it (signal %d)",
                             WTERMSIG(status));
    if (WEXITSTATUS(status) == CT_DICOM_EXIT_MISMATCH || WEXITSTATUS(status) == exit_of_loader)
        return ct_fail(error, CTPIPE_ERROR_INPUT,
                       "%s is of another release or lacks GDCM's libraries: install ctpipe again",
                       helper_name);
    return ct_fail_input(error, CT_CAUSE_CANNOT_READ, "%s ended with status %d while reading it",
                         helper_name, WEXITSTATUS(status));
}

static ctpipe_status send_all(ct_dicom_worker *worker, const void *bytes, size_t size,
                              ctpipe_error *error) {
    for (size_t sent = 0; sent < size;) {
        ssize_t count = send(worker->socket, (const char *)bytes + sent, size - sent, MSG_NOSIGNAL);
        if (count < 0 && errno != EINTR)
            return explain_end(worker, error);
        sent += (size_t)CT_MAX(count, 0);
    }
    return CTPIPE_OK;
}

ctpipe_status ct_dicom_send(ct_dicom_worker *worker, const ct_dicom_call *call,
                            ctpipe_error *error) {
    if (worker->process == 0)
        CT_TRY(start(worker, error));
    size_t length = strnlen(call->path, PATH_MAX);
    ct_dicom_request request = {CT_DICOM_PROTOCOL, call->kind, (int64_t)length, call->pixel_bytes,
                                (int64_t)call->argument_bytes};
    char message[sizeof request + PATH_MAX];
    memcpy(mempcpy(message, &request, sizeof request), call->path, length);
    CT_TRY(send_all(worker, message, sizeof request + length, error));
    return send_all(worker, call->argument, call->argument_bytes, error);
}

ctpipe_status ct_dicom_ask(ct_dicom_worker *worker, uint32_t kind, const char *path,
                           int64_t pixel_bytes, ctpipe_error *error) {
    return ct_dicom_send(worker, &(ct_dicom_call){kind, path, .pixel_bytes = pixel_bytes}, error);
}

ctpipe_status ct_dicom_receive(ct_exec *exec, ct_dicom_worker *worker, void *bytes, size_t size) {
    for (size_t got = 0; got < size;) {
        CT_TRY(ct_poll(exec));
        ssize_t count = recv(worker->socket, (char *)bytes + got, size - got, MSG_DONTWAIT);
        if (count > 0)
            got += (size_t)count;
        else if (count < 0 && (errno == EAGAIN || errno == EINTR))
            poll(&(struct pollfd){.fd = worker->socket, .events = POLLIN}, 1, POLL_MILLISECONDS);
        else
            return explain_end(worker, exec->error);
    }
    return CTPIPE_OK;
}

ctpipe_status ct_dicom_take_pixels(ct_dicom_worker *worker, void *pixels, size_t size,
                                   ctpipe_error *error) {
    for (size_t got = 0; got < size;) {
        ssize_t count = pread(worker->pixel_file, (char *)pixels + got, size - got, (off_t)got);
        if (count <= 0)
            return explain_end(worker, error);
        got += (size_t)count;
    }
    return CTPIPE_OK;
}

ctpipe_status ct_dicom_hear(ct_exec *exec, ct_dicom_worker *worker, ct_dicom_reply *reply) {
    CT_TRY(ct_dicom_receive(exec, worker, reply, sizeof *reply));
    /* A corrupt file may have corrupted the helper. */
    reply->problem[sizeof reply->problem - 1] = '\0';
#define END_TEXT(name, bytes) reply->texts.name[(bytes)-1] = '\0';
    CT_DICOM_TEXTS(END_TEXT)
    if (reply->payload_bytes < 0 || reply->payload_bytes > CT_DICOM_MAX_PAYLOAD_BYTES ||
        reply->cause < 0 || reply->cause >= CT_CAUSE_COUNT)
        return explain_end(worker, exec->error);
    return CTPIPE_OK;
}

ctpipe_status ct_dicom_make_call(ct_exec *exec, ct_dicom_worker *worker, ct_arena *arena,
                                 ct_dicom_call *call) {
    ct_dicom_reply reply;
    CT_TRY(ct_dicom_send(worker, call, exec->error));
    CT_TRY(ct_dicom_hear(exec, worker, &reply));
    if (*reply.problem)
        return ct_fail_input(exec->error, (ct_cause)reply.cause, "%s", reply.problem);
    call->payload_bytes = (size_t)reply.payload_bytes;
    call->payload = ct_arena_alloc(arena, call->payload_bytes + 1, 1, exec->error);
    if (!call->payload)
        return ct_failure(exec->error);
    return ct_dicom_receive(exec, worker, call->payload, call->payload_bytes);
}
