#include "analyze/symbols/search.h"

#include <elfutils/libdwelf.h>
#include <zlib.h>

#include "buildid/build_id.h"
#include "buildid/cache.h"

#define DEBUG_DIR "/usr/lib/debug"
#define MAX_CHECKSUMMED_SIZE (4ULL << 30)

struct quest {
	const struct search *search;
	const struct build_id *id;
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
	if (is_linkers(quest->id))
		return build_id_equal(&file->build_id, quest->id);
	if (quest->checksum)
		return has_checksum(file, *quest->checksum);
	return quest->id->size && build_id_matches_fd(quest->id, fd);
}

static void try_file(struct quest *quest, const char *path)
{
	AUTO_CLOSE int fd = quest->found ? -1 : open_plain_file(path);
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

/* The kernel adds this to the path of a file that was removed or replaced while mapped. */
static char *without_deleted(const char *path)
{
	static const char suffix[] = " (deleted)";
	size_t len = strlen(path), cut = strlen(suffix);

	return xstrndup(path, len > cut && strcmp(path + len - cut, suffix) == 0 ? len - cut : len);
}

struct elf_file *search_code(const struct search *search, const struct build_id *id,
			     const char *path)
{
	struct quest quest = { .search = search, .id = id };
	const char *cached_name = path[0] == '[' && strstr(path, "vdso") ? CACHED_VDSO : CACHED_ELF;
	AUTO_FREE char *original = without_deleted(path);

	/* The original goes first: its debug link is relative to it, and users know its name. */
	try_roots(&quest, "%s", original);
	try_cache(&quest, cached_name);
	try_cache(&quest, NULL);
	try_symfs(&quest, basename(original), cached_name);
	return quest.found;
}

static void try_debug_link(struct quest *quest, const char *path, const struct elf_file *code)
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
	try_symfs(quest, name, CACHED_DEBUG);
	quest->checksum = NULL;
}

struct elf_file *search_debug(const struct search *search, const struct build_id *id,
			      const char *path, const struct elf_file *code)
{
	struct quest quest = { .search = search, .id = id, .needs_symbols = true };
	AUTO_FREE char *original = without_deleted(path);

	if (is_linkers(id)) {
		struct build_id_text text = build_id_text(id);
		AUTO_FREE char *loose_name = xasprintf("%s.debug", basename(original));

		try_roots(&quest, DEBUG_DIR "/.build-id/%.2s/%s.debug", text.hex, text.hex + 2);
		try_cache(&quest, CACHED_DEBUG);
		try_roots(&quest, DEBUG_DIR "%s.debug", original);
		try_roots(&quest, DEBUG_DIR "%s", original);
		try_symfs(&quest, loose_name, CACHED_DEBUG);
	}
	try_debug_link(&quest, original, code);
	if (is_linkers(id)) { /* another copy of the file itself may not have been stripped */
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

struct elf_file *search_servers(const struct search *search, const struct build_id *id,
				enum debuginfod_file which)
{
	struct quest quest = { .search = search, .id = id };
	AUTO_FREE char *path = is_linkers(id) ? debuginfod_fetch(search->servers, which, id) : NULL;

	if (path)
		try_file(&quest, path);
	return quest.found;
}
