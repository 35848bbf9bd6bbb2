/* The loader of bpf/offcpu.bpf.c: turns its messages and sums into ordinary samples. */
#pragma once

#include "record/session/session.h"

int offcpu_join(struct session *session, struct error *err);
