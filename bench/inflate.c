/* The floor under every job: bench_inflate FILE COUNT THREADS inflates a gzip file COUNT times with
 * ISA-L and prints the seconds. The file is in memory and the output stays in cache. */
#include "core/base/system.h"
#include "core/exec/pool.h"
#include "io/file/file.h"

#include <isa-l/igzip_lib.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct gzip_bytes {
    char *bytes;
    size_t size;
} gzip_bytes;

static void inflate_once(void *context, int64_t begin, int64_t end, int thread) {
    const gzip_bytes *file = context;
    struct inflate_state state;
    uint8_t out[512 << 10];
    isal_inflate_init(&state);
    state.crc_flag = ISAL_GZIP;
    state.next_in = (uint8_t *)file->bytes;
    state.avail_in = (uint32_t)file->size;
    while (state.block_state != ISAL_BLOCK_FINISH) {
        state.next_out = out;
        state.avail_out = sizeof out;
        if (isal_inflate(&state) != ISAL_DECOMP_OK ||
            (state.avail_out > 0 && state.block_state != ISAL_BLOCK_FINISH)) {
            fputs("not a whole gzip file\n", stderr);
            exit(1);
        }
    }
}

int main(int argc, char **argv) {
    int count = argc == 4 ? atoi(argv[2]) : 0, threads = argc == 4 ? atoi(argv[3]) : 0;
    if (count < 1 || threads < 1) {
        fputs("Usage: bench_inflate FILE COUNT THREADS\n", stderr);
        return 2;
    }
    ctpipe_error error;
    ct_arena arena = {0};
    gzip_bytes file;
    ct_pool *pool;
    if (ct_file_slurp(&arena, argv[1], UINT32_MAX, &file.bytes, &file.size, &error) != CTPIPE_OK ||
        ct_pool_new(threads, &pool, &error) != CTPIPE_OK) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    double started = ct_seconds();
    ct_pool_run(pool, count, 1, inflate_once, &file, &(ct_cancel){0});
    printf("%.4f\n", ct_seconds() - started);
    ct_pool_free(pool);
    ct_arena_free(&arena);
    return 0;
}
