/* Takes requests until the library closes the socket. */
#include "io/formats/dicom/helper/helper.h"

#include <gdcmTrace.h>

#include <csignal>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

namespace {

void send(const void *bytes, size_t size) {
    for (const char *at = static_cast<const char *>(bytes); size > 0;) {
        ssize_t count = write(STDIN_FILENO, at, size);
        if (count <= 0)
            _exit(1);
        at += count;
        size -= count;
    }
}

void serve(uint32_t kind, const helper::Request &request) {
#define ADDRESS(NAME, function) helper::function,
    static void (*const functions[])(const helper::Request &,
                                     helper::Answer &) = {CT_DICOM_REQUESTS(ADDRESS)};
    helper::Answer answer = {};
    try {
        functions[kind](request, answer);
    } catch (const std::runtime_error &cause) {
        helper::put(answer.reply.problem, cause.what());
    } catch (...) {
        helper::put(answer.reply.problem, "it is damaged: GDCM gave up on it");
    }
    answer.reply.payload_bytes =
        *answer.reply.problem ? 0 : static_cast<int64_t>(answer.payload.size());
    send(&answer.reply, sizeof answer.reply);
    send(answer.payload.data(), answer.reply.payload_bytes);
}

bool receive(std::string &text, int64_t size) {
    text.resize(size);
    return fread(&text[0], 1, text.size(), stdin) == text.size();
}

} // namespace

/* Takes the place of OpenJPEG's own, by which GDCM would start a thread on each of the machine's
 * cores for every slice. The library already runs as many helpers as it may use cores. */
extern "C" int opj_get_num_cpus() {
    return 1;
}

int main() {
    rlimit no_core = {0, 0};
    setrlimit(RLIMIT_CORE, &no_core);
    signal(SIGXFSZ, SIG_IGN); /* `ulimit -f` holds for files in memory too */
    /* Each slice's buffers would otherwise go back to the system, and come again as fresh pages. */
    mallopt(M_MMAP_THRESHOLD, 16 << 20);
    mallopt(M_TRIM_THRESHOLD, 16 << 20);
    gdcm::Trace::WarningOff();
    if (dup2(memfd_create("printed", 0), STDERR_FILENO) < 0)
        return 1;
    for (ct_dicom_request head; fread(&head, sizeof head, 1, stdin) == 1;) {
        if (head.protocol != CT_DICOM_PROTOCOL || head.kind >= CT_DICOM_REQUEST_COUNT)
            return CT_DICOM_EXIT_MISMATCH;
        helper::lift_limits();
        helper::Request request = {"", "", head.pixel_bytes};
        if (!receive(request.path, head.path_bytes) ||
            !receive(request.argument, head.argument_bytes) || ftruncate(STDERR_FILENO, 0) != 0 ||
            lseek(STDERR_FILENO, 0, SEEK_SET) != 0)
            return 1;
        serve(head.kind, request);
    }
    return 0;
}
