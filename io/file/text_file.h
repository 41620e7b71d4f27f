/* Text files as editors and spreadsheets save them. Errors are CTPIPE_ERROR_USAGE, since these
 * files say what to do. */
#ifndef CT_IO_FILE_TEXT_FILE_H
#define CT_IO_FILE_TEXT_FILE_H

#include "core/base/warnings.h"

/* Gives valid UTF-8 without a byte order mark or a zero byte, whose lines end with \n alone.
 * Takes UTF-8, and UTF-16 in either byte order; a byte that is not UTF-8 is read as Windows-1252.
 * `name` is for messages. */
ctpipe_status ct_text_decode(ct_arena *arena, const char *name, const void *bytes, size_t size,
                             char **text, ctpipe_error *error);
/* The same for a file of at most `limit` bytes. With `warnings`, which may be NULL, it says so if
 * the file is not Unicode. */
ctpipe_status ct_text_file_read(ct_arena *arena, const char *path, size_t limit,
                                ct_warnings *warnings, char **text, ctpipe_error *error);

#endif
