/* Volumes in host or device memory, and their way in and out of pipelines, files and DLPack.
 *
 * The rules of <ctpipe/ctpipe.h> hold here too, but arrays and results belong to no context: they
 * may outlive it, and be read and freed on any thread. A `device` is the number of a CUDA device,
 * or CTPIPE_HOST. Work on a device has finished when a function returns. Warnings go to the
 * context's progress callback. */
#ifndef CTPIPE_ARRAYS_H
#define CTPIPE_ARRAYS_H

#include <ctpipe/ctpipe.h>

#ifdef __cplusplus
extern "C" {
#endif

#define CTPIPE_HOST (-1)

/* ---- Arrays ---- */

/* Only the library makes these, and later releases may add fields at the end. */
typedef struct ctpipe_array {
    ctpipe_volume volume; /* its voxels are on `device` */
    int64_t frames;       /* volumes that follow one another in the voxels: 1, unless it is 4D */
    int device;
    bool is_borrowed; /* the voxels are an imported tensor's own */
} ctpipe_array;

/* Reads a file of any input format, or a folder that holds one DICOM scan, with all its frames.
 * NaN and infinity stay as they are. */
ctpipe_status ctpipe_array_load(ctpipe_context *context, const char *path, int device,
                                ctpipe_array **array, ctpipe_error *error);
/* Writes .nii, .nii.gz, .nrrd or .npy, by the name. The file appears whole or not at all. */
ctpipe_status ctpipe_array_save(ctpipe_context *context, const ctpipe_array *array,
                                const char *path, ctpipe_error *error);
ctpipe_status ctpipe_array_copy(ctpipe_context *context, const ctpipe_array *array, int device,
                                ctpipe_array **copy, ctpipe_error *error);
/* A PNG of the first frame's axial, coronal and sagittal middle slices, each in a square of `side`
 * pixels. `labels` may be NULL. Free it with ctpipe_text_free. */
ctpipe_status ctpipe_array_picture(ctpipe_context *context, const ctpipe_array *array,
                                   const ctpipe_array *labels, int side, char **png, size_t *size,
                                   ctpipe_error *error);
/* Adds a reference, which ctpipe_array_free drops, and returns the array. */
ctpipe_array *ctpipe_array_retain(const ctpipe_array *array);
void ctpipe_array_free(ctpipe_array *array);

/* ---- DLPack ---- */

struct DLManagedTensor; /* of <dlpack/dlpack.h> */

/* What a tensor's last three axes are. Frames or classes come before them. */
typedef enum ctpipe_order { CTPIPE_ORDER_ZYX = 1, CTPIPE_ORDER_XYZ = 2 } ctpipe_order;

/* The cudaStream_t on which the context reads tensors on `device`. Make it wait for whatever fills
 * a tensor, before each call that takes the tensor or an array that shares its memory. It is valid
 * until the context works on another device. */
ctpipe_status ctpipe_context_stream(ctpipe_context *context, int device, void **stream,
                                    ctpipe_error *error);

/* Makes an array where the tensor is, which may have any strides and any real number type, or 3
 * or 4 lanes of uint8 for colour. It shares the memory if that is packed with x fastest and has a
 * working type; otherwise the values are converted as a file's are. The library never writes to
 * the tensor, and calls its deleter once it is not needed, after a failure too.
 * The sizes of `grid` are ignored, and a spacing of 0 is taken from its affine. */
ctpipe_status ctpipe_array_import(ctpipe_context *context, struct DLManagedTensor *tensor,
                                  ctpipe_order order, const ctpipe_grid *grid, ctpipe_array **array,
                                  ctpipe_error *error);
/* A tensor that shares the voxels and keeps them until its deleter is called. Colour adds a last
 * axis. Any stream may use it at once: from now on the library waits for the whole device before
 * it reads or frees these voxels. */
ctpipe_status ctpipe_array_export(const ctpipe_array *array, ctpipe_order order,
                                  struct DLManagedTensor **tensor, ctpipe_error *error);

/* ---- Lists of voxels ---- */

/* The next two list voxels in storage order, into host memory that has room for `room` entries.
 * They set `count` to how many there are. If those do not fit, nothing is written. The arrays have
 * one frame, and `labels` has an integer type. */

/* The index and the label of the first voxel of each run of equal labels. Runs go on from one row
 * into the next. `values` has the type of the labels. */
ctpipe_status ctpipe_array_runs(ctpipe_context *context, const ctpipe_array *labels,
                                int64_t *starts, void *values, int64_t room, int64_t *count,
                                ctpipe_error *error);
/* The values of `array`, in its type, wherever the label is above 0. */
ctpipe_status ctpipe_array_foreground(ctpipe_context *context, const ctpipe_array *array,
                                      const ctpipe_array *labels, void *values, int64_t room,
                                      int64_t *count, ctpipe_error *error);

/* `count` different numbers below `total`, which is at most 2^32. It will never grow. */
typedef struct ctpipe_draw {
    int64_t total, count;
} ctpipe_draw;

/* Picks from such lists at random. `numbers` gets one draw after the other, the same as from
 * successive calls of choice(total, count, replace=False) on NumPy's RandomState(seed). */
ctpipe_status ctpipe_draw_numbers(ctpipe_context *context, uint32_t seed, const ctpipe_draw *draws,
                                  size_t draw_count, int64_t *numbers, ctpipe_error *error);

/* ---- A case in memory ---- */

/* One volume of a case. Clear it and set `struct_size`: later releases may add fields. */
typedef struct ctpipe_source {
    size_t struct_size;
    const char *name; /* "image", "labels", or a channel's */
    const char *path; /* as for ctpipe_array_load; or else */
    const ctpipe_array *array;
    const char *align; /* "strict", "resample" or "voxels"; NULL for the config's */
} ctpipe_source;

/* ctpipe_pipeline_parse for the `size` bytes of a config that was read earlier. Its messages give
 * `name`, and its paths are relative to `folder`. */
ctpipe_status ctpipe_pipeline_parse_in(ctpipe_context *context, const char *config_text,
                                       size_t size, const char *name, const char *folder,
                                       ctpipe_pipeline **pipeline, ctpipe_error *error);

/* ctpipe_pipeline_apply for a case of files and arrays, whose volumes stay on the device that ran
 * the stages. They share no memory with the sources. */
ctpipe_status ctpipe_pipeline_process(ctpipe_pipeline *pipeline, const ctpipe_source *sources,
                                      size_t count, ctpipe_result **result, ctpipe_error *error);

/* The name of each volume of the result in turn, from 0; NULL after the last. */
const char *ctpipe_result_name(const ctpipe_result *result, size_t index);
/* NULL if there is none of that name. Retain it to keep it beyond the result. */
const ctpipe_array *ctpipe_result_array(const ctpipe_result *result, const char *name);
/* The image's grid as it came in. */
const ctpipe_grid *ctpipe_result_scan_grid(const ctpipe_result *result);

/* These come in arrays, so it will never grow. */
typedef struct ctpipe_recorded {
    const char *group, *name; /* `group` may be NULL */
    double value;
} ctpipe_recorded;

/* Only the library makes these, and later releases may add fields at the end. */
typedef struct ctpipe_step {
    const char *stage;
    ctpipe_grid grid;   /* after it */
    bool is_reversible; /* false where a prediction cannot be restored through it */
    const ctpipe_recorded *recorded;
    size_t recorded_count;
} ctpipe_step;

/* What each stage left in turn, counted as for ctpipe_result_number; NULL after the last. */
const ctpipe_step *ctpipe_result_step(const ctpipe_result *result, size_t index);

/* ---- The way back ---- */

/* Puts a prediction on its scan's grid, on the tensor's device. `grids` are the scan's and then
 * those of the steps that led to the prediction, each of which must be reversible. The tensor is a
 * label map, an image, or a volume of scores for each class. It is read in place whatever its
 * strides, and deleted as by ctpipe_array_import. `options` may be NULL. */
ctpipe_status ctpipe_array_restore(ctpipe_context *context, struct DLManagedTensor *prediction,
                                   ctpipe_order order, const ctpipe_grid *grids, size_t grid_count,
                                   const ctpipe_restore_options *options, ctpipe_array **restored,
                                   ctpipe_error *error);

/* These convert `count` points of (x, y, z) in place, between indices and RAS+ mm. */
void ctpipe_grid_to_world(const ctpipe_grid *grid, double *points, size_t count);
void ctpipe_grid_to_index(const ctpipe_grid *grid, double *points, size_t count);

#ifdef __cplusplus
}
#endif

#endif
