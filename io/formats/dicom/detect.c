#include "core/base/text.h"
#include "io/file/path.h"
#include "io/formats/dicom/dicom.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define PREAMBLE_BYTES 128
#define DIGITS "0123456789"
#define MOST_NEIGHBOURS_TRIED 16

static uint32_t little_endian(const unsigned char *bytes, int count) {
    uint32_t value = 0;
    while (count-- > 0)
        value = value << 8 | bytes[count];
    return value;
}

static bool is_capital(unsigned char letter) {
    return letter >= 'A' && letter <= 'Z';
}

/* Without the preamble, a file starts with short elements of group 2 or 8 in rising order. Two of
 * them and the tag of a third tell it from raw voxels. */
static bool starts_with_elements(const unsigned char *bytes, size_t size) {
    uint32_t previous = 0;
    size_t at = 0;
    for (int element = 0; element < 3; element++) {
        if (at + 12 > size)
            return false;
        const unsigned char *head = bytes + at;
        uint32_t group = little_endian(head, 2), tag = group << 16 | little_endian(head + 2, 2);
        if ((group != 2 && group != 8) || tag <= previous)
            return false;
        previous = tag;
        if (!is_capital(head[4]) || !is_capital(head[5]))
            at += 8 + (size_t)little_endian(head + 4, 4);
        else if (head[4] == 'O')
            at += 12 + (size_t)little_endian(head + 8, 4);
        else
            at += 8 + (size_t)little_endian(head + 6, 2);
    }
    return true;
}

/* STUMP: as a copy that failed leaves a file. It ends before the mark that follows the preamble, or
 * has only zeros in the preamble. */
typedef enum start { OTHER, STUMP, DICOM } start;

static start start_of(int folder, const char *path) {
    int file = openat(folder, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return OTHER;
    unsigned char bytes[512] = {0};
    ssize_t size = pread(file, bytes, sizeof bytes, 0);
    close(file);
    if (size < 0)
        return OTHER;
    if (memcmp(bytes + PREAMBLE_BYTES, "DICM", 4) == 0 || starts_with_elements(bytes, (size_t)size))
        return DICOM;
    bool is_blank = memcmp(bytes, (char[PREAMBLE_BYTES]){0}, PREAMBLE_BYTES) == 0;
    return is_blank || size < PREAMBLE_BYTES + 4 ? STUMP : OTHER;
}

static bool differ_only_in_numbers(const char *a, const char *b) {
    while (*a && *b) {
        size_t digits_a = strspn(a, DIGITS), digits_b = strspn(b, DIGITS);
        if (*a != *b && (digits_a == 0 || digits_b == 0))
            return false;
        a += CT_MAX(digits_a, 1);
        b += CT_MAX(digits_b, 1);
    }
    return *a == *b;
}

/* IM12 beside a DICOM file IM11 is one too, but a marker such as LOCKFILE is not. */
static bool is_named_like_a_slice(const char *path) {
    const char *name = ct_path_name(path);
    char folder[PATH_MAX];
    (void)snprintf(folder, sizeof folder, "%.*s.", (int)(name - path), path);
    DIR *listing = strpbrk(name, DIGITS) ? opendir(folder) : NULL;
    if (!listing)
        return false;
    bool found = false;
    int tried = 0;
    for (const struct dirent *entry;
         !found && tried < MOST_NEIGHBOURS_TRIED && (entry = readdir(listing));) {
        if (differ_only_in_numbers(name, entry->d_name)) {
            found = start_of(dirfd(listing), entry->d_name) == DICOM;
            tried++;
        }
    }
    closedir(listing);
    return found;
}

bool ct_dicom_detect(const char *path) {
    struct stat facts;
    bool is_listed = lstat(path, &facts) == 0;
    if (!is_listed || (stat(path, &facts) == 0 && !S_ISREG(facts.st_mode)))
        return false;
    /* The name counts too, so that a blank slice fails its series rather than shortens it. */
    if (ct_ends_with(path, ".dcm"))
        return true;
    start found = start_of(AT_FDCWD, path);
    return found == DICOM || (found == STUMP && is_named_like_a_slice(path));
}
