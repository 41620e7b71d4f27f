#include "core/view.h"

#include "core/memory.h"

#include <stdalign.h>

/* Two tiles of floats fit in any first-level cache. */
enum { TILE_VOXELS = 2048 };

ct_view ct_view_of(const ctpipe_volume *volume) {
    return (ct_view){.stored = *volume,
                     .type = volume->type,
                     .min = ct_type_min(volume->type),
                     .max = ct_type_max(volume->type)};
}

const void *ct_view_apply(const ct_view *view, const void *stored, int64_t count, void *buffer) {
    if (view->map_count == 0)
        return stored;
    alignas(64) unsigned char between[2][TILE_VOXELS * sizeof(float)];
    size_t in_size = ct_type_size(view->stored.type), out_size = ct_type_size(view->type);
    for (int64_t done = 0; done < count; done += TILE_VOXELS) {
        ctpipe_tile tile = {.in = (const char *)stored + (size_t)done * in_size,
                            .in_type = view->stored.type,
                            .count = CT_MIN(count - done, TILE_VOXELS)};
        for (int i = 0; i < view->map_count; i++) {
            bool is_last = i == view->map_count - 1;
            tile.state = view->maps[i].state;
            tile.out_type = view->maps[i].out_type;
            tile.out = is_last ? (unsigned char *)buffer + (size_t)done * out_size : between[i % 2];
            view->maps[i].apply(&tile);
            tile.in = tile.out;
            tile.in_type = tile.out_type;
        }
    }
    return buffer;
}

const void *ct_view_read(const ct_view *view, int64_t first, int64_t count, void *buffer) {
    const char *stored = view->stored.voxels;
    return ct_view_apply(view, stored + (size_t)first * ct_type_size(view->stored.type), count,
                         buffer);
}

CT_VECTORISED(to_floats,
              (const void *restrict in, ctpipe_type type, float *restrict out, int64_t count),
              (in, type, out, count)) {
    CT_BY_TYPE(type, T, for (int64_t i = 0; i < count; i++) out[i] = ct_load_float(in, T, i))
}

const float *ct_view_floats(const ct_view *view, ct_simd simd, int64_t first, int64_t count,
                            float *buffer) {
    if (view->type == CTPIPE_FLOAT32)
        return ct_view_read(view, first, count, buffer);
    alignas(64) unsigned char mapped[TILE_VOXELS * sizeof(int32_t)];
    for (int64_t done = 0; done < count; done += TILE_VOXELS) {
        int64_t run = CT_MIN(count - done, TILE_VOXELS);
        to_floats[simd](ct_view_read(view, first + done, run, mapped), view->type, buffer + done,
                        run);
    }
    return buffer;
}
