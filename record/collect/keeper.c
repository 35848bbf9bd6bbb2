#include "record/collect/keeper.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>

#include "base/file.h"
#include "base/text.h"
#include "elf/cache.h"
#include "record/collect/room.h"

enum {
	PIECE_SIZE = 256 << 10,
	RESERVE_BYTES = 256 << 20, /* left free, since the recording may share the disk */
};

struct keeper {
	char *root;
	struct room *room;
};

struct keeper *keeper_new(uint64_t budget_bytes)
{
	struct keeper *keeper = NEW(struct keeper);

	keeper->root = build_id_cache_root();
	keeper->room = room_new(keeper->root, budget_bytes);
	return keeper;
}

void keeper_begin_file(struct keeper *keeper, const struct recording_place *place)
{
	room_begin_file(keeper->room, place);
}

const char *keeper_root(const struct keeper *keeper)
{
	return keeper->root;
}

/* From the cache's root on. */
static char *entry_of(const struct copy *copy)
{
	return copy->fingerprint ? kept_entry(&copy->id, copy->fingerprint) :
				   xasprintf("%s/%s", copy->folder, build_id_text(&copy->id).hex);
}

static char *path_of(const struct keeper *keeper, const struct copy *copy)
{
	AUTO_FREE char *entry = entry_of(copy);

	return xasprintf("%s/%s/%s", keeper->root, entry, copy->name);
}

static bool is_program(const struct copy *copy)
{
	return text_equal(copy->name, CACHED_ELF);
}

static bool is_same(const struct copy *copy, int fd)
{
	return (uint64_t)lseek(fd, 0, SEEK_END) == copy->size &&
	       (!is_program(copy) || fingerprint_of(fd, copy->size) == copy->fingerprint);
}

/* perf sees one file for each id. It gets the largest of ours, which has the most symbols. */
static bool must_take_link(const struct keeper *keeper, const struct copy *copy, const char *link)
{
	AUTO_FREE char *linked = build_id_cache_path(keeper->root, &copy->id, copy->name);
	char target[PATH_MAX] = "";
	struct stat file;

	if (readlink(link, target, sizeof(target) - 1) < 0)
		return errno == ENOENT;
	if (stat(linked, &file) < 0)
		return access(link, F_OK) < 0;
	return text_after(target, "../../" KEPT_FOLDER "/") && (uint64_t)file.st_size < copy->size;
}

static int link_entry(const struct keeper *keeper, const struct copy *copy, struct error *err)
{
	AUTO_FREE char *link = build_id_cache_path(keeper->root, &copy->id, NULL);
	AUTO_FREE char *entry = entry_of(copy);
	AUTO_FREE char *target = xasprintf("../../%s", entry);

	if (text_equal(copy->name, CACHED_DEBUG) || !must_take_link(keeper, copy, link))
		return 0;
	file_make_parents(link);
	unlink(link);
	return symlink(target, link) < 0 && errno != EEXIST ? fail(err, "%m") : 0;
}

/* A link shares later writes to the file, and would keep a replaced setuid program usable. */
static bool make_hard_link(const struct copy *copy, char *path)
{
	AUTO_FREE char *source = xasprintf("/proc/self/fd/%d", copy->fd);
	struct stat file;

	if (!copy->is_packaged || fstat(copy->fd, &file) < 0 || file.st_uid ||
	    file.st_mode & (S_ISUID | S_ISGID | S_IWGRP | S_IWOTH) ||
	    fgetxattr(copy->fd, "security.capability", NULL, 0) >= 0)
		return false;
	file_make_parents(path);
	return linkat(AT_FDCWD, source, AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0;
}

static bool needs_no_copy(struct keeper *keeper, const struct copy *copy)
{
	AUTO_FREE char *path = path_of(keeper, copy);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);

	room_use(keeper->room, copy->fingerprint);
	if (fd >= 0 && is_same(copy, fd))
		return true;
	unlink(path);
	return make_hard_link(copy, path);
}

/* Mode 0600: kallsyms gives away the kernel's layout, and a container's program may be private. */
static int open_partial(const struct keeper *keeper, struct copy *copy, struct error *err)
{
	struct statvfs disk;

	copy->partial_path = xasprintf("%s/" KEPT_FOLDER "/" PARTIAL_PREFIX "XXXXXX", keeper->root);
	file_make_parents(copy->partial_path);
	copy->partial_fd = mkostemp(copy->partial_path, O_CLOEXEC);
	if (copy->partial_fd < 0 || fstatvfs(copy->partial_fd, &disk) < 0)
		return fail(err, "%m");
	if (copy->size && ioctl(copy->partial_fd, FICLONE, copy->fd) == 0) {
		copy->done = copy->size;
		return 0;
	}

	uint64_t reserve = MIN(RESERVE_BYTES, (uint64_t)disk.f_blocks * disk.f_frsize / 10);

	if (disk.f_blocks && (uint64_t)disk.f_bavail * disk.f_frsize < copy->size + reserve)
		return fail(err, "its disk is nearly full");
	return 0;
}

static int publish(const struct keeper *keeper, const struct copy *copy, struct error *err)
{
	AUTO_FREE char *linked = build_id_cache_path(keeper->root, &copy->id, copy->name);
	AUTO_FREE char *path = path_of(keeper, copy);

	if (ftruncate(copy->partial_fd, copy->done) < 0)
		return fail(err, "%m");
	if (copy->size && !is_same(copy, copy->partial_fd))
		return fail(err, "it changed while it was read");
	/* perf may have made the kernel's entry already, under another name. */
	if (!copy->fingerprint && rename(copy->partial_path, linked) == 0)
		return 0;
	file_make_parents(path);
	return rename(copy->partial_path, path) < 0 ? fail(err, "%m") :
						      link_entry(keeper, copy, err);
}

static int copy_piece(const struct keeper *keeper, struct copy *copy, struct error *err)
{
	char piece[PIECE_SIZE];
	size_t wanted = copy->size ? MIN(copy->size - copy->done, sizeof(piece)) : sizeof(piece);
	ssize_t got = pread(copy->fd, piece, wanted, copy->done);

	if (got == 0)
		return publish(keeper, copy, err);
	if (got < 0)
		return fail(err, "%m");

	bool is_hole = !*piece && memcmp(piece, piece + 1, got - 1) == 0;

	if (is_hole ? lseek(copy->partial_fd, got, SEEK_CUR) < 0 :
		      file_write_all(copy->partial_fd, piece, got) < 0)
		return fail(err, "%m");
	copy->done += got;
	return 1;
}

static int explain(const struct keeper *keeper, struct error *err)
{
	return fail(err, "it could not be copied to %s: %s; PERF_BUILDID_DIR chooses another place",
		    keeper->root, err->message);
}

int keeper_step(struct keeper *keeper, struct copy *copy, struct error *err)
{
	bool is_first = !copy->partial_path;

	if (is_first && copy->fingerprint) {
		if (needs_no_copy(keeper, copy))
			return link_entry(keeper, copy, err) < 0 ? explain(keeper, err) : 0;
		if (room_take(keeper->room, copy->owner, copy->fingerprint, copy->size, err) < 0)
			return -1;
	}

	int result = is_first && open_partial(keeper, copy, err) < 0 ?
			     -1 :
			     copy_piece(keeper, copy, err);

	if (result >= 0)
		return result;
	room_give_back(keeper->room, copy->fingerprint, copy->fingerprint ? copy->size : 0);
	return explain(keeper, err);
}

void copy_release(struct copy *copy)
{
	auto_close(&copy->fd);
	if (copy->partial_path && copy->partial_fd >= 0) {
		unlink(copy->partial_path);
		close(copy->partial_fd);
	}
	free(copy->partial_path);
	*copy = (struct copy){ .fd = -1 };
}
