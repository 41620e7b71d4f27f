#include "kernels/render/lettering.h"

#include <string.h>

static const char characters[] = "0123456789RLAPSI";
// clang-format off
static const char *const dots[CT_LETTER_HEIGHT] = {
  ".###. ..#.. .###. ####. ...#. ##### .###. ##### .###. .###. ####. #.... .###. ####. .#### #####",
  "#...# .##.. #...# ....# ..##. #.... #.... ....# #...# #...# #...# #.... #...# #...# #.... ..#..",
  "#...# ..#.. ....# ....# .#.#. ####. #.... ...#. #...# #...# #...# #.... #...# #...# #.... ..#..",
  "#...# ..#.. ...#. .###. #..#. ....# ####. ..#.. .###. .#### ####. #.... ##### ####. .###. ..#..",
  "#...# ..#.. ..#.. ....# ##### ....# #...# ..#.. #...# ....# #.#.. #.... #...# #.... ....# ..#..",
  "#...# ..#.. .#... ....# ...#. #...# #...# .#... #...# ....# #..#. #.... #...# #.... ....# ..#..",
  ".###. .###. ##### ####. ...#. .###. .###. .#... .###. .###. #...# ##### #...# #.... ####. #####",
};
// clang-format on

static void draw_character(const ct_bitmap *bitmap, int64_t left, int64_t top, int scale,
                           int64_t index) {
    for (int dy = 0; dy < CT_LETTER_HEIGHT * scale; dy++)
        for (int dx = 0; dx < CT_LETTER_WIDTH * scale; dx++) {
            int64_t x = left + dx, y = top + dy;
            if (x >= 0 && x < bitmap->width && y >= 0 && y < bitmap->height &&
                dots[dy / scale][index * CT_LETTER_PITCH + dx / scale] == '#')
                memset(bitmap->pixels + (y * bitmap->width + x) * bitmap->pixel_bytes, 255,
                       (size_t)bitmap->pixel_bytes);
        }
}

void ct_draw_text(const ct_bitmap *bitmap, int64_t x, int64_t y, int scale, const char *text) {
    for (; *text; text++, x += CT_LETTER_PITCH * scale) {
        const char *known = strchr(characters, *text);
        if (known)
            draw_character(bitmap, x, y, scale, known - characters);
    }
}
