/* Turns -C, -p and -G into the CPUs, processes and cgroups of a session. */
#pragma once

#include "record/session/session.h"

/* Also opens the hierarchy. */
int target_resolve(struct session *session, struct error *err);
void target_release(struct session *session);
