/* Only + - * / and sqrt are used here, which IEEE 754 rounds alike everywhere. */
#include "kernels/phantom/phantom_anatomy.h"

#include "kernels/phantom/phantom.h"

#include <math.h>

enum {
    AIR = -1000,
    FOAM = -930,
    LUNG = -840,
    FAT = -100,
    FLUID = 10,
    BOWEL = 35,
    MUSCLE = 50,
    DISC = 85,
    LIVER = 95,
    SPLEEN = 115,
    KIDNEY = 160,
    BLOOD = 190,
    MARROW = 210,
    CARBON = 260,
    CORTEX = 900
};

#define ENDLESS 1e5f
#define SPINE_Y (-58.0f)

/* Rows are: from, sweep, radii, HU, label, only_in. */
static const ct_shape table_and_trunk[] = {
    {{-170, -140, 0}, {340, 0, 0}, {16, 13, ENDLESS}, CARBON, 0, 0},
    {{-170, -140, 0}, {340, 0, 0}, {13, 10, ENDLESS}, FOAM, 0, 0},
    {{-46, 0, 30}, {92, 0, 0}, {120, 116, 640}, FAT, 0, 0},
    {{-95, -14, 165}, {190, 0, 0}, {92, 80, 85}, FAT, 0, 0},
    {{-46, -1, 30}, {92, 0, 0}, {107, 104, 620}, MUSCLE, 0, 0},
    {{-95, -14, 167}, {190, 0, 0}, {81, 69, 74}, MUSCLE, 0, 0},
    {{-30, 8, 20}, {60, 0, 0}, {62, 72, 150}, FAT, 0, 0},
    {{72, 0, 0}, {-14, -6, 44}, {63, 83, 98}, LUNG, CT_PHANTOM_RIGHT_LUNG, 0},
    {{-74, -2, -8}, {14, -4, 52}, {61, 81, 98}, LUNG, CT_PHANTOM_LEFT_LUNG, 0},
};

static const ct_shape organs[] = {
    {{78, -28, 62}, {0, 0, 0}, {9, 8, 9}, BOWEL, CT_PHANTOM_NODULE, 0},
    /* The mediastinum, and the abdomen under the two domes of the diaphragm. */
    {{0, -50, -40}, {0, 0, 220}, {27, 36, 30}, FAT, 0, 0},
    {{0, 10, -40}, {0, -8, 220}, {25, 50, 30}, FAT, 0, 0},
    {{52, 1, -92}, {-10, 0, -120}, {84, 85, 72}, FAT, 0, 0},
    {{-52, 1, -106}, {10, 0, -120}, {84, 85, 70}, FAT, 0, 0},
    {{58, 3, -84}, {16, 0, -22}, {74, 76, 61}, LIVER, CT_PHANTOM_LIVER, 0},
    {{40, 36, -72}, {-52, 10, 0}, {44, 34, 32}, LIVER, CT_PHANTOM_LIVER, 0},
    {{24, 2, -112}, {62, 6, 30}, {5, 5, 5}, KIDNEY, CT_PHANTOM_LIVER, CT_PHANTOM_LIVER},
    {{52, 4, -98}, {36, -36, -8}, {4, 4, 4}, KIDNEY, CT_PHANTOM_LIVER, CT_PHANTOM_LIVER},
    {{30, -14, -44}, {62, 30, -22}, {3, 3, 3}, KIDNEY, CT_PHANTOM_LIVER, CT_PHANTOM_LIVER},
    {{-78, -44, -84}, {-26, 28, -22}, {26, 28, 38}, SPLEEN, CT_PHANTOM_SPLEEN, 0},
    {{-54, 14, -78}, {14, 20, -40}, {33, 32, 33}, MUSCLE, 0, 0},
    {{-54, 14, -78}, {14, 20, -40}, {28, 27, 28}, FLUID, 0, 0},
    {{-50, 36, -90}, {8, 12, -24}, {16, 9, 18}, AIR, 0, 0},
    {{52, -44, -166}, {8, 6, -20}, {27, 28, 38}, KIDNEY, CT_PHANTOM_KIDNEYS, 0},
    {{-52, -40, -150}, {-8, 6, -24}, {26, 28, 38}, KIDNEY, CT_PHANTOM_KIDNEYS, 0},
    {{-44, -32, -160}, {-4, 2, -10}, {13, 10, 16}, FAT, CT_PHANTOM_KIDNEYS, CT_PHANTOM_KIDNEYS},
    {{-98, 10, -150}, {60, 50, -8}, {16, 16, 16}, BOWEL, 0, 0},
    {{-96, 14, -149}, {24, 20, -3}, {9, 8, 9}, AIR, 0, 0},
    {{-30, 2, -158}, {40, 22, 4}, {12, 12, 12}, DISC, 0, 0},
    /* The heart points to the left. */
    {{0, 18, 2}, {-34, 16, -14}, {52, 50, 56}, FAT, 0, 0},
    {{0, 18, 2}, {-34, 16, -14}, {47, 45, 50}, DISC, CT_PHANTOM_HEART, 0},
    {{-16, 2, 6}, {-34, 26, -18}, {21, 21, 23}, BLOOD, CT_PHANTOM_HEART, 0},
    {{22, 20, 2}, {-32, 34, -12}, {19, 17, 25}, KIDNEY, CT_PHANTOM_HEART, 0},
    {{-16, 2, 56}, {48, -12, -10}, {8, 8, 8}, KIDNEY, 0, 0},
    {{-20, 22, 50}, {-14, -32, 8}, {10, 10, 10}, KIDNEY, 0, 0},
    {{6, 20, 44}, {2, 0, 40}, {15, 15, 15}, BLOOD, CT_PHANTOM_AORTA, 0},
    {{8, 20, 84}, {-18, -22, 16}, {14, 14, 14}, BLOOD, CT_PHANTOM_AORTA, 0},
    {{-10, -2, 100}, {-14, -30, -14}, {13, 13, 13}, BLOOD, CT_PHANTOM_AORTA, 0},
    {{-24, -32, 86}, {16, 8, -280}, {12, 12, 12}, BLOOD, CT_PHANTOM_AORTA, 0},
    /* The trachea and the main bronchi. */
    {{5, -18, 78}, {-5, 18, 100}, {11, 11, 11}, MUSCLE, 0, 0},
    {{5, -18, 78}, {-5, 18, 100}, {8, 8, 8}, AIR, 0, 0},
    {{5, -18, 78}, {32, -6, -28}, {6, 6, 6}, AIR, 0, 0},
    {{5, -18, 78}, {-46, 2, -32}, {5, 5, 5}, AIR, 0, 0},
    /* The muscles beside the spine. */
    {{-22, -80, 0}, {44, 0, 0}, {24, 19, ENDLESS}, MUSCLE, 0, 0},
};

static const ct_shape breastbone = {{0, 94, -10}, {0, -10, 130}, {16, 7, 10}, 0, 0, 0};
/* On the right side; the left is its mirror image. */
static const ct_shape shoulder[] = {
    {{18, 78, 128}, {112, -72, 26}, {7, 7, 7}, 0, 0, 0},
    {{148, -14, 150}, {0, 0, 0}, {22, 22, 22}, 0, 0, 0},
};

static void add(ct_anatomy *anatomy, ct_shape shape) {
    if (anatomy->count < CT_ANATOMY_CAPACITY)
        anatomy->shapes[anatomy->count++] = shape;
}

static void add_all(ct_anatomy *anatomy, const ct_shape *shapes, size_t count) {
    for (size_t i = 0; i < count; i++)
        add(anatomy, shapes[i]);
}

static ct_shape mirrored(ct_shape shape) {
    shape.from[0] = -shape.from[0];
    shape.sweep[0] = -shape.sweep[0];
    return shape;
}

static void add_pair(ct_anatomy *anatomy, ct_shape shape) {
    add(anatomy, shape);
    add(anatomy, mirrored(shape));
}

/* ---- Lung vessels ---- */

enum { VESSEL_GENERATIONS = 6 };

/* From -1 to 1. */
static float jitter(uint32_t seed) {
    return (float)(ct_scramble(seed) >> 16) / 32768.0f - 1.0f;
}

static float length_of(const float vector[3]) {
    return sqrtf(vector[0] * vector[0] + vector[1] * vector[1] + vector[2] * vector[2]);
}

/* Two thinner branches leave the end of each vessel, bent to opposite sides. */
static void add_vessel_tree(ct_anatomy *anatomy, ct_shape vessel, int generations, uint32_t seed) {
    add(anatomy, vessel);
    float length = length_of(vessel.sweep);
    for (int side = -1; side <= 1 && generations > 1; side += 2) {
        ct_shape branch = vessel;
        for (int a = 0; a < 3; a++) {
            branch.from[a] += vessel.sweep[a];
            branch.sweep[a] += 0.9f * (float)side * length * jitter(seed + (uint32_t)a);
            branch.radii[a] *= 0.72f;
        }
        float scale = 0.84f * length / length_of(branch.sweep);
        for (int a = 0; a < 3; a++)
            branch.sweep[a] *= scale;
        /* A thin vessel shares its voxel with air. */
        branch.hu -= 70;
        add_vessel_tree(anatomy, branch, generations - 1, ct_scramble(seed + (uint32_t)(side + 9)));
    }
}

static void add_lung_vessels(ct_anatomy *anatomy) {
    static const float directions[][3] = {{16, 4, 22},   {22, 18, 0},   {24, -2, -12},
                                          {14, -22, -6}, {14, -16, 16}, {12, -12, -28}};
    for (uint32_t i = 0; i < 2 * CT_COUNT(directions); i++) {
        const float *toward = directions[i / 2];
        int lung = i % 2 ? CT_PHANTOM_LEFT_LUNG : CT_PHANTOM_RIGHT_LUNG;
        ct_shape trunk = {
            {30, -8, 44}, {toward[0], toward[1], toward[2]}, {4.5f, 4.5f, 4.5f}, DISC, lung, lung};
        add_vessel_tree(anatomy, i % 2 ? mirrored(trunk) : trunk, VESSEL_GENERATIONS,
                        ct_scramble(i + 1));
    }
}

/* ---- Bones ---- */

enum { VERTEBRAE = 13, RIBS = 10, RIB_PIECES = 10 };

/* `along` runs from 0 at the spine to 1 at the front. */
static void rib_point(int rib, float along, float point[3]) {
    /* (2t, t² - 1) / (t² + 1) is the unit circle; this t goes round it at a fairly even pace. */
    float t = 0.07f + along / (1.0f - 0.72f * along) * (rib < 7 ? 0.8f : 0.45f);
    float across = 2 * t / (t * t + 1), forward = (t * t - 1) / (t * t + 1);
    static const float girth[RIBS] = {0.66f, 0.84f, 0.94f, 0.99f, 1, 1, 1, 0.99f, 0.98f, 0.96f};
    /* The chest is squarer than an ellipse. */
    float bulge = 1 + 0.3f * across * across * forward * forward;
    point[0] = 142 * girth[rib] * across * bulge;
    point[1] = 90 * (0.5f + 0.5f * girth[rib]) * forward * bulge;
    point[2] = 148 - 26 * (float)rib - 24 * (forward + 1);
}

static void add_rib(ct_anatomy *anatomy, int rib) {
    for (int piece = 0; piece < RIB_PIECES; piece++) {
        ct_shape shape = {.radii = {5, 5, 7}};
        float end[3];
        rib_point(rib, (float)piece / RIB_PIECES, shape.from);
        rib_point(rib, (float)(piece + 1) / RIB_PIECES, end);
        for (int a = 0; a < 3; a++)
            shape.sweep[a] = end[a] - shape.from[a];
        add_pair(anatomy, shape);
    }
}

static void add_vertebra(ct_anatomy *anatomy, float z) {
    add(anatomy, (ct_shape){{0, SPINE_Y + 8, z - 7}, {0, 0, 14}, {19, 16, 5}, 0, 0, 0});
    add(anatomy, (ct_shape){{0, SPINE_Y - 16, z - 4}, {0, 0, 8}, {14, 13, 5}, 0, 0, 0});
    add(anatomy, (ct_shape){{0, SPINE_Y - 28, z}, {0, -13, -9}, {4, 5, 6}, 0, 0, 0});
    add_pair(anatomy, (ct_shape){{10, SPINE_Y - 20, z}, {17, -7, 0}, {5, 4, 6}, 0, 0, 0});
}

static void add_skeleton(ct_anatomy *anatomy) {
    add(anatomy, (ct_shape){{0, SPINE_Y + 8, 0}, {0, 0, 0}, {18, 15, ENDLESS}, DISC, 0, 0});
    int first = anatomy->count;
    for (int i = 0; i < VERTEBRAE; i++)
        add_vertebra(anatomy, 156 - 26 * (float)i);
    for (int rib = 0; rib < RIBS; rib++)
        add_rib(anatomy, rib);
    add(anatomy, breastbone);
    for (size_t i = 0; i < CT_COUNT(shoulder); i++)
        add_pair(anatomy, shoulder[i]);

    /* All the marrow comes after all the cortex, so that the pieces of a bone run together. */
    for (int i = first, end = anatomy->count; i < end; i++) {
        anatomy->shapes[i].hu = CORTEX;
        anatomy->shapes[i].label = CT_PHANTOM_BONE;
        ct_shape marrow = anatomy->shapes[i];
        marrow.hu = MARROW;
        for (int a = 0; a < 3; a++)
            marrow.radii[a] -= 2;
        add(anatomy, marrow);
    }
    add(anatomy, (ct_shape){{0, SPINE_Y - 16, 0}, {0, 0, 0}, {9, 8, ENDLESS}, BOWEL, 0, 0});
}

void ct_anatomy_build(ct_anatomy *anatomy) {
    anatomy->count = 0;
    add_all(anatomy, table_and_trunk, CT_COUNT(table_and_trunk));
    add_lung_vessels(anatomy);
    add_all(anatomy, organs, CT_COUNT(organs));
    add_skeleton(anatomy);
}
