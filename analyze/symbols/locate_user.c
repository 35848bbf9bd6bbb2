/* Which file, if any, is proven to hold the code that a process had mapped. */
#include <errno.h>
#include <sys/stat.h>

#include "analyze/symbols/binary.h"
#include "analyze/symbols/local.h"
#include "base/file.h"
#include "base/text.h"
#include "buildid/build_id.h"

#define RECORD_WITH_IDS "record with cgrec, or with perf record --buildid-mmap"

enum { MAX_JIT_MAP_SIZE = 1 << 30 };

static char *explain_absence(const struct binary *binary, const struct elf_file *local)
{
	const char *path = binary->identity.path;
	const char *cause = "there is no such file here";

	if (local && build_id_equal(&local->build_id, &binary->location.id))
		cause = "the file at this path is damaged";
	else if (local)
		cause = "the file at this path is another build";
	else if (path[0] == '/' && access(path, R_OK) == 0)
		cause = "what lies at this path is no sound ELF file";
	else if (path[0] == '/' && errno == EACCES)
		cause = "you may not read this path";
	return xasprintf("%s; pass --symfs with a folder that has build %s, copy ~/.debug from the "
			 "recording's host, or set DEBUGINFOD_URLS",
			 cause, build_id_text(&binary->location.id).hex);
}

static char *explain_lack_of_id(const struct host *host)
{
	return xasprintf(
		"the recording has no build id for it, and no file here is proven to be the same; %s",
		host->by_cgrec ? "`cganalyze report health` may say why cgrec could not read it" :
				 RECORD_WITH_IDS);
}

static void locate_by_id(struct symbols *symbols, struct binary *binary, const struct build_id *id)
{
	struct location *location = &binary->location;
	const char *path = binary->identity.path;

	location->id = *id;
	location->image = symbols_image(symbols, id, path, NULL);
	if (location->image)
		return;

	AUTO(elf_file_free) struct elf_file *local = path[0] == '/' ? elf_file_open(path) : NULL;

	location->problem = explain_absence(binary, local);
}

/* Takes `file` over. */
static struct image *image_of_inode(struct symbols *symbols, const struct binary_identity *mapped,
				    struct elf_file *file)
{
	if (file->build_id.size)
		return symbols_image(symbols, &file->build_id, mapped->path, file);

	struct inode key = { mapped->major, mapped->minor, mapped->inode, 0 };
	struct image **image = map_get(&symbols->images, &key, sizeof(key), NULL);

	if (*image)
		elf_file_free(file);
	else
		*image = image_new(&symbols->search, &file->build_id, mapped->path, file);
	return *image;
}

/*
 * perf reads build ids when it ends, and lists them by path alone. With several files at a path,
 * nothing says whose an id is. And where a container has gone by then, it lists the id of whatever
 * the host has at that path.
 */
static void locate_without_own_id(struct symbols *symbols, struct binary *binary)
{
	const struct binary_identity *mapped = &binary->identity;
	const struct path *path = binary->path;
	struct location *location = &binary->location;
	AUTO_CLOSE int fd = mapped->path[0] == '/' ? open_plain_file(mapped->path) : -1;
	AUTO(elf_file_free)
	struct elf_file *local = fd < 0 ? NULL : elf_file_of_fd(fd, mapped->path);
	enum local_file relation =
		local ? local_compare_file(symbols->host, mapped, fd) : LOCAL_UNKNOWN;
	bool is_listed = local && build_id_equal(&local->build_id, &path->listed_id);
	bool is_shared = path->has_several_ids || path->has_several_files;

	if (relation == LOCAL_SAME && (is_listed || is_shared || !path->listed_id.size)) {
		if (is_listed)
			location->id = path->listed_id;
		location->image = image_of_inode(symbols, mapped, TAKE(local));
	} else if (!path->listed_id.size) {
		location->problem = explain_lack_of_id(symbols->host);
	} else if (is_shared) {
		location->problem =
			xstrdup("several files were mapped from this path, and perf does "
				"not say which has which build id; " RECORD_WITH_IDS);
	} else if (relation == LOCAL_OTHER && is_listed) {
		location->problem = xstrdup("perf noted the build id of the host's file at this "
					    "path, but another was mapped; " RECORD_WITH_IDS);
	} else if (is_listed) {
		location->id = path->listed_id;
		location->image = image_of_inode(symbols, mapped, TAKE(local));
	} else {
		locate_by_id(symbols, binary, &path->listed_id);
	}
}

void locate_file(struct symbols *symbols, struct binary *binary)
{
	const struct noted_id *noted = symbols_noted_id(symbols, &binary->identity);

	if (binary->identity.build_id.size)
		locate_by_id(symbols, binary, &binary->identity.build_id);
	else if (!noted)
		locate_without_own_id(symbols, binary);
	else if (!noted->is_contradicted)
		locate_by_id(symbols, binary, &noted->id);
	else
		binary->location.problem =
			xstrdup("the file was replaced during the recording, and "
				"the kernel gave no build ids; record again");
}

void locate_vdso(struct symbols *symbols, struct binary *binary)
{
	struct location *location = &binary->location;

	/* The id that is listed for [vdso] is that of the recorder's own. */
	if (binary->identity.is_32bit) {
		location->problem = xstrdup("the vdso of 32-bit programs is not named");
		return;
	}

	AUTO(elf_file_free) struct elf_file *ours = elf_file_of_vdso();

	location->id = binary_plain_id(binary);
	if (ours && ours->build_id.size &&
	    (location->id.size ? build_id_equal(&ours->build_id, &location->id) :
				 kernel_is_running(symbols))) {
		struct build_id id = ours->build_id;

		location->image = symbols_image(symbols, &id, "[vdso]", TAKE(ours));
	} else if (location->id.size) {
		location->image = symbols_image(symbols, &location->id, "[vdso]", NULL);
	}
	if (!location->image)
		location->problem = xstrdup("it is part of another kernel; load on the recording's "
					    "host, or copy ~/.debug from there");
}

static void read_jit_map(struct jit_map *map, int fd, const char *path)
{
	struct stat status;

	if (fstat(fd, &status) < 0 || status.st_size > MAX_JIT_MAP_SIZE)
		return;
	map->text.items = file_read_fd(fd, MAX_JIT_MAP_SIZE, &map->text.len);
	map->text.cap = map->text.len;
	map->origin = xstrdup(path);
}

/* A map under --symfs is there on the user's word. One in /tmp may be any process's. */
static char *find_jit_map(struct symbols *symbols, struct jit_map *map, uint32_t pid)
{
	const char *symfs = symbols->search.symfs;
	AUTO_FREE char *path = xasprintf("/tmp/perf-%u.map", pid);
	AUTO_FREE char *copy = symfs ? xasprintf("%s%s", symfs, path) : NULL;
	AUTO_CLOSE int given = copy ? open_plain_file(copy) : -1;
	AUTO_CLOSE int local = given < 0 ? open_plain_file(path) : -1;

	if (given >= 0)
		read_jit_map(map, given, copy);
	else if (local >= 0 && local_is_jit_map_of(symbols->host, pid, local))
		read_jit_map(map, local, path);
	else if (local >= 0)
		return xasprintf("%s is not proven to be this process's; if it is, pass --symfs /",
				 path);
	if (map->text.len)
		return NULL;
	return xasprintf("code made at run time, without a map; have the runtime write %s (node "
			 "--perf-basic-prof, java -XX:+DumpPerfMapAtExit, python -X perf)",
			 path);
}

void locate_jit(struct symbols *symbols, struct binary *binary)
{
	struct location *location = &binary->location;
	struct jit_map *map = map_get_u64(&symbols->jit_maps, binary->identity.pid, NULL);

	if (!map->text.items)
		location->problem = find_jit_map(symbols, map, binary->identity.pid);
	location->jit_map = map;
	location->origin = map->origin;
}
