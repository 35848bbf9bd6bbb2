/*
 * The provider for code that processes make at run time. Its names come from cgrec's notes, from a
 * jitdump or from a perf map.
 *
 * They belong to one process from its fork or exec on: a child has none of its parent's, and
 * neither has the next process with that pid. They also change with time, so ingest takes a `view`
 * for each sample. While the view stays the same, so do all answers, and stacks can be cached.
 */
#pragma once

#include "analyze/symbols/identity.h"
#include "perfdata/host.h"
#include "perfdata/note.h"

struct jit_code;

struct jit_view {
	struct jit_process *process;
	uint64_t time_ns;
};

/* `symfs` may be NULL. Both outlive the result. */
struct jit_code *jit_code_new(const struct host *host, const char *symfs);
void jit_code_free(struct jit_code *code);

/* NOTE_JIT_CODE, NOTE_JIT_GAP or NOTE_JIT_MAP, in file order. */
void jit_code_add_note(struct jit_code *code, const struct note *note);

/* The recorder follows maps and jitdumps, and notes what the samples need of them. */
void jit_code_expect_notes(struct jit_code *code);

/* These go in time order. A process starts with each FORK and each exec. */
void jit_code_start_process(struct jit_code *code, uint32_t number, uint64_t time_ns,
			    bool is_new_pid);
uint64_t jit_code_birth(struct jit_code *code, uint32_t pid);
void jit_code_add_dump(struct jit_code *code, uint32_t pid, const struct binary_identity *file);
const struct jit_view *jit_code_view(struct jit_code *code, uint32_t pid, uint64_t time_ns);
/* The `time_ns` of the binary that an address lies in. Few values stand for all times. */
uint64_t jit_view_time(const struct jit_view *view, uint64_t address);

/* Whether the process's files are yet to be shown to jit_process_maps(). True only once. */
bool jit_process_needs_runtime(struct jit_process *process);
void jit_process_maps(struct jit_process *process, const char *path);

const char *jit_code_name(struct jit_code *code, const struct binary_identity *identity,
			  uint64_t address);

struct jit_summary {
	const char *origin; /* the file that was read, or NULL */
	const char *runtime; /* or NULL */
	char *remedy; /* for addresses without a name; the caller frees it */
	bool has_map, is_damaged;
	bool is_late; /* some names are from a map that was written after the recording */
	uint32_t pid;
};

struct jit_summary jit_process_summary(const struct jit_process *process);
