/*
 * The provider for the kernel and its modules: which list or file is proven to name their code.
 * The kernel lies elsewhere on each boot, so a list of any boot of the same build will do: the
 * anchor says how far to shift it.
 */
#pragma once

#include "analyze/symbols/binary.h"
#include "analyze/symbols/files.h"
#include "perfdata/host.h"

struct kernel_code {
	struct symbol_files *files;
	const struct host *host;
	struct ids *ids;
	const char *kcore_dir; /* or NULL */
	struct binary *kernel; /* or NULL */
};

/* The recording has said where the kernel lies. */
void kernel_code_set_kernel(struct kernel_code *code, struct binary *kernel);
/* The recording's kernel is the build that runs here. */
bool kernel_code_is_running(const struct kernel_code *code);

/* Both fill in binary->location, which is empty. */
void kernel_code_locate(struct kernel_code *code, struct binary *binary);
void kernel_code_locate_module(struct kernel_code *code, struct binary *binary);
/* A vmlinux is sought only for its DWARF: a kallsyms has the names, and is far smaller. */
void kernel_code_locate_vmlinux(struct kernel_code *code, struct binary *binary);
