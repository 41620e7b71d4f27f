#include "core/base/text.h"
#include "io/formats/dicom/cache.h"
#include "io/formats/dicom/worker.h"

#include <string.h>

#define HEADERS_FOR_A_WORKER 256

typedef struct header_reader {
    ct_exec *exec;
    ct_arena *arena;
    const ct_dicom_query *query;
    ct_text keywords;         /* as the helper takes them */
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

static ctpipe_status take_payload(header_reader *self, ct_dicom_worker *worker,
                                  const ct_dicom_reply *reply, ct_dicom_header *header) {
    ctpipe_error *error = self->exec->error;
    size_t bytes = (size_t)reply->payload_bytes;
    if (bytes == 0)
        return CTPIPE_OK;
    char *payload = ct_arena_alloc(self->arena, bytes + 1, 1, error);
    if (!payload)
        return ct_failure(error);
    CT_TRY(ct_dicom_receive(self->exec, worker, payload, bytes));
    size_t count = CT_MIN((size_t)reply->frame_count, bytes / sizeof(ct_dicom_frame));
    header->storage.frame_count = (int64_t)count;
    header->frames = count > 0 ? (void *)payload : NULL;
    header->tags = payload + count * sizeof(ct_dicom_frame);
    return CTPIPE_OK;
}

static ctpipe_status take_reply(header_reader *self, ct_dicom_worker *worker,
                                ct_dicom_header *header) {
    ctpipe_error *error = self->exec->error;
    ct_dicom_reply reply;
    CT_TRY(ct_dicom_hear(self->exec, worker, &reply));
    if (reply.unknown_keyword > 0 && (size_t)reply.unknown_keyword <= self->query->keyword_count)
        return ct_fail(
            error, CTPIPE_ERROR_USAGE,
            "'%.80s' is not the keyword of a DICOM tag with text or numbers; write it as "
            "the standard does, such as SliceThickness or PatientID",
            self->query->keywords[reply.unknown_keyword - 1]);
    CT_TRY(take_payload(self, worker, &reply, header));
#define KEEP_TEXT(name, bytes)                                                                     \
    if (!(header->name = keep_text(self, reply.texts.name, self->previous.name)))                  \
        return ct_failure(error);
    CT_DICOM_TEXTS(KEEP_TEXT)
    header->instance_number = reply.instance_number;
    header->images_in_acquisition = reply.images_in_acquisition;
    header->number = reply.number;
    header->storage.pixel_offset = reply.pixel_offset;
    header->storage.flags = reply.flags;
    header->storage.layout = reply.layout;
    header->storage.padding = reply.padding;
    self->previous = *header;
    const char *problem = problem_of(&reply, header->storage.frame_count);
    return problem ? set_problem(self, header, problem) : CTPIPE_OK;
}

static ctpipe_status ask(header_reader *self, ct_dicom_worker *worker, ct_dicom_header *header) {
    ctpipe_error *error = self->exec->error;
#define CLEAR_TEXT(name, bytes) header->name = "";
    CT_DICOM_TEXTS(CLEAR_TEXT)
    const ct_dicom_call call = {CT_DICOM_ASK_HEADER, header->path, self->keywords.data,
                                .argument_bytes = self->keywords.length};
    return absorb(self, header, ct_dicom_send(worker, &call, error));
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

static ctpipe_status read_files(header_reader *self, ct_dicom_header **headers, size_t count) {
    ct_dicom_worker workers[CT_DICOM_MAX_WORKERS] = {0};
    size_t width =
        (size_t)ct_dicom_worker_count(ct_threads(self->exec), count, HEADERS_FOR_A_WORKER);
    ctpipe_status status = CTPIPE_OK;
    for (size_t i = 0; i < count + width && status == CTPIPE_OK; i++) {
        if (i >= width)
            status = hear(self, &workers[i % width], headers[i - width]);
        if (i < count && status == CTPIPE_OK)
            status = ask(self, &workers[i % width], headers[i]);
    }
    ct_dicom_stop(workers, CT_DICOM_MAX_WORKERS);
    return status;
}

ctpipe_status ct_dicom_read_headers(ct_exec *exec, ct_arena *arena, const ct_dicom_query *query,
                                    ct_dicom_header *headers, size_t count) {
    ct_dicom_header **unknown = ct_arena_alloc(arena, count, sizeof(void *), exec->error);
    ct_dicom_stamp *stamps = ct_arena_alloc(arena, count, sizeof *stamps, exec->error);
    if (!unknown || !stamps)
        return ct_failure(exec->error);
    size_t unknown_count = 0;
    for (size_t i = 0; i < count; i++) {
        CT_TRY(ct_poll(exec));
        if (!ct_dicom_cache_recall(query->cache, &headers[i], &stamps[i]))
            unknown[unknown_count++] = &headers[i];
    }
    header_reader self = {.exec = exec, .arena = arena, .query = query};
    for (size_t i = 0; i < query->keyword_count; i++)
        ct_text_append(&self.keywords, query->keywords[i], strlen(query->keywords[i]) + 1);
    ctpipe_status status = self.keywords.failed ? ct_fail_memory(exec->error)
                                                : read_files(&self, unknown, unknown_count);
    ct_text_free(&self.keywords);
    if (status == CTPIPE_OK && query->cache)
        ct_dicom_cache_note(query->cache, headers, stamps, count);
    return status;
}
