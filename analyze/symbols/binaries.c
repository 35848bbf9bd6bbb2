/* What the recording says about its binaries, kept until a question is asked about one. */
#include "analyze/symbols/elf_code.h"
#include "analyze/symbols/state.h"
#include "analyze/symbols/symbols.h"

struct symbols *symbols_new(struct symbol_files *files, const struct host *host,
			    const char *kcore_dir, struct diagnostics *diagnostics)
{
	struct symbols *symbols = NEW(struct symbols);

	*symbols = (struct symbols){
		.files = files,
		.host = host,
		.diagnostics = diagnostics,
		.kernel = { .files = files, .host = host, .ids = &symbols->ids },
		.jit = jit_code_new(host, symbol_files_search(files)->symfs),
		.binaries = MAP_OF(struct binary),
		.names = MAP_OF(const char *),
		.texts = MAP_OF(char),
	};
	ids_init(&symbols->ids);
	symbols->kernel.kcore_dir = kcore_dir ? map_intern(&symbols->texts, kcore_dir) : NULL;
	symbol_files_add_user(files);
	return symbols;
}

void symbols_free(struct symbols *symbols)
{
	if (!symbols)
		return;
	map_for_each(struct binary, binary, &symbols->binaries)
		free(binary->location.problem);
	map_clear(&symbols->binaries);
	map_clear(&symbols->names);
	map_clear(&symbols->texts);
	jit_code_free(symbols->jit);
	ids_release(&symbols->ids);
	symbol_files_remove_user(symbols->files);
	free(symbols);
}

struct binary *symbols_binary(struct symbols *symbols, const struct binary_identity *identity)
{
	struct path *path = ids_path(&symbols->ids, identity->path);
	uint64_t key[13] = {
		(uintptr_t)path,
		identity->kind | identity->is_32bit << 8 | identity->build_id.size << 16,
		(uint64_t)identity->major << 32 | identity->minor,
		identity->inode,
		identity->generation,
		identity->fingerprint,
		(uintptr_t)identity->mapping,
		(uintptr_t)identity->process,
		identity->time_ns,
		identity->address,
	};
	bool added;

	memcpy(&key[10], identity->build_id.bytes, identity->build_id.size);

	struct binary *binary = map_get(&symbols->binaries, key, sizeof(key), &added);

	if (!added)
		return binary;
	binary->path = path;
	binary->identity = *identity;
	binary->identity.path = ids_path_text(&symbols->ids, path);
	binary->identity.anchor = map_intern(&symbols->texts, identity->anchor ?: "_text");
	if (identity->kind == BINARY_FILE && identity->inode)
		ids_add_inode(path, identity);
	if (identity->kind == BINARY_KERNEL)
		kernel_code_set_kernel(&symbols->kernel, binary);
	return binary;
}

void symbols_add_build_id(struct symbols *symbols, const char *path, const struct build_id *id)
{
	ids_add_listed(&symbols->ids, path, id);
}

int symbols_add_note(struct symbols *symbols, const struct note *note, struct error *cause)
{
	switch (note->header.type) {
	case NOTE_BUILD_ID:
		return ids_add_build_id_note(&symbols->ids, note, cause);
	case NOTE_FILE:
		return ids_add_file_note(&symbols->ids, note, cause);
	case NOTE_MAPPINGS:
		jit_code_expect_notes(symbols->jit);
		return ids_add_mappings_note(&symbols->ids, note, cause);
	default:
		jit_code_add_note(symbols->jit, note);
		return 0;
	}
}

uint64_t symbols_mapping_key(struct symbols *symbols, const struct mmap_record *mmap,
			     uint64_t time_ns)
{
	return ids_mapping_key(&(struct mapping_row){
		.pid = mmap->pid,
		.start = mmap->start,
		.len = mmap->len,
		.time_ns = time_ns ?: jit_code_birth(symbols->jit, mmap->pid) });
}

bool symbols_notes_mappings(const struct symbols *symbols)
{
	return symbols->ids.notes_mappings;
}

struct noted_mapping *symbols_noted_mapping(struct symbols *symbols, uint64_t key)
{
	return symbols->ids.notes_mappings ? ids_mapping(&symbols->ids, key) : NULL;
}

struct binary *symbols_noted_file(struct symbols *symbols, uint64_t number)
{
	const struct noted_file *file = ids_file(&symbols->ids, number);

	if (!file)
		return NULL;

	struct binary_identity identity = { .kind = BINARY_FILE,
					    .path = ids_path_text(&symbols->ids, file->path),
					    .build_id = file->id,
					    .fingerprint = file->fingerprint };

	return symbols_binary(symbols, &identity);
}

struct jit_code *symbols_jit_code(struct symbols *symbols)
{
	return symbols->jit;
}

static void locate(struct symbols *symbols, struct binary *binary)
{
	switch (binary->identity.kind) {
	case BINARY_FILE:
		elf_code_locate(symbols->files, symbols->host, &symbols->ids, binary);
		break;
	case BINARY_VDSO:
		elf_code_locate_vdso(symbols->files, kernel_code_is_running(&symbols->kernel),
				     binary);
		break;
	case BINARY_KERNEL:
		kernel_code_locate(&symbols->kernel, binary);
		break;
	case BINARY_MODULE:
		kernel_code_locate_module(&symbols->kernel, binary);
		break;
	default: /* its names are not in a file */
		break;
	}
}

static bool give_same_names(const struct location *a, const struct location *b)
{
	return a->image == b->image && a->image_base == b->image_base &&
	       a->functions == b->functions && a->list_base == b->list_base &&
	       a->id.size == b->id.size && memcmp(a->id.bytes, b->id.bytes, a->id.size) == 0;
}

struct location *binary_locate(struct symbols *symbols, struct binary *binary)
{
	struct location *location = &binary->location;

	if (binary->located_at == binary->path->revision)
		return location;

	struct location before = EXCHANGE(*location, (struct location){ 0 });
	bool was_located = EXCHANGE(binary->located_at, binary->path->revision);

	free(before.problem);
	locate(symbols, binary);
	binary->has_moved |= was_located && !give_same_names(&before, location);
	if (before.image == location->image) {
		location->has_gap = before.has_gap;
		location->gave_source = before.gave_source;
	} else {
		binary->was_mistaken |= binary->identity.kind == BINARY_FILE && before.image;
	}
	return location;
}

bool symbols_is_settled(struct symbols *symbols, struct binary *binary)
{
	const struct binary_identity *identity = &binary->identity;

	/* cgrec may yet note that two files have the path and the id. */
	if (identity->kind == BINARY_FILE && symbols->ids.notes_mappings)
		return identity->fingerprint && binary_locate(symbols, binary)->image;
	return identity->build_id.size || identity->kind == BINARY_KSYMBOL ||
	       identity->kind == BINARY_RUNTIME;
}

bool symbols_may_have_changed(struct symbols *symbols, struct binary *binary)
{
	binary_locate(symbols, binary);
	return binary->has_moved || binary->identity.kind == BINARY_JIT;
}

struct image *binary_image(struct symbols *symbols, struct place place, uint64_t *address)
{
	const struct location *location = binary_locate(symbols, place.binary);
	enum binary_kind kind = place.binary->identity.kind;

	if (kind == BINARY_KERNEL || kind == BINARY_MODULE)
		*address = location->image_base + place.offset;
	else if (!location->image || !image_address(location->image, place.offset, address))
		return NULL;
	return location->image;
}

const struct binary_identity *symbols_identity(const struct binary *binary)
{
	return &binary->identity;
}

const struct host *symbols_host(const struct symbols *symbols)
{
	return symbols->host;
}

struct code symbols_code(struct symbols *symbols, struct place place)
{
	if (!place.binary || place.binary->identity.kind == BINARY_JIT)
		return (struct code){ .kind = place.binary ? CODE_JIT : CODE_NONE };

	uint64_t address;
	struct image *image = binary_image(symbols, place, &address);
	const struct rule_table *rules = image ? image_rules(image) : NULL;

	return (struct code){ rules ? CODE_FILE : CODE_MISSING, rules, place.offset };
}
