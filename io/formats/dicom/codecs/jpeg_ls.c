/* JPEG-LS predicts a pixel from the four neighbours that are known: left, above, and to either side
 * of that. Their differences choose one of 365 contexts, which keeps statistics of the errors made
 * in it. These correct the prediction, and say how many of the error's low bits are stored plainly;
 * the rest is counted in zeros. Where all four neighbours are equal, a run is stored instead.
 *
 * On a noisy CT most branches of those rules cannot be foreseen, so they are written here as
 * arithmetic. The letters in the comments are those of the standard. */
#include "io/formats/dicom/codecs/stream.h"

static const ct_jpeg_kind lossless = {.frame_marker = 0xf7, .tables_marker = 0xf8, .scan_mode = 0};

enum {
    CONTEXTS = 365,
    LAST_RUN_STEP = 31,
    MOST_BYTES_A_PIXEL = 12,
};
/* Fewer zeros than any limit on them, and few enough to leave a number in the window. */
enum { FEW_ZEROS = 10 };

/* Keeps the compiler from turning a branch that can be foreseen into arithmetic. */
#define RARELY(condition) __builtin_expect_with_probability(condition, 0, 0.999)

/* J: a 1 stands for a run of 2 to the power of this. Each whole one moves a step on. */
static const uint8_t run_bits[LAST_RUN_STEP + 1] = {0, 0, 0, 0, 1,  1,  1,  1,  2,  2, 2,
                                                    2, 3, 3, 3, 3,  4,  4,  5,  5,  6, 6,
                                                    7, 7, 8, 9, 10, 11, 12, 13, 14, 15};

typedef struct __attribute__((aligned(32))) context {
    int32_t magnitudes; /* A, the sum of the errors' sizes */
    int32_t bias;       /* B, the sum of the errors; for the end of a run, Nn, the negative ones */
    int32_t correction; /* C */
    int32_t count;      /* N */
    int32_t low_bits;   /* k */
} context;

typedef struct scan {
    int rows, columns, precision, largest, reset;
    const int8_t *levels; /* -4 to 4, for each difference from -largest to largest */
    const uint8_t *plain; /* with zeros for a row after it, so its end is tested once a row */
    size_t bits;
    uint16_t *lines; /* two, each with a pixel to spare at both ends */
    context contexts[CONTEXTS], run_ends[2];
} scan;

CT_CODEC_INLINE int least(int a, int b) {
    return a < b ? a : b;
}

CT_CODEC_INLINE int most(int a, int b) {
    return a > b ? a : b;
}

/* The least k for which count * 2^k reaches the magnitudes. */
CT_CODEC_INLINE int low_bits_for(int32_t magnitudes, int count) {
    int bits = most(__builtin_clz((unsigned)count) - __builtin_clz((unsigned)magnitudes | 1), 0);
    return bits + (count << bits < magnitudes);
}

/* A number as zeros, a 1, and its low bits. After `most_zeros` it follows in full instead. Gives
 * more than any valid number for a flawed stream. */
CT_CODEC_INLINE int read_number(ct_bit_reader *reader, int low_bits, int most_zeros,
                                int precision) {
    ct_refill(reader);
    int zeros = __builtin_clzll(reader->window | 1);
    if (!RARELY(zeros >= FEW_ZEROS)) {
        unsigned length = zeros + 1 + low_bits;
        int number = (int)(reader->window >> (64 - length)) + (zeros - 1) * (1 << low_bits);
        reader->window <<= length;
        reader->held -= length;
        return number;
    }
    if (zeros > most_zeros)
        return INT32_MAX;
    ct_take_bits(reader, zeros + 1);
    ct_refill(reader);
    if (zeros == most_zeros)
        return (int)ct_take_bits(reader, precision) + 1;
    return (int)ct_take_bits(reader, low_bits) + (zeros << low_bits);
}

CT_CODEC_INLINE void learn(context *own, int error, int reset) {
    int32_t magnitudes = own->magnitudes + abs(error);
    int bias = own->bias + error, count = own->count;
    if (RARELY(count == reset)) {
        magnitudes >>= 1;
        bias >>= 1;
        count >>= 1;
    }
    count++;
    int is_low = (bias + count - 1) >> 31, is_high = -bias >> 31; /* -1 or 0 */
    bias = least(most(bias + count * (is_high - is_low), 1 - count), 0);
    /* The low bits stay while the magnitudes lie between half of this and all of it. */
    unsigned reach = (unsigned)count << own->low_bits;
    if (RARELY(2U * magnitudes - 1 - reach >= reach))
        own->low_bits = low_bits_for(magnitudes, count);
    int correction = own->correction + is_low - is_high;
    own->magnitudes = magnitudes;
    own->bias = bias;
    own->correction = correction;
    if (RARELY(correction < INT8_MIN || correction > INT8_MAX))
        own->correction = correction < 0 ? INT8_MIN : INT8_MAX;
    own->count = count;
}

/* Returns the pixel that ends a run of `left`, or -1. */
CT_CODEC_INLINE int end_run(scan *coded, ct_bit_reader *reader, int step, int left, int above) {
    int are_equal = left == above;
    context *own = &coded->run_ends[are_equal];
    int low_bits = low_bits_for(own->magnitudes + are_equal * (own->count >> 1), own->count);
    int number =
        read_number(reader, low_bits, 3 * coded->precision - run_bits[step] - 2, coded->precision);
    if (number > coded->largest + 1)
        return -1;
    int is_odd = (number + are_equal) & 1, error = (number + are_equal + is_odd) / 2;
    if ((low_bits != 0 || 2 * own->bias >= own->count) == is_odd)
        error = -error;
    int halves = own->count == coded->reset;
    own->bias = (own->bias + (error < 0)) >> halves;
    own->magnitudes = (own->magnitudes + ((number + 1 - are_equal) >> 1)) >> halves;
    own->count = (own->count >> halves) + 1;
    return (above + (above < left ? -error : error)) & coded->largest;
}

/* Decodes a run from `x` on, and the pixel that ends it. Returns the place after them, or -1. */
CT_CODEC_INLINE int decode_run(scan *coded, ct_bit_reader *reader, int *step,
                               const uint16_t *previous, uint16_t *line, int x) {
    int end = x;
    while (end < coded->columns) {
        ct_refill(reader);
        if (!ct_take_bits(reader, 1)) {
            end += (int)ct_take_bits(reader, run_bits[*step]);
            if (end >= coded->columns)
                return -1;
            break;
        }
        end += 1 << run_bits[*step];
        *step += end <= coded->columns && *step < LAST_RUN_STEP;
    }
    uint16_t value = line[x - 1];
    for (end = least(end, coded->columns); x < end; x++)
        line[x] = value;
    if (x == coded->columns)
        return x;
    int last = end_run(coded, reader, *step, value, previous[x]);
    *step -= *step > 0;
    line[x] = (uint16_t)last;
    return last < 0 ? -1 : x + 1;
}

/* Decodes from `x` up to the next run. Returns where that starts, the row's end, or -1. */
CT_CODEC_INLINE int decode_pixels(scan *coded, ct_bit_reader *reader, const uint16_t *previous,
                                  uint16_t *line, ptrdiff_t x) {
    const int8_t *levels = coded->levels;
    const int largest = coded->largest, precision = coded->precision, reset = coded->reset;
    ptrdiff_t left = line[x - 1], corner = previous[x - 1], above = previous[x];
    int level_before = (int)levels[above - corner];
    for (int columns = coded->columns; x < columns; x++) {
        ptrdiff_t next_above = previous[x + 1];
        int level_after = (int)levels[next_above - above];
        int index = 81 * level_after + 9 * level_before + levels[corner - left];
        if (RARELY(index == 0))
            break;
        /* Opposite contexts share their statistics, with the error's sign turned. */
        int turn = index >> 31;
        context *own = &coded->contexts[(unsigned)abs(index)];
        int median = least(most(left + above - corner, least(left, above)), most(left, above));
        int predicted = median - turn + (own->correction ^ turn);
        if (RARELY(predicted < 0 || predicted > largest))
            predicted = predicted < 0 ? 0 : largest;
        int number = read_number(reader, own->low_bits, 3 * precision - 1, precision);
        if (number > largest + 1)
            return -1;
        int error = (number >> 1) ^ -(number & 1);
        if (RARELY(own->low_bits == 0) && 2 * own->bias <= -own->count)
            error = ~error;
        left = line[x] = (uint16_t)((predicted - turn + (error ^ turn)) & largest);
        learn(own, error, reset);
        corner = above;
        above = next_above;
        level_before = level_after;
    }
    return x;
}

CT_CODEC_INLINE bool decode(scan *coded, uint16_t *pixels) {
    ct_bit_reader reader = {.next = coded->plain};
    int columns = coded->columns, step = 0;
    for (int row = 0; row < coded->rows; row++) {
        uint16_t *previous = coded->lines + 1 + row % 2 * (columns + 2);
        uint16_t *line = coded->lines + 1 + (row + 1) % 2 * (columns + 2);
        previous[columns] = previous[columns - 1];
        line[-1] = previous[0];
        for (int x = 0; x < columns;) {
            x = decode_pixels(coded, &reader, previous, line, x);
            if (x >= 0 && x < columns)
                x = decode_run(coded, &reader, &step, previous, line, x);
            if (x < 0)
                return false;
        }
        if (ct_bits_taken(&reader, coded->plain) > coded->bits)
            return false;
        memcpy(pixels + (size_t)row * columns, line, sizeof *line * columns);
    }
    return ct_bits_taken(&reader, coded->plain) + 16 > coded->bits;
}

CT_WITH_FAST_SHIFTS static bool decode_faster(scan *restrict coded, uint16_t *restrict pixels) {
    return decode(coded, pixels);
}

/* Copies the coded pixels without the 0 bit that follows each byte 0xff among them. Returns how
 * many bits they are, or 0 unless the image ends after them. Writes up to 8 bytes beyond them. */
static size_t unstuff(const uint8_t *from, const uint8_t *end, uint8_t *plain) {
    uint64_t pending = 0;
    size_t bits = 0;
    for (unsigned stuffed = 0;;) {
        const uint8_t *mark = memchr(from, 0xff, (size_t)(end - from));
        if (!mark || mark + 1 == end)
            return 0;
        bool is_last = mark[1] >= 0x80;
        for (const uint8_t *stop = mark + !is_last; from < stop; stuffed = 0) {
            unsigned count = (unsigned)least((int)(stop - from), 7), held = bits % 8;
            uint64_t piece = 0;
            if (end - from >= 8)
                memcpy(&piece, from, 8);
            else
                memcpy(&piece, from, count);
            pending |= (be64toh(piece) & ~(UINT64_MAX >> 8 * count)) << stuffed >> held;
            memcpy(plain + bits / 8, &(uint64_t){htobe64(pending)}, sizeof pending);
            pending <<= (held + 8 * count - stuffed) / 8 * 8;
            bits += 8 * count - stuffed;
            from += count;
        }
        if (is_last)
            return ct_ends_jpeg(mark, end) ? bits : 0;
        stuffed = 1;
    }
}

/* A stream may set the largest value, the three thresholds between levels, and the count at which
 * statistics are halved. A 0 leaves the standard's default. */
static bool read_settings(const ct_jpeg_headers *headers, scan *coded, int thresholds[3]) {
    int scale = (least(coded->largest, 4095) + 128) / 256;
    int values[] = {coded->largest, scale + 2, 4 * scale + 3, 17 * scale + 4, 64};
    if (headers->tables && (headers->table_bytes != 11 || headers->tables[0] != 1))
        return false;
    for (int i = 0; i < 5 && headers->tables; i++)
        if (ct_two_bytes(headers->tables + 1 + 2 * i) != 0)
            values[i] = ct_two_bytes(headers->tables + 1 + 2 * i);
    memcpy(thresholds, values + 1, 3 * sizeof *values);
    coded->reset = values[4];
    return values[0] == coded->largest && values[1] <= values[2] && values[2] <= values[3] &&
           values[3] <= values[0] && coded->reset >= 3 && coded->reset <= UINT8_MAX;
}

static void prepare(scan *coded, const int thresholds[3], int8_t *levels) {
    int starts[] = {1, thresholds[0], thresholds[1], thresholds[2], coded->largest + 1};
    for (int level = 1; level <= 4; level++) {
        size_t count = (size_t)(starts[level] - starts[level - 1]);
        memset(levels + starts[level - 1], level, count);
        memset(levels + 1 - starts[level], -level, count);
    }
    coded->levels = levels;
    context fresh = {.magnitudes = (coded->largest + 33) / 64, .count = 1};
    fresh.low_bits = low_bits_for(fresh.magnitudes, 1);
    for (int i = 0; i < CONTEXTS; i++)
        coded->contexts[i] = fresh;
    coded->run_ends[0] = coded->run_ends[1] = fresh;
}

bool ct_decode_jpeg_ls(const ct_coded_frame *frame, uint16_t *pixels) {
    ct_jpeg_headers headers;
    if (!ct_read_jpeg_headers(frame, lossless, &headers) || frame->size > INT32_MAX)
        return false;
    scan coded = {.rows = frame->rows,
                  .columns = frame->columns,
                  .precision = headers.precision,
                  .largest = (1 << headers.precision) - 1};
    int thresholds[3];
    if (!read_settings(&headers, &coded, thresholds))
        return false;
    size_t line_pixels = 2 * ((size_t)frame->columns + 2), levels = 2 * (size_t)coded.largest + 1;
    size_t padding = MOST_BYTES_A_PIXEL * (size_t)frame->columns + 16;
    coded.lines = calloc(sizeof *pixels * line_pixels + levels + frame->size + padding, 1);
    if (!coded.lines)
        return false;
    uint8_t *after_lines = (uint8_t *)(coded.lines + line_pixels);
    prepare(&coded, thresholds, (int8_t *)after_lines + coded.largest);
    coded.plain = after_lines + levels;
    coded.bits = unstuff(headers.coded, headers.end, after_lines + levels);
    bool is_decoded = ct_has_fast_shifts() ? decode_faster(&coded, pixels) : decode(&coded, pixels);
    free(coded.lines);
    return is_decoded;
}
