#include "pipeline/results/cache/briefs.h"

#include "io/file/path.h"
#include "pipeline/results/cache/cache_file.h"

#define CACHE_NAME "briefs"

enum { RECORDS_AT_ONCE = 128 };

typedef struct slot {
    const char *path;
    ct_arena arena;
    ct_cache_entry entry;
    ct_text packed; /* the entry's bytes, if they are new */
    ct_brief brief;
    ctpipe_error error;
} slot;

typedef struct reading {
    const ct_brief_source *source;
    uint64_t form; /* of the entries that will do */
    ct_cache_reader earlier;
    ct_cache_writer newer;
    slot slots[RECORDS_AT_ONCE];
} reading;

static bool is_cached(const ct_brief_source *source, slot *one, uint64_t stamp) {
    return stamp != 0 && stamp == one->entry.stamp &&
           ct_brief_unpack(&one->arena, one->entry.bytes, one->entry.size, &one->brief) &&
           (!source->pictures || !one->brief.picture ||
            ct_pictures_have(source->pictures, one->brief.picture));
}

/* The stamp is taken before the record is read, so one that is replaced in between is read again
 * the next time. A new brief is packed and unpacked, so that it is just what the cache will give.
 */
static ctpipe_status load(const reading *self, slot *one) {
    const ct_brief_source *source = self->source;
    uint64_t stamp = ct_stamp_file(self->form, one->path);
    if (is_cached(source, one, stamp))
        return CTPIPE_OK;
    ct_brief whole = {0};
    CT_TRY(ct_record_load(&one->arena, one->path, &whole.record, &one->error));
    CT_TRY(ct_brief_complete(&one->arena, &whole, &one->error));
    if (source->pictures && whole.picture)
        CT_TRY(ct_pictures_write(source->pictures, whole.picture, whole.record.thumbnail,
                                 &one->arena, &one->error));
    if (!source->keeps_thumbnails)
        whole.record.thumbnail = NULL;
    ct_text *packed = &one->packed;
    ct_brief_pack(packed, &whole);
    if (packed->failed || !ct_brief_unpack(&one->arena, packed->data, packed->length, &one->brief))
        return ct_fail_memory(&one->error);
    one->entry = (ct_cache_entry){one->entry.key, stamp, packed->data, packed->length};
    return CTPIPE_OK;
}

static void load_range(void *context, int64_t begin, int64_t end, int thread) {
    reading *self = context;
    for (slot *one = self->slots + begin; one < self->slots + end; one++)
        one->error.status = load(self, one);
}

static ctpipe_status hand_over(reading *self, const slot *one, ct_brief_function *visit,
                               void *user) {
    if (one->error.status == CTPIPE_ERROR_INPUT)
        return visit(user, one->path, NULL, one->error.message);
    if (one->error.status != CTPIPE_OK) {
        *self->source->exec->error = one->error;
        return one->error.status;
    }
    ct_cache_add(&self->newer, &one->entry);
    return visit(user, one->path, &one->brief, NULL);
}

static ctpipe_status visit_some(reading *self, char **paths, size_t count, ct_brief_function *visit,
                                void *user) {
    for (size_t i = 0; i < count; i++) {
        slot *one = &self->slots[i];
        one->path = paths[i];
        one->entry = ct_cache_find(&self->earlier, ct_path_name(one->path), &one->arena);
    }
    ctpipe_status status = ct_parallel(self->source->exec, (int64_t)count, 4, load_range, self);
    for (slot *one = self->slots; one < self->slots + count; one++) {
        if (status == CTPIPE_OK)
            status = hand_over(self, one, visit, user);
        ct_text_free(&one->packed);
        ct_arena_free(&one->arena);
    }
    return status;
}

ctpipe_status ct_each_brief(const ct_brief_source *source, bool updates_cache,
                            ct_brief_function *visit, void *user) {
    reading *self = ct_alloc(1, sizeof *self, source->exec->error);
    if (!self)
        return CTPIPE_ERROR_MEMORY;
    self->source = source;
    self->form = ct_brief_layout() + source->keeps_thumbnails;
    ct_cache_open(&self->earlier, source->folder->path, CACHE_NAME);
    if (updates_cache)
        ct_cache_begin(&self->newer, source->folder, CACHE_NAME);
    ctpipe_status status = CTPIPE_OK;
    for (size_t first = 0; first < source->count && status == CTPIPE_OK; first += RECORDS_AT_ONCE)
        status = visit_some(self, source->paths + first,
                            CT_MIN(source->count - first, RECORDS_AT_ONCE), visit, user);
    ct_cache_close(&self->earlier);
    ct_cache_end(&self->newer, status == CTPIPE_OK);
    ct_free(self);
    return status;
}
