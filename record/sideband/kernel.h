/* Where the kernel's code is: its own text, modules and the BPF programs that are already there. */
#pragma once

#include "record/session/session.h"

struct kernel_text {
	const char *symbol; /* the one at `start` */
	uint64_t start, end; /* 0 if addresses are hidden */
};

struct kernel_text kernel_find_text(void);
void kernel_describe(const struct kernel_text *text, struct session *session);
