#include "analyze/symbols/search.h"

#include <elfutils/libdwelf.h>
#include <zlib.h>

#include "elf/build_id.h"
#include "elf/cache.h"
#include "elf/confined.h"
#include "elf/mapped_file.h"

#define MAX_CHECKSUMMED_SIZE (4ULL << 30)

struct quest {
	const struct search *search;
	const struct build_id *id;
	uint64_t fingerprint; /* or 0 */
	const struct elf_file *code; /* that a debug file must agree with, or NULL */
	bool needs_symbols; /* a stripped twin will not do */
	const uint32_t *checksum; /* from a debug link, for a file without a build id */
	struct elf_file *found;
};

/* cgrec's stand-in is a hash of one file, so no debug file has it, and no server knows it. */
static bool is_linkers(const struct build_id *id)
{
	return id->size && !build_id_is_stand_in(id);
}

static bool has_checksum(const struct elf_file *file, uint32_t checksum)
{
	size_t size = 0;
	const char *bytes = elf_rawfile(file->elf, &size);

	return bytes && size <= MAX_CHECKSUMMED_SIZE &&
	       crc32_z(0, (const Bytef *)bytes, size) == checksum;
}

static bool is_wanted(const struct quest *quest, const struct elf_file *file, int fd)
{
	if (quest->needs_symbols && !section_of_type(file, SHT_SYMTAB).handle &&
	    !section_named(file, ".debug_str").handle)
		return false;
	if (quest->code && !elf_files_agree(quest->code, file))
		return false;
	if (is_linkers(quest->id) && !build_id_equal(&file->build_id, quest->id))
		return false;
	if (quest->fingerprint && fingerprint_of(fd, file->version.size) != quest->fingerprint)
		return false;
	if (is_linkers(quest->id))
		return true;
	if (quest->checksum)
		return has_checksum(file, *quest->checksum);
	return quest->id->size && build_id_matches_fd(quest->id, fd);
}

static void try_file(struct quest *quest, const char *path)
{
	AUTO_CLOSE int fd = quest->found ? -1 : confined_open_path("%s", path);
	AUTO(elf_file_free) struct elf_file *file = fd < 0 ? NULL : elf_file_of_fd(fd, path);

	if (file && is_wanted(quest, file, fd))
		quest->found = TAKE(file);
}

static void try_cache(struct quest *quest, const char *name)
{
	AUTO_FREE char *path = build_id_cache_path(quest->search->cache, quest->id, name);

	try_file(quest, path);
}

/* Tries an absolute path under --symfs, then as it is. */
static PRINTF(2) void try_roots(struct quest *quest, const char *format, ...)
{
	va_list args;

	va_start(args, format);

	AUTO_FREE char *path = xvasprintf(format, args);

	va_end(args);
	if (path[0] != '/')
		return;
	if (quest->search->symfs) {
		AUTO_FREE char *copy = xasprintf("%s%s", quest->search->symfs, path);

		try_file(quest, copy);
	}
	try_file(quest, path);
}

/* --symfs may also be a plain folder of files, or another machine's build-id cache. */
static void try_symfs(struct quest *quest, const char *name, const char *cached_name)
{
	if (!quest->search->symfs)
		return;

	AUTO_FREE char *loose = xasprintf("%s/%s", quest->search->symfs, name);
	AUTO_FREE char *cached = build_id_cache_path(quest->search->symfs, quest->id, cached_name);

	try_file(quest, loose);
	try_file(quest, cached);
}

static char *without_deleted(const char *path)
{
	return xstrndup(path, mapped_path_len(path));
}

/* Under --symfs too, since that may be another machine's cache. */
static void try_kept(struct quest *quest, const char *name, uint64_t fingerprint)
{
	const struct search *search = quest->search;
	AUTO_FREE char *entry = kept_entry(quest->id, fingerprint);
	AUTO_FREE char *own = xasprintf("%s/%s/%s", search->cache, entry, name);
	AUTO_FREE char *given =
		search->symfs ? xasprintf("%s/%s/%s", search->symfs, entry, name) : NULL;

	try_file(quest, own);
	if (given)
		try_file(quest, given);
}

struct elf_file *search_code(const struct search *search, const struct wanted_file *wanted)
{
	const char *path = wanted->path;
	struct quest quest = { search, &wanted->id, .fingerprint = wanted->fingerprint };
	const char *cached_name = path[0] == '[' && strstr(path, "vdso") ? CACHED_VDSO : CACHED_ELF;
	AUTO_FREE char *original = without_deleted(path);

	/* The copy goes first, unless nobody will write to the original while we read it. */
	if (is_packaged_path(original))
		try_roots(&quest, "%s", original);
	if (wanted->fingerprint)
		try_kept(&quest, CACHED_ELF, wanted->fingerprint);
	try_roots(&quest, "%s", original);
	try_cache(&quest, cached_name);
	try_cache(&quest, NULL);
	try_symfs(&quest, basename(original), cached_name);
	/* What the user hands us may be the same build with its symbols, or without them. */
	quest.fingerprint = 0;
	if (wanted->fingerprint && search->symfs && *search->symfs && !quest.found) {
		AUTO_FREE char *copy = xasprintf("%s%s", search->symfs, original);
		AUTO_FREE char *loose = xasprintf("%s/%s", search->symfs, basename(original));

		try_file(&quest, copy);
		try_file(&quest, loose);
	}
	return quest.found;
}

static void try_debug_link(struct quest *quest, const char *path, uint64_t fingerprint,
			   const struct elf_file *code)
{
	uint32_t checksum;
	const char *name = code ? dwelf_elf_gnu_debuglink(code->elf, &checksum) : NULL;
	int folder_len = basename(path) - path;

	if (!name)
		return;
	quest->checksum = &checksum;
	try_roots(quest, "%.*s%s", folder_len, path, name);
	try_roots(quest, "%.*s.debug/%s", folder_len, path, name);
	try_roots(quest, DEBUG_DIR "%.*s%s", folder_len, path, name);
	if (fingerprint)
		try_kept(quest, CACHED_DEBUG, fingerprint);
	try_symfs(quest, name, CACHED_DEBUG);
	quest->checksum = NULL;
}

struct elf_file *search_debug(const struct search *search, const struct wanted_file *wanted,
			      const struct elf_file *code)
{
	const struct build_id *id = &wanted->id;
	struct quest quest = { search, id, .code = code, .needs_symbols = true };
	AUTO_FREE char *original = without_deleted(wanted->path);

	/* What belongs to this very file goes before what is filed under its build id. */
	try_debug_link(&quest, original, wanted->fingerprint, code);
	if (wanted->fingerprint)
		try_kept(&quest, CACHED_DEBUG, wanted->fingerprint);
	if (is_linkers(id)) {
		/* Without the code to compare with, a copy may be another program with that id. */
		bool may_use_copy = code || !wanted->fingerprint;
		struct build_id_text text = build_id_text(id);
		AUTO_FREE char *loose_name = xasprintf("%s.debug", basename(original));

		try_roots(&quest, DEBUG_DIR "/.build-id/%.2s/%s.debug", text.hex, text.hex + 2);
		if (may_use_copy)
			try_cache(&quest, CACHED_DEBUG);
		try_roots(&quest, DEBUG_DIR "%s.debug", original);
		try_roots(&quest, DEBUG_DIR "%s", original);
		try_symfs(&quest, loose_name, CACHED_DEBUG);
		if (!may_use_copy)
			return quest.found;
		/* Another copy of the file itself may not have been stripped. */
		try_symfs(&quest, basename(original), CACHED_ELF);
		try_cache(&quest, CACHED_ELF);
		try_roots(&quest, "%s", original);
	}
	return quest.found;
}

struct elf_file *search_vmlinux(const struct search *search, const struct build_id *id,
				const char *release)
{
	struct quest quest = { .search = search, .id = id, .needs_symbols = true };

	try_symfs(&quest, "vmlinux", CACHED_ELF);
	try_cache(&quest, CACHED_ELF);
	if (release) {
		try_roots(&quest, DEBUG_DIR "/boot/vmlinux-%s", release);
		try_roots(&quest, DEBUG_DIR "/lib/modules/%s/vmlinux", release);
		try_roots(&quest, "/lib/modules/%s/build/vmlinux", release);
		try_roots(&quest, "/boot/vmlinux-%s", release);
	}
	return quest.found;
}

struct elf_file *search_servers(const struct search *search, const struct wanted_file *wanted,
				enum debuginfod_file which)
{
	const struct build_id *id = &wanted->id;
	struct quest quest = { .search = search, .id = id };
	AUTO_FREE char *path = is_linkers(id) ? debuginfod_fetch(search->servers, which, id) : NULL;

	if (path)
		try_file(&quest, path);
	return quest.found;
}
