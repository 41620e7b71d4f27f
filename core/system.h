/* What this process may really use. */
#ifndef CT_CORE_SYSTEM_H
#define CT_CORE_SYSTEM_H

#include <stddef.h>

/* By affinity and cgroup quota; at least 1. */
int ct_usable_cores(void);
/* Available memory, within cgroup and address-space limits. */
size_t ct_usable_memory(void);
/* Monotonic. */
double ct_seconds(void);

#endif
