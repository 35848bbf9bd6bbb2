#include "record/meters/resources.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/param.h>

#include "record/meters/disks.h"
#include "record/meters/readings.h"

#define LAST_READING_PATIENCE_NS (2 * NSEC_PER_SEC)

struct resources {
	struct addon addon;
	struct session *session;
	struct map active; /* a set of cgroup ids, since the last question */
	uint64_t file_start_ns;
	uint64_t start_ns, end_ns; /* of the last question */
	bool is_reading, is_writing, has_stopped;

	pthread_t thread;
	sem_t asked, answered;
	/* These are the thread's from `asked` until `answered`. */
	struct readings *readings;
	struct map question;
	struct reading answer;
	bool must_end;
};

static struct resources *resources_of(struct addon *addon)
{
	return container_of(addon, struct resources, addon);
}

static void *answer_questions(void *context)
{
	struct resources *resources = context;

	for (;;) {
		TEMP_FAILURE_RETRY(sem_wait(&resources->asked));
		if (resources->must_end)
			return NULL;
		readings_take(resources->readings, &resources->question, &resources->answer);
		map_clear(&resources->question);
		sem_post(&resources->answered);
	}
}

/* About all the time since the last question. */
static void ask(struct resources *resources, uint64_t end_ns)
{
	resources->start_ns = EXCHANGE(resources->end_ns, end_ns);
	resources->question = EXCHANGE(resources->active, MAP_OF(char));
	resources->is_reading = true;
	sem_post(&resources->asked);
}

/* Each kind of row starts with its cgroup's id. */
static void write_rows(struct resources *resources, enum note_type type, const void *rows,
		       size_t count, size_t row_size)
{
	/* An answer that missed the end of its file opens the next one. */
	uint64_t start_ns = MAX(resources->start_ns, resources->file_start_ns);
	uint64_t end_ns = MAX(resources->end_ns, start_ns + 1);

	for (size_t i = 0; i < count; i++)
		session_use_cgroup(resources->session,
				   *(const uint64_t *)((const char *)rows + i * row_size));
	writer_note_rows(resources->session->writer, type, start_ns, end_ns, rows, count, row_size);
}

#define WRITE_ROWS(resources, type, rows) \
	write_rows(resources, type, (rows).items, (rows).len, sizeof(*(rows).items))

static void write_answer(struct resources *resources, uint64_t patience_ns)
{
	struct timespec deadline = clock_deadline(patience_ns);
	struct reading *answer = &resources->answer;

	if (!resources->is_reading ||
	    sem_clockwait(&resources->answered, CLOCK_MONOTONIC, &deadline) < 0)
		return;
	resources->is_reading = false;
	resources->is_writing = true;
	WRITE_ROWS(resources, NOTE_THROTTLING, answer->throttling);
	WRITE_ROWS(resources, NOTE_RESOURCES, answer->resources);
	WRITE_ROWS(resources, NOTE_IO, answer->io);
	resources->is_writing = false;
	diagnose(&resources->session->diagnostics, "resources_unread", AFFECTS_RESOURCES,
		 answer->walk_failed, "%s", answer->walk_error.message);
	diagnose(&resources->session->diagnostics, "resources_begin_late", AFFECTS_RESOURCES,
		 answer->nr_without_growth,
		 "the host has many cgroups, so the I/O, reclaim, pressure and throttling of the "
		 "older ones are known only from their second active interval on");
	reading_release(answer);
}

static void resources_begin_file(struct addon *addon, uint64_t start_ns)
{
	resources_of(addon)->file_start_ns = start_ns;
}

static void resources_cgroup_used(struct addon *addon, uint64_t id)
{
	struct resources *resources = resources_of(addon);

	/* Our own rows must not keep a cgroup active. */
	if (id && !resources->is_writing)
		map_get_u64(&resources->active, id, NULL);
}

static void resources_sampled(struct addon *addon, pid_t pid, uint64_t cgroup_id)
{
	(void)pid;
	resources_cgroup_used(addon, cgroup_id);
}

static void resources_drained(struct addon *addon)
{
	write_answer(resources_of(addon), 0);
}

static int resources_flush(struct addon *addon, uint64_t start_ns, uint64_t end_ns,
			   struct error *err)
{
	struct resources *resources = resources_of(addon);
	uint64_t patience_ns = resources->has_stopped ? LAST_READING_PATIENCE_NS : 0;

	(void)start_ns;
	(void)err;
	write_answer(resources, patience_ns);
	if (!resources->is_reading) {
		ask(resources, end_ns);
		if (resources->session->file_ends)
			write_answer(resources, patience_ns ?: ROUND_NS);
		if (!resources->is_reading || !resources->session->file_ends)
			return 0;
	}
	diagnose(&resources->session->diagnostics, "resources_late", AFFECTS_RESOURCES, 1,
		 "the cgroups' control files were not read in time, so some figures count for a "
		 "later interval, or are missing at the end; raise --interval");
	return 0;
}

static void resources_stop(struct addon *addon, uint64_t end_ns)
{
	(void)end_ns;
	resources_of(addon)->has_stopped = true;
}

static void release(struct resources *resources)
{
	readings_free(resources->readings);
	reading_release(&resources->answer);
	map_clear(&resources->active);
	free(resources);
}

static void resources_free(struct addon *addon)
{
	struct resources *resources = resources_of(addon);

	if (resources->is_reading)
		TEMP_FAILURE_RETRY(sem_wait(&resources->answered));
	resources->must_end = true;
	sem_post(&resources->asked);
	pthread_join(resources->thread, NULL);
	release(resources);
}

int resources_join(struct session *session, struct error *err)
{
	static const struct addon_ops ops = { .begin_file = resources_begin_file,
					      .cgroup_used = resources_cgroup_used,
					      .sampled = resources_sampled,
					      .drained = resources_drained,
					      .flush = resources_flush,
					      .stop = resources_stop,
					      .free = resources_free };

	diagnose(&session->caveats, "resources_out_of_sight", AFFECTS_RESOURCES,
		 session->options->resources &&
			 (!session->hierarchy || session->hierarchy->root_id != ROOT_CGROUP_ID),
		 "resources are recorded only for the cgroups that cgrec's mounts show; "
		 "mount the host's /sys/fs/cgroup");
	if (!session->hierarchy)
		return 0;

	struct resources *resources = NEW(struct resources);
	unsigned int controllers = session->options->waits ? 1 << CONTROLLER_CPU : 0;

	if (session->options->resources) {
		controllers |= 1 << CONTROLLER_MEMORY | 1 << CONTROLLER_PRESSURE;
		if (control_files_have_io(session->hierarchy))
			controllers |= 1 << CONTROLLER_IO;
		else
			disks_join(session);
	}
	resources->addon.ops = &ops;
	resources->session = session;
	resources->active = MAP_OF(char);
	resources->readings = readings_new(session->hierarchy, controllers);
	sem_init(&resources->asked, 0, 0);
	sem_init(&resources->answered, 0, 0);

	int code = pthread_create(&resources->thread, NULL, answer_questions, resources);

	if (code) {
		release(resources);
		return fail(err, "cannot start the thread that reads the cgroups' files: %s",
			    strerror(code));
	}
	session_add_addon(session, &resources->addon);
	return 0;
}
