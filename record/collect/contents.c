#include "record/collect/contents.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/param.h>
#include <xxhash.h>

#include "base/clock.h"
#include "elf/cache.h"
#include "perfdata/encode.h"
#include "perfdata/writer.h"

#define WORK_PERIOD_NS (60 * NSEC_PER_SEC)
#define RECENT_NS (20 * NSEC_PER_MSEC) /* file times move in ticks */
#define MAX_WORK_BYTES (4ULL << 30) /* of hashing, for one owner in one period */

enum { PIECE_SIZE = 256 << 10, MAX_HASHED_SIZE = 1 << 30, HEAD_SIZE = 4096, MAX_LABELS = 1 << 16 };

/* One version of one file. */
struct version {
	struct build_id id; /* a stand-in has size 0 until it is computed */
	uint64_t fingerprint; /* 0 if it cannot be identified */
	struct job *job; /* or NULL */
	char *not_kept; /* why, or NULL */
	bool is_in_file;
};

struct waiting_row {
	struct mapping_row row;
	char *path;
	bool is_guess;
};

struct job {
	struct digest key; /* of its version */
	struct suspect suspect;
	char *path;
	struct stand_in_hash *hash; /* while that is being computed */
	uint64_t hashed;
	struct copy program, debug; /* fd -1 once done */
	VECTOR(struct waiting_row) rows;
	bool is_late; /* its samples were passed on before it was done */
};

struct label {
	uint64_t fingerprint;
	bool has_twins;
};

struct contents {
	struct keeper *keeper;
	struct outlet *outlet;
	struct map versions; /* by digest */
	VECTOR(struct job *) jobs;
	struct map labels; /* by a digest of the path and the build id */
	struct map noted; /* the set of the numbers of this file's NOTE_FILEs */
	VECTOR(struct mapping_row) rows;
	struct map work; /* of uint64_t bytes, by owner */
	uint64_t work_start_ns;
};

struct contents *contents_new(struct keeper *keeper, struct outlet *outlet)
{
	struct contents *contents = NEW(struct contents);

	*contents = (struct contents){ keeper,
				       outlet,
				       .versions = MAP_OF(struct version),
				       .labels = MAP_OF(struct label),
				       .noted = MAP_OF(char),
				       .work = MAP_OF(uint64_t) };
	return contents;
}

bool contents_has_twins(const struct contents *contents, const char *path,
			const struct build_id *id)
{
	struct digest key = label_digest(path, id);
	const struct label *label = map_find(&contents->labels, &key, sizeof(key));

	return label && label->has_twins;
}

/* It has no seed, so a collector that was started again gives the same. */
static uint64_t number_of(const struct version *version, const char *path)
{
	uint64_t seed = version->fingerprint ^ XXH3_64bits(version->id.bytes, version->id.size);

	return XXH3_64bits_withSeed(path, strlen(path), seed) | (FILE_NOT_ELF + 1);
}

static void note_file(struct contents *contents, const struct version *version, const char *path,
		      const char *not_kept)
{
	byte_vector pairs = { 0 };

	note_add_number(&pairs, "file", number_of(version, path));
	note_add_text(&pairs, "path", path);
	note_add_text(&pairs, "build_id", build_id_text(&version->id).hex);
	note_add_number(&pairs, "fingerprint", version->fingerprint);
	note_add_text(&pairs, "not_kept",
		      contents->keeper ? not_kept : "--no-keep-files was given");
	channel_add_note(contents->outlet->channel, NOTE_FILE, &pairs);
}

void contents_add_row(struct contents *contents, struct mapping_row row)
{
	if (row.pid)
		vector_add(&contents->rows, row);
}

static void note_row(struct contents *contents, const struct version *version,
		     const struct waiting_row *waiting)
{
	struct digest key = label_digest(waiting->path, &version->id);
	struct label *label = map_get(&contents->labels, &key, sizeof(key), NULL);
	struct mapping_row row = waiting->row;
	bool is_new;

	label->fingerprint = label->fingerprint ?: version->fingerprint;
	label->has_twins |= label->fingerprint != version->fingerprint;
	row.file = number_of(version, waiting->path);
	map_get_u64(&contents->noted, row.file, &is_new);
	if (is_new)
		note_file(contents, version, waiting->path, version->not_kept);
	if (waiting->is_guess && label->has_twins)
		row.file = FILE_UNKNOWN;
	contents_add_row(contents, row);
}

static uint64_t owner_of(const struct sighting *sighting)
{
	const uint64_t owner[] = { sighting->seeker.mounts, sighting->seeker.cgroup_id };

	return digest_of(owner, sizeof(owner), 0).low | 1;
}

/*
 * The next container may get the same device, and some images have no file times. A file that was
 * written just now may be written again with no change of its times.
 */
static struct digest key_of(const struct sighting *sighting, const struct stat *file)
{
	uint64_t now_ns = clock_ns(CLOCK_REALTIME), changed_ns = timespec_ns(file->st_ctim);
	struct {
		uint64_t words[7];
		char head[HEAD_SIZE];
	} key = { .words = { file->st_dev, file->st_ino, file->st_size, timespec_ns(file->st_mtim),
			     changed_ns, sighting->seeker.mounts ? owner_of(sighting) : 0,
			     now_ns - changed_ns < RECENT_NS ? now_ns : 0 } };
	ssize_t got = pread(sighting->fd, key.head, sizeof(key.head), 0);

	return digest_of(&key, sizeof(key.words) + MAX(got, 0), 0);
}

static bool may_read(struct contents *contents, uint64_t owner, uint64_t bytes)
{
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);

	if (now_ns > contents->work_start_ns + WORK_PERIOD_NS) {
		map_clear(&contents->work);
		contents->work_start_ns = now_ns;
	}

	uint64_t *done = map_get_u64(&contents->work, owner, NULL);

	if (*done + bytes > MAX_WORK_BYTES)
		return false;
	*done += bytes;
	return true;
}

static bool identify(struct contents *contents, struct version *version,
		     const struct sighting *sighting, uint64_t size)
{
	version->id = build_id_of_fd(sighting->fd);
	if (!version->id.size && size > MAX_HASHED_SIZE)
		diagnose(
			&contents->outlet->diagnostics, "executables_too_large", AFFECTS_SYMBOLS, 1,
			"%s has no names: it has no build id, and is larger than %d MiB; link it with --build-id",
			sighting->path, MAX_HASHED_SIZE >> 20);
	else if (!may_read(contents, owner_of(sighting),
			   version->id.size ? MIN(size, FINGERPRINTED_SIZE) : size))
		diagnose(
			&contents->outlet->diagnostics, "executables_too_large", AFFECTS_SYMBOLS, 1,
			"%s was not kept: its container has run more than %llu GiB of new files in a minute",
			sighting->path, MAX_WORK_BYTES >> 30);
	else
		version->fingerprint = fingerprint_of(sighting->fd, size);
	return version->fingerprint;
}

static struct copy debug_copy(const struct sighting *sighting, struct copy copy)
{
	struct debug_file debug = sighting->debug;

	if (debug.fd >= 0)
		debug.fd = fcntl(debug.fd, F_DUPFD_CLOEXEC, 0);
	else
		debug = debug_file_open(sighting->fd, sighting->path, &sighting->seeker);
	copy.fd = debug.fd;
	copy.size = MAX(lseek(debug.fd, 0, SEEK_END), 1);
	copy.name = CACHED_DEBUG;
	copy.is_packaged = debug.is_packaged;
	return copy;
}

static void add_job(struct contents *contents, struct version *version,
		    const struct sighting *sighting, uint64_t size)
{
	struct job *job = NEW(struct job);

	job->key = *(const struct digest *)map_key(&contents->versions, version);
	job->suspect = suspect_of(sighting->seeker.mounts, sighting->path);
	job->path = xstrdup(sighting->path);
	job->hash = version->id.size ? NULL : stand_in_hash_new();
	/* A link changes the file's times, and without a build id those must vouch for it. */
	job->program = (struct copy){ .fd = fcntl(sighting->fd, F_DUPFD_CLOEXEC, 0),
				      .size = size,
				      .name = CACHED_ELF,
				      .fingerprint = version->fingerprint,
				      .owner = owner_of(sighting),
				      .is_packaged = is_packaged_path(sighting->path) &&
						     !sighting->seeker.mounts &&
						     build_id_of_fd(sighting->fd).size };
	job->debug =
		contents->keeper ? debug_copy(sighting, job->program) : (struct copy){ .fd = -1 };
	version->job = job;
	vector_add(&contents->jobs, job);
}

void contents_add(struct contents *contents, const struct sighting *sighting)
{
	struct stat file;

	if (fstat(sighting->fd, &file) < 0)
		return;

	struct digest key = key_of(sighting, &file);
	struct version *version = map_get(&contents->versions, &key, sizeof(key), NULL);
	struct waiting_row waiting = { sighting->row, (char *)sighting->path, sighting->is_guess };

	if (!version->fingerprint && !identify(contents, version, sighting, file.st_size))
		return;
	if (!EXCHANGE(version->is_in_file, true) && !version->job)
		add_job(contents, version, sighting, file.st_size);
	if (version->id.size) {
		note_row(contents, version, &waiting);
	} else if (version->job) {
		waiting.path = xstrdup(waiting.path);
		vector_add(&version->job->rows, waiting);
	}
}

static void forget_rows(struct job *job)
{
	vector_for_each(waiting, &job->rows)
		free(waiting->path);
	vector_release(&job->rows);
}

/* Returns as keeper_step() does. */
static int hash_piece(struct contents *contents, struct job *job, struct version *version,
		      struct error *err)
{
	const struct copy *program = &job->program;
	char piece[PIECE_SIZE];
	ssize_t got = pread(program->fd, piece, MIN(program->size - job->hashed, sizeof(piece)),
			    job->hashed);

	if (got > 0) {
		stand_in_hash_add(job->hash, piece, got);
		job->hashed += got;
		return 1;
	}
	if (job->hashed < program->size ||
	    fingerprint_of(program->fd, program->size) != version->fingerprint)
		return fail(err, "it changed while it was read");
	version->id = stand_in_hash_result(job->hash);
	stand_in_hash_free(TAKE(job->hash));
	vector_for_each(waiting, &job->rows)
		note_row(contents, version, waiting);
	return 1;
}

static struct copy *next_copy(struct job *job)
{
	return job->program.fd >= 0 ? &job->program : &job->debug;
}

static int step(struct contents *contents, struct job *job, struct version *version,
		struct error *err)
{
	struct copy *copy = next_copy(job);

	if (!guard_enter(contents->outlet->guard, job->suspect))
		return fail(err, "its file system hangs");
	if (job->hash)
		return hash_piece(contents, job, version, err);
	if (copy->fd < 0 || !contents->keeper)
		return 0;
	copy->id = version->id;

	int result = keeper_step(contents->keeper, copy, err);

	if (result == 0)
		copy_release(copy);
	return result < 0 ? -1 : 1;
}

/* The second note tells a reader that has been following the file to look for the copy again. */
static void end_job(struct contents *contents, struct job *job, struct version *version,
		    const struct error *failure)
{
	bool is_debug = next_copy(job) == &job->debug;

	free(EXCHANGE(version->not_kept, failure && !is_debug ? xstrdup(failure->message) : NULL));
	if (failure)
		diagnose(&contents->outlet->diagnostics,
			 failure->code == EDQUOT ? "executables_over_budget" : "files_not_kept",
			 AFFECTS_SYMBOLS, 1, "cannot keep %s%s: %s",
			 is_debug ? "the debug file of " : "", job->path, failure->message);
	if (version->id.size && (failure || job->is_late))
		note_file(contents, version, job->path, version->not_kept);
	version->job = NULL;
	stand_in_hash_free(job->hash);
	copy_release(&job->program);
	copy_release(&job->debug);
	forget_rows(job);
	free(job->path);
	free(job);
}

static uint64_t bytes_left(struct job *job)
{
	const struct copy *copy = next_copy(job);

	return job->hash ? copy->size - job->hashed : copy->size - copy->done;
}

bool contents_work(struct contents *contents)
{
	struct job **next = NULL;

	vector_for_each(job, &contents->jobs)
		if (!next || bytes_left(*job) < bytes_left(*next))
			next = job;
	if (!next)
		return false;

	struct version *version =
		map_get(&contents->versions, &(*next)->key, sizeof((*next)->key), NULL);
	struct error err = { 0 };
	int result = step(contents, *next, version, &err);

	if (result <= 0) {
		end_job(contents, *next, version, result < 0 ? &err : NULL);
		*next = contents->jobs.items[--contents->jobs.len];
	}
	return true;
}

void contents_flush(struct contents *contents)
{
	const size_t most = MAX_NOTE_BODY / sizeof(struct mapping_row) - 1;
	size_t count = EXCHANGE(contents->rows.len, 0);

	for (size_t done = 0; done < count; done += most) {
		byte_vector body = { 0 };

		put_u64(&body, 0);
		put_u64(&body, sizeof(struct mapping_row) / sizeof(uint64_t));
		put_bytes(&body, contents->rows.items + done,
			  MIN(count - done, most) * sizeof(struct mapping_row));
		channel_add_note(contents->outlet->channel, NOTE_MAPPINGS, &body);
	}
	vector_for_each(job, &contents->jobs)
		(*job)->is_late = true;
}

void contents_end_file(struct contents *contents)
{
	SCOPED(map_clear) struct map before = EXCHANGE(contents->versions, MAP_OF(struct version));

	contents_flush(contents);
	vector_for_each(job, &contents->jobs) {
		diagnose(&contents->outlet->diagnostics, "files_not_kept", AFFECTS_SYMBOLS,
			 (*job)->hash != NULL,
			 "%s has no names in this file, which ended before cgrec had read it",
			 (*job)->path);
		forget_rows(*job);
	}
	map_for_each(struct version, version, &before) {
		free(TAKE(version->not_kept));
		if (EXCHANGE(version->is_in_file, false) || version->job)
			*(struct version *)map_get(&contents->versions, map_key(&before, version),
						   sizeof(struct digest), NULL) = *version;
	}
	map_clear(&contents->noted);
	if (contents->labels.len > MAX_LABELS)
		map_clear(&contents->labels);
}
