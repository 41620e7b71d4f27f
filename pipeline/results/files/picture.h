/* Scenes as PNG files: a file for each slice, or a sheet of several with their lettering. */
#ifndef CT_PIPELINE_RESULTS_FILES_PICTURE_H
#define CT_PIPELINE_RESULTS_FILES_PICTURE_H

#include "io/formats/png/png.h"
#include "kernels/render/render.h"
#include "pipeline/engine/outputs.h"

#define CT_MAX_PICTURE_SIDE ((int64_t)1 << 20)
#define CT_MAX_PICTURE_PIXELS ((int64_t)1 << 30)

ct_display_window ct_display_window_at(double center, double width);
/* By its index in CT_WINDOW_PRESETS. */
ct_display_window ct_preset_window(int index);
/* From the minimum to the maximum; a constant volume is black. */
ct_display_window ct_range_window(const ct_view *view);
/* Soft tissue while the values are still Hounsfield units, else the range. */
ct_display_window ct_auto_window(const ct_view *view);

/* What a writer puts into its files. */
typedef struct ct_pictures {
    ct_slicing slicings[3]; /* all three for ortho, else only the first */
    bool is_ortho;
    const int64_t *slices; /* for ortho, one of each slicing */
    int64_t count;
    int channels, bits;
    bool has_numbers, has_sides; /* on a sheet */
} ct_pictures;

typedef struct ct_picture_size {
    int64_t width, height;
    size_t scratch_bytes;
} ct_picture_size;

/* These two need no `slices`. */
ct_picture_size ct_slice_files_size(const ct_pictures *pictures, int threads);
ct_picture_size ct_sheet_size(const ct_pictures *pictures);

/* `outputs` has a staged file for each slice. */
ctpipe_status ct_write_slice_files(ct_exec *exec, const ct_scene *scene,
                                   const ct_pictures *pictures, ct_case_output *outputs);
ctpipe_status ct_write_sheet(ct_exec *exec, const ct_scene *scene, const ct_pictures *pictures,
                             ct_case_output *output);

#endif
