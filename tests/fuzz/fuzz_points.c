/* Any bytes as a table of points: it is refused as bad usage, or each point is whole and is found
 * under its case. */
#include "pipeline/stages/write/patches/points.h"
#include "tests/fuzz/fuzz.h"

#include <math.h>

static void check_point(const ct_points *points, const ct_point *point) {
    int cells = 0;
    for (size_t i = 0; i < point->size; i++)
        cells += point->cells[i] == '\0';
    fuzz_require(cells == points->width && *point->case_name && point->line > 1);
    fuzz_require(isfinite(point->position[0] + point->position[1] + point->position[2]));
    ct_points own = ct_points_of_case(points, point->case_name);
    fuzz_require(point >= own.items && point < own.items + own.count);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char *const names[] = {"x", "y", "z", "case"};
    ct_arena arena = {0};
    ct_points points;
    ctpipe_error error;
    ctpipe_status status = ct_points_load(&arena, fuzz_file("points.csv", data, size), names,
                                          &(ct_warnings){.arena = &arena}, &points, &error);
    if (status != CTPIPE_OK)
        fuzz_require(status == CTPIPE_ERROR_USAGE && strstr(error.message, "/points.csv:"));
    for (size_t i = 0; status == CTPIPE_OK && i < points.count; i++)
        check_point(&points, &points.items[i]);
    ct_arena_free(&arena);
    return 0;
}

void fuzz_make_seeds(void) {
    fuzz_seed_text("case,x,y,z,mm,\nb,1,2,3\n\na,-1e2,.5,0,7,,\ncase,x,y,z,mm\nb,4,5,6,\"1,2\"\n");
    fuzz_seed_text("\ufeffTitle\r\n;Z;\"my\nnotes\";Y;X;Case\r\n0;1,5;\xfc;2;3;007\r\n");
    fuzz_seed_text("case\tx\ty\tz\na\t1\t2\n");
}
