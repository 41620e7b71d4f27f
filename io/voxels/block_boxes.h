/* Reading any box out of all the frames of a 4D file, which need not fit in memory. */
#ifndef CT_IO_VOXELS_BLOCK_BOXES_H
#define CT_IO_VOXELS_BLOCK_BOXES_H

#include "io/voxels/block.h"
#include "kernels/scores/array.h"

typedef struct ct_box_reader {
    /* The whole file, with frames as classes and without `values`. Its strides are the file's. Its
     * type is float16 if that is what is stored, and otherwise float32. */
    ct_array layout;

    /* Its own. */
    const ct_scan *scan;
    ct_encoding encoding;
    int descriptor;
    int64_t offset;
    void *buffer;
    size_t buffer_bytes;
} ct_box_reader;

/* Compressed data cannot be read out of order, so it is first unpacked into a file without a name,
 * in the folder of the path `beside`. Call ct_box_reader_close even after a failure. */
ctpipe_status ct_box_reader_open(ct_exec *exec, const ct_scan *scan, const char *beside,
                                 ct_box_reader *reader);
/* Reads `size` values from `first` on along x, y, z and the frames. They are the real values, with
 * any NaN, and last until the next call. */
ctpipe_status ct_box_read(ct_exec *exec, ct_box_reader *reader, const int64_t first[4],
                          const int64_t size[4], ct_array *box);
/* Returns `status`, or a failure if the file has changed meanwhile. */
ctpipe_status ct_box_reader_close(ct_exec *exec, ct_box_reader *reader, ctpipe_status status);

#endif
