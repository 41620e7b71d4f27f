/* Makes one call of the library's to the system fail, by its place in their order. */
#ifndef CT_TESTS_FAULTS_INJECT_H
#define CT_TESTS_FAULTS_INJECT_H

#include <stdbool.h>

typedef enum fault_kind {
    FAULT_NONE,
    FAULT_ALLOCATION, /* of memory or a thread */
    FAULT_JSON_ALLOCATION,
    FAULT_FILE,      /* opening, reading, writing, syncing, closing, renaming or removing */
    FAULT_DISK_FULL, /* a write, and every one after it */
    FAULT_CRASH      /* the process ends just before a change to the disk */
} fault_kind;

#define FAULT_CRASH_STATUS 99

typedef struct fault_tally {
    long calls; /* of the armed kind */
    long leaked_blocks, leaked_mapped_bytes, leaked_descriptors;
    const char *function; /* the one that failed; NULL if the position was not reached */
} fault_tally;

/* `position` counts from 1; with 0 the calls are only counted. */
void fault_arm(fault_kind kind, long position);
fault_tally fault_disarm(void);

#endif
