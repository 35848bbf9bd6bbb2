#include "record/stacks/runtimes/runtimes.h"

#include "procfs/process.h"
#include "record/stacks/runtimes/hotspot.h"
#include "record/stacks/runtimes/python.h"

static struct language *(*const constructors[])(struct session *, struct notebook *) = {
	hotspot_new,
	python_new,
};

struct runtimes {
	struct addon addon;
	struct session *session;
	struct notebook *notebook;
	struct language *languages[ARRAY_SIZE(constructors)];
};

#define LANGUAGES_CALL(runtimes, hook, ...)                            \
	for (size_t i = 0; i < ARRAY_SIZE((runtimes)->languages); i++) \
		if ((runtimes)->languages[i]->ops->hook)               \
	(runtimes)->languages[i]->ops->hook((runtimes)->languages[i], ##__VA_ARGS__)

static struct runtimes *runtimes_of(struct addon *addon)
{
	return container_of(addon, struct runtimes, addon);
}

static void runtimes_begin_file(struct addon *addon, uint64_t start_ns)
{
	struct runtimes *runtimes = runtimes_of(addon);

	(void)start_ns;
	notebook_begin_file(runtimes->notebook, runtimes->session->writer);
}

/* Until a round has shown a process to the runtimes, its samples have native frames only. */
static int runtimes_start(struct addon *addon, uint64_t start_ns, struct error *err)
{
	(void)start_ns;
	(void)err;
	stacks_quicken(runtimes_of(addon)->session->stacks);
	return 0;
}

static void runtimes_record(struct addon *addon, const struct perf_event_header *record)
{
	struct runtimes *runtimes = runtimes_of(addon);
	struct cursor body = record_body(record);

	if (record->type == PERF_RECORD_MMAP2 && !(record->misc & PERF_RECORD_MISC_MMAP_DATA)) {
		struct mmap_record mapping = mmap_record_parse(record->type, record->misc, &body);
		const char *slash = strrchr(mapping.path, '/');

		LANGUAGES_CALL(runtimes, mapped, &mapping, slash ? slash + 1 : "");
	} else if (record->type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC) {
		struct comm_record comm = comm_record_parse(&body);

		LANGUAGES_CALL(runtimes, ended, comm.pid);
		LANGUAGES_CALL(runtimes, began, comm.pid);
	} else if (record->type == PERF_RECORD_EXIT) {
		struct task_record task = task_record_parse(&body);

		if (task.pid == task.tid)
			LANGUAGES_CALL(runtimes, ended, task.pid);
	}
}

static void runtimes_drained(struct addon *addon)
{
	LANGUAGES_CALL(runtimes_of(addon), drained);
}

static int runtimes_flush(struct addon *addon, uint64_t start_ns, uint64_t end_ns,
			  struct error *err)
{
	struct runtimes *runtimes = runtimes_of(addon);

	(void)start_ns;
	(void)end_ns;
	(void)err;

	bool dropped_sleeps = notebook_tidy(runtimes->notebook);

	LANGUAGES_CALL(runtimes, flushed, dropped_sleeps);
	return 0;
}

static void runtimes_free(struct addon *addon)
{
	struct runtimes *runtimes = runtimes_of(addon);

	notebook_free(runtimes->notebook);
	free(runtimes);
}

static const struct addon_ops ops = { .begin_file = runtimes_begin_file,
				      .start = runtimes_start,
				      .record = runtimes_record,
				      .drained = runtimes_drained,
				      .flush = runtimes_flush,
				      .free = runtimes_free };

/* NULL unless runtimes are read. */
static struct runtimes *find_runtimes(const struct session *session)
{
	vector_for_each(addon, &session->addons)
		if ((*addon)->ops == &ops)
			return runtimes_of(*addon);
	return NULL;
}

void runtimes_join(struct session *session)
{
	/* With the /proc of another pid namespace, we would read the wrong processes. */
	if (!session->stacks || !procfs_is_ours())
		return;

	struct runtimes *runtimes = NEW(struct runtimes);

	runtimes->addon.ops = &ops;
	runtimes->session = session;
	runtimes->notebook = notebook_new(&session->diagnostics);
	for (size_t i = 0; i < ARRAY_SIZE(constructors); i++) {
		runtimes->languages[i] = constructors[i](session, runtimes->notebook);
		stacks_add_runtime(session->stacks, &runtimes->languages[i]->runtime);
	}
	session_add_addon(session, &runtimes->addon);
}

bool runtimes_share_maps(struct session *session, struct bpf_object *object)
{
	struct runtimes *runtimes = find_runtimes(session);
	bool is_shared = false;

	for (size_t i = 0; runtimes && i < ARRAY_SIZE(constructors); i++) {
		struct language *language = runtimes->languages[i];

		if (language->ops->share_maps)
			is_shared |= language->ops->share_maps(language, object);
	}
	return is_shared;
}

void runtimes_write_sleep(struct session *session, const struct sleeper *sleeper,
			  const struct native_stack *native)
{
	struct runtimes *runtimes = find_runtimes(session);

	if (!runtimes)
		return;

	const struct overlay *overlay = notebook_kept(runtimes->notebook, sleeper->word);

	if (!overlay && sleeper->word) {
		LANGUAGES_CALL(runtimes, drained);
		overlay = notebook_kept(runtimes->notebook, sleeper->word);
	}
	for (size_t i = 0; !overlay && i < ARRAY_SIZE(constructors); i++) {
		struct language *language = runtimes->languages[i];

		if (language->ops->find_sleep)
			overlay = language->ops->find_sleep(language, native->pid, sleeper);
	}
	if (overlay)
		notebook_write(runtimes->notebook, overlay, native);
	diagnose(
		&session->diagnostics, "runtime_sleeps_unnamed", AFFECTS_NOTHING,
		!overlay && sleeper->word,
		"these sleeps have native frames only, because their Python or Java frames could not be read or kept");
}
