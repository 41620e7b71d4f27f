/* Living in a process that may fork. The child has only the thread that forked, so it must notice
 * which of its threads and devices were the parent's, and find no lock held by one that is gone. */
#ifndef CT_CORE_BASE_FORK_H
#define CT_CORE_BASE_FORK_H

/* At least 1, and higher in a child than in its parent. What was made in an earlier generation is
 * inherited. */
unsigned ct_process_generation(void);

/* One lock for the process, which fork() waits for, so that a child finds what it guards whole.
 * Hold it briefly, and take no other lock under it. */
void ct_fork_lock(void);
void ct_fork_unlock(void);

#endif
