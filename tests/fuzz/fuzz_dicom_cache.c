/* Any bytes as the cache of DICOM headers. Without the right checksum they give no header, so
 * damage cannot change a result. With it they reach the parser, and the headers that they give are
 * written back without loss and are safe to sort into series. */
#include "io/formats/dicom/cache.h"
#include "tests/fuzz/fuzz.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

enum { FILE_COUNT = 5, KEY_BYTES = sizeof(ct_dicom_key) };

/* A file's key depends on its inode and times, so inputs hold these in place of the keys. */
static const char stand_ins[FILE_COUNT][KEY_BYTES] = {
    "key of file 0", "key of file 1", "key of file 2", "key of file 3", "key of file 4"};
static const char *keywords[] = {"KVP", "Manufacturer"};

static struct {
    const char *files[FILE_COUNT];
    ct_dicom_stamp stamps[FILE_COUNT];
    ct_exec *exec;
    uint64_t seed;
} bench;

typedef struct recalled {
    ct_dicom_cache cache;
    ct_dicom_header headers[FILE_COUNT];
    ct_dicom_stamp stamps[FILE_COUNT];
    size_t count;
} recalled;

static void recall(const void *bytes, size_t size, recalled *known) {
    ct_dicom_cache_load(&known->cache, fuzz_file("headers", bytes, size),
                        &(ct_dicom_query){keywords, CT_COUNT(keywords), NULL});
    known->count = 0;
    for (size_t i = 0; i < FILE_COUNT; i++) {
        ct_dicom_header *header = &known->headers[known->count];
        *header = (ct_dicom_header){.path = bench.files[i]};
        known->count += ct_dicom_cache_recall(&known->cache, header, &known->stamps[known->count]);
    }
}

static void set_up(void) {
    if (bench.exec)
        return;
    bench.exec = test_exec_new("cpu", 1, 0);
    for (size_t i = 0; i < FILE_COUNT; i++) {
        bench.files[i] = fuzz_file(stand_ins[i], "pixels", 6);
        ct_dicom_cache_recall(NULL, &(ct_dicom_header){.path = bench.files[i]}, &bench.stamps[i]);
    }
    recalled none;
    recall("", 0, &none);
    bench.seed = none.cache.seed;
    ct_dicom_cache_free(&none.cache);
}

static void require_no_header(const void *bytes, size_t size) {
    recalled known;
    recall(bytes, size, &known);
    fuzz_require(known.count == 0);
    ct_dicom_cache_free(&known.cache);
}

/* Gives the new size. `bytes` has room for the checksum. */
static size_t add_checksum(char *bytes, size_t size) {
    uint64_t checksum = XXH3_64bits_withSeed(bytes, size, bench.seed);
    memcpy(bytes + size, &checksum, sizeof checksum);
    return size + sizeof checksum;
}

static void write_back(recalled *first) {
    ct_text *written = &first->cache.next;
    ct_dicom_cache_note(&first->cache, first->headers, first->stamps, first->count);
    size_t size = written->length;
    ct_text_append(written, &(uint64_t){0}, sizeof(uint64_t));
    recalled second;
    recall(written->data, add_checksum(written->data, size), &second);
    ct_dicom_cache_note(&second.cache, second.headers, second.stamps, second.count);
    fuzz_require(second.count == first->count && second.cache.next.length == size);
    fuzz_require(memcmp(second.cache.next.data, written->data, size) == 0);
    ct_dicom_cache_free(&second.cache);
}

/* Of the known files alone, so that the helper program is not needed. */
static void sort_into_series(recalled *known) {
    const char *files[FILE_COUNT];
    for (size_t i = 0; i < known->count; i++)
        files[i] = known->headers[i].path;
    const ct_dicom_query query = {keywords, CT_COUNT(keywords), &known->cache};
    ct_arena arena = {0};
    ct_dicom_series *series;
    size_t count;
    fuzz_require(ct_dicom_group_within(bench.exec, &arena, &query, files, NULL, known->count,
                                       &series, &count) == CTPIPE_OK);
    for (size_t i = 0; i < count; i++)
        fuzz_require(!series[i].stack != !series[i].problem);
    ct_arena_free(&arena);
}

/* Gives how many headers the entries hold. */
static size_t try_entries(const uint8_t *data, size_t size) {
    char *bytes = malloc(size + sizeof(uint64_t));
    memcpy(bytes, data, size);
    for (size_t i = 0; i < FILE_COUNT; i++)
        for (char *at; (at = memmem(bytes, size, stand_ins[i], KEY_BYTES));)
            memcpy(at, &bench.stamps[i].key, KEY_BYTES);
    size = add_checksum(bytes, size);
    recalled known;
    recall(bytes, size, &known);
    if (known.count > 0) {
        write_back(&known);
        sort_into_series(&known);
    }
    ct_dicom_cache_free(&known.cache);

    uint64_t choice = XXH3_64bits(data, size - sizeof(uint64_t));
    require_no_header(bytes, choice % size);
    bytes[choice % size] ^= (char)(1 << (choice >> 61));
    require_no_header(bytes, size);
    free(bytes);
    return known.count;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    set_up();
    require_no_header(data, size);
    try_entries(data, size);
    return 0;
}

/* Four files of an axial series with a frame at each of the heights, and its structure set. */
static void seed_with(const double *heights, size_t frames_in_a_file) {
    ct_dicom_frame frames[2 * FILE_COUNT];
    ct_dicom_header headers[FILE_COUNT];
    ct_dicom_stamp stamps[FILE_COUNT];
    for (size_t k = 0; k < 4 * frames_in_a_file; k++)
        frames[k] = (ct_dicom_frame){
            {-10, 20, heights[k]}, {1, 0, 0, 0, 1, 0}, {0.5, 0.75},
            .thickness = 2,        .slope = 1,         .acquisition = (int32_t)(1 + k / 4)};
    for (size_t i = 0; i < FILE_COUNT; i++) {
        ct_dicom_header *header = &headers[i];
        *header = (ct_dicom_header){.tags = test_format("%c120%c", CT_TAG_NUMBER, CT_DICOM_TAG_END),
                                    .instance_number = (int32_t)i + 1,
                                    .storage.flags = CT_DICOM_IS_STRUCTURE_SET};
#define FILL_TEXT(name, bytes) header->name = "2.25.1";
        CT_DICOM_TEXTS(FILL_TEXT)
        header->foreign_syntax = "";
        header->instance_uid = stand_ins[i] + strlen("key of ");
        stamps[i] = (ct_dicom_stamp){.is_settled = true};
        memcpy(&stamps[i].key, stand_ins[i], KEY_BYTES);
    }
    headers[4].uid = "2.25.2";
    for (size_t i = 0; i < 4; i++) {
        headers[i].frames = &frames[i * frames_in_a_file];
        headers[i].storage = (ct_dicom_storage){.frame_count = (int64_t)frames_in_a_file,
                                                .flags = CT_DICOM_IS_IMAGE | CT_DICOM_IS_GREY,
                                                .layout = {17, 22, 16, 12, 11}};
    }
    ct_dicom_cache cache = {0};
    ct_dicom_cache_note(&cache, headers, stamps, FILE_COUNT);
    fuzz_require(try_entries((const uint8_t *)cache.next.data, cache.next.length) == FILE_COUNT);
    fuzz_seed(cache.next.data, cache.next.length);
    ct_dicom_cache_free(&cache);
}

void fuzz_make_seeds(void) {
    set_up();
    seed_with((double[]){0, 2, 4, 6}, 1);
    seed_with((double[]){0, 2, 4, 9}, 1);
    seed_with((double[]){0, 2, 4, 6, 0, 2, 4, 6}, 2);
}
