/* Comparator networks for the medians of 9 and 27 keys, and what else the two back ends share.
 * Compilers drop the comparisons whose results a caller does not use.
 *
 * `narrow` keys have 16 bits. On the CPU that doubles the keys in a vector; on a device each
 * int32 then holds two of them. */
#ifndef CT_KERNELS_FILTER_MEDIAN_NETWORK_H
#define CT_KERNELS_FILTER_MEDIAN_NETWORK_H

#include "kernels/filter/median.h"

CT_SHARED int32_t ct_lower_key(int32_t a, int32_t b, bool narrow) {
#ifdef __CUDA_ARCH__
    return narrow ? (int32_t)__vmins2(a, b) : min(a, b);
#else
    return narrow ? (int16_t)CT_MIN((int16_t)a, (int16_t)b) : CT_MIN(a, b);
#endif
}

CT_SHARED int32_t ct_higher_key(int32_t a, int32_t b, bool narrow) {
#ifdef __CUDA_ARCH__
    return narrow ? (int32_t)__vmaxs2(a, b) : max(a, b);
#else
    return narrow ? (int16_t)CT_MAX((int16_t)a, (int16_t)b) : CT_MAX(a, b);
#endif
}

CT_SHARED void ct_order_keys(int32_t *keys, int low, int high, bool narrow) {
    int32_t a = keys[low], b = keys[high];
    keys[low] = ct_lower_key(a, b, narrow);
    keys[high] = ct_higher_key(a, b, narrow);
}

#define ORDER(low, high) ct_order_keys(keys, low, high, narrow)

/* Sorts the rows of a 3x3 table, then its columns, then its diagonals. */
CT_SHARED void ct_sort_nine(int32_t keys[9], bool narrow) {
    ORDER(0, 1), ORDER(1, 2), ORDER(0, 1);
    ORDER(3, 4), ORDER(4, 5), ORDER(3, 4);
    ORDER(6, 7), ORDER(7, 8), ORDER(6, 7);
    ORDER(0, 3), ORDER(3, 6), ORDER(0, 3);
    ORDER(1, 4), ORDER(4, 7), ORDER(1, 4);
    ORDER(2, 5), ORDER(5, 8), ORDER(2, 5);
    ORDER(1, 3), ORDER(5, 7), ORDER(2, 6), ORDER(4, 6), ORDER(2, 4), ORDER(2, 3), ORDER(5, 6);
}

/* Batcher's odd-even merge of two sorted halves. */
CT_SHARED void ct_merge_nines(int32_t keys[18], bool narrow) {
    ORDER(0, 9), ORDER(8, 17), ORDER(8, 9), ORDER(4, 13), ORDER(4, 8), ORDER(9, 13);
    ORDER(2, 11), ORDER(6, 15), ORDER(6, 11);
    ORDER(2, 4), ORDER(6, 8), ORDER(9, 11), ORDER(13, 15);
    ORDER(1, 10), ORDER(5, 14), ORDER(5, 10), ORDER(3, 12), ORDER(7, 16), ORDER(7, 12);
    ORDER(3, 5), ORDER(7, 10), ORDER(12, 14);
    ORDER(1, 2), ORDER(3, 4), ORDER(5, 6), ORDER(7, 8);
    ORDER(9, 10), ORDER(11, 12), ORDER(13, 14), ORDER(15, 16);
}

#undef ORDER

/* The 14th lowest of two sorted lists: the least, over the ways to take 14 keys from their low
 * ends, of the highest taken. */
CT_SHARED int32_t ct_median_of_27(const int32_t eighteen[18], const int32_t nine[9], bool narrow) {
    int32_t median = eighteen[13];
    for (int i = 0; i < 9; i++)
        median = ct_lower_key(median, ct_higher_key(eighteen[12 - i], nine[i], narrow), narrow);
    return median;
}

/* From four sorted 3x3 squares in a row, the medians of the two cubes they form, which share the
 * merge of the middle squares. */
CT_SHARED void ct_two_medians(const int32_t squares[36], int32_t medians[2], bool narrow) {
    int32_t middle[18];
    for (int i = 0; i < 9; i++) {
        middle[i] = squares[9 + i];
        middle[9 + i] = squares[18 + i];
    }
    ct_merge_nines(middle, narrow);
    medians[0] = ct_median_of_27(middle, squares, narrow);
    medians[1] = ct_median_of_27(middle, squares + 27, narrow);
}

/* Larger boxes search the range of their keys by bisection. This is at least `low`, and below
 * `high` unless they are equal. */
CT_SHARED int32_t ct_key_between(int32_t low, int32_t high) {
    return (low & high) + ((low ^ high) >> 1);
}

typedef enum ct_median_box { CT_MEDIAN_CUBE, CT_MEDIAN_SQUARE, CT_MEDIAN_OTHER } ct_median_box;

/* A cube is 3x3x3, and a square 3x3 in any plane. */
static inline ct_median_box ct_median_box_of(const int radius[3]) {
    if (radius[0] > 1 || radius[1] > 1 || radius[2] > 1)
        return CT_MEDIAN_OTHER;
    int axes = radius[0] + radius[1] + radius[2];
    return axes == 3 ? CT_MEDIAN_CUBE : axes == 2 ? CT_MEDIAN_SQUARE : CT_MEDIAN_OTHER;
}

ctpipe_status ct_median_cuda(ct_exec *exec, const ctpipe_volume *in, const int radius[3],
                             void *out);

#endif
