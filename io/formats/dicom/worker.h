/* A running helper program. It serves one thread at a time. */
#ifndef CT_IO_FORMATS_DICOM_WORKER_H
#define CT_IO_FORMATS_DICOM_WORKER_H

#include "core/exec/exec.h"
#include "io/formats/dicom/protocol.h"

#include <sys/types.h>

#define CT_DICOM_MAX_WORKERS 16

typedef enum ct_dicom_program { CT_DICOM_GDCM_HELPER, CT_DICOM_JPEG_HELPER } ct_dicom_program;

/* Starts as {0}, but for `program`. CTPIPE_ERROR_INPUT from these functions is a cause that names
 * no file; the worker has then been stopped, and the next request starts it again. */
typedef struct ct_dicom_worker {
    pid_t process; /* 0 while it is not running */
    int socket, pixel_file;
    ct_dicom_program program;
} ct_dicom_worker;

/* How many are worth starting, when starting one takes as long as `files_each` files do. */
int ct_dicom_worker_count(int threads, size_t file_count, size_t files_each);
/* Does not wait for the answer. */
ctpipe_status ct_dicom_ask(ct_dicom_worker *worker, uint32_t kind, const char *path,
                           int64_t pixel_bytes, ctpipe_error *error);
ctpipe_status ct_dicom_hear(ct_exec *exec, ct_dicom_worker *worker, ct_dicom_reply *reply);
/* What follows a reply. */
ctpipe_status ct_dicom_receive(ct_exec *exec, ct_dicom_worker *worker, void *bytes, size_t size);
/* What a PIXELS request has left. */
ctpipe_status ct_dicom_take_pixels(ct_dicom_worker *worker, void *pixels, size_t size,
                                   ctpipe_error *error);
void ct_dicom_stop(ct_dicom_worker *workers, int count);

/* Any request, from its start to its end. */
typedef struct ct_dicom_call {
    uint32_t kind;
    const char *path;
    const void *argument;
    size_t argument_bytes;
    int64_t pixel_bytes;
    /* The answer: it lives in the arena, and a zero byte follows it. */
    void *payload;
    size_t payload_bytes;
} ct_dicom_call;

/* As ct_dicom_ask, for a request with an argument. */
ctpipe_status ct_dicom_send(ct_dicom_worker *worker, const ct_dicom_call *call,
                            ctpipe_error *error);
/* A reply's `problem` becomes CTPIPE_ERROR_INPUT too, with its cause. The worker runs on. */
ctpipe_status ct_dicom_make_call(ct_exec *exec, ct_dicom_worker *worker, ct_arena *arena,
                                 ct_dicom_call *call);

#endif
