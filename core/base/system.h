/* What this process may really use. */
#ifndef CT_CORE_BASE_SYSTEM_H
#define CT_CORE_BASE_SYSTEM_H

#include <stddef.h>

/* By affinity and cgroup quota; at least 1. */
int ct_usable_cores(void);
/* Available memory, within cgroup and address-space limits. */
size_t ct_usable_memory(void);
/* The cgroup's cores and the memory that it has left, or 0 without a limit. `root` is "", or a
 * test's folder. */
double ct_cgroup_cores(const char *root);
double ct_cgroup_memory(const char *root);
/* Monotonic. */
double ct_seconds(void);

#endif
