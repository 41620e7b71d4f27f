/* Telling users what a file is when it is not a scan that can be read. */
#ifndef CT_IO_FORMATS_FOREIGN_H
#define CT_IO_FORMATS_FOREIGN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* What a file that starts with these bytes looks like and what to do about it, or NULL. */
const char *ct_foreign_format(const uint8_t *bytes, size_t size, bool was_gzipped);
/* Whether a file's name is that of a scan in a format that cannot be read. */
bool ct_foreign_scan_name(const char *name);
bool ct_archive_name(const char *name);

#endif
