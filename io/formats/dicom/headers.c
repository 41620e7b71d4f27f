#include "core/base/text.h"
#include "io/formats/dicom/stack.h"
#include "io/formats/dicom/worker.h"

#include <string.h>

#define HEADERS_FOR_A_WORKER 256

typedef struct header_reader {
    ct_exec *exec;
    ct_arena *arena;
    ct_dicom_header previous; /* whose strings the next file is likely to share */
} header_reader;

/* Text that is not UTF-8 is taken for Latin-1, DICOM's usual other character set. */
static const char *keep_text(header_reader *self, const char *text, const char *previous) {
    bool is_latin_1 = !ct_is_utf8(text);
    char converted[2 * sizeof(ct_dicom_reply)], *end = converted;
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        bool is_wide = is_latin_1 && *at >= 0x80;
        if (is_wide)
            *end++ = (char)(0xc0 | *at >> 6);
        *end++ = (char)(is_wide ? *at & 0xbf : *at);
    }
    *end = '\0';
    if (strcmp(converted, previous) == 0)
        return previous;
    return ct_arena_copy(self->arena, converted, (size_t)(end - converted), self->exec->error);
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

static const char *problem_of(const ct_dicom_reply *reply) {
    if (*reply->problem)
        return reply->problem;
    if (!*reply->uid && reply->frame_count == 0)
        return "it is cut short, or belongs to no series";
    int64_t expected = ct_dicom_frame_bytes(&reply->layout) * reply->frame_count;
    bool is_plain = (reply->flags & CT_DICOM_IS_GREY) && reply->layout.bits_allocated % 8 == 0;
    if (reply->frame_count == 0 || reply->pixel_length < 0 || !is_plain)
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
    if (reply.frame_count > 0) {
        size_t count = (size_t)reply.frame_count;
        ct_dicom_frame *frames = ct_arena_alloc(self->arena, count, sizeof *frames, error);
        if (!frames)
            return ct_failure(error);
        CT_TRY(ct_dicom_receive(self->exec, worker, frames, count * sizeof *frames));
        header->frames = frames;
    }
    header->uid = keep_text(self, reply.uid, self->previous.uid);
    header->modality = keep_text(self, reply.modality, self->previous.modality);
    header->description = keep_text(self, reply.description, self->previous.description);
    if (!header->uid || !header->modality || !header->description)
        return ct_failure(error);
    header->number = reply.number;
    header->storage.pixel_offset = reply.pixel_offset;
    header->storage.frame_count = reply.frame_count;
    header->storage.flags = reply.flags;
    header->storage.layout = reply.layout;
    header->storage.padding = reply.padding;
    self->previous = *header;
    const char *problem = problem_of(&reply);
    return problem ? set_problem(self, header, problem) : CTPIPE_OK;
}

static ctpipe_status ask(header_reader *self, ct_dicom_worker *worker, ct_dicom_header *header) {
    ctpipe_error *error = self->exec->error;
    header->uid = header->modality = header->description = "";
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
    header_reader self = {exec, arena, {.uid = "", .modality = "", .description = ""}};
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
