/* Hands each request to its function. */
#include "io/formats/dicom/helper/helper.h"

#include <gdcmTrace.h>

#include <sys/mman.h>
#include <unistd.h>

namespace {

void serve(const ct_dicom_request *head, const char *path, const char *argument) {
#define ADDRESS(NAME, function) helper::function,
    static void (*const functions[])(const helper::Request &,
                                     helper::Answer &) = {CT_DICOM_REQUESTS(ADDRESS)};
    if (ftruncate(STDERR_FILENO, 0) != 0 || lseek(STDERR_FILENO, 0, SEEK_SET) != 0)
        _exit(1);
    helper::Answer answer = {};
    try {
        functions[head->kind](
            {path, std::string(argument, head->argument_bytes), head->pixel_bytes}, answer);
    } catch (const helper::Problem &problem) {
        answer.reply.cause = problem.cause;
        helper::put(answer.reply.problem, problem.what());
    } catch (...) {
        answer.reply.cause = CT_CAUSE_BAD_HEADER;
        helper::put(answer.reply.problem, "it is damaged: GDCM gave up on it");
    }
    answer.reply.payload_bytes =
        *answer.reply.problem ? 0 : static_cast<int64_t>(answer.payload.size());
    ct_dicom_send_reply(&answer.reply, answer.payload.data());
    helper::lift_limits();
}

} // namespace

/* Takes the place of OpenJPEG's own, by which GDCM would start a thread on each of the machine's
 * cores for every slice. The library already runs as many helpers as it may use cores. */
extern "C" int opj_get_num_cpus() {
    return 1;
}

int main() {
    gdcm::Trace::WarningOff();
    if (dup2(memfd_create("printed", 0), STDERR_FILENO) < 0)
        return 1;
    return ct_dicom_serve(serve);
}
