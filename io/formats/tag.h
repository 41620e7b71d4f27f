/* A named fact about a scan: a DICOM tag, or a cell of its manifest row. */
#ifndef CT_IO_FORMATS_TAG_H
#define CT_IO_FORMATS_TAG_H

typedef enum ct_tag_kind {
    CT_TAG_FREE_TEXT = 'T', /* a name, an identifier or anything else that someone can type */
    CT_TAG_CODE = 'C',      /* a defined term, a date, a time or an age */
    CT_TAG_NUMBER = 'N',
    CT_TAG_BOOLEAN = 'B' /* "true" or "false" */
} ct_tag_kind;

typedef struct ct_tag {
    const char *name;
    const char *text; /* "" if it is absent. Backslashes part a tag's several values. */
    ct_tag_kind kind;
} ct_tag;

#endif
