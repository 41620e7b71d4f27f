/* The file is cut into parts of CT_DECODERS pieces. A worker reads a part, guesses where a block
 * starts in each piece, decodes from there, expands the tokens and hands the bytes over. Reading,
 * expanding and handing over each go in file order, so workers take turns at them.
 *
 * No guess is trusted. One decoder, the "lead", has come all the way from the header. It jumps to
 * a piece's end only when it stands on that piece's start, and decodes all else by itself. */
#include "gzip/gunzip.h"

#include "gzip/compress.h"
#include "gzip/inflate/decode.h"
#include "gzip/inflate/search.h"
#include "gzip/member.h"

#include <pthread.h>

enum {
    PIECE_BYTES = 192 * 1024,
    MOST_WORKERS = 6,       /* more would only wait for their turns */
    HOT_BYTES = 128 * 1024, /* handed over at a time, to stay in a core's own cache */
    LEAD_TOKENS = 4096,
    SMALLEST_FILE = 1 << 20,
    HIGHEST_RATIO = 8, /* beyond it most matches are long, and the general reader does as well */
};

typedef enum stage { READING, EXPANDING, HANDING_OVER, STAGE_COUNT } stage;

typedef struct sizes {
    size_t part;
    size_t overlap;      /* of the next part, in which the last piece ends its block */
    size_t piece_tokens; /* the lead finishes a piece that has more */
    size_t output;       /* a part that has more is handed over in several goes */
} sizes;

typedef struct job {
    ct_exec *exec;
    ct_gunzip_request *request;
    ct_member member;
    sizes sizes;
    int64_t parts;
    struct worker *workers[MOST_WORKERS];

    pthread_mutex_t lock;
    pthread_cond_t changed;
    int64_t parts_begun, turn[STAGE_COUNT];
    bool failed;

    /* Each group belongs to whoever has that stage's turn. */
    uint8_t *overlap;

    ct_decoder lead; /* its position counts from the part whose turn it is */
    ct_token lead_tokens[LEAD_TOKENS];
    uint8_t window[CT_DEFLATE_WINDOW];
    size_t history;

    int64_t size;
    uint32_t crc;
} job;

typedef struct worker {
    job *job;
    int64_t part;
    size_t limit; /* the position where its input ends */
    int piece_count;
    size_t starts[CT_DECODERS];
    ct_decoder decoders[CT_DECODERS];
    ct_expansion expansion;
    uint8_t *input, *output;
    ct_token tokens[];
} worker;

/* ---- Turns ---- */

static bool is_waiting(const worker *w, stage at) {
    return w->job->turn[at] != w->part && !w->job->failed;
}

/* False once any worker has failed. */
static bool await_turn(const worker *w, stage at) {
    job *j = w->job;
    pthread_mutex_lock(&j->lock);
    for (bool prepares = j->request->prepare; prepares && is_waiting(w, at);) {
        pthread_mutex_unlock(&j->lock);
        prepares = j->request->prepare(j->request->context);
        pthread_mutex_lock(&j->lock);
    }
    while (is_waiting(w, at))
        pthread_cond_wait(&j->changed, &j->lock);
    bool goes_on = !j->failed;
    pthread_mutex_unlock(&j->lock);
    return goes_on;
}

static void end_turn(job *j, stage at) {
    pthread_mutex_lock(&j->lock);
    j->turn[at]++;
    pthread_mutex_unlock(&j->lock);
    pthread_cond_broadcast(&j->changed);
}

static void fail(job *j) {
    pthread_mutex_lock(&j->lock);
    j->failed = true;
    pthread_mutex_unlock(&j->lock);
    pthread_cond_broadcast(&j->changed);
}

static bool claim_part(job *j, int64_t *part) {
    pthread_mutex_lock(&j->lock);
    *part = j->parts_begun++;
    bool is_needed = *part < j->parts && !j->failed;
    pthread_mutex_unlock(&j->lock);
    return is_needed;
}

/* ---- One part ---- */

static size_t carried_bytes(const sizes *s) {
    return s->overlap + CT_LOOKAHEAD;
}

/* The part's bytes up to the end of the stream. */
static int64_t bytes_left(const worker *w) {
    return w->job->member.end - w->part * (int64_t)w->job->sizes.part;
}

static bool read_part(worker *w) {
    job *j = w->job;
    size_t carried = carried_bytes(&j->sizes), kept = w->part > 0 ? carried : 0, got;
    size_t wanted = j->sizes.part + carried - kept;
    const ct_gzip_source *source = &j->request->source;
    memcpy(w->input, j->overlap, kept);
    if (!source->read(source->context, w->input + kept, wanted, &got))
        return false;
    memset(w->input + kept + got, 0, wanted - got);
    memcpy(j->overlap, w->input + j->sizes.part, carried);
    w->limit = 8 * (size_t)CT_MIN(bytes_left(w), (int64_t)(j->sizes.part + j->sizes.overlap));
    return true;
}

static ct_token *tokens_of(worker *w, int piece) {
    return w->tokens + (size_t)piece * w->job->sizes.piece_tokens;
}

static void decode_pieces(worker *w) {
    const job *j = w->job;
    size_t end = CT_MIN(8 * j->sizes.part, w->limit);
    w->piece_count = 0;
    for (size_t i = 0; i < CT_DECODERS; i++) {
        size_t from = end * i / CT_DECODERS, to = end * (i + 1) / CT_DECODERS;
        size_t start = w->part == 0 && i == 0 ? 8 * (size_t)j->member.begin
                                              : ct_find_block(j->exec->simd, w->input, from, to);
        if (start < to)
            w->starts[w->piece_count++] = start;
    }
    for (int i = 0; i < w->piece_count; i++) {
        ct_decoder *d = &w->decoders[i];
        d->state = CT_BETWEEN_BLOCKS;
        d->position = w->starts[i];
        d->goal = i + 1 < w->piece_count ? w->starts[i + 1] : end;
        d->next = tokens_of(w, i);
        d->end = tokens_of(w, i + 1);
    }
    ct_decode(j->exec->simd, w->decoders, w->piece_count, w->input, w->limit);
}

static bool hand_over(worker *w) {
    job *j = w->job;
    size_t size = (size_t)(w->expansion.next - w->output);
    if (!await_turn(w, HANDING_OVER) || ct_cancelled(j->exec))
        return false;
    j->size += (int64_t)size;
    bool goes_on = j->size <= j->request->size;
    for (size_t at = 0; goes_on && at < size; at += HOT_BYTES) {
        size_t length = CT_MIN(size - at, HOT_BYTES);
        j->crc = ct_crc32(j->crc, w->output + at, length);
        goes_on = j->request->take(j->request->context, w->output + at, length);
    }
    return goes_on;
}

static void keep_window(const worker *w) {
    memcpy(w->job->window, w->expansion.next - CT_DEFLATE_WINDOW, CT_DEFLATE_WINDOW);
    w->job->history = w->expansion.history;
}

static void begin_output(worker *w) {
    memcpy(w->output - CT_DEFLATE_WINDOW, w->job->window, CT_DEFLATE_WINDOW);
    w->expansion = (ct_expansion){w->output, w->output + w->job->sizes.output, w->job->history};
}

static bool expand(worker *w, const ct_token *token, const ct_token *end) {
    while ((token = ct_expand(token, end, w->input, &w->expansion)) != end) {
        if (!token)
            return false;
        keep_window(w);
        if (!hand_over(w))
            return false;
        begin_output(w);
    }
    return true;
}

static bool lead_to(worker *w, size_t goal) {
    job *j = w->job;
    ct_decoder *lead = &j->lead;
    lead->goal = goal;
    lead->end = j->lead_tokens + LEAD_TOKENS;
    do {
        lead->next = j->lead_tokens;
        ct_decode(j->exec->simd, lead, 1, w->input, w->limit);
        if (lead->state == CT_BROKEN || !expand(w, j->lead_tokens, lead->next))
            return false;
    } while (lead->end - lead->next < CT_STEP_TOKENS);
    return true;
}

/* Stored data and very long blocks leave all to the lead, which is no faster than the general
 * reader. Starting again is cheap only early on. */
static bool is_worthwhile(const worker *w) {
    const job *j = w->job;
    int64_t passed = (w->part + 1) * (int64_t)j->sizes.part;
    return j->request->persists || (w->part > 0 && passed > j->member.end / 8) ||
           j->request->bytes_guessed > passed / 2;
}

static bool expand_part(worker *w) {
    job *j = w->job;
    ct_decoder *lead = &j->lead;
    begin_output(w);
    for (int i = 0; i < w->piece_count; i++) {
        if (!lead_to(w, w->starts[i]))
            return false;
        if (lead->state != CT_BETWEEN_BLOCKS || lead->position != w->starts[i])
            continue;
        *lead = w->decoders[i];
        j->request->bytes_guessed += (int64_t)(lead->position - w->starts[i]) / 8;
        if (!expand(w, tokens_of(w, i), lead->next))
            return false;
    }
    if (!lead_to(w, 8 * j->sizes.part))
        return false;
    keep_window(w);
    bool has_ended = lead->state == CT_AFTER_LAST_BLOCK;
    if (has_ended ? (int64_t)(lead->position + 7) / 8 != bytes_left(w) : w->part + 1 == j->parts)
        return false;
    lead->position -= 8 * j->sizes.part;
    return has_ended || is_worthwhile(w);
}

static bool do_part(worker *w) {
    if (!await_turn(w, READING) || !read_part(w))
        return false;
    end_turn(w->job, READING);
    decode_pieces(w);
    if (!await_turn(w, EXPANDING) || !expand_part(w))
        return false;
    end_turn(w->job, EXPANDING);
    if (!hand_over(w))
        return false;
    end_turn(w->job, HANDING_OVER);
    return true;
}

static void lay_out(worker *w, job *j, int64_t part) {
    w->job = j;
    w->part = part;
    w->input = (uint8_t *)tokens_of(w, CT_DECODERS);
    w->output = w->input + j->sizes.part + carried_bytes(&j->sizes) + CT_DEFLATE_WINDOW;
    for (int i = 0; i < CT_DECODERS; i++)
        w->decoders[i].codes.are_fixed = false;
}

/* A worker that gets no thread until late finds no part left, and never touches its memory. */
static void work(void *context, int64_t begin, int64_t end, int thread) {
    job *j = context;
    worker *w = j->workers[begin];
    for (int64_t part; claim_part(j, &part);) {
        lay_out(w, j, part);
        if (!do_part(w))
            fail(j);
    }
}

/* ---- The whole file ---- */

/* With the default, a worker's memory just fits four huge pages. */
static sizes sizes_for(size_t piece) {
    return (sizes){.part = CT_DECODERS * piece,
                   .overlap = piece * 2 / 3,
                   .piece_tokens = piece + CT_STEP_TOKENS,
                   .output = 12 * piece};
}

static size_t worker_bytes(const sizes *s) {
    return sizeof(worker) + CT_DECODERS * s->piece_tokens * sizeof(ct_token) + s->part +
           carried_bytes(s) + CT_DEFLATE_WINDOW + s->output + CT_EXPAND_SLACK;
}

static bool run(job *j) {
    int count = (int)CT_MIN(CT_MIN(ct_threads(j->exec), MOST_WORKERS), j->parts);
    for (int i = 0; i < count; i++)
        if (!(j->workers[i] = ct_host_scratch(j->exec, worker_bytes(&j->sizes))))
            return false;
    pthread_mutex_init(&j->lock, NULL);
    pthread_cond_init(&j->changed, NULL);
    ctpipe_status status = ct_parallel(j->exec, count, 1, work, j);
    pthread_cond_destroy(&j->changed);
    pthread_mutex_destroy(&j->lock);
    return status == CTPIPE_OK && !j->failed && j->size == j->request->size &&
           j->crc == j->member.crc;
}

bool ct_gunzip_suits(int64_t packed_size, int64_t size) {
    return __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ && packed_size >= SMALLEST_FILE &&
           size / HIGHEST_RATIO <= packed_size;
}

size_t ct_gunzip_bytes(int64_t packed_size) {
    sizes s = sizes_for(PIECE_BYTES);
    size_t workers = CT_MIN((size_t)packed_size / s.part + 1, MOST_WORKERS);
    return sizeof(job) + carried_bytes(&s) + workers * (worker_bytes(&s) / CT_MIB + 1) * CT_MIB;
}

bool ct_gunzip(ct_exec *exec, ct_gunzip_request *request) {
    ct_member member;
    request->bytes_guessed = 0;
    if (!ct_member_peek(&request->source, request->size, &member))
        return false;
    sizes s = sizes_for(request->piece_bytes ? request->piece_bytes : PIECE_BYTES);
    job *j = ct_alloc(1, sizeof *j + carried_bytes(&s), exec->error);
    if (!j)
        return false;
    j->exec = exec;
    j->request = request;
    j->member = member;
    j->sizes = s;
    j->parts = (member.end - 1) / (int64_t)s.part + 1;
    j->overlap = (uint8_t *)(j + 1);
    j->lead.position = 8 * (size_t)member.begin;
    const struct ct_scratch_entry *mark = exec->scratch;
    bool is_whole = run(j);
    ct_scratch_release(exec, mark);
    ct_free(j);
    return is_whole;
}
