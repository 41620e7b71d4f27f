/* The phantom as a list of shapes, each painted over those before it. */
#ifndef CT_KERNELS_PHANTOM_PHANTOM_ANATOMY_H
#define CT_KERNELS_PHANTOM_PHANTOM_ANATOMY_H

#include <stdint.h>

/* An ellipsoid swept along a line, in mm toward the patient's right, front and head. */
typedef struct ct_shape {
    float from[3], sweep[3], radii[3];
    float hu;
    int label;
    int only_in; /* a label that confines it, or 0 */
} ct_shape;

enum { CT_ANATOMY_CAPACITY = 1536 };

typedef struct ct_anatomy {
    ct_shape shapes[CT_ANATOMY_CAPACITY];
    int count;
} ct_anatomy;

void ct_anatomy_build(ct_anatomy *anatomy);

static inline uint32_t ct_scramble(uint32_t bits) {
    bits = (bits ^ (bits >> 16)) * 0x85ebca6bU;
    bits = (bits ^ (bits >> 13)) * 0xc2b2ae35U;
    return bits ^ (bits >> 16);
}

#endif
