/* The formats that can be read, in the order in which they are probed and named in messages. Each
 * X(name) stands for the ct_format `ct_<name>_format`. */
#ifndef CT_IO_FORMATS_TABLE_H
#define CT_IO_FORMATS_TABLE_H

#define CT_FORMATS(X)                                                                              \
    X(nifti)                                                                                       \
    X(metaimage)                                                                                   \
    X(structure_set)                                                                               \
    X(segmentation)                                                                                \
    X(nrrd)                                                                                        \
    X(dicom)                                                                                       \
    X(npy)

#endif
