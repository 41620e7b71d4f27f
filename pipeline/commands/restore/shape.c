#include "pipeline/commands/restore/shape.h"

#include <inttypes.h>
#include <stdio.h>

ct_shape_text ct_shape_describe(int64_t classes, const int64_t size[3]) {
    char first[24] = "";
    if (classes != 1)
        (void)snprintf(first, sizeof first, "%" PRId64 ", ", classes);
    ct_shape_text shape;
    (void)snprintf(shape.text, sizeof shape.text, "(%s%" PRId64 ", %" PRId64 ", %" PRId64 ")",
                   first, size[2], size[1], size[0]);
    return shape;
}

static bool is_size(const int64_t wanted[3], int64_t x, int64_t y, int64_t z) {
    return wanted[0] == x && wanted[1] == y && wanted[2] == z;
}

const char *ct_shape_advice(int64_t classes, const int64_t size[3], const int64_t wanted[3]) {
    if (is_size(wanted, size[1], size[2], classes))
        return ". Its class axis seems to be last, where (c, z, y, x) is expected: move it to the "
               "front, as np.moveaxis(scores, -1, 0) does";
    if (is_size(wanted, classes, size[2], size[1]))
        return ". It seems to be (x, y, z, c), with the class axis last, where (c, z, y, x) is "
               "expected: reverse its axes, as scores.T does";
    if (is_size(wanted, size[2], size[1], size[0]))
        return ". Its axes seem to be (x, y, z), where (z, y, x) is expected: swap them, as "
               "np.swapaxes(array, -1, -3) does";
    if (classes == 1 && is_size(wanted, size[0], size[1], 1))
        return ". If its first axis is the class, put an axis for z after it, as scores[:, None] "
               "does";
    return "";
}
