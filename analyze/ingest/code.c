#include "analyze/ingest/code.h"

#include "base/text.h"

static struct mapped_code *code_of(struct code_map *map, const struct binary_identity *given)
{
	struct binary_identity identity = *given;
	bool added;

	identity.path = map_intern(&map->texts, given->path);
	identity.anchor = given->anchor ? map_intern(&map->texts, given->anchor) : NULL;

	/* The struct itself has padding, so it is no key. */
	uint64_t key[11] = {
		identity.kind | (uint64_t)identity.is_32bit << 32,
		(uintptr_t)identity.path,
		(uintptr_t)identity.anchor,
		identity.major | (uint64_t)identity.minor << 32,
		identity.inode,
		identity.generation,
		identity.pid,
		identity.address,
	};

	memcpy(&key[8], &identity.build_id, sizeof(identity.build_id));

	struct mapped_code *code = map_get(&map->by_identity, key, sizeof(key), &added);

	if (added)
		code->identity = identity;
	return code;
}

void code_map_init(struct code_map *map, struct symbols *symbols)
{
	*map = (struct code_map){ symbols, MAP_OF(struct mapped_code), .texts = MAP_OF(char) };
	map->kernel.code = code_of(
		map, &(struct binary_identity){ .kind = BINARY_KERNEL, .path = KERNEL_MAP_NAME });
}

void code_map_release(struct code_map *map)
{
	space_put(map->kernel_space);
	map_clear(&map->by_identity);
	map_clear(&map->texts);
}

static struct space *add_mapping(struct code_map *map, struct space *space, uint64_t start,
				 uint64_t len, uint64_t base, struct mapped_code *code)
{
	struct mapping mapping = { .start = start, .base = base, .code = code };

	if (!len)
		return space;
	if (__builtin_add_overflow(start, len - 1, &mapping.last))
		mapping.last = UINT64_MAX;
	return space_map(space, mapping, ++map->nr_changes);
}

static struct binary *binary_of(struct code_map *map, struct mapped_code *code)
{
	if (!code->binary)
		code->binary = symbols_binary(map->symbols, &code->identity);
	return code->binary;
}

void code_map_add_kernel(struct code_map *map, const struct mmap_record *mmap)
{
	const char *anchor = text_after(mmap->path, KERNEL_MAP_NAME);
	struct binary_identity identity = { .build_id = mmap->build_id };

	map->nr_kernel_changes++;
	if (anchor) {
		identity.kind = BINARY_KERNEL;
		identity.path = KERNEL_MAP_NAME;
		identity.anchor = *anchor ? anchor : NULL;
		identity.address = *anchor ? mmap->pgoff : 0;
		map->kernel = (struct mapping){ .base = identity.address,
						.code = code_of(map, &identity) };
		/* Modules are named through the kernel's symbols, so it must be known first. */
		binary_of(map, map->kernel.code);
	} else if (*mmap->path == '/' || *mmap->path == '[') {
		identity.kind = BINARY_MODULE;
		identity.path = mmap->path;
		identity.address = mmap->start;
		map->kernel_space = add_mapping(map, map->kernel_space, mmap->start, mmap->len,
						mmap->start, code_of(map, &identity));
	}
}

void code_map_add_ksymbol(struct code_map *map, const struct ksymbol_record *ksymbol)
{
	struct binary_identity identity = { .kind = BINARY_KSYMBOL, .path = ksymbol->name };
	bool is_gone = ksymbol->flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER || !*ksymbol->name;

	map->nr_kernel_changes++;
	map->kernel_space = add_mapping(map, map->kernel_space, ksymbol->address, ksymbol->len,
					ksymbol->address, is_gone ? NULL : code_of(map, &identity));
}

void code_map_add_user(struct code_map *map, struct task *task, const struct mmap_record *mmap)
{
	struct binary_identity identity = { .path = *mmap->path ? mmap->path : "//anon" };
	struct task *leader = task->leader;
	uint64_t base = 0;

	if (!*mmap->path || (mapping_is_anonymous(mmap->path) && !mmap->build_id.size)) {
		identity.kind = BINARY_JIT;
		identity.pid = mmap->pid;
	} else if (text_equal(mmap->path, "[vdso]")) {
		identity.kind = BINARY_VDSO;
		identity.build_id = mmap->build_id;
		identity.is_32bit = mmap->start <= UINT32_MAX;
		base = mmap->start;
	} else {
		identity.kind = BINARY_FILE;
		identity.build_id = mmap->build_id;
		identity.major = mmap->major;
		identity.minor = mmap->minor;
		identity.inode = mmap->inode;
		identity.generation = mmap->generation;
		base = mmap->start - mmap->pgoff;
	}
	leader->space = add_mapping(map, leader->space, mmap->start, mmap->len, base,
				    code_of(map, &identity));
}

struct place code_map_find(struct code_map *map, const struct space *space, unsigned int cpumode,
			   uint64_t address)
{
	const struct mapping *mapping = NULL;

	if (cpumode == PERF_RECORD_MISC_KERNEL)
		mapping = space_find(map->kernel_space, address) ?: &map->kernel;
	else if (cpumode == PERF_RECORD_MISC_USER)
		mapping = space_find(space, address);
	if (!mapping)
		return (struct place){ NULL, address };
	return (struct place){ binary_of(map, mapping->code), address - mapping->base };
}
