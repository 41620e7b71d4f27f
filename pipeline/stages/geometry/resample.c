#include "kernels/filter/gaussian.h"
#include "kernels/resample/warp.h"
#include "kernels/resample/zoom.h"
#include "pipeline/stages/common/moving.h"
#include "pipeline/stages/common/no_effect.h"

/* In the order of the choices. */
enum { GRID_CENTER, GRID_EXTENT, GRID_ORIGIN };
enum { SEPARATE_NEVER, SEPARATE_ALWAYS, SEPARATE_AUTO, SEPARATE_X };
static const ct_interpolation label_methods[] = {CT_NEAREST, CT_INDICATOR, CT_ARGMAX};

#define SIGMAS_PER_FWHM 2.3548
#define ANISOTROPY_THRESHOLD 3

typedef struct resample_state {
    bool is_warp;
    double matrix[3][4]; /* from output to input indices; of a zoom, only the diagonal */
    ct_sampling axes[3]; /* of a zoom */
    int separate;        /* the axis that takes nearest, or -1 */
    double sigma[3];     /* in input voxels */
    bool needs_float_copy, clamps;
    ct_zoom_pass *pass; /* of a zoom that is deferred */
} resample_state;

static ctpipe_status check(ctpipe_call *call) {
    bool has_like = ctpipe_call_parameter(call, "like");
    int targets = has_like + (ctpipe_call_parameter(call, "spacing") != NULL) +
                  (ctpipe_call_parameter(call, "size") != NULL);
    if (targets != 1)
        return ctpipe_call_fail(call, NULL, "give one of 'spacing', 'size' and 'like'");
    if (has_like && ct_call_choice(call, "separate_z") != SEPARATE_NEVER)
        return ctpipe_call_fail(call, "separate_z",
                                "'separate_z' goes with 'spacing' or 'size', not with 'like'");
    return CTPIPE_OK;
}

/* The default rounding mode takes halves to even. */
static double size_for(int grid, double n, double spacing, double target) {
    double size = grid == GRID_CENTER   ? ct_voxels_to_cover(n * spacing / target)
                  : grid == GRID_EXTENT ? nearbyint(spacing / target * n)
                                        : nearbyint((n - 1) * spacing / target + 1);
    return fmax(size, 1);
}

static ct_sampling sampling_for(int grid, int64_t n, int64_t m, double spacing, double target) {
    ct_sampling axis = {.in_size = n, .out_size = m, .numerator = target, .denominator = spacing};
    if (grid == GRID_CENTER) {
        axis.before = -(double)(m - 1) / 2;
        axis.after = (double)(n - 1) / 2;
    } else if (grid == GRID_EXTENT) {
        axis = (ct_sampling){n, m, 0.5, (double)n / (double)m, 1, -0.5, CT_NEAREST};
    }
    if (axis.numerator == axis.denominator)
        axis.numerator = axis.denominator = 1;
    return axis;
}

/* nnU-Net's rule: the first of the two spacings that is uneven enough decides. */
static int separate_axis(int choice, const double current[3], const double target[3]) {
    if (choice >= SEPARATE_X)
        return choice - SEPARATE_X;
    const double *spacings[2] = {current, target};
    for (int i = 0; choice != SEPARATE_NEVER && i < 2; i++) {
        const double *s = spacings[i];
        double most = fmax(s[0], fmax(s[1], s[2])), least = fmin(s[0], fmin(s[1], s[2]));
        if (most / least <= (choice == SEPARATE_AUTO ? ANISOTROPY_THRESHOLD : 1))
            continue;
        if ((s[0] == most) + (s[1] == most) + (s[2] == most) > 1)
            return -1;
        return s[0] == most ? 0 : s[1] == most ? 1 : 2;
    }
    return -1;
}

static ctpipe_status plan_zoom(ctpipe_call *call, resample_state *state, ctpipe_grid *grid) {
    const ctpipe_grid *in = &ctpipe_call_incoming(call)->grid;
    double target[3] = {0}, wanted[3] = {0}, start[3];
    bool has_size = ctpipe_call_triple(call, "size", wanted);
    int kind = has_size ? GRID_EXTENT : ct_call_choice(call, "grid");
    ctpipe_call_triple(call, "spacing", target);
    for (int a = 0; a < 3; a++) {
        double n = (double)in->size[a];
        if (wanted[a] != 0) {
            target[a] = in->spacing[a] * (n / wanted[a]);
        } else if (target[a] != 0) {
            wanted[a] = size_for(kind, n, in->spacing[a], target[a]);
        } else {
            target[a] = in->spacing[a];
            wanted[a] = n;
        }
    }
    int64_t size[3];
    CT_TRY(ct_plan_size(call, wanted, size));

    state->separate = separate_axis(ct_call_choice(call, "separate_z"), in->spacing, target);
    for (int a = 0; a < 3; a++) {
        state->axes[a] = sampling_for(kind, in->size[a], size[a], in->spacing[a], target[a]);
        state->axes[a].method =
            a == state->separate ? CT_NEAREST : ct_call_choice(call, "interpolation");
        start[a] = ct_sampling_position(&state->axes[a], 0);
    }
    *grid = ct_grid_box(in, start, size);
    for (int a = 0; a < 3; a++) {
        double step = state->axes[a].numerator / state->axes[a].denominator;
        state->matrix[a][a] = step;
        grid->spacing[a] = kind == GRID_EXTENT ? in->spacing[a] * step : target[a];
        for (int row = 0; row < 3; row++)
            grid->affine[row][a] *= step;
    }
    return CTPIPE_OK;
}

/* A row of the matrix tells how far apart the samples lie along that axis of the input. */
static ctpipe_status plan_antialias(ctpipe_call *call, resample_state *state) {
    for (int axis = 0; axis < 3; axis++) {
        const double *row = state->matrix[axis];
        double excess = row[0] * row[0] + row[1] * row[1] + row[2] * row[2] - 1;
        state->sigma[axis] = excess > 0 ? sqrt(excess) / SIGMAS_PER_FWHM : 0;
        state->needs_float_copy |= ct_gaussian_radius(fmin(state->sigma[axis], 1)) > 0;
    }
    return ct_gaussian_check(state->sigma, ct_call_error(call));
}

static void expect(ctpipe_call *call, const resample_state *state, const ctpipe_layout *layout) {
    const ctpipe_grid *in = &ctpipe_call_incoming(call)->grid;
    double in_voxels = (double)ct_voxel_count(in);
    double out_voxels = (double)ct_voxel_count(&layout->grid);
    int method = ct_call_choice(call, "interpolation");
    static const double zoom_ns[] = {0.6, 1.2, 3.5}, warp_ns[] = {3, 8, 50};
    double ns =
        state->is_warp ? warp_ns[method] * out_voxels : zoom_ns[method] * (in_voxels + out_voxels);
    for (int role = CTPIPE_LABELS; role < CTPIPE_ROLE_COUNT; role++)
        if (layout->types[role] != CTPIPE_ABSENT)
            ns += (state->is_warp ? warp_ns[CT_NEAREST] : 0.7) * out_voxels;

    size_t floats = ct_volume_bytes(in, CTPIPE_FLOAT32);
    size_t bytes = state->is_warp ? floats * (1 + (method == CT_CUBIC))
                                  : ct_zoom_scratch_bytes(state->axes, ctpipe_call_threads(call));
    if (method == CT_CUBIC)
        ct_call_expect_on_device(call, state->is_warp ? 2 * floats
                                                      : ct_zoom_cubic_device_bytes(state->axes));
    if (state->needs_float_copy) {
        ct_call_expect_on_device(call, floats);
        bytes += floats + ct_gaussian_scratch_bytes(in, state->sigma, ctpipe_call_threads(call));
        ns += 1.5 * in_voxels;
    }
    ctpipe_call_expect(call, bytes, ns * 1e-9);
}

static ctpipe_status begin_slices(ct_exec *exec, void *context, const ct_view *in,
                                  const ctpipe_grid *grid) {
    resample_state *state = context;
    return ct_zoom_begin(exec, in, state->axes, state->clamps, grid, &state->pass);
}

static ctpipe_status make_slices(ct_exec *exec, void *context, int64_t first, int64_t end,
                                 float *out) {
    const resample_state *state = context;
    return ct_zoom_slices(exec, state->pass, first, end, out);
}

static void offer_slices(ctpipe_call *call, resample_state *state) {
    int threads = ctpipe_call_threads(call);
    state->clamps = ct_call_flag(call, "clamp");
    if (!state->is_warp && !state->needs_float_copy &&
        ct_call_choice(call, "interpolation") != CT_NEAREST &&
        ct_zoom_pass_suits(state->axes, threads))
        ct_call_offer_maker(call, &(ct_slice_maker){begin_slices, make_slices, state,
                                                    ct_zoom_pass_bytes(state->axes, threads),
                                                    CT_ZOOM_GAIN});
}

static ctpipe_status warn_of_idle_parameters(ctpipe_call *call) {
    int method = ct_call_choice(call, "interpolation");
    if (ctpipe_call_parameter(call, "like"))
        CT_TRY(ct_warn_if_given(call, "grid", "with 'like', whose file gives the grid"));
    else
        CT_TRY(ct_warn_if_given(call, "fill", "without 'like': the edge voxel repeats"));
    if (ctpipe_call_parameter(call, "size") && ct_call_choice(call, "grid") != GRID_EXTENT)
        CT_TRY(ct_warn_if_given(call, "grid", "with 'size', which always takes the extent grid"));
    if (method != CT_CUBIC)
        CT_TRY(ct_warn_if_given(call, "clamp", "unless the interpolation is cubic"));
    if (method == CT_NEAREST &&
        label_methods[ct_call_choice(call, "label_interpolation")] == CT_NEAREST)
        CT_TRY(ct_warn_if_given(call, "separate_z", "where everything takes the nearest voxel"));
    return CTPIPE_OK;
}

static ctpipe_status plan(ctpipe_call *call, ctpipe_layout *layout) {
    CT_TRY(warn_of_idle_parameters(call));
    resample_state *state = ctpipe_call_state(call);
    state->is_warp = ctpipe_call_parameter(call, "like");
    if (state->is_warp) {
        const ctpipe_volume *like = ctpipe_call_file(call, "like");
        if (!like)
            return ctpipe_call_status(call);
        ct_grid_transform(&like->grid, &layout->grid, state->matrix);
        layout->grid = like->grid;
        ct_plan_fill(call, layout);
    } else {
        CT_TRY(plan_zoom(call, state, &layout->grid));
    }
    if (ct_call_flag(call, "antialias"))
        CT_TRY(plan_antialias(call, state));

    if (ct_call_choice(call, "interpolation") != CT_NEAREST || state->needs_float_copy)
        ct_plan_float_image(call, layout);
    else if (layout->types[CTPIPE_IMAGE] != ctpipe_call_incoming(call)->types[CTPIPE_IMAGE])
        state->needs_float_copy = true; /* for a `fill` that the type cannot hold */
    expect(call, state, layout);
    offer_slices(call, state);
    return CTPIPE_OK;
}

static ctpipe_status warp(ctpipe_call *call, const ct_view *in, ct_interpolation method,
                          double fill, const ctpipe_volume *out) {
    const resample_state *state = ctpipe_call_state(call);
    ct_warp_settings settings = {
        .method = method, .clamp = ct_call_flag(call, "clamp"), .fill = fill};
    memcpy(settings.matrix, state->matrix, sizeof settings.matrix);
    return ct_warp(ct_call_exec(call), in, &settings, out);
}

static ctpipe_status resample_image(ctpipe_call *call, ct_view in, const ctpipe_volume *out) {
    const resample_state *state = ctpipe_call_state(call);
    if (state->needs_float_copy) {
        ctpipe_volume copy = {in.stored.grid, CTPIPE_FLOAT32, NULL};
        copy.voxels = ct_scratch(ct_call_exec(call), ct_volume_bytes(&copy.grid, copy.type));
        if (!copy.voxels)
            return ct_call_failure(call);
        CT_TRY(ct_gaussian(ct_call_exec(call), &in, state->sigma, copy.voxels));
        in = (ct_view){.stored = copy, .type = copy.type, .min = in.min, .max = in.max};
    }
    ct_interpolation method = ct_call_choice(call, "interpolation");
    if (state->is_warp)
        return warp(call, &in, method, ct_call_fill(call), out);
    if (method == CT_NEAREST)
        return ct_zoom_nearest(ct_call_exec(call), &in, state->axes, out);
    return ct_zoom(ct_call_exec(call), &in, state->axes, ct_call_flag(call, "clamp"), out);
}

static ctpipe_status resample(ctpipe_call *call, ctpipe_role role, const ct_view *in,
                              const ctpipe_volume *out) {
    if (role == CTPIPE_IMAGE)
        return resample_image(call, *in, out);
    const resample_state *state = ctpipe_call_state(call);
    ct_interpolation method = label_methods[ct_call_choice(call, "label_interpolation")];
    if (state->is_warp)
        return warp(call, in, method, 0, out);
    if (method == CT_NEAREST)
        return ct_zoom_nearest(ct_call_exec(call), in, state->axes, out);
    ct_sampling axes[3];
    for (int axis = 0; axis < 3; axis++) {
        axes[axis] = state->axes[axis];
        axes[axis].method = axis == state->separate ? CT_NEAREST : CT_LINEAR;
    }
    return ct_zoom_labels(ct_call_exec(call), in, axes, method, out);
}

static ctpipe_status run(ctpipe_call *call) {
    const resample_state *state = ctpipe_call_state(call);
    if (ct_call_choice(call, "interpolation") != CT_NEAREST || ct_call_flag(call, "antialias"))
        CT_TRY(ct_call_before_blending(call));
    return state->is_warp ? ct_move_stored_volumes(call, resample)
                          : ct_move_volumes(call, resample);
}

static const ctpipe_parameter parameters[] = {
    {"spacing", CTPIPE_PARAMETER_NUMBER, CTPIPE_FLAG_TRIPLE, .min = 0, .max = 1e6,
     .help = "the new spacing in mm; 0 keeps an axis"},
    {"size", CTPIPE_PARAMETER_INTEGER, CTPIPE_FLAG_TRIPLE, .min = 0, .max = CT_MAX_AXIS,
     .help = "the new size in voxels, always on the extent grid; 0 keeps an axis"},
    {"like", CTPIPE_PARAMETER_VOLUME_FILE, CTPIPE_FLAG_GRID_ONLY,
     .help = "a file whose grid the result takes, even an oblique or sheared one; may use {case}"},
    {"interpolation", CTPIPE_PARAMETER_CHOICE, .choices = "nearest|linear|cubic",
     .fallback = "linear", .help = "for the image"},
    {"grid", CTPIPE_PARAMETER_CHOICE, .choices = "center|extent|origin", .fallback = "center",
     .help = "what stays in place with `spacing`: the centre, the outer faces or the first voxel"},
    {"label_interpolation", CTPIPE_PARAMETER_CHOICE, .choices = "nearest|indicator|argmax",
     .fallback = "nearest", .help = "for the labels and the mask"},
    {"antialias", CTPIPE_PARAMETER_BOOLEAN, .fallback = "false",
     .help = "smooth the image along each shrinking axis first"},
    {"clamp", CTPIPE_PARAMETER_BOOLEAN, .fallback = "false",
     .help = "limit the result to the input's range, which cubic overshoots"},
    {"separate_z", CTPIPE_PARAMETER_CHOICE, .choices = "false|true|auto|x|y|z", .fallback = "false",
     .help = "resample thick slices in 2D, and take the nearest across them"},
    CT_FILL_PARAMETER("where the grid of `like` is over half a voxel outside it"),
    {0},
};

const ctpipe_stage ct_stage_resample = {
    .name = "resample",
    .summary = "Interpolate onto another spacing, size or grid",
    .details =
        "Give one of `spacing`, `size` and `like`. The anatomy keeps its position in the world. "
        "`grid` says how the new voxels are laid out. Take an axis of n voxels at spacing s, "
        "resampled to spacing t. It gets m voxels (at least 1), and new voxel j takes its value "
        "from the position x, counted in old voxels:\n\n"
        "- `center`, as in IBSI: `m = ceil(n*s/t - 1e-4)`, `x = (n-1)/2 + (j - (m-1)/2)*t/s`.\n"
        "- `extent`, as in nnU-Net and scikit-image: `m = round(n*s/t)`, `x = (j + 0.5)*n/m - "
        "0.5`. The spacing becomes `s*n/m`.\n"
        "- `origin`, as in MONAI: `m = round((n-1)*s/t + 1)`, `x = j*t/s`.\n\n"
        "The 1e-4 allows for a rounded spacing. For a long axis it grows to 2^-24 of the size. "
        "`round` takes a half to the even number. `nearest` takes voxel `floor(x + 0.5)` and keeps "
        "the type, unless the image is smoothed or its type cannot hold `fill`. `linear` and "
        "`cubic` give float32. `cubic` is the interpolating B-spline, SciPy's `order=3, "
        "mode=\"nearest\"`. `antialias` is a Gaussian of `s*sqrt((t/s)^2 - 1)/2.3548` mm, where t "
        "is the spacing that is written.\n\n"
        "A label's indicator is 1 inside the label and 0 outside. The label interpolations "
        "`indicator` and `argmax` interpolate each label's indicator linearly. They take no longer "
        "for many labels than for few. `indicator` writes the highest label whose indicator "
        "reaches 0.5. If none does, it writes 0, or the nearest voxel's label in a volume that has "
        "no 0. `argmax` writes the label with the largest indicator. In a tie, the nearest voxel's "
        "label wins if it is one of those tied, and otherwise the lowest of them. nnU-Net uses "
        "`indicator` up to batchgenerators 0.25.3, and `argmax` in later versions.\n\n"
        "`separate_z: auto` is nnU-Net's rule. It applies if one axis is the coarsest, with over 3 "
        "times the smallest spacing. The current spacing is tested first, and then the target. "
        "Each slice across that axis is then resampled in 2D, and along the axis the nearest slice "
        "is taken. With `clamp`, each slice is limited to its own range. `true` does the same at "
        "any ratio above 1, and `x`, `y` or `z` names the axis, in the volume's current order.",
    .example = "resample: {spacing: 1.5, interpolation: cubic}",
    .parameters = parameters,
    .flags = CTPIPE_STAGE_MOVES_VOLUMES,
    .reads = CTPIPE_USES_ALL,
    .replaces = CTPIPE_USES_ALL,
    .state_size = sizeof(resample_state),
    .check = check,
    .plan = plan,
    .run = run,
    .run_cuda = run,
};
