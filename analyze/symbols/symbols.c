/* What the recording says about its binaries, kept until a question is asked about one. */
#include <sys/stat.h>

#include "analyze/symbols/binary.h"
#include "analyze/symbols/unwind.h"
#include "buildid/cache.h"

static int check_symfs(const char *symfs, struct error *err)
{
	struct stat status;

	if (stat(symfs, &status) < 0)
		return fail_errno(err, "--symfs %s", symfs);
	return S_ISDIR(status.st_mode) ? 0 : fail(err, "--symfs %s: that is no folder", symfs);
}

struct symbols *symbols_new(const struct symbols_options *options, const struct host *host,
			    struct diagnostics *diagnostics, struct error *err)
{
	AUTO(symbols_free) struct symbols *symbols = NEW(struct symbols);

	*symbols = (struct symbols){
		.host = host,
		.diagnostics = diagnostics,
		.search = { .cache = build_id_cache_root(),
			    .servers = debuginfod_new(diagnostics) },
		.binaries = MAP_OF(struct binary),
		.paths = MAP_OF(struct path),
		.noted_ids = MAP_OF(struct noted_id),
		.images = MAP_OF(struct image *),
		.jit_maps = MAP_OF(struct jit_map),
		.names = MAP_OF(const char *),
		.texts = MAP_OF(char),
		.kcore_dir = options->kcore_dir ? xstrdup(options->kcore_dir) : NULL,
	};
	if (options->symfs) {
		if (check_symfs(options->symfs, err) < 0)
			return NULL;

		size_t len = strlen(options->symfs);

		while (len && options->symfs[len - 1] == '/')
			len--;
		symbols->search.symfs = map_key(
			&symbols->texts, map_get(&symbols->texts, options->symfs, len, NULL));
	}
	if (options->kallsyms) {
		symbols->given_list = kallsyms_read(options->kallsyms, err);
		if (!symbols->given_list) {
			fail_within(err, "--kallsyms");
			return NULL;
		}
	}
	return TAKE(symbols);
}

void symbols_free(struct symbols *symbols)
{
	if (!symbols)
		return;
	unwinder_free(symbols->unwinder);
	map_for_each(struct binary, binary, &symbols->binaries) {
		free(binary->location.problem);
		free(binary->remedy);
	}
	map_for_each(struct image *, image, &symbols->images)
		image_free(*image);
	map_for_each(struct jit_map, map, &symbols->jit_maps)
		jit_map_release(map);
	map_clear(&symbols->binaries);
	map_clear(&symbols->paths);
	map_clear(&symbols->noted_ids);
	map_clear(&symbols->images);
	map_clear(&symbols->jit_maps);
	map_clear(&symbols->names);
	map_clear(&symbols->texts);
	read_ahead_free(symbols->read_ahead);
	kallsyms_free(symbols->given_list);
	kallsyms_free(symbols->cached_list);
	kallsyms_free(symbols->live_list);
	debuginfod_free(symbols->search.servers);
	free(symbols->search.cache);
	free(symbols->kcore_dir);
	free(symbols);
}

static struct path *path_of(struct symbols *symbols, const char *text)
{
	bool added;
	struct path *path = map_get(&symbols->paths, text, strlen(text), &added);

	path->revision += added;
	return path;
}

static void note_file(struct path *path, const struct binary_identity *file)
{
	struct inode *first = &path->first_file;

	if (!first->number)
		*first = (struct inode){ file->major, file->minor, file->inode, 0 };
	/* Mappings that are older than the recording come without a generation. */
	if (!first->generation)
		first->generation = file->generation;
	if (first->major == file->major && first->minor == file->minor &&
	    first->number == file->inode &&
	    (!file->generation || first->generation == file->generation))
		return;
	path->revision += !EXCHANGE(path->has_several_files, true);
}

struct binary *symbols_binary(struct symbols *symbols, const struct binary_identity *identity)
{
	struct path *path = path_of(symbols, identity->path);
	uint64_t key[10] = {
		(uintptr_t)path,
		identity->kind | identity->is_32bit << 8 | identity->build_id.size << 16,
		(uint64_t)identity->major << 32 | identity->minor,
		identity->inode,
		identity->generation,
		identity->pid,
		identity->address,
	};
	bool added;

	memcpy(&key[7], identity->build_id.bytes, identity->build_id.size);

	struct binary *binary = map_get(&symbols->binaries, key, sizeof(key), &added);

	if (!added)
		return binary;
	binary->path = path;
	binary->identity = *identity;
	binary->identity.path = map_key(&symbols->paths, path);
	binary->identity.anchor = map_intern(&symbols->texts, identity->anchor ?: "_text");
	if (identity->kind == BINARY_FILE && identity->inode)
		note_file(path, identity);
	if (identity->kind == BINARY_KERNEL) {
		symbols->kernel = binary;
		kernel_read_ahead(symbols);
	}
	return binary;
}

/* ext4 hands a deleted file's inode number to the next, so only the generation tells them apart. */
struct noted_key {
	uint64_t path, device, inode, generation;
};

static struct noted_key noted_key(struct symbols *symbols, const struct binary_identity *file)
{
	return (struct noted_key){ (uintptr_t)path_of(symbols, file->path),
				   (uint64_t)file->major << 32 | file->minor, file->inode,
				   file->generation };
}

const struct noted_id *symbols_noted_id(struct symbols *symbols,
					const struct binary_identity *identity)
{
	struct noted_key key = noted_key(symbols, identity);

	return map_find(&symbols->noted_ids, &key, sizeof(key));
}

/* Before 5.11, perf padded the shorter kinds of id with zeros and did not give their size. */
static struct build_id without_padding(struct build_id id)
{
	static const uint8_t zeros[4];

	while (id.size > 8 && memcmp(id.bytes + id.size - sizeof(zeros), zeros, sizeof(zeros)) == 0)
		id.size -= sizeof(zeros);
	return id;
}

void symbols_add_build_id(struct symbols *symbols, const struct binary_identity *identity)
{
	struct path *path = path_of(symbols, identity->path);
	struct build_id id = without_padding(identity->build_id);
	struct build_id *known = &path->listed_id;
	bool *is_contradicted = &path->has_several_ids;

	if (!id.size)
		return;
	if (identity->inode) {
		struct noted_key key = noted_key(symbols, identity);
		struct noted_id *noted = map_get(&symbols->noted_ids, &key, sizeof(key), NULL);

		known = &noted->id;
		is_contradicted = &noted->is_contradicted;
	}
	if (build_id_equal(known, &id) || *is_contradicted)
		return;
	*is_contradicted = known->size;
	*known = id;
	path->revision++;
}

void symbols_add_jit_map(struct symbols *symbols, uint32_t pid, const char *lines)
{
	jit_map_add(map_get_u64(&symbols->jit_maps, pid, NULL), lines, strlen(lines));
}

struct build_id binary_plain_id(const struct binary *binary)
{
	if (binary->identity.build_id.size || binary->path->has_several_ids)
		return binary->identity.build_id;
	return binary->path->listed_id;
}

struct image *symbols_image(struct symbols *symbols, const struct build_id *id, const char *path,
			    struct elf_file *code)
{
	struct image **image = map_get(&symbols->images, id->bytes, id->size, NULL);

	if (*image)
		elf_file_free(code);
	else
		*image = image_new(&symbols->search, id, path,
				   code ?: search_code(&symbols->search, id, path));
	return *image;
}

struct location *binary_locate(struct symbols *symbols, struct binary *binary)
{
	static void (*const locate[])(struct symbols *, struct binary *) = {
		[BINARY_FILE] = locate_file,	 [BINARY_VDSO] = locate_vdso,
		[BINARY_JIT] = locate_jit,	 [BINARY_KERNEL] = locate_kernel,
		[BINARY_MODULE] = locate_module, [BINARY_KSYMBOL] = NULL,
	};

	if (binary->located_at != binary->path->revision && locate[binary->identity.kind]) {
		const struct image *before = binary->location.image;

		binary->located_at = binary->path->revision;
		free(binary->location.problem);
		binary->location = (struct location){ 0 };
		locate[binary->identity.kind](symbols, binary);
		binary->was_mistaken |= binary->identity.kind == BINARY_FILE && before &&
					before != binary->location.image;
	}
	return &binary->location;
}

struct image *place_image(struct symbols *symbols, struct place place, uint64_t *address)
{
	const struct location *location = binary_locate(symbols, place.binary);
	enum binary_kind kind = place.binary->identity.kind;

	if (kind == BINARY_KERNEL || kind == BINARY_MODULE)
		*address = location->image_base + place.offset;
	else if (!location->image || !image_address(location->image, place.offset, address))
		return NULL;
	return location->image;
}
