#include "record/collect/debug_file.h"

#include <sys/stat.h>

#include "elf/build_id.h"
#include "elf/cache.h"
#include "elf/confined.h"
#include "procfs/process.h"
#include "record/collect/elf_peek.h"

struct search {
	int root_fd;
	struct build_id id;
	struct stat program;
	struct debug_file found;
};

/* Without a build id, the debug link's checksum is the proof, and cganalyze checks that. */
static PRINTF(2) void try_path(struct search *search, const char *format, ...)
{
	va_list args;

	if (search->found.fd >= 0)
		return;
	va_start(args, format);

	AUTO_FREE char *path = xvasprintf(format, args);
	AUTO_CLOSE int fd = confined_open(search->root_fd, path);
	struct stat file;

	va_end(args);
	if (fd < 0 || fstat(fd, &file) < 0 || file.st_ino == search->program.st_ino)
		return;
	if (search->id.size ? build_id_matches_fd(&search->id, fd) : peek_is_elf(fd))
		search->found = (struct debug_file){ TAKE_FD(fd), is_packaged_path(path) };
}

/* A thread whose root is likely the process's own. */
static pid_t thread_in_root_of(const struct seeker *seeker)
{
	pid_t tid = procfs_live_thread(seeker->pid);

	for (size_t i = 0; i < seeker->nr_neighbours && !tid; i++)
		tid = procfs_live_thread(seeker->neighbours[i]);
	return tid ?: getpid();
}

struct debug_file debug_file_open(int fd, const char *path, const struct seeker *seeker)
{
	AUTO_CLOSE int root_fd = confined_root_of(thread_in_root_of(seeker));
	struct search search = { root_fd, build_id_of_fd(fd), .found.fd = -1 };

	if (root_fd < 0 || fstat(fd, &search.program) < 0)
		return search.found;

	AUTO_FREE char *link = peek_debug_link(fd);
	struct build_id_text id = build_id_text(&search.id);
	int folder_len = basename(path) - path;

	if (link && !strchr(link, '/')) {
		try_path(&search, "%.*s%s", folder_len, path, link);
		try_path(&search, "%.*s.debug/%s", folder_len, path, link);
		try_path(&search, DEBUG_DIR "%.*s%s", folder_len, path, link);
	}
	if (search.id.size) {
		try_path(&search, DEBUG_DIR "/.build-id/%.2s/%s.debug", id.hex, id.hex + 2);
		try_path(&search, DEBUG_DIR "%s.debug", path);
		try_path(&search, DEBUG_DIR "%s", path);
	}
	return search.found;
}
