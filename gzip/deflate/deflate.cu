/* A block of threads makes one deflate block from one chunk, and each of its warps takes one
 * segment of the chunk, a group at a time. Three passes: give each word a distance; count the
 * symbols and make the codes, which tells where every segment's bits go; write the bits.
 *
 * A "lane" in this file is one of the 32 threads of a warp. */
#include "kernels/cuda/lanes.cuh"
#include "kernels/cuda/launch.cuh"

extern "C" {
#include "gzip/crc32.h"
#include "gzip/deflate/deflate.h"
}
#include "gzip/deflate/words.h"

namespace {

constexpr int warps = ct_block_threads / 32;
constexpr int chunk_groups = CT_DEFLATE_CHUNK / CT_DEFLATE_GROUP;
constexpr int segment_groups = chunk_groups / warps;
constexpr int stored_segment_bytes = CT_DEFLATE_STORED_HEADER + segment_groups * CT_DEFLATE_GROUP;
/* A warp first reads this far back, so that its segment does not start without matches. */
constexpr int lead_in_groups = 32;
/* Together they fill the 48 KiB of shared memory that a block gets on any card. */
constexpr int hash_slots = 3072;
static_assert((lead_in_groups + segment_groups) * CT_DEFLATE_GROUP <= 65536, "places fit 16 bits");

struct chunk_plan {
    ct_deflate_block block;
    uint32_t segment_starts[warps + 1]; /* in bits from the chunk's start */
    bool is_stored;
};

struct summary {
    uint32_t size, crc;
};

struct job {
    const uint32_t *words;
    int groups;
    ct_deflate_shape shape;
    uint32_t *distances; /* a lane's two, the first in the low half */
    chunk_plan *plans;
    uint32_t *chunk_sizes;
    summary *result; /* cleared */
    uint32_t *out;   /* cleared */
};

/* A thread's place. In each group it has the words `lane` and 32 + `lane`. */
struct seat {
    int warp, lane, first_group, end_group;

    __device__ seat(const job &work, int chunk, int rank)
        : warp(rank / 32), lane(rank % 32),
          first_group(CT_MIN(chunk * chunk_groups + warp * segment_groups, work.groups)),
          end_group(CT_MIN(first_group + segment_groups, work.groups)) {}

    __device__ int word(int group, int half) const {
        return group * CT_GROUP_WORDS + 32 * half + lane;
    }
};

__device__ uint64_t group_mask(bool first_half, bool second_half) {
    uint64_t low = __ballot_sync(ct_all_lanes, first_half);
    return low | (uint64_t)__ballot_sync(ct_all_lanes, second_half) << 32;
}

/* ---- Distances ---- */

/* Reads the aligned word after `byte` too. */
__device__ uint32_t word_at(const uint32_t *words, int byte) {
    return __funnelshift_r(__ldg(words + byte / 4), __ldg(words + byte / 4 + 1), byte % 4 * 8);
}

__device__ bool repeats_at(const uint32_t *words, int word, int distance) {
    return word_at(words, 4 * word - distance) == __ldg(words + word);
}

__device__ uint64_t find_repeats(const job &work, const seat &me, int group, size_t distance) {
    if (!ct_can_reach((size_t)group * CT_DEFLATE_GROUP, distance))
        return 0;
    return group_mask(repeats_at(work.words, me.word(group, 0), (int)distance),
                      repeats_at(work.words, me.word(group, 1), (int)distance));
}

/* Enters 32 words in the table as if one after the other. Returns the last place, in bytes, that
 * had the same slot before `place`, or 0. */
__device__ int swap_last_seen(uint16_t *last_seen, uint32_t word, int place, int lane) {
    uint32_t slot = __umulhi(ct_word_hash(word, 32), hash_slots);
    uint32_t peers = __match_any_sync(ct_all_lanes, slot);
    uint32_t earlier = peers & ((1U << lane) - 1);
    int last = earlier ? place - 4 * (lane - ct_highest_bit(earlier)) : last_seen[slot];
    __syncwarp();
    if (peers >> lane == 1)
        last_seen[slot] = (uint16_t)place;
    __syncwarp();
    return last;
}

__device__ uint32_t find_equal_word(uint16_t *last_seen, const uint32_t *words, int index,
                                    ct_deflate_shape shape, int lane) {
    uint32_t word = __ldg(words + index);
    int place = 4 * index, last = swap_last_seen(last_seen, word, place, lane);
    if (ct_has_half_steps(shape) && index >= 32)
        swap_last_seen(last_seen, word_at(words, place - 2), place - 2, lane);
    return place - last <= CT_DEFLATE_WINDOW && word_at(words, last) == word ? place - last : 0;
}

__device__ void find_distances(const job &work, int chunk, int rank) {
    __shared__ uint16_t tables[warps][hash_slots];
    const seat me(work, chunk, rank);
    uint16_t *last_seen = tables[me.warp];
    for (int slot = me.lane; slot < hash_slots; slot += 32)
        last_seen[slot] = 0;
    __syncwarp();

    const int origin = CT_MAX(me.first_group - lead_in_groups, 0) * CT_GROUP_WORDS;
    const uint32_t *near = work.words + origin;
    for (int index = me.lane; index < me.word(me.first_group, 0) - origin; index += 32)
        find_equal_word(last_seen, near, index, work.shape, me.lane);

    for (int group = me.first_group; group < me.end_group; group++) {
        ct_repeats repeats =
            ct_choose_repeats({find_repeats(work, me, group, work.shape.voxel_bytes),
                               find_repeats(work, me, group, work.shape.row_bytes)});
        uint32_t both = 0;
        for (int half = 0; half < 2; half++) {
            uint32_t distance = 0;
            if (repeats.voxel != UINT64_MAX)
                distance = find_equal_word(last_seen, near, me.word(group, half) - origin,
                                           work.shape, me.lane);
            if (repeats.row >> me.word(0, half) & 1)
                distance = (uint32_t)work.shape.row_bytes;
            else if (repeats.voxel >> me.word(0, half) & 1)
                distance = (uint32_t)work.shape.voxel_bytes;
            both |= distance << 16 * half;
        }
        work.distances[group * 32 + me.lane] = both;
    }
}

/* ---- Codes ---- */

/* What starts at a word: nothing (`bytes` is 0), four literals (`distance` is 0) or a match. */
struct token {
    uint32_t word, distance, bytes;
};

__device__ void read_tokens(const job &work, const seat &me, int group, token tokens[2]) {
    uint32_t both = __ldg(work.distances + group * 32 + me.lane);
    for (int half = 0; half < 2; half++)
        tokens[half] = {__ldg(work.words + me.word(group, half)), both >> 16 * half & 0xffff, 0};
    uint32_t before = __shfl_sync(ct_all_lanes, both, (me.lane + 31) % 32);
    if (me.lane == 0)
        before <<= 16;
    uint64_t starts = group_mask(!tokens[0].distance || tokens[0].distance != (before & 0xffff),
                                 !tokens[1].distance || tokens[1].distance != before >> 16);
    for (int half = 0; half < 2; half++)
        if (starts >> me.word(0, half) & 1)
            tokens[half].bytes = 4 * ct_token_words(starts, me.word(0, half));
}

__device__ void count_token(const token &next, uint32_t *counts) {
    if (!next.bytes)
        return;
    if (next.distance) {
        atomicAdd(counts + ct_length_symbol(next.bytes).index, 1);
        atomicAdd(counts + ct_distance_symbol(next.distance).index, 1);
        return;
    }
    for (int shift = 0; shift < 32; shift += 8)
        atomicAdd(counts + (next.word >> shift & 255), 1);
}

__device__ void count_segment(const job &work, const seat &me, uint32_t *counts) {
    for (int symbol = me.lane; symbol < CT_DEFLATE_SYMBOLS; symbol += 32)
        counts[symbol] = 0;
    __syncwarp();
    for (int group = me.first_group; group < me.end_group; group++) {
        token tokens[2];
        read_tokens(work, me, group, tokens);
        count_token(tokens[0], counts);
        count_token(tokens[1], counts);
    }
}

__device__ void place_segments(const job &work, int chunk, const ct_deflate_block &block,
                               const uint32_t *segment_bits) {
    chunk_plan &plan = work.plans[chunk];
    plan.block = block;
    uint32_t bits = plan.segment_starts[0] = block.header_length;
    for (int warp = 0; warp < warps; warp++)
        plan.segment_starts[warp + 1] = bits += segment_bits[warp];
    bits += ct_code_length(block.codes[CT_DEFLATE_END]);
    uint32_t coded = (bits + ct_flush_bits(bits).length) / 8;

    int groups = CT_MIN(work.groups - chunk * chunk_groups, chunk_groups);
    uint32_t stored = groups * CT_DEFLATE_GROUP +
                      (uint32_t)ct_divide_up(groups, segment_groups) * CT_DEFLATE_STORED_HEADER;
    plan.is_stored = stored <= coded;
    work.chunk_sizes[chunk] = CT_MIN(stored, coded);
}

__device__ void plan_chunk(const job &work, int chunk, int rank) {
    __shared__ uint32_t counts[warps][CT_DEFLATE_SYMBOLS], totals[CT_DEFLATE_SYMBOLS];
    __shared__ uint32_t segment_bits[warps];
    __shared__ ct_deflate_block block;
    __shared__ ct_deflate_work scratch;
    const seat me(work, chunk, rank);
    count_segment(work, me, counts[me.warp]);
    __syncthreads();
    for (int symbol = rank; symbol < CT_DEFLATE_SYMBOLS; symbol += ct_block_threads) {
        totals[symbol] = symbol == CT_DEFLATE_END;
        for (int warp = 0; warp < warps; warp++)
            totals[symbol] += counts[warp][symbol];
    }
    __syncthreads();
    if (rank == 0)
        ct_deflate_plan_block(totals, &block, &scratch);
    __syncthreads();
    uint32_t bits = 0;
    for (int symbol = me.lane; symbol < CT_DEFLATE_SYMBOLS; symbol += 32)
        bits += counts[me.warp][symbol] *
                (ct_code_length(block.codes[symbol]) + ct_extra_length(symbol));
    bits = ct_lanes_sum(bits);
    if (me.lane == 0)
        segment_bits[me.warp] = bits;
    __syncthreads();
    if (rank == 0)
        place_segments(work, chunk, block, segment_bits);
}

/* ---- Bits ---- */

static_assert(CT_DEFLATE_DEVICE_LIMIT <= 256 * CT_MIB, "a bit's position fits 32 bits");

__device__ void put_bits(uint32_t *out, uint32_t position, ct_bits more) {
    uint32_t low = (uint32_t)more.bits, high = (uint32_t)(more.bits >> 32), shift = position % 32;
    uint32_t parts[3] = {low << shift, __funnelshift_l(low, high, shift),
                         __funnelshift_l(high, 0, shift)};
    for (int i = 0; i < 3; i++)
        if (parts[i])
            atomicOr(out + position / 32 + i, parts[i]);
}

__device__ ct_bits token_bits(const token &next, const ct_code *codes) {
    if (!next.bytes)
        return {0, 0};
    if (!next.distance)
        return ct_literal_bits(codes, next.word);
    return ct_join_bits(ct_symbol_bits(codes, ct_length_symbol(next.bytes)),
                        ct_symbol_bits(codes, ct_distance_symbol(next.distance)));
}

__device__ void write_segment(const job &work, const seat &me, const ct_code *codes,
                              uint32_t position) {
    for (int group = me.first_group; group < me.end_group; group++) {
        token tokens[2];
        read_tokens(work, me, group, tokens);
        ct_bits first = token_bits(tokens[0], codes), second = token_bits(tokens[1], codes);
        /* One sum serves both halves. */
        uint32_t ends = ct_lanes_running_sum(first.length | second.length << 16, me.lane);
        uint32_t totals = __shfl_sync(ct_all_lanes, ends, 31);
        put_bits(work.out, position + (ends & 0xffff) - first.length, first);
        position += totals & 0xffff;
        put_bits(work.out, position + (ends >> 16) - second.length, second);
        position += totals >> 16;
    }
}

__device__ void store_segment(const job &work, const seat &me, uint32_t position) {
    int count = (me.end_group - me.first_group) * CT_GROUP_WORDS;
    ct_bits header = ct_stored_header(4 * count);
    if (count > 0 && me.lane == 0)
        put_bits(work.out, position, header);
    for (int i = me.lane; i < count; i += 32)
        put_bits(work.out, position + header.length + 32 * i,
                 {__ldg(work.words + me.first_group * CT_GROUP_WORDS + i), 32});
}

__device__ void write_chunk(const job &work, int chunk, int rank) {
    __shared__ ct_code codes[CT_DEFLATE_SYMBOLS];
    const seat me(work, chunk, rank);
    const chunk_plan &plan = work.plans[chunk];
    for (int symbol = rank; symbol < CT_DEFLATE_SYMBOLS; symbol += ct_block_threads)
        codes[symbol] = plan.block.codes[symbol];
    __syncthreads();

    uint32_t offset = 0;
    for (int earlier = me.lane; earlier < chunk; earlier += 32)
        offset += work.chunk_sizes[earlier];
    offset = ct_lanes_sum(offset);
    if (rank == 0 && (chunk + 1) * chunk_groups >= work.groups)
        work.result->size = offset + work.chunk_sizes[chunk];

    if (plan.is_stored) {
        store_segment(work, me, 8 * (offset + me.warp * stored_segment_bytes));
        return;
    }
    write_segment(work, me, codes, 8 * offset + plan.segment_starts[me.warp]);
    if (rank < CT_DEFLATE_HEADER_WORDS)
        put_bits(work.out, 8 * offset + 32 * rank, {plan.block.header[rank], 32});
    if (rank == 0) {
        uint32_t position = 8 * offset + plan.segment_starts[warps];
        ct_bits end = ct_coded_bits(codes[CT_DEFLATE_END]);
        put_bits(work.out, position, ct_join_bits(end, ct_flush_bits(position + end.length)));
    }
}

} // namespace

ctpipe_status ct_deflate_cuda(ct_exec *exec, const void *bytes, size_t size, ct_deflate_shape shape,
                              ct_deflate_piece *piece) {
    int64_t chunks = ct_divide_up(size, CT_DEFLATE_CHUNK);
    size_t cleared = sizeof(summary) + size + chunks * warps * CT_DEFLATE_STORED_HEADER;
    job work = {static_cast<const uint32_t *>(bytes), (int)(size / CT_DEFLATE_GROUP), shape};
    if (!(work.distances = static_cast<uint32_t *>(ct_scratch(exec, size / 2))) ||
        !(work.plans = static_cast<chunk_plan *>(ct_scratch(exec, chunks * sizeof(chunk_plan)))) ||
        !(work.chunk_sizes = static_cast<uint32_t *>(ct_scratch(exec, chunks * 4))) ||
        !(work.result = static_cast<summary *>(ct_scratch(exec, cleared))))
        return ct_failure(exec->error);
    work.out = reinterpret_cast<uint32_t *>(work.result + 1);

    CT_TRY(ct_fill(exec, work.result, 0, cleared));
    CT_TRY(ct_crc32_cuda(exec, work.words, size / 4, &work.result->crc));
    CT_TRY(ct_launch_blocks(exec, chunks, [=] __device__(int64_t chunk, int rank) {
        find_distances(work, (int)chunk, rank);
    }));
    CT_TRY(ct_launch_blocks(exec, chunks, [=] __device__(int64_t chunk, int rank) {
        plan_chunk(work, (int)chunk, rank);
    }));
    CT_TRY(ct_launch_blocks(exec, chunks, [=] __device__(int64_t chunk, int rank) {
        write_chunk(work, (int)chunk, rank);
    }));
    summary result;
    CT_TRY(ct_fetch(exec, &result, work.result, sizeof result));
    *piece = {work.out, result.size, result.crc};
    return CTPIPE_OK;
}
