/*
 * What the parts of this folder share. A binary is first only what the recording says. The first
 * question about it locates its names: in an ELF image, a list of functions, or a JIT map.
 */
#pragma once

#include "analyze/symbols/image.h"
#include "analyze/symbols/jit.h"
#include "analyze/symbols/kallsyms.h"
#include "analyze/symbols/read_ahead.h"
#include "analyze/symbols/symbols.h"

struct location {
	struct build_id id; /* as recorded, if that can be believed */
	struct image *image;
	const range_vector *functions; /* from a kallsyms; they go before the image's */
	struct jit_map *jit_map;
	const char *origin; /* of `functions` */
	uint64_t list_base, image_base; /* offset 0 of kernel code, in the one and in the other */
	char *problem; /* why there are no names, and the remedy */
};

struct binary {
	struct binary_identity identity;
	struct path *path;
	uint64_t located_at; /* the revision of `path` that `location` is from, or 0 */
	struct location location;
	bool has_sought_vmlinux;
	bool was_mistaken; /* an earlier `location` had another image */
	char *remedy; /* once an address in it had no name */
};

/* One file among those mapped from a path. Containers have different ones at the same path. */
struct inode {
	uint32_t major, minor;
	uint64_t number, generation;
};

/* All that the recording says about one path. */
struct path {
	uint64_t revision; /* counts changes, after which its binaries are located again */
	struct build_id listed_id; /* in perf's table */
	bool has_several_ids, has_several_files;
	struct inode first_file;
};

struct noted_id {
	struct build_id id;
	bool is_contradicted; /* the file was rewritten in place */
};

struct symbols {
	const struct host *host;
	struct diagnostics *diagnostics;
	struct search search;

	struct map binaries; /* of struct binary */
	struct map paths; /* of struct path */
	struct map noted_ids; /* of struct noted_id */
	struct map images; /* of struct image *, by build id or else by inode */
	struct map jit_maps; /* of struct jit_map, by pid */
	struct map names; /* of const char *: demangled, by the address of the mangled one */
	struct map texts;

	struct binary *kernel; /* or NULL */
	char *kcore_dir;
	struct kallsyms *given_list, *cached_list, *live_list; /* or NULL */
	bool has_tried_cached_list, has_tried_live_list;
	struct error live_list_error;
	struct read_ahead *read_ahead; /* or NULL */

	struct unwinder *unwinder;
};

/* Locates the binary, unless nothing has been learnt about it since the last time. */
struct location *binary_locate(struct symbols *symbols, struct binary *binary);

/* The image with the code at a place, and its address there; or NULL. */
struct image *place_image(struct symbols *symbols, struct place place, uint64_t *address);

/* The one image of a build. Without `code`, which it takes over, it searches. */
struct image *symbols_image(struct symbols *symbols, const struct build_id *id, const char *path,
			    struct elf_file *code);

/* From a NOTE_BUILD_ID, or NULL. */
const struct noted_id *symbols_noted_id(struct symbols *symbols,
					const struct binary_identity *identity);

/* The id of a binary that only one file can be: from its mapping, else from perf's table. */
struct build_id binary_plain_id(const struct binary *binary);

/* Each fills in binary->location, which is empty. In locate_user.c: */
void locate_file(struct symbols *symbols, struct binary *binary);
void locate_vdso(struct symbols *symbols, struct binary *binary);
void locate_jit(struct symbols *symbols, struct binary *binary);
/* In locate_kernel.c. A vmlinux is sought apart: a kallsyms has the names, and is far smaller. */
void locate_kernel(struct symbols *symbols, struct binary *binary);
void locate_vmlinux(struct symbols *symbols, struct binary *binary);
void locate_module(struct symbols *symbols, struct binary *binary);
void kernel_read_ahead(struct symbols *symbols);
/* The recording's kernel is the build that runs here. */
bool kernel_is_running(const struct symbols *symbols);
