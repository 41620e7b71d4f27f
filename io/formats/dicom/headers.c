#include "io/formats/dicom/stack.h"
#include "io/formats/dicom/worker.h"

#include <string.h>

#define HEADERS_FOR_A_WORKER 256

typedef struct header_reader {
    ct_exec *exec;
    ct_arena *arena;
    ct_dicom_header previous; /* whose strings the next file is likely to share */
} header_reader;

static const char *keep_text(header_reader *self, const char *text, const char *previous) {
    if (previous && strcmp(text, previous) == 0)
        return previous;
    return ct_arena_copy(self->arena, text, strlen(text), self->exec->error);
}

static ctpipe_status set_problem(header_reader *self, ct_dicom_header *header, const char *cause) {
    if (!header->problem)
        header->problem =
            ct_arena_printf(self->arena, self->exec->error, "%s: %s", header->path, cause);
    return header->problem ? CTPIPE_OK : ct_failure(self->exec->error);
}

/* Turns a worker's failure into the file's problem. */
static ctpipe_status absorb(header_reader *self, ct_dicom_header *header, ctpipe_status status) {
    if (status != CTPIPE_ERROR_INPUT)
        return status;
    ctpipe_error cause = *self->exec->error;
    self->exec->error->status = CTPIPE_OK;
    return set_problem(self, header, cause.message);
}

static const char *problem_of(const ct_dicom_reply *reply, int64_t frame_count) {
    if (*reply->problem)
        return reply->problem;
    if (!*reply->texts.uid && frame_count == 0)
        return "it is cut short, or belongs to no series";
    int64_t expected = ct_dicom_frame_bytes(&reply->layout) * frame_count;
    bool is_plain = (reply->flags & CT_DICOM_IS_GREY) && reply->layout.bits_allocated % 8 == 0;
    if (frame_count == 0 || reply->pixel_length < 0 || !is_plain)
        return NULL;
    /* Some writers pad, but a row's or a column's worth means that the header is wrong. */
    int64_t excess = reply->pixel_length - expected;
    int line = CT_MIN(reply->layout.rows, reply->layout.columns) * reply->layout.bits_allocated / 8;
    if (excess < 0 || excess >= CT_MAX(2, line))
        return "its pixel data does not have the size that its header gives";
    return NULL;
}

static ctpipe_status take_reply(header_reader *self, ct_dicom_worker *worker,
                                ct_dicom_header *header) {
    ctpipe_error *error = self->exec->error;
    ct_dicom_reply reply;
    CT_TRY(ct_dicom_hear(self->exec, worker, &reply));
    size_t count = (size_t)reply.payload_bytes / sizeof(ct_dicom_frame);
    if (count > 0) {
        ct_dicom_frame *frames = ct_arena_alloc(self->arena, count, sizeof *frames, error);
        if (!frames)
            return ct_failure(error);
        CT_TRY(ct_dicom_receive(self->exec, worker, frames, count * sizeof *frames));
        header->frames = frames;
    }
#define KEEP_TEXT(name, bytes)                                                                     \
    if (!(header->name = keep_text(self, reply.texts.name, self->previous.name)))                  \
        return ct_failure(error);
    CT_DICOM_TEXTS(KEEP_TEXT)
    header->instance_number = reply.instance_number;
    header->images_in_acquisition = reply.images_in_acquisition;
    header->number = reply.number;
    header->storage.pixel_offset = reply.pixel_offset;
    header->storage.frame_count = (int64_t)count;
    header->storage.flags = reply.flags;
    header->storage.layout = reply.layout;
    header->storage.padding = reply.padding;
    self->previous = *header;
    const char *problem = problem_of(&reply, (int64_t)count);
    return problem ? set_problem(self, header, problem) : CTPIPE_OK;
}

static ctpipe_status ask(header_reader *self, ct_dicom_worker *worker, ct_dicom_header *header) {
    ctpipe_error *error = self->exec->error;
#define CLEAR_TEXT(name, bytes) header->name = "";
    CT_DICOM_TEXTS(CLEAR_TEXT)
    /* A file that has no facts cannot be opened either, which the helper will say. */
    ct_file_facts facts;
    if (ct_file_stat(header->path, &facts, &(ctpipe_error){0}) == CTPIPE_OK)
        header->storage = (ct_dicom_storage){.file_bytes = facts.bytes, .mtime_ns = facts.mtime_ns};
    return absorb(self, header, ct_dicom_ask(worker, CT_DICOM_ASK_HEADER, header->path, 0, error));
}

static ctpipe_status hear(header_reader *self, ct_dicom_worker *worker, ct_dicom_header *header) {
    if (header->problem)
        return CTPIPE_OK;
    CT_TRY(absorb(self, header, take_reply(self, worker, header)));
    if (!header->problem || *header->uid)
        return CTPIPE_OK;
    /* The damage may lie past the tags that tell which series it spoils. */
    ctpipe_status status =
        ct_dicom_ask(worker, CT_DICOM_ASK_SERIES, header->path, 0, self->exec->error);
    return absorb(self, header, status == CTPIPE_OK ? take_reply(self, worker, header) : status);
}

ctpipe_status ct_dicom_read_headers(ct_exec *exec, ct_arena *arena, ct_dicom_header *headers,
                                    size_t count) {
    header_reader self = {.exec = exec, .arena = arena};
    ct_dicom_worker workers[CT_DICOM_MAX_WORKERS] = {0};
    size_t width = (size_t)ct_dicom_worker_count(ct_threads(exec), count, HEADERS_FOR_A_WORKER);
    ctpipe_status status = CTPIPE_OK;
    for (size_t i = 0; i < count + width && status == CTPIPE_OK; i++) {
        if (i >= width)
            status = hear(&self, &workers[i % width], &headers[i - width]);
        if (i < count && status == CTPIPE_OK)
            status = ask(&self, &workers[i % width], &headers[i]);
    }
    ct_dicom_stop(workers, CT_DICOM_MAX_WORKERS);
    return status;
}
