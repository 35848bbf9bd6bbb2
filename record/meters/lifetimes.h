/* The loader of bpf/lifetimes.bpf.c. */
#pragma once

#include "record/session/session.h"

void lifetimes_join(struct session *session);
