#include "record/collect/needs.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/cursor.h"
#include "base/file.h"

#define NEEDS_FOLDER ".needs"

enum { MAX_LIST_SIZE = 64 << 20 };

/* Inode numbers are reused, so the time of birth counts too, where the file system has it. */
static uint64_t birth_of(const struct statx *file)
{
	return file->stx_mask & STATX_BTIME ?
		       file->stx_btime.tv_sec * NSEC_PER_SEC + file->stx_btime.tv_nsec :
		       0;
}

struct recording_place recording_place_of(int fd)
{
	AUTO_FREE char *link = xasprintf("/proc/self/fd/%d", fd);
	struct recording_place place = { 0 };
	struct statx file;

	if (statx(fd, "", AT_EMPTY_PATH, STATX_TYPE | STATX_INO | STATX_BTIME, &file) < 0 ||
	    !S_ISREG(file.stx_mode) || readlink(link, place.folder, sizeof(place.folder) - 1) < 0)
		return place;
	*(char *)basename(place.folder) = '\0';
	place.device = (uint64_t)file.stx_dev_major << 32 | file.stx_dev_minor;
	place.inode = file.stx_ino;
	place.birth_ns = birth_of(&file);
	return place;
}

/* A list is the place, and then the fingerprints. */
int needs_open(const char *kept, const struct recording_place *place)
{
	AUTO_FREE char *path = xasprintf("%s/" NEEDS_FOLDER "/%" PRIx64 "-%" PRIx64, kept,
					 place->device, place->inode);
	struct recording_place listed;

	if (!place->inode)
		return -1;
	file_make_parents(path);

	AUTO_CLOSE int fd = open(path, O_RDWR | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0600);

	/* A collector that was started again goes on with the list. */
	if (read(fd, &listed, sizeof(listed)) == sizeof(listed) &&
	    memcmp(&listed, place, sizeof(listed)) == 0)
		return TAKE_FD(fd);
	return ftruncate(fd, 0) < 0 || file_write_all(fd, place, sizeof(*place)) < 0 ? -1 :
										       TAKE_FD(fd);
}

void needs_add(int list_fd, uint64_t fingerprint)
{
	file_write_all(list_fd, &fingerprint, sizeof(fingerprint));
}

static void list_folder(struct map *names, const char *path)
{
	AUTO(closedir) DIR *folder = opendir(path);

	*names = MAP_OF(char *);
	for (const struct dirent *entry; folder && (entry = readdir(folder));)
		free(EXCHANGE(*(char **)map_get_u64(names, entry->d_ino, NULL),
			      xasprintf("%s%s", path, entry->d_name)));
}

static void forget_folders(struct map *folders)
{
	map_for_each(struct map, paths, folders) {
		map_for_each(char *, path, paths)
			free(*path);
		map_clear(paths);
	}
	map_clear(folders);
}

/* `folders` has, for each folder that was read, the paths in it by inode. */
static bool exists(struct map *folders, const struct recording_place *place)
{
	bool is_new;
	struct map *paths =
		map_get(folders, place->folder, strnlen(place->folder, PATH_MAX), &is_new);
	struct statx file;

	if (is_new)
		list_folder(paths, map_key(folders, paths));

	char *const *path = map_find_u64(paths, place->inode);

	if (!path)
		return false;
	/* A file of a series may have been given its final name just now. */
	return statx(AT_FDCWD, *path, AT_SYMLINK_NOFOLLOW, STATX_BTIME, &file) < 0 ||
	       birth_of(&file) == place->birth_ns;
}

void needs_read_all(const char *kept, struct map *fingerprints)
{
	AUTO_FREE char *path = xasprintf("%s/" NEEDS_FOLDER, kept);
	AUTO(closedir) DIR *lists = opendir(path);
	SCOPED(forget_folders) struct map folders = MAP_OF(struct map);

	for (const struct dirent *entry; lists && (entry = readdir(lists));) {
		size_t size = 0;
		AUTO_FREE char *bytes =
			file_read(dirfd(lists), entry->d_name, MAX_LIST_SIZE, &size);
		struct cursor list = cursor_over(bytes, size, false);
		const struct recording_place *place =
			cursor_bytes(&list, sizeof(*place), "the place");

		if (place && !exists(&folders, place))
			unlinkat(dirfd(lists), entry->d_name, 0);
		else
			while (cursor_left(&list))
				map_get_u64(fingerprints, cursor_u64(&list, "a fingerprint"), NULL);
	}
}
