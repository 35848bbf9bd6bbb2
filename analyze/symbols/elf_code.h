/* The provider for programs, libraries and the vdso: which file is proven to be the mapped one. */
#pragma once

#include "analyze/symbols/binary.h"
#include "analyze/symbols/files.h"
#include "perfdata/host.h"

/* Both fill in binary->location, which is empty. */
void elf_code_locate(struct symbol_files *files, const struct host *host, struct ids *ids,
		     struct binary *binary);
void elf_code_locate_vdso(struct symbol_files *files, bool kernel_is_running,
			  struct binary *binary);

/* Why a binary whose file was found has no name for some address. The caller frees it. */
char *elf_code_explain_gap(const struct binary *binary);
