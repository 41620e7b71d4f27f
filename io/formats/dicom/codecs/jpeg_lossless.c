/* A pixel is stored as its difference from the prediction: a Huffman code for how many bits the
 * difference has, which is called its category, and then those bits. Where the next pixel starts
 * depends only on the code, so one look into a table gives that. The processor can then go on to
 * the next pixel while it still works out the difference of this one. */
#include "io/formats/dicom/codecs/jpeg_lossless.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>

enum {
    START_OF_IMAGE = 0xd8,
    END_OF_IMAGE = 0xd9,
    LOSSLESS_FRAME = 0xc3,
    HUFFMAN_TABLES = 0xc4,
    START_OF_SCAN = 0xda,
    FIRST_APPLICATION = 0xe0,
    LAST_APPLICATION = 0xef,
    COMMENT = 0xfe,
};

enum { LONGEST_CODE = 16, CATEGORIES = 17, QUICK_BITS = 11, MOST_BYTES_A_PIXEL = 4 };

/* With v the last bits that `mask` keeps, the difference is v if it is above `half`, and otherwise
 * v - `negative`. */
typedef struct symbol {
    uint16_t length; /* of the code and its bits together; 0 for none */
    uint16_t mask, half, negative;
} symbol;

typedef struct huffman {
    symbol quick[1 << QUICK_BITS]; /* by the next bits, for codes of at most so many */
    symbol symbols[CATEGORIES];
    uint32_t ends[CATEGORIES]; /* each code, padded to 16 bits, comes before its end */
    int count;
} huffman;

static unsigned two_bytes(const uint8_t *at) {
    return (unsigned)at[0] << 8 | at[1];
}

static symbol symbol_of(int code_bits, int category) {
    /* The last category has only one member, 32768, and so no bits. */
    if (category == CATEGORIES - 1)
        return (symbol){(uint16_t)code_bits, 0, 0, 1 << 15};
    uint16_t mask = (uint16_t)((1 << category) - 1);
    return (symbol){(uint16_t)(code_bits + category), mask, mask >> 1, mask};
}

/* One table, number 0: how many codes there are of each length, and then their categories. */
static bool read_table(const uint8_t *segment, size_t size, huffman *table) {
    if (size <= LONGEST_CODE || segment[0] != 0 || table->count > 0)
        return false;
    size_t at = 1 + LONGEST_CODE;
    uint32_t code = 0;
    for (int bits = 1; bits <= LONGEST_CODE; bits++)
        for (int i = 0; i < segment[bits]; i++) {
            uint32_t end = code + (1U << (LONGEST_CODE - bits));
            if (at == size || segment[at] >= CATEGORIES || table->count == CATEGORIES ||
                end >= 1U << LONGEST_CODE)
                return false;
            symbol made = symbol_of(bits, segment[at++]);
            for (; bits <= QUICK_BITS && code < end; code += 1 << (LONGEST_CODE - QUICK_BITS))
                table->quick[code >> (LONGEST_CODE - QUICK_BITS)] = made;
            table->symbols[table->count] = made;
            table->ends[table->count++] = code = end;
        }
    return at == size;
}

/* Returns where the coded pixels start, or 0. */
static size_t read_headers(const ct_coded_frame *frame, huffman *table, int *precision) {
    const uint8_t *bytes = frame->bytes;
    if (frame->size < 2 || bytes[0] != 0xff || bytes[1] != START_OF_IMAGE)
        return 0;
    int component = -1;
    for (size_t at = 2; at + 4 <= frame->size && bytes[at] == 0xff;) {
        unsigned marker = bytes[at + 1];
        size_t size = two_bytes(bytes + at + 2);
        const uint8_t *segment = bytes + at + 4;
        if (size < 2 || (at += 2 + size) > frame->size)
            return 0;
        size -= 2;
        if (marker == LOSSLESS_FRAME) {
            if (component >= 0 || size != 9 || two_bytes(segment + 1) != (unsigned)frame->rows ||
                two_bytes(segment + 3) != (unsigned)frame->columns || segment[5] != 1 ||
                segment[7] != 0x11)
                return 0;
            *precision = segment[0];
            component = segment[6];
        } else if (marker == HUFFMAN_TABLES) {
            if (!read_table(segment, size, table))
                return 0;
        } else if (marker == START_OF_SCAN) {
            /* One component with table 0, predictor 1, and no bits left out. */
            const uint8_t usual[] = {1, (uint8_t)component, 0, 1, 0, 0};
            bool is_usual = size == sizeof usual && memcmp(segment, usual, size) == 0;
            return is_usual && component >= 0 && table->count > 0 ? at : 0;
        } else if (marker != COMMENT && (marker < FIRST_APPLICATION || marker > LAST_APPLICATION)) {
            return 0;
        }
    }
    return 0;
}

/* Copies the coded pixels without the 0 that follows each byte 0xff among them. Returns their
 * size, or 0 unless the image ends after them. */
static size_t unstuff(const uint8_t *from, const uint8_t *end, uint8_t *plain) {
    size_t size = 0;
    for (;;) {
        const uint8_t *mark = memchr(from, 0xff, (size_t)(end - from));
        if (!mark || mark + 1 == end)
            return 0;
        memcpy(plain + size, from, (size_t)(mark - from));
        size += (size_t)(mark - from);
        if (mark[1] != 0) {
            while (mark + 1 < end && *mark == 0xff) /* a marker may be padded in front */
                mark++;
            return *mark == END_OF_IMAGE ? size : 0;
        }
        plain[size++] = 0xff;
        from = mark + 2;
    }
}

static const symbol *find_long_code(const huffman *table, uint64_t window) {
    for (int i = 0; i < table->count; i++)
        if (window >> (64 - LONGEST_CODE) < table->ends[i])
            return &table->symbols[i];
    return NULL;
}

/* `plain` is followed by enough zeros for a row of any pixels, so its end is tested once a row. */
static bool decode(const ct_coded_frame *frame, const huffman *table, int precision,
                   const uint8_t *plain, size_t size, uint16_t *pixels) {
    const uint8_t *next = plain;
    uint64_t window = 0; /* the coming bits, from the top down */
    unsigned held = 0;
    uint16_t all_values = 0, first = (uint16_t)(1U << (precision - 1));
    for (int row = 0; row < frame->rows; row++) {
        uint16_t value = first, *start = pixels;
        for (const uint16_t *end = pixels + frame->columns; pixels < end;) {
            uint64_t more;
            memcpy(&more, next, sizeof more);
            window |= be64toh(more) >> held;
            next += (63 - held) >> 3;
            held |= 56;
            const symbol *found = &table->quick[window >> (64 - QUICK_BITS)];
            if (__builtin_expect(found->length == 0, 0) && !(found = find_long_code(table, window)))
                return false;
            unsigned length = found->length;
            unsigned bits = (unsigned)(window >> (64 - length)) & found->mask;
            window <<= length;
            held -= length;
            value += (uint16_t)(bits - (found->negative & -(unsigned)(bits <= found->half)));
            all_values |= *pixels++ = value;
        }
        first = *start; /* a row's first pixel is predicted by the one above it */
        if (8 * (size_t)(next - plain) - held > 8 * size)
            return false;
    }
    size_t unused_bits = 8 * size - (8 * (size_t)(next - plain) - held);
    return unused_bits < 8 && all_values >> precision == 0;
}

bool ct_decode_jpeg_lossless(const ct_coded_frame *frame, uint16_t *pixels) {
    huffman table = {0};
    int precision = 0;
    size_t start = read_headers(frame, &table, &precision);
    if (start == 0 || precision <= 8 || precision > 16 || precision < frame->bits_stored ||
        frame->rows < 1 || frame->columns < 1)
        return false;
    size_t padding = MOST_BYTES_A_PIXEL * (size_t)frame->columns + 2 * sizeof(uint64_t);
    uint8_t *plain = malloc(frame->size - start + padding);
    if (!plain)
        return false;
    size_t size = unstuff(frame->bytes + start, frame->bytes + frame->size, plain);
    memset(plain + size, 0, padding);
    bool is_decoded = size > 0 && decode(frame, &table, precision, plain, size, pixels);
    free(plain);
    return is_decoded;
}
