/* Keeps the running kernel's symbols and its vdso, unless the cache has them. */
#pragma once

#include "base/diagnostics.h"
#include "record/collect/keeper.h"

/* All zeros is one with nothing to do. */
struct kernel_files {
	struct keeper *keeper;
	struct copy copies[2];
	size_t nr_copies;
	char *modules; /* those that kallsyms lists */
};

void kernel_files_init(struct kernel_files *files, struct keeper *keeper);
/* Does a few milliseconds' work. False if there was none. */
bool kernel_files_work(struct kernel_files *files, struct diagnostics *diagnostics);
