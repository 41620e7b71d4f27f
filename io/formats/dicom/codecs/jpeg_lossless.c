/* A pixel is stored as its difference from the prediction: a Huffman code for how many bits the
 * difference has, which is called its category, and then those bits.
 *
 * The time goes into finding where the next pixel starts, since each look into the table has to
 * wait for the one before. So one look usually gives two pixels: a first that lies wholly in the
 * bits looked at, and a second of which only the code has to. */
#include "io/formats/dicom/codecs/stream.h"

static const ct_jpeg_kind lossless = {.frame_marker = 0xc3, .tables_marker = 0xc4, .scan_mode = 1};

enum { LONGEST_CODE = 16, CATEGORIES = 17, QUICK_BITS = 12, MOST_BYTES_A_PIXEL = 4 };

typedef struct step {
    uint8_t length; /* in bits; 0 if the code is too long for the table */
    uint8_t pixels;
    uint16_t first_difference; /* of two pixels; else 0 */
    uint16_t mask, negative;   /* for last_difference */
} step;

typedef struct huffman {
    step quick[1 << QUICK_BITS]; /* by the coming bits */
    step singles[CATEGORIES];
    uint32_t ends[CATEGORIES]; /* each code, padded to 16 bits, comes before its end */
    int count;
} huffman;

/* `bits` ends with the step's last. The lower half of a category's values are the negative ones. */
CT_CODEC_INLINE uint16_t last_difference(const step *found, uint64_t bits) {
    unsigned value = (unsigned)bits & found->mask;
    return (uint16_t)(value - (found->negative & -(unsigned)(2 * value <= found->mask)));
}

static step single_step(int code_bits, int category) {
    /* The last category has only one member, 32768, and so no bits. */
    if (category == CATEGORIES - 1)
        return (step){(uint8_t)code_bits, 1, 0, 0, 1 << 15};
    uint16_t mask = (uint16_t)((1 << category) - 1);
    return (step){(uint8_t)(code_bits + category), 1, 0, mask, mask};
}

static int code_bits(const step *single) {
    return single->length - __builtin_popcount(single->mask);
}

/* Enters every code that fits into the `bits` bits after `first`, from `entry` on. */
static void enter_codes(const huffman *table, step first, int bits, step *entry) {
    for (int i = 0; i < table->count && code_bits(&table->singles[i]) <= bits; i++) {
        step both = table->singles[i];
        int left = bits - code_bits(&both);
        both.length += first.length;
        both.pixels += first.pixels;
        both.first_difference = first.first_difference;
        for (int k = 0; k < 1 << left; k++)
            *entry++ = both;
    }
}

/* One table, number 0: how many codes there are of each length, and then their categories. */
static bool read_table(const uint8_t *segment, size_t size, huffman *table) {
    if (size <= LONGEST_CODE || segment[0] != 0)
        return false;
    size_t at = 1 + LONGEST_CODE;
    uint32_t end = 0;
    for (int bits = 1; bits <= LONGEST_CODE; bits++)
        for (int i = 0; i < segment[bits]; i++) {
            end += 1U << (LONGEST_CODE - bits);
            if (at == size || segment[at] >= CATEGORIES || table->count == CATEGORIES ||
                end >= 1U << LONGEST_CODE)
                return false;
            table->singles[table->count] = single_step(bits, segment[at++]);
            table->ends[table->count++] = end;
        }
    enter_codes(table, (step){0}, QUICK_BITS, table->quick);
    for (unsigned index = 0; index < 1 << QUICK_BITS;) {
        step first = table->quick[index];
        int left = first.length > 0 && first.length < QUICK_BITS ? QUICK_BITS - first.length : 0;
        first.first_difference = last_difference(&first, index >> left);
        enter_codes(table, first, left, table->quick + index);
        index += 1U << left;
    }
    return at == size;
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
        if (mark[1] != 0)
            return ct_ends_jpeg(mark, end) ? size : 0;
        plain[size++] = 0xff;
        from = mark + 2;
    }
}

static const step *find_single(const huffman *table, uint64_t window) {
    for (int i = 0; i < table->count; i++)
        if (window >> (64 - LONGEST_CODE) < table->ends[i])
            return &table->singles[i];
    return NULL;
}

typedef struct scan {
    huffman table;
    int rows, columns, precision;
    const uint8_t *plain; /* with zeros for a row after it, so its end is tested once a row */
    size_t size;
} scan;

CT_CODEC_INLINE bool decode(const scan *coded, uint16_t *pixels) {
    ct_bit_reader reader = {.next = coded->plain};
    uint16_t all_values = 0, above = (uint16_t)(1U << (coded->precision - 1));
    ct_refill(&reader);
    for (int row = 0; row < coded->rows; row++) {
        uint16_t value = above, *start = pixels, *last = pixels + coded->columns - 1;
        while (pixels <= last) {
            /* A step leaves enough bits to look the next one up without waiting for more. */
            const step *found = &coded->table.quick[reader.window >> (64 - QUICK_BITS)];
            ct_refill(&reader);
            if (__builtin_expect(found->length == 0 || pixels == last, 0)) {
                found = find_single(&coded->table, reader.window);
                if (!found)
                    return false;
            }
            step taken = *found;
            all_values |= *pixels = value += taken.first_difference;
            pixels += taken.pixels;
            value += last_difference(&taken, ct_take_bits(&reader, taken.length));
            all_values |= pixels[-1] = value;
        }
        above = *start; /* which predicts the first pixel of the next row */
        if (ct_bits_taken(&reader, coded->plain) > 8 * coded->size)
            return false;
    }
    return ct_bits_taken(&reader, coded->plain) + 8 > 8 * coded->size &&
           all_values >> coded->precision == 0;
}

CT_WITH_FAST_SHIFTS static bool decode_faster(const scan *coded, uint16_t *pixels) {
    return decode(coded, pixels);
}

bool ct_decode_jpeg_lossless(const ct_coded_frame *frame, uint16_t *pixels) {
    ct_jpeg_headers headers;
    scan coded = {.rows = frame->rows, .columns = frame->columns};
    if (!ct_read_jpeg_headers(frame, lossless, &headers) ||
        !read_table(headers.tables, headers.table_bytes, &coded.table))
        return false;
    size_t padding = MOST_BYTES_A_PIXEL * (size_t)frame->columns + 16;
    uint8_t *plain = malloc(frame->size + padding);
    if (!plain)
        return false;
    coded.precision = headers.precision;
    coded.plain = plain;
    coded.size = unstuff(headers.coded, headers.end, plain);
    memset(plain + coded.size, 0, padding);
    bool is_decoded = ct_has_fast_shifts() ? decode_faster(&coded, pixels) : decode(&coded, pixels);
    free(plain);
    return is_decoded;
}
