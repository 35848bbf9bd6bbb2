/*
 * What the control files of active cgroups say: CPU quotas for --waits; memory, I/O and pressure
 * for --resources.
 *
 * The kernel may take long to add up such a file, so a thread of its own reads them. It is asked
 * at the end of each interval, and its rows are written in a later round.
 */
#pragma once

#include "record/session/session.h"

/* Call it after the other meters have joined: a cgroup is active if their rows name it. */
int resources_join(struct session *session, struct error *err);
