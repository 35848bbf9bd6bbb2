/*
 * The names of one process's JIT code, by address and time.
 *
 * The last claim that was certainly made by a given time holds, unless a different one may have
 * been made by then too: a doubt gives no name. So a map without times names only the addresses
 * that one function alone claims.
 */
#pragma once

#include "jit/claims.h"

#define JIT_UNDATED UINT64_MAX /* as by_ns, with after_ns 0 */

struct jit_name {
	const char *text; /* equal names are the same pointer */
	uint64_t order; /* in which the compiler made its claims */
};

/* All zeros is an empty one. */
struct jit_names {
	struct jit_claims claims; /* tagged with an index into `names` */
	VECTOR(struct jit_name) names;
	struct map texts;
};

void jit_names_release(struct jit_names *names);
void jit_names_add(struct jit_names *names, struct jit_claim claim, uint64_t order,
		   const char *name);

/* Adds a perf map as undated claims. `text` has a NUL after `size` bytes, and is cut up. */
enum jit_map_flaw { JIT_MAP_SOUND, JIT_MAP_UNFINISHED, JIT_MAP_NO_LINES };
enum jit_map_flaw jit_names_add_map(struct jit_names *names, char *text, size_t size);
/* Adds a jitdump. Without `has_our_clock`, its claims are undated. Returns how far it read. */
uint64_t jit_names_add_dump(struct jit_names *names, int fd, bool has_our_clock);

struct jit_answer {
	const char *name; /* or NULL */
	bool is_claimed; /* at any time */
	uint64_t by_ns; /* the latest of the dated claims behind the name */
	uint64_t since_ns; /* when the answer last changed, or 0 */
};

struct jit_answer jit_names_at(const struct jit_names *names, uint64_t address, uint64_t time_ns);
