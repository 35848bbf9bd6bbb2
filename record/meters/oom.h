/* The loader of bpf/oom.bpf.c. */
#pragma once

#include "record/session/session.h"

/* Without BPF it leaves a caveat, since the rest of --resources works. */
void oom_join(struct session *session);
