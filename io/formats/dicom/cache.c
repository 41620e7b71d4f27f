/* The file is a row of entries, and then a checksum of them. An entry is a `numbers`, the frames,
 * and the texts. Most texts repeat those of the entry before, and are then one byte. */
#include "io/formats/dicom/cache.h"

#include <string.h>
#include <time.h>
#include <xxhash.h>

#define MAX_CACHE_BYTES ((size_t)16 << 30)
#define SAME_TEXT '='
#define NEW_TEXT '+'
#define SECOND 1000000000
/* File times advance in ticks: of a few milliseconds, or on some file systems of two seconds. */
#define FINE_TICK (SECOND / 20)
#define COARSE_TICK (3 * (int64_t)SECOND)

/* Without padding, so that no stray bytes reach the file. */
typedef struct numbers {
    ct_dicom_key key;
    int64_t number, pixel_offset, frame_count;
    int32_t instance_number, images_in_acquisition;
    ct_dicom_padding padding;
    uint32_t flags;
    ct_dicom_layout layout;
    uint16_t unused;
} numbers;

typedef struct ct_dicom_entry {
    ct_dicom_key key;
    ct_dicom_header header;
} entry;

/* ---- Loading ---- */

typedef struct cursor {
    const char *at, *end;
} cursor;

static bool take_bytes(cursor *in, void *bytes, size_t size) {
    if ((size_t)(in->end - in->at) < size)
        return false;
    memcpy(bytes, in->at, size);
    in->at += size;
    return true;
}

/* `text` comes as that of the entry before. */
static bool take_text(cursor *in, const char **text) {
    char mark;
    if (!take_bytes(in, &mark, 1))
        return false;
    if (mark == SAME_TEXT)
        return *text != NULL;
    const char *end = memchr(in->at, '\0', (size_t)(in->end - in->at));
    *text = in->at;
    in->at = end ? end + 1 : in->end;
    return end != NULL;
}

static bool take_entry(cursor *in, ct_arena *arena, entry *next) {
    numbers own;
    if (!take_bytes(in, &own, sizeof own) || own.frame_count < 0 ||
        own.frame_count > CT_DICOM_MAX_FRAMES)
        return false;
    size_t frame_bytes = (size_t)own.frame_count * sizeof(ct_dicom_frame);
    void *frames = frame_bytes ? ct_arena_alloc(arena, frame_bytes, 1, &(ctpipe_error){0}) : NULL;
    if (frame_bytes && !(frames && take_bytes(in, frames, frame_bytes)))
        return false;
    ct_dicom_header *header = &next->header;
    next->key = own.key;
    header->frames = frames;
    header->number = own.number;
    header->instance_number = own.instance_number;
    header->images_in_acquisition = own.images_in_acquisition;
    header->storage = (ct_dicom_storage){.pixel_offset = own.pixel_offset,
                                         .frame_count = own.frame_count,
                                         .flags = own.flags,
                                         .layout = own.layout,
                                         .padding = own.padding};
#define TAKE_TEXT(name, bytes) take_text(in, &header->name) &&
    return CT_DICOM_TEXTS(TAKE_TEXT) take_text(in, &header->tags);
}

/* Where the key is in the table, or would go. */
static entry **slot_of(const ct_dicom_cache *cache, ct_dicom_key key) {
    size_t at = key.halves[0] % cache->table_size;
    while (cache->table[at] && memcmp(&cache->table[at]->key, &key, sizeof key) != 0)
        at = (at + 1) % cache->table_size;
    return &cache->table[at];
}

static bool take_entries(ct_dicom_cache *cache, cursor in) {
    ctpipe_error ignored;
    cache->table_size = 2 * ((size_t)(in.end - in.at) / sizeof(numbers)) + 1;
    cache->table = ct_arena_alloc(&cache->arena, cache->table_size, sizeof(void *), &ignored);
    for (entry next = {0}; cache->table && in.at < in.end;) {
        entry *kept = ct_arena_alloc(&cache->arena, 1, sizeof *kept, &ignored);
        if (!kept || !take_entry(&in, &cache->arena, &next))
            return false;
        *kept = next;
        *slot_of(cache, next.key) = kept;
    }
    return true;
}

void ct_dicom_cache_load(ct_dicom_cache *cache, const char *path, const ct_dicom_query *query) {
    *cache = (ct_dicom_cache){
        .seed = XXH3_64bits_withSeed(CT_VERSION, strlen(CT_VERSION), CT_DICOM_PROTOCOL)};
    for (size_t i = 0; i < query->keyword_count; i++)
        cache->seed =
            XXH3_64bits_withSeed(query->keywords[i], strlen(query->keywords[i]), cache->seed);
    char *bytes;
    size_t size;
    uint64_t checksum;
    if (ct_file_slurp(&cache->arena, path, MAX_CACHE_BYTES, &bytes, &size, &(ctpipe_error){0}) !=
            CTPIPE_OK ||
        size < sizeof checksum)
        return;
    size -= sizeof checksum;
    memcpy(&checksum, bytes + size, sizeof checksum);
    if (checksum != XXH3_64bits_withSeed(bytes, size, cache->seed) ||
        !take_entries(cache, (cursor){bytes, bytes + size}))
        cache->table = NULL;
}

/* ---- Looking up ---- */

static int64_t nanoseconds(struct timespec time) {
    return (int64_t)((uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec);
}

/* The device is left out, since machines that share a file system number it differently. */
static ct_dicom_key key_of(const char *path, const struct stat *facts) {
    int64_t marks[] = {(int64_t)XXH3_64bits(path, strlen(path)), (int64_t)facts->st_ino,
                       facts->st_size, nanoseconds(facts->st_mtim), nanoseconds(facts->st_ctim)};
    XXH128_hash_t hash = XXH3_128bits(marks, sizeof marks);
    return (ct_dicom_key){{hash.low64, hash.high64}};
}

static const entry *find(const ct_dicom_cache *cache, ct_dicom_key key) {
    return cache && cache->table ? *slot_of(cache, key) : NULL;
}

bool ct_dicom_cache_has(const ct_dicom_cache *cache, const char *path) {
    struct stat facts;
    return cache && cache->table && stat(path, &facts) == 0 && find(cache, key_of(path, &facts));
}

bool ct_dicom_cache_recall(const ct_dicom_cache *cache, ct_dicom_header *header,
                           ct_dicom_stamp *stamp) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    struct stat status;
    *stamp = (ct_dicom_stamp){0};
    /* A file that has no facts cannot be opened either, which the helper will say. */
    if (stat(header->path, &status) != 0)
        return false;
    stamp->key = key_of(header->path, &status);
    const entry *known = find(cache, stamp->key);
    if (known) {
        ct_dicom_header given = *header;
        *header = known->header;
        header->path = given.path;
        header->scope = given.scope;
        header->index = given.index;
    }
    ct_file_facts facts;
    ct_file_facts_from(&status, &facts);
    header->storage.file_bytes = facts.bytes;
    header->storage.mtime_ns = facts.mtime_ns;
    stamp->was_known = known != NULL;
    stamp->is_settled =
        known || nanoseconds(status.st_ctim) <
                     nanoseconds(now) - (status.st_ctim.tv_nsec ? FINE_TICK : COARSE_TICK);
    return known != NULL;
}

/* ---- Saving ---- */

static void put_text(ct_text *out, const char *text, const char *before) {
    bool is_same = before && (text == before || strcmp(text, before) == 0);
    ct_text_append(out, &(char){is_same ? SAME_TEXT : NEW_TEXT}, 1);
    if (!is_same)
        ct_text_append(out, text, strlen(text) + 1);
}

static void put_entry(ct_text *out, ct_dicom_key key, const ct_dicom_header *header,
                      const ct_dicom_header *before) {
    const ct_dicom_storage *storage = &header->storage;
    numbers own = {key,
                   header->number,
                   storage->pixel_offset,
                   storage->frame_count,
                   header->instance_number,
                   header->images_in_acquisition,
                   storage->padding,
                   storage->flags,
                   storage->layout,
                   0};
    ct_text_append(out, &own, sizeof own);
    if (header->frames)
        ct_text_append(out, header->frames, (size_t)own.frame_count * sizeof *header->frames);
#define PUT_TEXT(name, bytes) put_text(out, header->name, before->name);
    CT_DICOM_TEXTS(PUT_TEXT)
    put_text(out, header->tags, before->tags);
}

void ct_dicom_cache_note(ct_dicom_cache *cache, const ct_dicom_header *headers,
                         const ct_dicom_stamp *stamps, size_t count) {
    const ct_dicom_header none = {0}, *before = &none;
    for (size_t i = 0; i < count; i++) {
        /* A problem may pass, as when a disk or the helper was briefly away. */
        if (headers[i].problem || !headers[i].tags || !stamps[i].is_settled)
            continue;
        put_entry(&cache->next, stamps[i].key, &headers[i], before);
        before = &headers[i];
        cache->has_news |= !stamps[i].was_known;
    }
}

ctpipe_status ct_dicom_cache_save(ct_dicom_cache *cache, const char *path, ctpipe_error *error) {
    if (!cache->has_news)
        return CTPIPE_OK;
    uint64_t checksum = XXH3_64bits_withSeed(cache->next.data, cache->next.length, cache->seed);
    ct_text_append(&cache->next, &checksum, sizeof checksum);
    return cache->next.failed ? ct_fail_memory(error)
                              : ct_file_replace(path, cache->next.data, cache->next.length, error);
}

void ct_dicom_cache_free(ct_dicom_cache *cache) {
    ct_arena_free(&cache->arena);
    ct_text_free(&cache->next);
    *cache = (ct_dicom_cache){0};
}
