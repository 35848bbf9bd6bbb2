#include "record/stacks/runtimes/python.h"

#include <errno.h>
#include <malloc.h>

#include "base/text.h"
#include "record/stacks/runtimes/python_layout.h"
#include "record/stacks/runtimes/python_process.h"
#include "record/stacks/runtimes/python_sleepers.h"

enum { PROCESS_SLOTS = 4096, EXECUTABLE_SLOTS = 256, MAX_ERRANDS = 4096 };
/* A program of another name may have Python linked in. It is examined after so many samples. */
enum { SAMPLES_BEFORE_PROBE = 16 };
/* A long sleep is written in each interval, so a reading that goes unused for some has expired. */
enum { READING_INTERVALS = 4, MAX_READING_FRAMES = 1 << 19 };

/* A newcomer takes the slot of another process, which at worst is examined again. */
struct process {
	pid_t pid;
	uint32_t nr_samples; /* without Python frames */
	uint64_t module; /* a file that has Python's name; or 0 */
	uint64_t executable; /* a hash of the first file that it mapped after an exec; or 0 */
	uint64_t known_ns; /* since when the walker knows the process, if it does */
	bool is_refused, awaits_executable;
};

/*
 * Loading the walker takes some 30 ms. If the whole system is recorded, that waits for the first
 * Python. Other events cannot wait, since a child inherits only what its parent's event has by
 * then. Once the recording runs, only the reader thread may load.
 */
struct python_loader {
	size_t nr_cpus;
	bool has_tried;
	struct python_walker *walker; /* or NULL, and then `error` says why */
	struct error error;
};

struct kept_reading {
	struct python_sleepers sleepers;
	unsigned int idle_intervals;
};

struct python {
	struct language language;
	struct python_loader loader;
	struct python_walker *walker; /* the loader's, once it is attached */
	struct error attach_error;
	struct process processes[PROCESS_SLOTS];
	uint64_t other_executables[EXECUTABLE_SLOTS]; /* that are known to have no Python */
	size_t nr_errands;
	bool has_probed, walks_sleeps;
	struct map readings; /* of struct kept_reading, by pid */
	size_t nr_reading_frames;
};

/* An errand that examines a process, or only reads one address to bring its page in. */
struct probe {
	struct errand errand;
	struct python *python;
	pid_t pid;
	uint64_t module; /* 0 for the executable */
	uint64_t executable; /* as in struct process */
	uint64_t absent_address;
	bool reads_sleepers;

	int open_error;
	bool has_ended;
	enum python_finding finding;
	struct python_program program;
	struct python_sleepers sleepers;
};

static struct python *python_of(struct language *language)
{
	return container_of(language, struct python, language);
}

static struct python *python_of_runtime(struct runtime *runtime)
{
	return container_of(runtime, struct python, language.runtime);
}

static struct process *process_of(struct python *python, pid_t pid)
{
	struct process *process = &python->processes[(uint32_t)pid % PROCESS_SLOTS];

	if (process->pid != pid)
		*process = (struct process){ .pid = pid };
	return process;
}

static python_sleep_handler keep_sleep;

static void load_walker(struct python *python)
{
	struct python_loader *loader = &python->loader;

	if (!EXCHANGE(loader->has_tried, true))
		loader->walker =
			python_walker_new(loader->nr_cpus, keep_sleep, python, &loader->error);
}

/* On the loop's thread, after load_walker(). */
static void attach_walker(struct python *python)
{
	struct python_walker *walker = python->loader.walker;

	if (walker && !python->walker && !*python->attach_error.message &&
	    stacks_attach_program(python->language.session->stacks, python_walker_program(walker),
				  &python->attach_error) == 0)
		python->walker = walker;
}

static enum python_finding probe_examine(struct probe *probe, struct remote *remote)
{
	return python_process_examine(probe->pid, remote, probe->module,
				      probe->python->loader.walker, &probe->program);
}

static void probe_run(struct errand *errand)
{
	struct probe *probe = container_of(errand, struct probe, errand);
	SCOPED(remote_close) struct remote remote = remote_open(probe->pid);

	if (remote.fd < 0) {
		probe->open_error = errno;
		return;
	}
	if (probe->absent_address) {
		remote_u64(&remote, probe->absent_address);
		remote_check(&remote);
		if (!probe->reads_sleepers)
			return;
	}
	probe->finding = probe_examine(probe, &remote);
	probe->has_ended = remote_has_ended(&remote);
	if (probe->finding == PYTHON_FOUND && !probe->python->loader.has_tried) {
		load_walker(probe->python);
		malloc_trim(0); /* libbpf has freed its copies of the kernel's types */
		probe->finding = probe_examine(probe, &remote);
	}
	if (probe->finding == PYTHON_FOUND && probe->reads_sleepers)
		python_sleepers_read(&probe->sleepers, &remote, &probe->program);
}

static void report(struct python *python, const struct probe *probe)
{
	struct diagnostics *diagnostics = &python->language.session->diagnostics;
	unsigned int minor_version = probe->program.layout.minor_version;
	AUTO_FREE char *version =
		minor_version ? xasprintf("3.%u", minor_version) : xstrdup("of an old version");

	if (probe->open_error)
		language_cannot_read(&python->language, "Python", probe->pid, probe->open_error);
	else if (probe->finding == PYTHON_UNSUPPORTED)
		diagnose(
			diagnostics, "python_unsupported", AFFECTS_SYMBOLS, 1,
			"process %d runs a Python %s that cgrec cannot read, so it has native frames only; standard builds of CPython 3.%d to 3.%d work",
			probe->pid, version, OLDEST_PYTHON, NEWEST_PYTHON);
	else
		diagnose(diagnostics, "python_not_read", AFFECTS_SYMBOLS, 1,
			 "Python programs have native frames only: %s",
			 (python->loader.walker ? &python->attach_error : &python->loader.error)
				 ->message);
}

static void keep_reading(struct python *python, pid_t pid, struct python_sleepers *sleepers)
{
	if (sleepers->threads.len && python->nr_reading_frames < MAX_READING_FRAMES) {
		struct kept_reading *kept = map_get_u64(&python->readings, pid, NULL);

		python->nr_reading_frames += sleepers->nr_frames;
		*sleepers = EXCHANGE(kept->sleepers, *sleepers);
		kept->idle_intervals = 0;
	}
	python_sleepers_release(sleepers);
}

/* Drops the readings that have been idle for so many intervals. */
static void age_readings(struct python *python, unsigned int limit)
{
	struct map before = EXCHANGE(python->readings, MAP_OF(struct kept_reading));

	python->nr_reading_frames = 0;
	map_for_each(struct kept_reading, kept, &before) {
		if (kept->idle_intervals++ >= limit) {
			python_sleepers_release(&kept->sleepers);
			continue;
		}
		python->nr_reading_frames += kept->sleepers.nr_frames;
		memcpy(map_get(&python->readings, map_key(&before, kept), sizeof(uint64_t), NULL),
		       kept, sizeof(*kept));
	}
	map_clear(&before);
}

static uint64_t *slot_of_executable(struct python *python, uint64_t executable)
{
	return &python->other_executables[executable % EXECUTABLE_SLOTS];
}

/* A build runs the same few programs again and again, and one probe of each is enough. */
static void remember_absence(struct python *python, const struct probe *probe)
{
	if (probe->finding == PYTHON_ABSENT && probe->executable && !probe->module &&
	    !probe->open_error && !probe->has_ended &&
	    process_of(python, probe->pid)->executable == probe->executable)
		*slot_of_executable(python, probe->executable) = probe->executable;
}

static void probe_done(struct errand *errand, bool has_run)
{
	AUTO_FREE struct probe *probe = container_of(errand, struct probe, errand);
	struct python *python = probe->python;

	python->nr_errands--;
	keep_reading(python, probe->pid, &probe->sleepers);
	if (has_run)
		remember_absence(python, probe);
	if (!has_run || (probe->finding == PYTHON_ABSENT && !(probe->open_error && probe->module)))
		return;

	struct process *process = process_of(python, probe->pid);

	if (probe->finding == PYTHON_FOUND)
		attach_walker(python);
	if (probe->finding == PYTHON_FOUND && python->walker)
		process->known_ns = process->known_ns ?: clock_ns(CLOCK_MONOTONIC);
	else if (!EXCHANGE(process->is_refused, true))
		report(python, probe);
}

static void send_probe(struct python *python, struct probe probe)
{
	if (python->nr_errands == MAX_ERRANDS)
		return;
	python->nr_errands++;
	probe.errand = (struct errand){ .run = probe_run, .done = probe_done };
	probe.python = python;
	if (probe.module && !EXCHANGE(python->has_probed, true))
		stacks_quicken(python->language.session->stacks);
	stacks_send_errand(python->language.session->stacks,
			   &((struct probe *)xmemdup(&probe, sizeof(probe)))->errand);
}

static void examine(struct python *python, const struct process *process)
{
	if (!process->module && process->executable &&
	    *slot_of_executable(python, process->executable) == process->executable)
		return;
	send_probe(python, (struct probe){ .pid = process->pid,
					   .module = process->module,
					   .executable = process->executable,
					   .reads_sleepers = python->walks_sleeps });
}

static uint64_t hash_of_file(const struct mmap_record *mapping)
{
	const uint64_t facts[] = { mapping->len, mapping->inode, mapping->generation,
				   digest_of(&mapping->build_id, sizeof(mapping->build_id), 0).low,
				   digest_of(mapping->path, strlen(mapping->path), 0).low };

	return digest_of(facts, sizeof(facts), 0).low;
}

static void python_mapped(struct language *language, const struct mmap_record *mapping,
			  const char *name)
{
	struct process *process = process_of(python_of(language), mapping->pid);

	if (*name && EXCHANGE(process->awaits_executable, false))
		process->executable = hash_of_file(mapping);
	if (!text_after(text_after(name, "lib") ?: name, "python"))
		return;
	/* Each file of a series describes the process again. */
	if (!process->known_ns &&
	    EXCHANGE(process->module, mapping->start - mapping->pgoff) != process->module)
		examine(python_of(language), process);
}

static void python_ended(struct language *language, pid_t pid)
{
	*process_of(python_of(language), pid) = (struct process){ 0 };
}

static void python_began(struct language *language, pid_t pid)
{
	process_of(python_of(language), pid)->awaits_executable = true;
}

static void python_drained(struct language *language)
{
	if (python_of(language)->walker)
		python_walker_drain(python_of(language)->walker, &language->session->diagnostics);
}

static void python_flushed(struct language *language, bool dropped_sleeps)
{
	struct python *python = python_of(language);

	age_readings(python, READING_INTERVALS);
	if (dropped_sleeps && python->walker)
		python_walker_forget(python->walker);
}

static bool python_share_maps(struct language *language, struct bpf_object *object)
{
	struct python *python = python_of(language);

	load_walker(python);
	attach_walker(python);
	if (python->walker)
		python_walker_share_maps(python->walker, object);
	python->walks_sleeps = python->walker;
	return python->walks_sleeps;
}

static const struct overlay *python_find_sleep(struct language *language, pid_t pid,
					       const struct sleeper *sleeper)
{
	struct kept_reading *kept = map_find_u64(&python_of(language)->readings, pid);
	const struct overlay *overlay =
		kept ? python_sleepers_find(&kept->sleepers, sleeper) : NULL;

	if (overlay)
		kept->idle_intervals = 0;
	return overlay;
}

static bool resolve(struct python *python, const struct python_stack_message *stack,
		    struct overlay *overlay)
{
	if (stack->failed_address)
		send_probe(python, (struct probe){ .pid = stack->pid,
						   .module = process_of(python, stack->pid)->module,
						   .absent_address = stack->failed_address,
						   .reads_sleepers = stack->type == PYTHON_SLEEP });
	return python_codes_resolve(python_walker_codes(python->walker), stack, overlay);
}

static void keep_sleep(void *context, const struct python_stack_message *stack)
{
	struct python *python = context;
	struct overlay overlay = { 0 };

	if (resolve(python, stack, &overlay))
		notebook_keep(python->language.notebook, stack->id, &overlay);
}

/* A first probe may have come too early, and the walker's table may have dropped the process. */
static void note_native_sample(struct python *python, const struct stack *stack)
{
	struct process *process = process_of(python, stack->pid);
	uint32_t count = ++process->nr_samples;
	bool is_due = process->module ? !(count & (count - 1)) && count > 1 :
					count == SAMPLES_BEFORE_PROBE;

	if (process->is_refused)
		return;
	if (is_due)
		examine(python, process);
	diagnose(
		&python->language.session->diagnostics, "python_not_yet_known", AFFECTS_NOTHING,
		stack->time_ns < process->known_ns,
		"these samples have native frames only, because they came before cgrec had recognised Python in their process");
}

static enum claim python_claim(struct runtime *runtime, struct stack *stack)
{
	struct python *python = python_of_runtime(runtime);
	const struct thread_state *thread = &stack->thread;
	uint64_t sp;

	if (stack->is_off_cpu ||
	    !register_get(&thread->registers, thread->machine->stack_pointer, &sp))
		return CLAIM_NONE;
	if (python->walker)
		stack->runtime_data =
			python_walker_take(python->walker, stack->cpu, stack->time_ns, sp);
	if (stack->runtime_data)
		return CLAIM_FINISH;
	note_native_sample(python, stack);
	return CLAIM_NONE;
}

static void python_finish(struct runtime *runtime, struct stack *stack, bool was_read)
{
	struct python *python = python_of_runtime(runtime);
	SCOPED(overlay_release) struct overlay overlay = { 0 };

	(void)was_read;
	if (resolve(python, stack->runtime_data, &overlay))
		language_finish(&python->language, stack, &overlay);
	else
		diagnose(
			&python->language.session->diagnostics, "python_stacks_unread",
			AFFECTS_NOTHING, 1,
			"these samples have native frames only, because Python's frames were being changed or were not in memory");
}

static void python_release(struct runtime *runtime, void *runtime_data)
{
	(void)runtime;
	free(runtime_data);
}

static void python_free(struct runtime *runtime)
{
	struct python *python = python_of_runtime(runtime);

	age_readings(python, 0);
	python_walker_free(python->loader.walker);
	free(python);
}

struct language *python_new(struct session *session, struct notebook *notebook)
{
	static const struct runtime_ops runtime_ops = { .claim = python_claim,
							.finish = python_finish,
							.release = python_release,
							.free = python_free };
	static const struct language_ops ops = { .mapped = python_mapped,
						 .ended = python_ended,
						 .began = python_began,
						 .drained = python_drained,
						 .flushed = python_flushed,
						 .find_sleep = python_find_sleep,
						 .share_maps = python_share_maps };
	struct python *python = NEW(struct python);

	python->language = (struct language){ { &runtime_ops }, &ops, session, notebook };
	python->readings = MAP_OF(struct kept_reading);
	python->loader.nr_cpus = session->cpus.len;
	if (session->options->target != TARGET_SYSTEM) {
		load_walker(python);
		attach_walker(python);
	}
	return &python->language;
}
