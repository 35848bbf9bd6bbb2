/*
 * Names for the addresses of one recording.
 *
 * Ingest describes each source of code as a `binary`, and turns addresses into offsets in one.
 * Each kind of code has a provider (elf_code, kernel_code, jit_code), which finds names that are
 * proven to be that binary's. No file is opened before a name is asked for. Later records can add
 * or disprove a name, so the answer that counts is the one given after the last record.
 */
#pragma once

#include "analyze/symbols/files.h"
#include "analyze/symbols/identity.h"
#include "analyze/symbols/jit_code.h"
#include "base/diagnostics.h"
#include "perfdata/host.h"
#include "perfdata/note.h"
#include "perfdata/sideband.h"
#include "unwind/walk.h"

struct symbols;

/*
 * `files`, `host` and `diagnostics` outlive the result. A pipe fills `host` in as it goes.
 * `kcore_dir` is that of a recording that is a directory, or NULL.
 */
struct symbols *symbols_new(struct symbol_files *files, const struct host *host,
			    const char *kcore_dir, struct diagnostics *diagnostics);
void symbols_free(struct symbols *symbols);
DEFINE_AUTO(struct symbols *, symbols_free)

/*
 * Waits for no file, and gives equal identities one result. Call it only for what an address lies
 * in: a second file from one path casts doubt on the build id that perf lists for the first.
 */
struct binary *symbols_binary(struct symbols *symbols, const struct binary_identity *identity);

/* An entry of perf's build-id table. */
void symbols_add_build_id(struct symbols *symbols, const char *path, const struct build_id *id);
/* NOTE_BUILD_ID, NOTE_FILE, NOTE_MAPPINGS, NOTE_JIT_MAP or NOTE_JIT_CODE, as soon as it is read. */
int symbols_add_note(struct symbols *symbols, const struct note *note, struct error *cause);

/* Whether the recorder notes what is behind each mapping. */
bool symbols_notes_mappings(const struct symbols *symbols);
/* NULL if it does not. `key` is from symbols_mapping_key(). */
struct noted_mapping *symbols_noted_mapping(struct symbols *symbols, uint64_t key);
uint64_t symbols_mapping_key(struct symbols *symbols, const struct mmap_record *mmap,
			     uint64_t time_ns);
/* The binary of a NOTE_FILE, or NULL. */
struct binary *symbols_noted_file(struct symbols *symbols, uint64_t number);

struct jit_code *symbols_jit_code(struct symbols *symbols);

/*
 * For a place in a binary: its function's name, demangled, or NULL. Texts live as long as
 * `symbols`. For a return address, the caller passes the offset less one.
 */
const char *symbols_name(struct symbols *symbols, struct place place);
/* For a place without a name: the offset at which its function begins, if the file says so. */
bool symbols_function_start(struct symbols *symbols, struct place place, uint64_t *start);

/*
 * The functions inlined at a place, innermost first, then the file and line in the real function,
 * whose name is left to symbols_name(). Returns how many it filled: from 1 to `max`.
 */
size_t symbols_source(struct symbols *symbols, struct place place, struct source_frame *frames,
		      size_t max);

/* False if a later record disproved the file that those answers came from. Accepts NULL. */
bool symbols_source_stands(struct symbols *symbols, struct binary *binary);

/* Whether its file is known for certain, so that no later record changes its names. */
bool symbols_is_settled(struct symbols *symbols, struct binary *binary);

/* False if all answers about it so far are still right. */
bool symbols_may_have_changed(struct symbols *symbols, struct binary *binary);

/* For the table `binaries`. Several binaries may have equal summaries. */
struct binary_summary {
	const char *dso, *kind;
	const char *build_id, *symbol_file, *remedy; /* or NULL */
	const char *runtime; /* that made the code, or NULL */
};

struct binary_summary symbols_summary(struct symbols *symbols, struct binary *binary);

/* Once, after the last question: counts in the diagnostics what stayed without a name. */
void symbols_finish(struct symbols *symbols);

const struct binary_identity *symbols_identity(const struct binary *binary);
const struct host *symbols_host(const struct symbols *symbols);

/* What the unwinder needs to know of a place in user space. */
struct code symbols_code(struct symbols *symbols, struct place place);
