/*
 * What the providers share. A binary is first only what the recording says. The first question
 * about it has its provider locate its names: in an ELF image, or in a list of functions.
 */
#pragma once

#include "analyze/symbols/identity.h"
#include "analyze/symbols/ids.h"
#include "analyze/symbols/image.h"
#include "analyze/symbols/ranges.h"

struct location {
	struct build_id id; /* as recorded, if that can be believed */
	struct image *image;
	const range_vector *functions; /* from a kallsyms; they go before the image's */
	const char *origin; /* of `functions` */
	uint64_t list_base, image_base; /* offset 0 of kernel code, in the one and in the other */
	char *problem; /* why there are no names, and the remedy */
	bool has_sought_vmlinux;
	bool has_gap; /* an address in it had no name */
	bool gave_source; /* its DWARF was asked for */
};

struct binary {
	struct binary_identity identity;
	struct path *path;
	uint64_t located_at; /* the revision of `path` that `location` is from, or 0 */
	struct location location;
	bool has_moved; /* an earlier `location` may have given other names */
	bool was_mistaken; /* an earlier `location` had another image */
};

/* The id of a binary that only one file can be: from its mapping, else from perf's table. */
static inline struct build_id binary_plain_id(const struct binary *binary)
{
	if (binary->identity.build_id.size || binary->path->has_several_ids)
		return binary->identity.build_id;
	return binary->path->listed_id;
}
