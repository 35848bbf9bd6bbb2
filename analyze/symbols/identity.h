/* The terms in which ingest and this folder speak of code. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "perfdata/format.h"

/* The kind also says what an offset is. */
enum binary_kind {
	BINARY_FILE, /* in the file */
	BINARY_VDSO, /* from the start of the mapping */
	BINARY_JIT, /* code that a process made: the address itself */
	BINARY_KERNEL, /* from `address`, where `anchor` lay at run time (0 if that was hidden) */
	BINARY_MODULE, /* from `address`, the start of its mapping */
	BINARY_KSYMBOL, /* one function that the kernel made, called `path`: from its start */
	BINARY_RUNTIME, /* Python or Java functions, which runtime_code.h names: it has no offsets
			 */
};

struct binary;
struct jit_process;

/* What cgrec found behind one mapping. */
struct noted_mapping {
	bool is_noted; /* else the note is yet to come, or never will */
	uint64_t file; /* as in struct mapping_row */
	uint64_t base; /* an address less this is the offset in the file */
	struct binary *binary; /* for the caller's own use */
};

/* What the recording says about a binary. Members that do not apply are zero. */
struct binary_identity {
	enum binary_kind kind;
	const char *path; /* KERNEL_MAP_NAME for the kernel; as mapped (//anon, ...) for JIT */
	struct build_id build_id; /* from the mapping itself */
	uint32_t major, minor;
	uint64_t inode, generation;
	uint64_t fingerprint; /* from a NOTE_FILE */
	const struct noted_mapping *mapping; /* whose note alone can say which file it is */
	struct jit_process *process;
	uint64_t time_ns; /* for JIT code: a time at which its addresses had these names */
	const char *anchor; /* _text or _stext */
	uint64_t address;
	bool is_32bit; /* for the vdso: it is mapped below 4 GiB */
};

struct place {
	struct binary *binary; /* NULL if nothing is mapped there; the offset is then the address */
	uint64_t offset;
};

struct source_frame {
	const char *function, *file; /* or NULL */
	unsigned int line; /* or 0 */
};
