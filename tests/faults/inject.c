#include "tests/faults/inject.h"

#include <errno.h>
#include <fcntl.h>
#include <jansson.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { DESCRIPTORS_CHECKED = 64 };

static fault_kind armed;
static long failing_position, descriptors_before;
static atomic_long calls, blocks, mapped_bytes;
static const char *_Atomic failed_function;

static bool is_due(fault_kind kind, const char *function, int cause) {
    if (armed != kind)
        return false;
    long position = ++calls;
    if (position != failing_position && !(kind == FAULT_DISK_FULL && failed_function))
        return false;
    if (kind == FAULT_CRASH)
        _exit(FAULT_CRASH_STATUS);
    failed_function = function;
    errno = cause;
    return true;
}

#define NO_MEMORY is_due(FAULT_ALLOCATION, __func__, ENOMEM)
#define NO_ACCESS is_due(FAULT_FILE, __func__, EIO)
#define NO_CHANGE (is_due(FAULT_CRASH, __func__, 0) || NO_ACCESS)
#define NO_ROOM (NO_CHANGE || is_due(FAULT_DISK_FULL, __func__, ENOSPC))

/* Declares the real function, and begins the one that the linker puts in its place. */
#define WRAP(type, name, ...)                                                                      \
    type __real_##name(__VA_ARGS__);                                                               \
    type __wrap_##name(__VA_ARGS__)

static void *counted(void *block) {
    blocks += block != NULL;
    return block;
}

WRAP(void *, malloc, size_t size) {
    return NO_MEMORY ? NULL : counted(__real_malloc(size));
}

WRAP(void *, calloc, size_t count, size_t size) {
    return NO_MEMORY ? NULL : counted(__real_calloc(count, size));
}

WRAP(void *, realloc, void *block, size_t size) {
    if (NO_MEMORY)
        return NULL;
    return block ? __real_realloc(block, size) : counted(__real_realloc(NULL, size));
}

WRAP(int, posix_memalign, void **block, size_t alignment, size_t size) {
    int problem = NO_MEMORY ? ENOMEM : __real_posix_memalign(block, alignment, size);
    blocks += problem == 0;
    return problem;
}

WRAP(void, free, void *block) {
    blocks -= block != NULL;
    __real_free(block);
}

WRAP(void *, mmap, void *at, size_t size, int protection, int flags, int file, off_t offset) {
    void *area = NO_MEMORY ? MAP_FAILED : __real_mmap(at, size, protection, flags, file, offset);
    mapped_bytes += area == MAP_FAILED ? 0 : (long)size;
    return area;
}

WRAP(int, munmap, void *area, size_t size) {
    mapped_bytes -= (long)size;
    return __real_munmap(area, size);
}

/* The library only moves a mapping onto another of its own, which has the new size already. */
WRAP(void *, mremap, void *area, size_t size, size_t new_size, int flags, void *to) {
    void *moved = __real_mremap(area, size, new_size, flags, to);
    mapped_bytes -= moved == MAP_FAILED ? 0 : (long)size;
    return moved;
}

WRAP(int, pthread_create, pthread_t *thread, const pthread_attr_t *attributes,
     void *(*start)(void *), void *argument) {
    return NO_MEMORY ? EAGAIN : __real_pthread_create(thread, attributes, start, argument);
}

static void *json_allocate(size_t size) {
    return is_due(FAULT_JSON_ALLOCATION, __func__, ENOMEM) ? NULL : counted(__real_malloc(size));
}

/* The library creates every file with this mode. */
WRAP(int, open, const char *path, int flags, ...) {
    return (flags & O_CREAT ? NO_ROOM : NO_ACCESS) ? -1 : __real_open(path, flags, 0666);
}

WRAP(int, openat, int folder, const char *path, int flags, ...) {
    return NO_ACCESS ? -1 : __real_openat(folder, path, flags, 0666);
}

WRAP(ssize_t, read, int file, void *bytes, size_t size) {
    return NO_ACCESS ? -1 : __real_read(file, bytes, size);
}

WRAP(ssize_t, pread, int file, void *bytes, size_t size, off_t offset) {
    return NO_ACCESS ? -1 : __real_pread(file, bytes, size, offset);
}

WRAP(ssize_t, pwrite, int file, const void *bytes, size_t size, off_t offset) {
    return NO_ROOM ? -1 : __real_pwrite(file, bytes, size, offset);
}

WRAP(int, fsync, int file) {
    return NO_ROOM ? -1 : __real_fsync(file);
}

/* As on Linux, the descriptor is gone either way. */
WRAP(int, close, int file) {
    int result = __real_close(file);
    return NO_ACCESS ? -1 : result;
}

WRAP(int, mkdir, const char *path, mode_t mode) {
    return access(path, F_OK) != 0 && NO_ROOM ? -1 : __real_mkdir(path, mode);
}

WRAP(int, mkdirat, int folder, const char *path, mode_t mode) {
    return NO_ROOM ? -1 : __real_mkdirat(folder, path, mode);
}

WRAP(int, rename, const char *from, const char *to) {
    return NO_CHANGE ? -1 : __real_rename(from, to);
}

WRAP(int, renameat, int from_folder, const char *from, int to_folder, const char *to) {
    return NO_CHANGE ? -1 : __real_renameat(from_folder, from, to_folder, to);
}

WRAP(int, unlinkat, int folder, const char *path, int flags) {
    return NO_CHANGE ? -1 : __real_unlinkat(folder, path, flags);
}

static long open_descriptors(void) {
    long count = 0;
    for (int descriptor = 0; descriptor < DESCRIPTORS_CHECKED; descriptor++)
        count += fcntl(descriptor, F_GETFD) != -1;
    return count;
}

void fault_arm(fault_kind kind, long position) {
    json_set_alloc_funcs(json_allocate, __wrap_free);
    descriptors_before = open_descriptors();
    calls = blocks = mapped_bytes = 0;
    failed_function = NULL;
    failing_position = position;
    armed = kind;
}

fault_tally fault_disarm(void) {
    armed = FAULT_NONE;
    return (fault_tally){calls, blocks, mapped_bytes, open_descriptors() - descriptors_before,
                         failed_function};
}
