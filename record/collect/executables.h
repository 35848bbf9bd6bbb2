/*
 * Opens the files that processes map for execution.
 *
 * That is done when a sample first lies in a mapping. A container may be gone by then, so its files
 * are also opened as soon as they are mapped, and held. The host's files are not held, since that
 * would keep their file systems from being unmounted.
 */
#pragma once

#include "perfdata/sideband.h"
#include "record/collect/contents.h"

/* A mapping of code. A child shares those of its parent. */
struct code_mapping {
	struct mmap_record record; /* it owns the path */
	uint64_t time_ns; /* as in struct mapping_row */
	uint64_t mapped_ns; /* a time at which it had the contents that its samples saw */
	bool is_described; /* it is older than its record */
	bool is_replaced; /* in the process that asks, by another mapping or an exec */
	bool may_be_text; /* see moved_text.h */
	bool is_sought, is_noted, holds_jit_code;
	/* The rest is private. */
	unsigned int references;
	int error; /* why it could not be opened */
	struct held_file *held; /* or NULL */
	struct shared_file *shared; /* NULL without a build id */
};

struct executables {
	struct contents *contents;
	struct outlet *outlet;
	bool keeps_files;
	struct map shared; /* of struct shared_file *, by path and build id */
};

struct code_mapping *executables_map(struct executables *executables,
				     const struct mmap_record *record);
struct code_mapping *code_mapping_share(struct code_mapping *mapping);
void code_mapping_put(struct code_mapping *mapping);

/* Opens a container's file before any sample needs it. */
void executables_hold(struct executables *executables, struct code_mapping *mapping,
		      const struct seeker *seeker);

enum mapped_kind { MAPPED_ELF, MAPPED_OTHER, MAPPED_GONE, MAPPED_UNPROVEN };

/*
 * A sample lies in the mapping: notes what is behind it, and keeps that. MAPPED_GONE leaves it to
 * the caller to try again with other neighbours, or to give up. MAPPED_UNPROVEN leaves it to the
 * caller to decide, once it has all records up to now, whether the mapping was still in place.
 */
enum mapped_kind executables_want(struct executables *executables, struct code_mapping *mapping,
				  const struct seeker *seeker);
void executables_give_up(struct executables *executables, struct code_mapping *mapping);
void executables_decide(struct executables *executables, struct code_mapping *mapping,
			const struct seeker *seeker, bool was_in_place);

/* Closes the files that no process maps any more. */
void executables_sweep(struct executables *executables);
/* Counts those that were wanted and never found. */
void executables_end_file(struct executables *executables);
