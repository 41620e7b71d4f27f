/* Each piece of the input gets a guessed start, from which a warp decodes until it stands on
 * another piece's. Only the pieces that a chain from the first one reaches count. They are decoded
 * again, now into their places, and then all matches are followed at once.
 *
 * A "lane" in this file is one of the 32 threads of a warp. */
#include "gzip/inflate/block_header.h"
#include "kernels/cuda/lanes.cuh"
#include "kernels/cuda/launch.cuh"

extern "C" {
#include "gzip/inflate/inflate_device.h"
}

namespace {

constexpr uint32_t piece_bytes = 16 << 10, piece_bits = 8 * piece_bytes, none = UINT32_MAX;
/* A warp is far slower than a core, so it gives up on a long stretch without a start. */
constexpr uint32_t longest_walk_bytes = 1 << 20, most_blocks = 4096;
/* Long enough for nearly every lane to fall into step, and short beside a block. */
constexpr uint32_t stretch_bits = 1024;
constexpr int warps = ct_block_threads / 32;

/* A cell is a byte of the output, or this plus the distance back to an equal one. */
constexpr uint32_t last_literal = 255;

enum piece_end : uint32_t { at_a_start, at_stream_end, lost = none };

/* Begins as all ones. Positions count bits from the piece's first byte. */
struct piece {
    uint32_t start, end, size;
    piece_end ending;
    uint32_t offset; /* in the output, if it is in the chain */
};

struct job {
    const uint8_t *packed;
    uint32_t packed_size;
    piece *pieces;
    uint32_t *cells;
};

/* ---- Guessing ---- */

__device__ void guess_starts(const job &work, int64_t word) {
    const uint8_t *input = work.packed + 4 * word;
    uint32_t *start = &work.pieces[32 * word / piece_bits].start;
    if (word == 0)
        atomicMin(start, 0);
    for (uint32_t flags = ct_likely_starts(input); flags; flags &= flags - 1)
        if (int bit = __ffs(flags) - 1; ct_has_codes(input, bit))
            atomicMin(start, (uint32_t)(32 * word % piece_bits + bit));
}

/* ---- Symbols: a lane decodes a stretch of a block ---- */

template <int table_bits> struct code {
    ct_codebook book;
    uint16_t table[1 << table_bits]; /* as ct_codebook_find answers, or 0 for a longer word */

    __device__ void tabulate(int lane) {
        for (int bits = lane; bits < 1 << table_bits; bits += 32) {
            unsigned entry = ct_codebook_find(&book, bits);
            table[bits] = entry % 16 <= table_bits ? entry : 0;
        }
    }

    __device__ unsigned find(uint64_t bits) const {
        unsigned entry = table[ct_low_bits(bits, table_bits)];
        return entry ? entry : ct_codebook_find(&book, bits);
    }
};

struct block_codes {
    ct_code_lengths lengths;
    code<10> letters;
    code<8> distances;
};

/* Bits at hand, and the position of the first. */
struct reader {
    uint64_t bits;
    uint32_t &position;

    __device__ uint32_t take(unsigned count) {
        uint32_t taken = ct_low_bits(bits, count);
        bits >>= count;
        position += count;
        return taken;
    }

    template <class Code> __device__ unsigned symbol(const Code &code) {
        unsigned entry = code.find(bits);
        take(entry % 16);
        return entry / 16;
    }

    __device__ uint32_t number(ct_symbol_range range) {
        return range.base + take(range.extra);
    }
};

enum stretch_end { goes_on, at_block_end, at_error };

struct stretch {
    uint32_t end, size;
    stretch_end ending;
};

/* Without `writes` it only counts the symbol's cells. */
template <bool writes>
__device__ void take_symbol(const block_codes &codes, const uint8_t *input, stretch &own,
                            uint32_t *cells) {
    reader next = {ct_bits_at(input, own.end), own.end};
    uint32_t cell = next.symbol(codes.letters), length = 1;
    if (cell == CT_DEFLATE_END || cell >= CT_DEFLATE_LETTERS) {
        own.ending = cell == CT_DEFLATE_END ? at_block_end : at_error;
        length = 0;
    } else if (cell > last_literal) {
        length = next.number(ct_length_range(cell));
        unsigned symbol = next.symbol(codes.distances);
        own.ending = symbol < CT_DEFLATE_DISTANCES ? goes_on : at_error;
        cell = last_literal + next.number(ct_distance_range(symbol % 32));
    }
    if (writes && length > 0)
        cells[own.size] = cell;
    own.size += length;
}

/* Takes the symbols that start before `goal`. All lanes call it: without the vote they drift apart
 * and run one after another. */
template <bool writes>
__device__ stretch take_stretch(const block_codes &codes, const uint8_t *input, uint32_t start,
                                uint32_t goal, uint32_t *cells) {
    stretch own = {start, 0, goes_on};
    for (bool has_more; __any_sync(ct_all_lanes, has_more = own.end < goal && !own.ending);)
        if (has_more)
            take_symbol<writes>(codes, input, own, cells);
    return own;
}

/* ---- Blocks: a warp decodes a piece ---- */

template <bool writes> struct decoder {
    block_codes &codes;
    const uint8_t *input;
    uint32_t *cells;
    int lane;
    uint32_t position, limit, size;

    /* Each lane begins at a fixed place, most likely inside a symbol, and soon falls into step
     * with the true ones. Lanes begin again where the lane before them ended until all agree. */
    __device__ stretch_end take_stretches() {
        uint32_t start = position + lane * stretch_bits, goal = min(start + stretch_bits, limit);
        stretch own = {};
        int last_lane;
        for (bool is_stale = true;;) {
            stretch again = take_stretch<false>(codes, input, start, is_stale ? goal : 0, nullptr);
            own = is_stale ? again : own;
            uint32_t stopped = __ballot_sync(ct_all_lanes, own.ending != goes_on);
            uint32_t true_start = __shfl_up_sync(ct_all_lanes, own.end, 1);
            last_lane = __ffs(stopped | 1u << 31) - 1;
            is_stale = lane > 0 && !(stopped >> (lane - 1) & 1) && start != true_start;
            if (!__any_sync(ct_all_lanes, is_stale && lane <= last_lane))
                break;
            start = is_stale ? true_start : start;
        }
        uint32_t through = ct_lanes_running_sum(own.size, lane);
        if (writes)
            take_stretch<true>(codes, input, start, lane <= last_lane ? goal : 0,
                               cells + size + through - own.size);
        size += __shfl_sync(ct_all_lanes, through, last_lane);
        position = __shfl_sync(ct_all_lanes, own.end, last_lane);
        return (stretch_end)__shfl_sync(ct_all_lanes, own.ending, last_lane);
    }

    __device__ bool take_symbols() {
        stretch_end ending = goes_on;
        while (ending == goes_on && position < limit)
            ending = take_stretches();
        return ending == at_block_end;
    }

    __device__ bool take_stored_bytes() {
        position = (position + 7) / 8 * 8;
        reader next = {ct_bits_at(input, position), position};
        uint32_t length = next.take(16);
        if (length + next.take(16) != UINT16_MAX || position + 8 * length > limit)
            return false;
        for (uint32_t i = lane; writes && i < length; i += 32)
            cells[size + i] = input[position / 8 + i];
        position += 8 * length;
        size += length;
        return true;
    }

    __device__ bool take_codes(bool are_fixed) {
        ct_code_lengths &lengths = codes.lengths;
        size_t after = position;
        __syncwarp();
        if (lane == 0) {
            if (are_fixed)
                ct_fixed_lengths(&lengths);
            if (are_fixed || ct_take_lengths(input, &after, &lengths)) {
                ct_codebook_make(lengths.of, lengths.letters, &codes.letters.book);
                ct_codebook_make(lengths.of + lengths.letters, lengths.distances,
                                 &codes.distances.book);
            } else {
                after = none;
            }
        }
        __syncwarp();
        position = __shfl_sync(ct_all_lanes, (uint32_t)after, 0);
        if (position == none)
            return false;
        codes.letters.tabulate(lane);
        codes.distances.tabulate(lane);
        __syncwarp();
        return true;
    }

    /* `pieces` begins with its own. */
    __device__ piece_end take_blocks(const piece *pieces) {
        for (uint32_t block = 0; block < most_blocks && position < limit; block++) {
            if (block > 0 && pieces[position / piece_bits].start == position % piece_bits)
                return at_a_start;
            reader next = {ct_bits_at(input, position), position};
            uint32_t is_last = next.take(1), kind = next.take(2);
            if (kind > CT_BLOCK_DYNAMIC ||
                !(kind == CT_BLOCK_STORED ? take_stored_bytes()
                                          : take_codes(kind == CT_BLOCK_FIXED) && take_symbols()))
                break;
            if (is_last)
                return at_stream_end;
        }
        return lost;
    }
};

/* The second time it takes the same steps, and so writes exactly the cells that it counted. */
template <bool writes> __device__ void decode_piece(const job &work, uint32_t index, int rank) {
    __shared__ block_codes codes[warps];
    uint32_t first_byte = index * piece_bytes;
    piece *own = work.pieces + index;
    if (first_byte >= work.packed_size || (writes ? own->offset : own->start) == none)
        return;
    decoder<writes> walk = {codes[rank / 32],
                            work.packed + first_byte,
                            writes ? work.cells + own->offset : nullptr,
                            rank % 32,
                            own->start,
                            8 * CT_MIN(work.packed_size - first_byte, longest_walk_bytes),
                            0};
    piece_end ending = walk.take_blocks(own);
    if (!writes && walk.lane == 0) {
        own->end = walk.position;
        own->size = walk.size;
        own->ending = ending;
    }
}

template <bool writes> ctpipe_status decode_pieces(ct_exec *exec, job work, int64_t count) {
    return ct_launch_blocks(exec, ct_divide_up(count, warps),
                            [=] __device__(int64_t block, int rank) {
                                decode_piece<writes>(work, block * warps + rank / 32, rank);
                            });
}

/* Gives the pieces of the chain their offsets. True if they are the whole stream. */
bool link_pieces(piece *pieces, size_t packed_size, size_t size) {
    size_t offset = 0;
    for (piece *at = pieces; at->ending != lost && offset + at->size <= size;
         at += at->end / piece_bits) {
        at->offset = (uint32_t)offset;
        offset += at->size;
        if (at->ending == at_stream_end)
            return offset == size &&
                   (size_t)(at - pieces) * piece_bytes + (at->end + 7) / 8 == packed_size;
    }
    return false;
}

/* ---- Matches ---- */

/* Decoding wrote only a match's first cell. Those after it are none, or already the same. */
__device__ void spread_match(uint32_t *cells, uint32_t index) {
    uint32_t first = index;
    while (cells[first] == none)
        first--;
    if (first < index)
        cells[index] = cells[first];
}

/* Every value that a cell ever holds is true of it, so no thread waits for another: it takes over
 * how far its source has got, which halves the steps that are left. */
__device__ uint8_t follow_matches(volatile uint32_t *cells, uint32_t index, uint32_t *is_broken) {
    uint32_t cell = cells[index];
    while (cell > last_literal) {
        uint32_t distance = cell - last_literal, source = 0;
        if (distance <= index)
            source = cells[index - distance];
        else
            *is_broken = 1;
        cells[index] = cell = source > last_literal ? source + distance : source;
    }
    return (uint8_t)cell;
}

} // namespace

ctpipe_status ct_inflate_cuda(ct_exec *exec, const void *packed, size_t packed_size, void *bytes,
                              size_t size, bool *is_whole) {
    *is_whole = false;
    int64_t count = ct_divide_up(packed_size, piece_bytes);
    size_t table_bytes = count * sizeof(piece);
    job work = {static_cast<const uint8_t *>(packed), (uint32_t)packed_size};
    piece *pieces;
    if (!(pieces = static_cast<piece *>(ct_host_scratch(exec, table_bytes))) ||
        !(work.pieces = static_cast<piece *>(ct_scratch(exec, table_bytes))))
        return ct_failure(exec->error);
    CT_TRY(ct_fill(exec, work.pieces, 0xff, table_bytes));
    CT_TRY(ct_launch_flat(exec, ct_divide_up(packed_size, 4),
                          [=] __device__(int64_t word) { guess_starts(work, word); }));
    CT_TRY(decode_pieces<false>(exec, work, count));
    CT_TRY(ct_fetch(exec, pieces, work.pieces, table_bytes));
    if (!link_pieces(pieces, packed_size, size))
        return CTPIPE_OK;

    uint32_t *is_broken;
    uint8_t *out = static_cast<uint8_t *>(bytes);
    if (!(work.cells = static_cast<uint32_t *>(ct_scratch(exec, size * sizeof *work.cells))) ||
        !(is_broken = static_cast<uint32_t *>(ct_scratch(exec, sizeof *is_broken))))
        return ct_failure(exec->error);
    CT_TRY(ct_stream_upload(exec->stream, work.pieces, pieces, table_bytes, exec->error));
    CT_TRY(ct_fill(exec, is_broken, 0, sizeof *is_broken));
    CT_TRY(ct_fill(exec, work.cells, 0xff, size * sizeof *work.cells));
    CT_TRY(decode_pieces<true>(exec, work, count));
    CT_TRY(ct_launch_flat(
        exec, size, [=] __device__(int64_t index) { spread_match(work.cells, (uint32_t)index); }));
    CT_TRY(ct_launch_flat(exec, size, [=] __device__(int64_t index) {
        out[index] = follow_matches(work.cells, (uint32_t)index, is_broken);
    }));
    uint32_t was_broken;
    CT_TRY(ct_fetch(exec, &was_broken, is_broken, sizeof was_broken));
    *is_whole = !was_broken;
    return CTPIPE_OK;
}
