#include "record/collect/jit_file.h"

#include <fcntl.h>
#include <sys/param.h>

#include "base/clock.h"
#include "elf/confined.h"
#include "jit/dump.h"
#include "jit/map_file.h"
#include "procfs/process.h"

#define MAP_FOLDER "/tmp"

enum { MAX_STRETCHES = 1024, MAX_SPENT = 4096, BUFFER_SIZE = 4096 };

static uint64_t unix_less(clockid_t clock)
{
	return clock_ns(CLOCK_REALTIME) - clock_ns(clock);
}

struct jit_file *jit_file_open(struct outlet *outlet, pid_t pid, uint64_t mounts, uint64_t born_ns,
			       bool follows_jit)
{
	struct suspect suspect = suspect_of(mounts, MAP_FOLDER "/");
	pid_t tid = procfs_live_thread(pid);
	struct procfs_credentials credentials;
	struct procfs_thread thread;

	if (!tid || !guard_enter(outlet->guard, suspect))
		return NULL;

	AUTO_CLOSE int root_fd = confined_root_of(tid);

	if (root_fd < 0 || !procfs_read_credentials(pid, &credentials) ||
	    !procfs_read_thread(pid, pid, &thread))
		return NULL;

	struct jit_file *file = NEW(struct jit_file);

	*file = (struct jit_file){
		.fd = -1,
		.path = xasprintf(MAP_FOLDER "/perf-%d.map", credentials.inner_pid),
		.looked_ns = born_ns,
		.suspect = suspect,
		.pid = pid,
		.inner_pid = credentials.inner_pid,
		.uid = credentials.file_uid,
		.directory_fd = confined_open_directory(root_fd, MAP_FOLDER),
		.dump_fd = -1,
		.born_ns = born_ns,
		.started_ns = thread.start_ns,
		.follows_jit = follows_jit,
	};
	return file;
}

void jit_file_free(struct jit_file *file)
{
	if (!file)
		return;
	auto_close(&file->fd);
	auto_close(&file->dump_fd);
	auto_close(&file->directory_fd);
	vector_release(&file->stretches);
	free(file->path);
	free(file);
}

/* A child that was forked has its parent's mapped too. */
void jit_file_offer_dump(struct jit_file *file, int fd, const char *path)
{
	if (file->dump_fd < 0 && !file->is_dump &&
	    strtol(basename(path) + strlen("jit-"), NULL, 10) == file->inner_pid)
		file->dump_fd = fd;
	else
		close(fd);
}

static void refuse(struct jit_file *file, struct outlet *outlet, const char *why)
{
	diagnose(&outlet->diagnostics, "jit_maps_refused", AFFECTS_SYMBOLS,
		 !EXCHANGE(file->was_refused, true),
		 "names were left out, because %s of process %d %s", file->path, file->pid, why);
}

/* Anyone can write to /tmp. The process may have changed its user since we asked. */
static bool has_right_owner(struct jit_file *file, const struct stat *status)
{
	struct procfs_credentials credentials;

	if (status->st_uid && status->st_uid != file->uid &&
	    procfs_read_credentials(file->pid, &credentials))
		file->uid = credentials.file_uid;
	return !status->st_uid || status->st_uid == file->uid;
}

/* Turns to the file that now has the name. False if that is the same, or none. */
static bool reopen(struct jit_file *file, struct outlet *outlet)
{
	const char *name = basename(file->path);
	struct stat named, held = { 0 };

	if (fstatat(file->directory_fd, name, &named, AT_SYMLINK_NOFOLLOW) < 0 ||
	    (fstat(file->fd, &held) == 0 && held.st_ino == named.st_ino))
		return false;

	AUTO_CLOSE int fd = confined_open(file->directory_fd, name);

	if (fd < 0 || fstat(fd, &named) < 0 || held.st_ino == named.st_ino)
		return false;
	if (!has_right_owner(file, &named)) {
		refuse(file, outlet, "belongs to another user");
		return false;
	}
	auto_close(&file->fd);
	file->fd = TAKE_FD(fd);
	return true;
}

static bool has_only_grown(int fd, const struct stat *status, const struct map_state *since)
{
	return (uint64_t)status->st_size >= since->size &&
	       (!since->size || jit_map_tail(fd, since->size) == since->tail);
}

static uint64_t start_of_last_line(int fd, uint64_t size)
{
	char tail[MAX_JIT_NAME];
	uint64_t start = size - MIN(size, sizeof(tail));
	ssize_t got = pread(fd, tail, size - start, start);
	const char *end = got > 0 ? memrchr(tail, '\n', got - 1) : NULL;

	return end ? start + (end + 1 - tail) : start ? size : 0;
}

static bool was_made_since(int fd, uint64_t unix_ns)
{
	struct statx file;

	return statx(fd, "", AT_EMPTY_PATH, STATX_BTIME, &file) == 0 &&
	       file.stx_mask & STATX_BTIME &&
	       file.stx_btime.tv_sec * NSEC_PER_SEC + file.stx_btime.tv_nsec >= unix_ns;
}

/* Skips what an earlier process wrote. A restarted container gets the same pids. */
static void find_start(struct jit_file *file, const struct stat *status, const struct map *spent)
{
	const uint64_t inode[] = { status->st_dev, status->st_ino };
	const struct map_state *left = map_find(spent, inode, sizeof(inode));
	uint64_t written_ns = timespec_ns(status->st_mtim), size = status->st_size;
	uint64_t born_unix_ns = file->born_ns ? file->born_ns + unix_less(CLOCK_MONOTONIC) :
						file->started_ns + unix_less(CLOCK_BOOTTIME);

	if (!jit_map_is_since(status, born_unix_ns)) {
		file->start = size;
		return;
	}
	if (was_made_since(file->fd, born_unix_ns) ||
	    (left && !has_only_grown(file->fd, status, left)))
		return;
	if (left && (size > left->size || written_ns == left->written_unix_ns))
		file->start = left->size;
	if (!file->follows_jit)
		return;

	/* Either process may have written since the last look. The map's time dates one line. */
	uint64_t own = written_ns < born_unix_ns ? size : start_of_last_line(file->fd, size);

	file->may_lack_lines = own > file->start;
	file->start = MAX(file->start, own);
}

/* A map that is written anew is a snapshot: its code is from any time since the last one. */
static void begin_edition(struct jit_file *file, struct outlet *outlet, const struct stat *status,
			  const struct map *spent)
{
	if (file->now.size > file->start) {
		file->is_snapshot = true;
		file->snapshot_ns = file->now.by_ns;
	}
	file->start = 0;
	file->may_lack_lines = false;
	if (!file->edition)
		find_start(file, status, spent);
	file->edition = MAX(clock_ns(CLOCK_MONOTONIC), file->edition + file->now.size + 1);
	file->now = file->before = (struct map_state){ .size = file->start };
	file->stretches.len = 0;
	if (file->start && file->start == (uint64_t)status->st_size)
		refuse(file, outlet, "is older than the process");
	else if (file->may_lack_lines)
		refuse(file, outlet, "begins with lines that an earlier process may have written");
}

/* A stream that is flushed only when its buffer is full ends in the middle of a line. */
static bool ends_at_full_buffer(const struct jit_file *file, uint64_t size)
{
	char last;

	return size % BUFFER_SIZE == 0 && pread(file->fd, &last, 1, size - 1) == 1 && last != '\n';
}

static void add_stretch(struct jit_file *file, const struct stat *status, uint64_t looked_ns)
{
	uint64_t written_ns = timespec_ns(status->st_mtim), now_ns = clock_ns(CLOCK_MONOTONIC);
	uint64_t age_ns = clock_ns(CLOCK_REALTIME) - written_ns - jit_map_time_lag_ns(status);
	struct stretch stretch = { status->st_size, looked_ns, now_ns };

	if ((int64_t)age_ns > 0)
		stretch.by_ns = MAX(now_ns - MIN(age_ns, now_ns), looked_ns + 1);
	file->is_buffered |= ends_at_full_buffer(file, stretch.end);
	if (file->is_snapshot || file->is_buffered)
		stretch.after_ns = file->is_snapshot ? file->snapshot_ns : file->before.by_ns;
	/* Nobody reads the map of a process that has no samples. */
	if (file->stretches.len == MAX_STRETCHES) {
		file->stretches.items[0].end = file->now.size;
		file->stretches.items[0].by_ns = file->now.by_ns;
		file->stretches.len = 1;
	}
	vector_add(&file->stretches, stretch);
	file->before = file->now;
	file->now.size = stretch.end;
	file->now.by_ns = stretch.by_ns;
}

void jit_file_look(struct jit_file *file, struct outlet *outlet, const struct map *spent)
{
	uint64_t looked_ns = EXCHANGE(file->looked_ns, clock_ns(CLOCK_MONOTONIC));
	bool is_another = !file->is_dump && reopen(file, outlet);
	struct stat status;

	if (file->dump_fd >= 0 && file->now.size == file->start && !is_another) {
		auto_close(&file->fd);
		file->fd = TAKE_FD(file->dump_fd);
		file->is_dump = true;
		file->start = 0;
		file->now = (struct map_state){ 0 };
		looked_ns = file->born_ns;
	}
	if (fstat(file->fd, &status) < 0 ||
	    (!is_another && (uint64_t)status.st_size == file->now.size &&
	     timespec_ns(status.st_mtim) == file->now.written_unix_ns))
		return;
	if (!file->is_dump && (is_another || !has_only_grown(file->fd, &status, &file->now)))
		begin_edition(file, outlet, &status, spent);
	if ((uint64_t)status.st_size > file->now.size)
		add_stretch(file, &status, looked_ns);
	file->now.tail = jit_map_tail(file->fd, file->now.size);
	file->now.written_unix_ns = timespec_ns(status.st_mtim);
}

bool jit_file_is_successors(const struct jit_file *file, uint64_t ended_ns)
{
	struct stat named, held;

	if (file->is_dump || fstat(file->fd, &held) < 0 ||
	    fstatat(file->directory_fd, basename(file->path), &named, AT_SYMLINK_NOFOLLOW) < 0)
		return false;
	return (named.st_ino != held.st_ino || !has_only_grown(file->fd, &held, &file->now)) &&
	       jit_map_is_since(&named, ended_ns + unix_less(CLOCK_MONOTONIC));
}

void jit_file_spend(const struct jit_file *file, struct map *spent, uint64_t ended_ns)
{
	const struct map_state *state = file->now.by_ns <= ended_ns ? &file->now : &file->before;
	struct stat status;

	if (file->is_dump || fstat(file->fd, &status) < 0 || state->by_ns > ended_ns)
		return;
	if (spent->len > MAX_SPENT)
		map_clear(spent);

	const uint64_t inode[] = { status.st_dev, status.st_ino };

	*(struct map_state *)map_get(spent, inode, sizeof(inode), NULL) = *state;
}
