#include "record/collect/executables.h"

#include <errno.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "elf/mapped_file.h"
#include "procfs/process.h"
#include "record/collect/elf_peek.h"
#include "record/collect/moved_text.h"

struct held_file {
	int fd;
	struct debug_file debug;
	struct stat status; /* when it was opened */
	struct suspect suspect;
};

/* What the mappings with one path and build id share. */
struct shared_file {
	char *path;
	unsigned int nr_mappings;
	struct held_file *held; /* or NULL */
	bool is_awaited; /* it got away, but a short job tends to run again */
	int error; /* why it got away */
	uint64_t cgroup_id;
};

static void held_free(struct held_file *held)
{
	if (!held)
		return;
	close(held->fd);
	auto_close(&held->debug.fd);
	free(held);
}

struct code_mapping *executables_map(struct executables *executables,
				     const struct mmap_record *record)
{
	struct code_mapping *mapping = NEW(struct code_mapping);

	mapping->record = *record;
	mapping->record.path = xstrdup(record->path);
	if (!record->build_id.size)
		return code_mapping_share(mapping);

	struct digest key = label_digest(record->path, &record->build_id);
	struct shared_file **shared = map_get(&executables->shared, &key, sizeof(key), NULL);

	if (!*shared) {
		*shared = NEW(struct shared_file);
		(*shared)->path = xstrdup(record->path);
	}
	mapping->shared = *shared;
	mapping->shared->nr_mappings++;
	return code_mapping_share(mapping);
}

struct code_mapping *code_mapping_share(struct code_mapping *mapping)
{
	mapping->references++;
	return mapping;
}

void code_mapping_put(struct code_mapping *mapping)
{
	if (--mapping->references)
		return;
	if (mapping->shared)
		mapping->shared->nr_mappings--;
	held_free(mapping->held);
	free((char *)mapping->record.path);
	free(mapping);
}

static bool is_still_mapped(const struct code_mapping *mapping, const struct seeker *seeker)
{
	return !mapping->is_replaced && procfs_live_thread(seeker->pid);
}

/*
 * A file that was touched since it was mapped may be the next one with that path and build id. One
 * with another path may be a twin that the process has since mapped at the same address.
 */
static bool may_be_successor(const struct mmap_record *record, int fd, uint64_t mapped_unix_ns)
{
	return mapped_file_was_touched(fd, mapped_unix_ns) ||
	       (record->build_id.size && !mapped_file_has_path(record, fd));
}

/*
 * Returns as mapped_file_open() does; EDEADLK if the file system hangs. What may be a successor is
 * returned only if the process has it mapped now, and with `is_unproven`, since that may be the
 * next mapping too.
 */
static int open_mapped(struct executables *executables, const struct code_mapping *mapping,
		       const struct seeker *seeker, bool *is_unproven)
{
	struct mmap_record record = mapping->record;
	uint64_t unix_ns =
		mapping->mapped_ns + clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_MONOTONIC);

	*is_unproven = false;
	if (!guard_enter(executables->outlet->guard, suspect_of(seeker->mounts, record.path))) {
		errno = EDEADLK;
		return -1;
	}
	record.pid = seeker->pid;

	AUTO_CLOSE int fd =
		mapped_file_open(&record, unix_ns, seeker->neighbours, seeker->nr_neighbours);
	bool was_written = fd < 0 && errno == ESTALE;

	if (was_written)
		fd = mapped_file_open(&record, 0, seeker->neighbours, seeker->nr_neighbours);
	else if (fd < 0 || !may_be_successor(&record, fd, unix_ns))
		return TAKE_FD(fd);
	/* A JIT compiler writes to its file. */
	if (fd >= 0 && !peek_is_elf(fd))
		return TAKE_FD(fd);
	*is_unproven = (!was_written || record.build_id.size || mapping->is_described) &&
		       !mapping->is_replaced && mapped_file_is_at(fd, seeker->pid, record.start);
	errno = ESTALE;
	return *is_unproven ? TAKE_FD(fd) : -1;
}

static struct sighting sighting_of(const struct code_mapping *mapping, const struct seeker *seeker,
				   int fd)
{
	const struct mmap_record *record = &mapping->record;

	return (struct sighting){
		.fd = fd,
		.path = record->path,
		.seeker = *seeker,
		.debug.fd = -1,
		.row = { record->pid, record->start, record->len, mapping->time_ns,
			 .offset = record->pgoff },
	};
}

static bool has_file(const struct mmap_record *record)
{
	return record->build_id.size || record->inode;
}

/* Takes `fd` over. */
static struct held_file *hold(const struct executables *executables,
			      const struct code_mapping *mapping, const struct seeker *seeker,
			      int fd)
{
	const char *path = mapping->record.path;
	struct held_file *held = NEW(struct held_file);

	*held = (struct held_file){ fd, .debug.fd = -1,
				    .suspect = suspect_of(seeker->mounts, path) };
	fstat(fd, &held->status);
	if (executables->keeps_files)
		held->debug = debug_file_open(fd, path, seeker);
	return held;
}

static void add_held(struct executables *executables, struct sighting sighting,
		     const struct held_file *held)
{
	sighting.fd = held->fd;
	sighting.debug = held->debug;
	contents_add(executables->contents, &sighting);
}

void executables_hold(struct executables *executables, struct code_mapping *mapping,
		      const struct seeker *seeker)
{
	const struct mmap_record *record = &mapping->record;
	struct shared_file *shared = mapping->shared;
	bool is_awaited = shared && shared->is_awaited, is_unproven = false;

	if (EXCHANGE(mapping->is_sought, true) || mapping->is_noted || !has_file(record) ||
	    (!seeker->mounts && !is_awaited))
		return;

	bool is_shared = shared && !contents_has_twins(executables->contents, record->path,
						       &record->build_id);
	struct held_file **held = is_shared ? &shared->held : &mapping->held;
	AUTO_CLOSE int fd = *held ? -1 : open_mapped(executables, mapping, seeker, &is_unproven);

	if (fd < 0 || is_unproven || !peek_is_elf(fd))
		return;
	*held = hold(executables, mapping, seeker, TAKE_FD(fd));
	if (is_awaited) {
		struct sighting sighting = sighting_of(mapping, seeker, -1);

		shared->is_awaited = false;
		sighting.seeker.cgroup_id = shared->cgroup_id;
		sighting.row.pid = 0;
		add_held(executables, sighting, *held);
	}
}

/* Deleting a file, or linking it, also changes its change time. */
static bool is_unchanged(struct executables *executables, const struct held_file *held)
{
	struct stat now;

	return held && guard_enter(executables->outlet->guard, held->suspect) &&
	       fstat(held->fd, &now) == 0 && now.st_size == held->status.st_size &&
	       timespec_ns(now.st_mtim) == timespec_ns(held->status.st_mtim) &&
	       (timespec_ns(now.st_ctim) == timespec_ns(held->status.st_ctim) ||
		now.st_nlink != held->status.st_nlink);
}

static enum mapped_kind want_other(struct executables *executables,
				   const struct code_mapping *mapping, const struct seeker *seeker)
{
	const struct mmap_record *record = &mapping->record;
	struct sighting sighting = sighting_of(mapping, seeker, -1);
	struct moved_text text = { .fd = -1 };

	if (mapping->may_be_text &&
	    guard_enter(executables->outlet->guard, suspect_of(seeker->mounts, record->path)))
		text = moved_text_find(seeker->pid, record->start, record->len);
	if (text.fd >= 0) {
		sighting.fd = text.fd;
		sighting.path = text.path;
		sighting.row.offset = text.offset;
		contents_add(executables->contents, &sighting);
		close(text.fd);
		free(text.path);
		return MAPPED_ELF;
	}
	sighting.row.file = FILE_NOT_ELF;
	if (!mapping_is_anonymous(record->path))
		contents_add_row(executables->contents, sighting.row);
	return MAPPED_OTHER;
}

static bool is_jit_memory(const struct mmap_record *record)
{
	return !record->build_id.size &&
	       (mapping_is_anonymous(record->path) || record->flags & MAP_SHARED);
}

enum mapped_kind executables_want(struct executables *executables, struct code_mapping *mapping,
				  const struct seeker *seeker)
{
	struct sighting sighting = sighting_of(mapping, seeker, -1);
	struct shared_file *shared = mapping->shared;

	if (is_unchanged(executables, mapping->held)) {
		add_held(executables, sighting, mapping->held);
		held_free(TAKE(mapping->held)); /* it would keep the container's mount alive */
		return MAPPED_ELF;
	}

	bool is_unproven = false;
	AUTO_CLOSE int fd = has_file(&mapping->record) ?
				    open_mapped(executables, mapping, seeker, &is_unproven) :
				    -1;

	mapping->error = fd < 0 ? errno : 0;
	if (fd < 0 ? is_jit_memory(&mapping->record) : !peek_is_elf(fd))
		return want_other(executables, mapping, seeker);
	if (is_unproven) {
		held_free(mapping->held);
		mapping->held = hold(executables, mapping, seeker, TAKE_FD(fd));
		contents_add_row(executables->contents, sighting.row);
		return MAPPED_UNPROVEN;
	}
	sighting.fd = fd;
	sighting.is_guess = shared && (fd < 0 || !is_still_mapped(mapping, seeker));
	if (shared && fd < 0 && mapping->error != ESTALE &&
	    is_unchanged(executables, shared->held)) {
		add_held(executables, sighting, shared->held);
		return MAPPED_ELF;
	}
	if (fd < 0) {
		if (shared)
			shared->cgroup_id = seeker->cgroup_id;
		return MAPPED_GONE;
	}
	if (shared)
		shared->is_awaited = false;
	contents_add(executables->contents, &sighting);
	return MAPPED_ELF;
}

static void report_miss(struct executables *executables, const char *path, int error)
{
	const char *cause = "it was gone before it could be opened";

	if (error == EACCES)
		cause = "reading another user's files takes CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH";
	else if (error == EPERM)
		cause = "opening a deleted library takes CAP_CHECKPOINT_RESTORE";
	else if (error == ESTALE)
		cause = "it was replaced before it could be read";
	else if (error == EDEADLK)
		cause = "its file system hangs";
	diagnose(&executables->outlet->diagnostics, "executables_missed", AFFECTS_SYMBOLS, 1,
		 "%s was not kept: %s; `cganalyze report missing` says what to do", path, cause);
}

void executables_give_up(struct executables *executables, struct code_mapping *mapping)
{
	const struct mmap_record *record = &mapping->record;
	bool is_doubtful =
		mapping->error == ESTALE ||
		contents_has_twins(executables->contents, record->path, &record->build_id);

	if (is_doubtful)
		contents_add_row(executables->contents,
				 sighting_of(mapping, &(struct seeker){ 0 }, -1).row);
	if (mapping->shared && !is_doubtful) {
		mapping->shared->is_awaited = executables->keeps_files;
		mapping->shared->error = mapping->error;
	} else {
		report_miss(executables, record->path, mapping->error);
	}
}

void executables_decide(struct executables *executables, struct code_mapping *mapping,
			const struct seeker *seeker, bool was_in_place)
{
	if (was_in_place && is_unchanged(executables, mapping->held))
		add_held(executables, sighting_of(mapping, seeker, -1), mapping->held);
	else
		report_miss(executables, mapping->record.path, ESTALE);
	held_free(TAKE(mapping->held));
}

void executables_sweep(struct executables *executables)
{
	SCOPED(map_clear)
	struct map before = EXCHANGE(executables->shared, MAP_OF(struct shared_file *));

	map_for_each(struct shared_file *, slot, &before) {
		struct shared_file *shared = *slot;

		if (shared->nr_mappings || shared->is_awaited) {
			*(struct shared_file **)map_get(&executables->shared,
							map_key(&before, slot),
							sizeof(struct digest), NULL) = shared;
			continue;
		}
		held_free(shared->held);
		free(shared->path);
		free(shared);
	}
}

void executables_end_file(struct executables *executables)
{
	map_for_each(struct shared_file *, shared, &executables->shared) {
		if (EXCHANGE((*shared)->is_awaited, false))
			report_miss(executables, (*shared)->path, (*shared)->error);
		/* It may pin a dead container's mount. The next file opens it in a living one. */
		held_free(TAKE((*shared)->held));
	}
}
