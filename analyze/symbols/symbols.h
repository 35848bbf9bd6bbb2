/*
 * Names for the addresses of one recording.
 *
 * Ingest describes each source of code as a `binary`, and turns addresses into offsets in one.
 * This module finds a file that is proven to be that binary, and opens it only when asked for a
 * name. Ingest asks after the last record, once per distinct place, so what arrives late (build
 * ids in a pipe, JIT maps) still counts. Only inlines and unwinding are needed on the way.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/diagnostics.h"
#include "base/memory.h"
#include "perfdata/format.h"
#include "perfdata/host.h"

struct symbols_options {
	const char *symfs, *kallsyms; /* or NULL */
	const char *kcore_dir; /* of a recording that is a directory, or NULL */
};

/* The kind also says what an offset is. */
enum binary_kind {
	BINARY_FILE, /* in the file */
	BINARY_VDSO, /* from the start of the mapping */
	BINARY_JIT, /* anonymous memory of `pid`: the address itself */
	BINARY_KERNEL, /* from `address`, where `anchor` lay at run time (0 if that was hidden) */
	BINARY_MODULE, /* from `address`, the start of its mapping */
	BINARY_KSYMBOL, /* one function that the kernel made, called `path`: from its start */
};

/* What the recording says about a binary. Members that do not apply are zero. */
struct binary_identity {
	enum binary_kind kind;
	const char *path; /* KERNEL_MAP_NAME for the kernel; as mapped (//anon, ...) for JIT */
	struct build_id build_id; /* from the mapping itself */
	uint32_t major, minor;
	uint64_t inode, generation;
	uint32_t pid;
	const char *anchor; /* _text or _stext */
	uint64_t address;
	bool is_32bit; /* for the vdso: it is mapped below 4 GiB */
};

struct symbols;
struct binary;

/* Both `host` and `diagnostics` outlive the result. A pipe fills `host` in as it goes. */
struct symbols *symbols_new(const struct symbols_options *options, const struct host *host,
			    struct diagnostics *diagnostics, struct error *err);
void symbols_free(struct symbols *symbols);
DEFINE_AUTO(struct symbols *, symbols_free)

/*
 * Waits for no file, and gives equal identities one result. Call it only for what an address lies
 * in: a second file from one path casts doubt on the build id that perf lists for the first.
 */
struct binary *symbols_binary(struct symbols *symbols, const struct binary_identity *identity);

/* An entry of perf's build-id table (inode 0), or a NOTE_BUILD_ID. */
void symbols_add_build_id(struct symbols *symbols, const struct binary_identity *identity);

/* Lines of a process's perf-PID.map, from a NOTE_JIT_MAP. */
void symbols_add_jit_map(struct symbols *symbols, uint32_t pid, const char *lines);

struct place {
	struct binary *binary; /* NULL if nothing is mapped there; the offset is then the address */
	uint64_t offset;
};

/*
 * The demangled function at a place, or NULL. Texts live as long as `symbols`. For a return
 * address, the caller passes the offset less one.
 */
const char *symbols_name(struct symbols *symbols, struct place place);

struct source_frame {
	const char *function, *file; /* or NULL */
	unsigned int line; /* or 0 */
};

/*
 * The functions inlined at a place, innermost first, then the file and line in the real function,
 * whose name is left to symbols_name(). Returns how many it filled: from 1 to `max`.
 */
size_t symbols_source(struct symbols *symbols, struct place place, struct source_frame *frames,
		      size_t max);

/* False if a later record disproved the file that those answers came from. Accepts NULL. */
bool symbols_source_stands(struct symbols *symbols, struct binary *binary);

/* For the table `binaries`, once all names have been asked for. */
struct binary_summary {
	const char *dso, *kind;
	const char *build_id, *symbol_file, *remedy; /* or NULL */
};

struct binary_summary symbols_summary(struct symbols *symbols, struct binary *binary);

/* What a --call-graph dwarf sample holds of the user's thread. Its bytes may be unaligned. */
struct user_state {
	uint64_t abi; /* PERF_SAMPLE_REGS_ABI_* */
	uint64_t register_mask;
	const void *registers; /* one u64 per bit of the mask */
	const void *stack;
	size_t stack_size;
};

typedef struct place place_finder(const void *space, uint64_t address);

/*
 * Fills `addresses` with the instruction pointer and then return addresses, as a frame-pointer
 * chain has them, and returns how many. A stack that ends early is counted in the diagnostics.
 */
size_t symbols_unwind(struct symbols *symbols, const struct user_state *state, place_finder *find,
		      const void *space, uint64_t *addresses, size_t max);
