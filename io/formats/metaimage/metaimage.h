/* Opening ITK's MetaImage: a text header with the voxels after it (.mha) or beside it (.mhd). */
#ifndef CT_IO_FORMATS_METAIMAGE_METAIMAGE_H
#define CT_IO_FORMATS_METAIMAGE_METAIMAGE_H

#include "io/file/reader.h"
#include "io/formats/scan.h"

/* Whether a file that starts with these bytes has a MetaImage header. */
bool ct_metaimage_detect(const uint8_t *bytes, size_t size);
/* Takes a reader at the start of the file. */
ctpipe_status ct_metaimage_open(ct_reader *reader, ct_scan *scan, ctpipe_error *error);

#endif
