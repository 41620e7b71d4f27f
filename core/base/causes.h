/* Why a case failed, as a code that keeps its meaning when messages are reworded. A code that has
 * been released is never renamed. docs/failures.md lists them all. */
#ifndef CT_CORE_BASE_CAUSES_H
#define CT_CORE_BASE_CAUSES_H

/* The name in C, the code, and the heading under which the report lists such cases. */
#define CT_EACH_CAUSE(X)                                                                           \
    X(MISSING_FILE, "missing_file", "a file is missing")                                           \
    X(CANNOT_READ, "cannot_read", "a file cannot be opened or read")                               \
    X(FILE_CHANGING, "file_changing", "a file changed while it was read")                          \
    X(UNKNOWN_FORMAT, "unknown_format", "a file is empty, or in no format that ctpipe reads")      \
    X(CUT_SHORT, "cut_short", "a file is cut short")                                               \
    X(CORRUPT_DATA, "corrupt_data", "compressed data is corrupt")                                  \
    X(BAD_HEADER, "bad_header", "a header is damaged, or describes what is not supported")         \
    X(BAD_GEOMETRY, "bad_geometry", "a header's size, spacing or orientation is impossible")       \
    X(FRAME_NEEDED, "frame_needed", "a scan is 4D and no frame of it is chosen")                   \
    X(NON_FINITE, "non_finite", "a voxel is NaN, infinite or too large")                           \
    X(PAST_LIMIT, "past_limit", "a scan is past one of ctpipe's limits")                           \
                                                                                                   \
    X(UNREADABLE_SLICE, "unreadable_slice", "a file of a DICOM series cannot be read")             \
    X(UNEVEN_SLICES, "uneven_slices", "slices are missing or unevenly spaced")                     \
    X(DOUBLED_SLICES, "doubled_slices", "two slices lie at one position")                          \
    X(MIXED_SLICES, "mixed_slices", "the slices of a series do not belong together")               \
                                                                                                   \
    X(NO_LABELS, "no_labels", "a stage needs labels, and the case has none")                       \
    X(BAD_LABELS, "bad_labels", "labels are not one map of whole numbers")                         \
    X(GRID_MISMATCH, "grid_mismatch", "a volume is not on the image's grid")                       \
    X(MISSING_STRUCTURE, "missing_structure", "a structure that is asked for is not there")        \
    X(BAD_STRUCTURE, "bad_structure", "a structure cannot be drawn on the image")                  \
                                                                                                   \
    X(EMPTY_REGION, "empty_region", "a stage found no voxels to work on")                          \
    X(INTERRUPTED, "interrupted", "the run stopped before the case's files were in place")         \
    X(SHARED_OUTPUT, "shared_output", "another case has written one of its files")                 \
    X(UNREADABLE_RECORD, "unreadable_record", "the case's record cannot be read")                  \
                                                                                                   \
    /* An error that names no cause has one of these, by its status. */                            \
    X(BAD_INPUT, "bad_input", "an input cannot be used")                                           \
    X(BAD_SETTING, "bad_setting", "the config or an option does not suit the case")                \
    X(STAGE_FAILED, "stage_failed", "a stage cannot work on the scan")                             \
    X(CANNOT_WRITE, "cannot_write", "a result cannot be written")                                  \
    X(OUT_OF_MEMORY, "out_of_memory", "there is not enough memory")                                \
    X(GPU_FAILED, "gpu_failed", "the GPU failed")

typedef enum ct_cause {
    CT_CAUSE_UNNAMED,
#define CT_CAUSE_MEMBER(name, code, heading) CT_CAUSE_##name,
    CT_EACH_CAUSE(CT_CAUSE_MEMBER)
#undef CT_CAUSE_MEMBER
        CT_CAUSE_COUNT
} ct_cause;

const char *ct_cause_code(ct_cause cause);
/* "" for a code that this release does not know. */
const char *ct_cause_heading(const char *code);

#endif
