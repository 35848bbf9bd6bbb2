#include "record/collect/executables.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "base/memory.h"
#include "perfdata/writer.h"
#include "record/collect/confined.h"

/* A file that got away is awaited this long: a short job tends to run again. */
enum { PATIENCE_SWEEPS = 60 };

enum state {
	MISSING,
	HELD, /* open in `fd` */
	SETTLED, /* found, and no copy is needed any more */
};

struct identity {
	struct digest path_and_id;
	uint32_t major, minor;
	uint64_t inode, generation; /* inode 0: the mapping has a build id */
};

struct executable {
	struct identity identity;
	char *path;
	struct build_id id;
	enum state state;
	int fd;
	const char *denial; /* why a look for it was refused, or NULL */
	bool wanted, noted;
	const void *last_user;
	unsigned int unused_sweeps;
};

struct executable *executables_get(struct executables *executables,
				   const struct mmap_record *record)
{
	const struct build_id *id = &record->build_id;
	struct identity identity = { digest_of(record->path, strlen(record->path),
					       digest_of(id->bytes, id->size, 0).low),
				     record->major, record->minor, record->inode,
				     record->generation };
	struct executable **slot =
		map_get(&executables->by_identity, &identity, sizeof(identity), NULL);

	if (!*slot) {
		*slot = NEW(struct executable);
		**slot = (struct executable){
			.identity = identity, .path = xstrdup(record->path), .id = *id, .fd = -1
		};
		if (id->size && !executables->keeper)
			(*slot)->state = SETTLED;
	}
	return *slot;
}

bool executable_is_missing(const struct executable *file)
{
	return file->state == MISSING;
}

static void note_build_id(struct executables *executables, struct executable *file)
{
	byte_vector pairs = { 0 };

	note_add_text(&pairs, "path", file->path);
	note_add_number(&pairs, "major", file->identity.major);
	note_add_number(&pairs, "minor", file->identity.minor);
	note_add_number(&pairs, "inode", file->identity.inode);
	note_add_number(&pairs, "generation", file->identity.generation);
	note_add_text(&pairs, "build_id", build_id_text(&file->id).hex);
	channel_add_note(executables->channel, NOTE_BUILD_ID, &pairs);
	file->noted = true;
}

void executables_want(struct executables *executables, struct executable *file)
{
	file->wanted = true;
	if (file->state == HELD) {
		keeper_add(executables->keeper, TAKE_FD(file->fd), &file->id, file->path);
		file->state = SETTLED;
	}
	if (file->identity.inode && file->id.size && !file->noted)
		note_build_id(executables, file);
}

/*
 * On btrfs and overlayfs, stat() and the mapping name different devices. That is no reason for
 * doubt if the process itself led to the file.
 */
static bool has_inode(int fd, const struct identity *identity, bool through_process)
{
	struct stat status;
	long generation = 0;

	if (fstat(fd, &status) < 0 || status.st_ino != identity->inode)
		return false;
	if (!through_process && status.st_dev != makedev(identity->major, identity->minor))
		return false;
	/* ext4 hands a deleted file's number to the next. */
	return !identity->generation || ioctl(fd, FS_IOC_GETVERSION, &generation) < 0 ||
	       (uint32_t)generation == identity->generation;
}

static bool is_elf(int fd)
{
	char magic[SELFMAG];

	return pread(fd, magic, SELFMAG, 0) == SELFMAG && memcmp(magic, ELFMAG, SELFMAG) == 0;
}

enum source { OWN_ROOT, THE_PROCESS, ANOTHER_ROOT };

/* Takes over a candidate's descriptor, or -1 with errno set. */
static void consider(struct executables *executables, struct executable *file, int candidate,
		     enum source source)
{
	AUTO_CLOSE int fd = candidate;

	if (fd < 0) {
		if (source == THE_PROCESS && errno == EACCES)
			file->denial = "reading another user's files takes CAP_SYS_PTRACE and "
				       "CAP_DAC_READ_SEARCH";
		else if (source == THE_PROCESS && errno == EPERM)
			file->denial = "opening a deleted library takes CAP_CHECKPOINT_RESTORE";
		return;
	}
	if (file->identity.inode ? !has_inode(fd, &file->identity, source == THE_PROCESS) :
				   !build_id_matches_fd(&file->id, fd))
		return;
	file->id = build_id_of_fd(fd);
	file->state = SETTLED;
	if (source != OWN_ROOT && executables->keeper && is_elf(fd)) {
		file->state = HELD;
		file->fd = TAKE_FD(fd);
	}
	if (file->wanted)
		executables_want(executables, file);
}

static void seek_in_root(struct executables *executables, struct executable *file, pid_t pid,
			 enum source source)
{
	AUTO_CLOSE int root_fd = confined_root_of(pid);

	consider(executables, file, root_fd < 0 ? -1 : confined_open(root_fd, file->path), source);
}

void executables_seek_beside(struct executables *executables, struct executable *file, pid_t pid)
{
	if (file->state == MISSING)
		seek_in_root(executables, file, pid, ANOTHER_ROOT);
}

void executables_seek_mapped(struct executables *executables, const struct code_range *mapping,
			     pid_t pid)
{
	struct executable *file = mapping->file;

	if (file->state == MISSING)
		seek_in_root(executables, file, getpid(), OWN_ROOT);
	if (file->state == MISSING && executables->keeper &&
	    keeper_has(executables->keeper, &file->id))
		file->state = SETTLED;
	/* Only this reaches a library that was deleted, but it takes CAP_CHECKPOINT_RESTORE. */
	if (file->state == MISSING)
		consider(executables, file,
			 confined_open_proc_link("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid,
						 mapping->start, mapping->end),
			 THE_PROCESS);
	if (file->state == MISSING)
		consider(executables, file, confined_open_proc_link("/proc/%d/exe", pid),
			 THE_PROCESS);
	if (file->state == MISSING)
		seek_in_root(executables, file, pid, THE_PROCESS);
}

bool executable_retain(struct executable *file, const void *user)
{
	/* Each later file needs the note of a build id again. */
	if (file->state == SETTLED && !(file->identity.inode && file->id.size))
		return false;
	return EXCHANGE(file->last_user, user) != user;
}

static void report_if_missed(struct executables *executables, const struct executable *file)
{
	if (file->state == MISSING && file->wanted && executables->keeper)
		diagnose(executables->diagnostics, "executables_missed", AFFECTS_SYMBOLS, 1,
			 "%s was not kept: %s; pass a copy with `cganalyze load --symfs`",
			 file->path, file->denial ?: "it was gone before it could be opened");
}

void executables_sweep(struct executables *executables)
{
	struct map before = EXCHANGE(executables->by_identity, MAP_OF(struct executable *));

	map_for_each(struct executable *, slot, &before) {
		struct executable *file = *slot;
		bool awaited = file->state == MISSING && file->wanted;

		file->unused_sweeps = TAKE(file->last_user) ? 0 : file->unused_sweeps + 1;
		if (file->unused_sweeps <= (awaited ? PATIENCE_SWEEPS : 0)) {
			*(struct executable **)map_get(&executables->by_identity, &file->identity,
						       sizeof(file->identity), NULL) = file;
			continue;
		}
		report_if_missed(executables, file);
		auto_close(&file->fd);
		free(file->path);
		free(file);
	}
	map_clear(&before);
}

void executables_begin_file(struct executables *executables)
{
	map_for_each(struct executable *, slot, &executables->by_identity)
		(*slot)->noted = false;
}

void executables_finish(struct executables *executables)
{
	map_for_each(struct executable *, slot, &executables->by_identity)
		report_if_missed(executables, *slot);
}
