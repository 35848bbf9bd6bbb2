#include "analyze/ingest/code.h"

#include <sys/mman.h>

#include "analyze/symbols/local.h"
#include "base/text.h"
#include "jit/dump.h"

/* Marks a space that may have JIT code, until a sample of its process brings a real view. */
static const struct jit_view no_view_yet;

static struct mapped_code *code_of(struct code_map *map, const struct binary_identity *given)
{
	struct binary_identity identity = *given;
	bool added;

	identity.path = map_intern(&map->texts, given->path);
	identity.anchor = given->anchor ? map_intern(&map->texts, given->anchor) : NULL;

	/* The struct itself has padding, so it is no key. */
	uint64_t key[10] = {
		identity.kind | (uint64_t)identity.is_32bit << 32,
		(uintptr_t)identity.path,
		(uintptr_t)identity.anchor,
		identity.major | (uint64_t)identity.minor << 32,
		identity.inode,
		identity.generation,
		identity.address,
	};

	memcpy(&key[7], &identity.build_id, sizeof(identity.build_id));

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

static struct space *add_mapping(struct code_map *map, struct space *space, struct mapping mapping,
				 uint64_t len)
{
	if (!len)
		return space;
	if (__builtin_add_overflow(mapping.start, len - 1, &mapping.last))
		mapping.last = UINT64_MAX;
	return space_map(space, mapping, ++map->nr_changes);
}

static void add_kernel_mapping(struct code_map *map, uint64_t start, uint64_t len,
			       struct mapped_code *code)
{
	map->kernel_space =
		add_mapping(map, map->kernel_space,
			    (struct mapping){ .start = start, .base = start, .code = code }, len);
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
		add_kernel_mapping(map, mmap->start, mmap->len, code_of(map, &identity));
	}
}

void code_map_add_ksymbol(struct code_map *map, const struct ksymbol_record *ksymbol)
{
	struct binary_identity identity = { .kind = BINARY_KSYMBOL, .path = ksymbol->name };
	bool is_gone = ksymbol->flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER || !*ksymbol->name;

	map->nr_kernel_changes++;
	add_kernel_mapping(map, ksymbol->address, ksymbol->len,
			   is_gone ? NULL : code_of(map, &identity));
}

/* Programs and libraries are mapped private and read-only. With a build id, a memfd is one too. */
static bool holds_jit_code(const struct mmap_record *mmap)
{
	if (mmap->build_id.size || is_injected_path(mmap->path))
		return false;
	return !*mmap->path || mapping_is_anonymous(mmap->path) || mmap->flags & MAP_SHARED;
}

void code_map_add_user(struct code_map *map, struct task *task, const struct mmap_record *mmap,
		       uint64_t time_ns)
{
	struct binary_identity identity = { .path = *mmap->path ? mmap->path : "//anon" };
	struct mapping mapping = { .start = mmap->start,
				   .key = symbols_mapping_key(map->symbols, mmap, time_ns) };
	bool is_dump = !mmap->build_id.size && jit_dump_is_path(mmap->path);
	bool notes_mappings = symbols_notes_mappings(map->symbols);
	struct task *leader = task->leader;

	if (!is_dump && holds_jit_code(mmap)) {
		identity.kind = BINARY_JIT;
	} else if (text_equal(mmap->path, "[vdso]")) {
		identity.kind = BINARY_VDSO;
		identity.build_id = mmap->build_id;
		identity.is_32bit = mmap->start <= UINT32_MAX;
		mapping.base = mmap->start;
	} else {
		identity.kind = BINARY_FILE;
		identity.build_id = mmap->build_id;
		identity.major = mmap->major;
		identity.minor = mmap->minor;
		identity.inode = mmap->inode;
		identity.generation = mmap->generation;
		mapping.base = mmap->start - mmap->pgoff;
	}
	mapping.code = code_of(map, &identity);
	leader->space = add_mapping(map, leader->space, mapping, mmap->len);
	if (is_dump)
		jit_code_add_dump(symbols_jit_code(map->symbols), mmap->pid,
				  &mapping.code->identity);
	/* Of a file that has only an inode, cgrec may note that it is not an ELF file. */
	if (leader->space && !space_view(leader->space) &&
	    (identity.kind == BINARY_JIT || (notes_mappings && identity.inode)))
		leader->space = space_set_view(leader->space, &no_view_yet, ++map->nr_changes);
}

void code_map_start_process(struct code_map *map, uint32_t pid, uint64_t time_ns, bool is_new_pid)
{
	jit_code_start_process(symbols_jit_code(map->symbols), pid, time_ns, is_new_pid);
}

struct space *code_map_space(struct code_map *map, struct task *task, uint64_t time_ns)
{
	struct task *leader = task->leader;

	if (!space_view(leader->space))
		return leader->space;

	const struct jit_view *view =
		jit_code_view(symbols_jit_code(map->symbols), leader->pid, time_ns);

	if (view != space_view(leader->space))
		leader->space = space_set_view(leader->space, view, ++map->nr_changes);
	return leader->space;
}

static void show_to_process(const struct mapping *mapping, void *process)
{
	if (mapping->code->identity.kind == BINARY_FILE)
		jit_process_maps(process, mapping->code->identity.path);
}

static struct place find_in_jit_code(struct code_map *map, const struct space *space,
				     const struct mapping *mapping, uint64_t address)
{
	const struct jit_view *view = space_view(space);

	if (!view || !view->process)
		return (struct place){ NULL, address };

	struct binary_identity identity = { .kind = BINARY_JIT,
					    .path = mapping->code->identity.path,
					    .process = view->process,
					    .time_ns = jit_view_time(view, address) };

	if (jit_process_needs_runtime(view->process))
		space_visit(space, show_to_process, view->process);
	return (struct place){ symbols_binary(map->symbols, &identity), address };
}

/* cgrec's note about a mapping goes before what the kernel said of it. */
static struct place find_user(struct code_map *map, const struct space *space,
			      const struct mapping *mapping, uint64_t address)
{
	struct binary_identity identity = mapping->code->identity;
	struct noted_mapping *noted = identity.kind == BINARY_VDSO ?
					      NULL :
					      symbols_noted_mapping(map->symbols, mapping->key);

	if (noted && noted->is_noted) {
		noted->binary = noted->binary ?: symbols_noted_file(map->symbols, noted->file);
		if (noted->binary && noted->file > FILE_NOT_ELF)
			return (struct place){ noted->binary, address - noted->base };
	}
	if (identity.kind == BINARY_JIT || (noted && noted->file == FILE_NOT_ELF))
		return find_in_jit_code(map, space, mapping, address);
	/* A build id is proof enough, unless the note says that the file was overwritten. */
	if (!noted || is_injected_path(identity.path) ||
	    (identity.build_id.size && !noted->is_noted))
		return (struct place){ binary_of(map, mapping->code), address - mapping->base };
	identity.mapping = noted;
	noted->binary = noted->binary ?: symbols_binary(map->symbols, &identity);
	return (struct place){ noted->binary, address - mapping->base };
}

struct place code_map_find(struct code_map *map, const struct space *space, unsigned int cpumode,
			   uint64_t address)
{
	const struct mapping *mapping;

	if (cpumode == PERF_RECORD_MISC_KERNEL) {
		mapping = space_find(map->kernel_space, address) ?: &map->kernel;
		return (struct place){ binary_of(map, mapping->code), address - mapping->base };
	}
	mapping = cpumode == PERF_RECORD_MISC_USER ? space_find(space, address) : NULL;
	if (!mapping)
		return (struct place){ NULL, address };
	/* The usual case in perf's recordings. */
	if (mapping->code->binary && !symbols_notes_mappings(map->symbols))
		return (struct place){ mapping->code->binary, address - mapping->base };
	return find_user(map, space, mapping, address);
}
