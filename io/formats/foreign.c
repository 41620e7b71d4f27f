#include "io/formats/foreign.h"

#include "core/base/memory.h"
#include "core/base/text.h"

#include <string.h>

#define SIGNATURE(offset, text) offset, text, sizeof(text) - 1

static const char DICOM[] =
    "a DICOM file; give the folder that holds its series instead, or convert it to NIfTI if a "
    "stage reads it";
static const char GZIPPED_DICOM[] =
    "a DICOM file that was gzipped; unpack the files of its series and give their folder";
static const char GZIPPED_METAIMAGE[] = "a MetaImage that was gzipped; unpack it first";
static const char WEB_PAGE[] = "a web page, as a failed download leaves; download it again";
static const char ARCHIVE[] = "an archive; unpack it first";
static const char COMPRESSED[] =
    "a file compressed with something other than gzip; unpack it first";
static const char PICTURE[] = "a picture (PNG, JPEG or TIFF); give the scan that it was made from";

static const struct {
    size_t offset;
    const char *text;
    size_t length;
    const char *meaning;
} SIGNATURES[] = {
    {SIGNATURE(128, "DICM"), DICOM},
    /* Without the preamble, DICOM starts with one of its first few tags. */
    {SIGNATURE(0, "\x02\0\0\0UL"), DICOM},
    {SIGNATURE(0, "\x08\0\0\0"), DICOM},
    {SIGNATURE(0, "\x08\0\x05\0"), DICOM},
    {SIGNATURE(0, "\x08\0\x08\0"), DICOM},
    /* MetaImage and NRRD get this far only inside gzip. */
    {SIGNATURE(0, "ObjectType"), GZIPPED_METAIMAGE},
    {SIGNATURE(0, "NDims"), GZIPPED_METAIMAGE},
    {SIGNATURE(0, "NRRD000"), "NRRD that was gzipped; unpack it first"},
    {SIGNATURE(0, "version https://git-lfs"),
     "a Git LFS pointer; fetch the file with git lfs pull"},
    {SIGNATURE(0, "/annex/objects/"), "a git-annex pointer; fetch the file with git annex get"},
    {SIGNATURE(0, "\x93NUMPY"),
     "a NumPy array, which has no spacing or position; save it as NIfTI with its affine"},
    {SIGNATURE(0, "\x89HDF"), "HDF5 or MINC 2; convert it to NIfTI"},
    {SIGNATURE(0, "\x1f\x8b\x08"), "a file that was gzipped twice; unpack it once"},
    {SIGNATURE(0, "PK\x03\x04"), ARCHIVE},
    {SIGNATURE(0, "7z\xbc\xaf"), ARCHIVE},
    {SIGNATURE(257, "ustar"), ARCHIVE},
    {SIGNATURE(0, "BZh"), COMPRESSED},
    {SIGNATURE(1, "7zXZ"), COMPRESSED},
    {SIGNATURE(0, "\x28\xb5\x2f\xfd"), COMPRESSED},
    {SIGNATURE(0, "\x89PNG"), PICTURE},
    {SIGNATURE(0, "\xff\xd8\xff"), PICTURE},
    {SIGNATURE(0, "II*\0"), PICTURE},
    {SIGNATURE(0, "MM\0*"), PICTURE},
    {SIGNATURE(0, "<!DOCTYPE"), WEB_PAGE},
    {SIGNATURE(0, "<!doctype"), WEB_PAGE},
    {SIGNATURE(0, "<html"), WEB_PAGE},
};

const char *ct_foreign_format(const uint8_t *bytes, size_t size, bool was_gzipped) {
    for (size_t i = 0; i < CT_COUNT(SIGNATURES); i++)
        if (size >= SIGNATURES[i].offset + SIGNATURES[i].length &&
            memcmp(bytes + SIGNATURES[i].offset, SIGNATURES[i].text, SIGNATURES[i].length) == 0)
            return was_gzipped && SIGNATURES[i].meaning == DICOM ? GZIPPED_DICOM
                                                                 : SIGNATURES[i].meaning;
    return NULL;
}

bool ct_foreign_scan_name(const char *name) {
    static const char *const EXTENSIONS[] = {".mnc",     ".mnc.gz",  ".mgh",     ".mgz",
                                             ".gipl",    ".gipl.gz", ".nii.bz2", ".nii.xz",
                                             ".nii.zst", ".nii.zip"};
    for (size_t i = 0; i < CT_COUNT(EXTENSIONS); i++)
        if (ct_ends_with(name, EXTENSIONS[i]))
            return true;
    return false;
}

bool ct_archive_name(const char *name) {
    static const char *const EXTENSIONS[] = {".zip",     ".tar",    ".tar.gz",  ".tgz",
                                             ".tar.bz2", ".tar.xz", ".tar.zst", ".7z"};
    for (size_t i = 0; i < CT_COUNT(EXTENSIONS); i++)
        if (ct_ends_with(name, EXTENSIONS[i]))
            return true;
    return false;
}
