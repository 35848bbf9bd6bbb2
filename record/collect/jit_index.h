/*
 * Finds the entries of a jit_file by address. A map can have millions of lines, so the index holds
 * no names: it says which few kilobytes of the file to read again.
 */
#pragma once

#include "jit/claims.h"
#include "jit/dump.h"
#include "record/collect/jit_file.h"

struct jit_entry {
	uint64_t start, size;
	uint64_t order; /* higher for later entries */
	uint64_t after_ns, by_ns;
	const char *name; /* may be empty */
};

/* Returns whether it wants more. */
typedef bool jit_visitor(void *context, const struct jit_entry *entry);

/* A piece of the file: lines about addresses that lie close together, or one record of a dump. */
struct jit_run {
	uint64_t offset, order;
	uint32_t len; /* 0 for a record, whose name is at `offset` */
};

/* All zeros is an empty one. */
struct jit_index {
	struct jit_claims claims; /* tagged with an index into `runs` */
	VECTOR(struct jit_run) runs;
	uint64_t edition, offset; /* how far it has read */
	struct jit_dump dump;
};

void jit_index_release(struct jit_index *index);

/* Reads a piece of the file's first stretch, and shows its entries. There must be a stretch. */
void jit_index_read(struct jit_index *index, struct jit_file *file, jit_visitor *visit,
		    void *context);

/* Shows the entries that cover an address, the latest first. False if there are too many nearby. */
bool jit_index_find(const struct jit_index *index, const struct jit_file *file, uint64_t address,
		    jit_visitor *visit, void *context);
