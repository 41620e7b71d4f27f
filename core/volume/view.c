#include "core/volume/view.h"

#include <stdalign.h>

/* Two tiles of floats fit in any first-level cache. */
enum { TILE_VOXELS = 2048 };

ct_view ct_view_of(const ctpipe_volume *volume) {
    return (ct_view){.stored = *volume,
                     .type = volume->type,
                     .min = ct_type_min(volume->type),
                     .max = ct_type_max(volume->type)};
}

ctpipe_status ct_view_push(ct_view *view, const ct_map *map, ct_arena *arena, ctpipe_error *error) {
    ct_map *maps = ct_arena_alloc(arena, (size_t)view->map_count + 1, sizeof *maps, error);
    if (!maps)
        return CTPIPE_ERROR_MEMORY;
    for (int i = 0; i < view->map_count; i++)
        maps[i] = view->maps[i];
    maps[view->map_count++] = *map;
    view->maps = maps;
    view->type = map->out_type;
    return CTPIPE_OK;
}

void ct_map_range(const ct_map *map, ctpipe_type in_type, double *min, double *max) {
    union {
        uint8_t bytes[8];
        int16_t halves[4];
        int32_t words[2];
        float floats[2];
    } in, out;
    ct_store_key(&in, in_type, 0, ct_value_key(*min, in_type));
    ct_store_key(&in, in_type, 1, ct_value_key(*max, in_type));
    map->apply(&(ctpipe_tile){map->state, &in, &out, 2, in_type, map->out_type});
    int32_t a = ct_load_key(&out, map->out_type, 0), b = ct_load_key(&out, map->out_type, 1);
    *min = ct_key_value(CT_MIN(a, b), map->out_type);
    *max = ct_key_value(CT_MAX(a, b), map->out_type);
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
