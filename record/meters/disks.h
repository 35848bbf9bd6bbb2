/*
 * I/O per cgroup and disk, for hosts where cgroup v2 has no io controller at work.
 *
 * The files of v1's blkio are no substitute: on Linux 6.1 and on current kernels, they count only
 * the disks or cgroups that have a throttling rule.
 */
#pragma once

#include "record/session/session.h"

/* If BPF cannot do it, there is a notice and the recording goes on. */
void disks_join(struct session *session);
