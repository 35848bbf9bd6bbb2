/* The loader of bpf/waits.bpf.c. */
#pragma once

#include "record/session/session.h"

int waits_join(struct session *session, struct error *err);
