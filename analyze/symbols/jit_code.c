#include "analyze/symbols/jit_code.h"

#include <sys/param.h>
#include <sys/stat.h>

#include "analyze/symbols/jit_advice.h"
#include "analyze/symbols/jit_names.h"
#include "analyze/symbols/local.h"
#include "base/file.h"
#include "elf/confined.h"
#include "jit/map_file.h"

enum { MAX_MAP_SIZE = 1 << 30, MAX_APPENDED_SIZE = 1 << 20 };

/* In place of a view's time: cgrec did not follow the process then, so its names may be stale. */
#define IN_GAP UINT64_MAX

struct gap {
	uint64_t start_ns, end_ns;
};

struct jit_pid {
	uint32_t pid;
	uint64_t born_ns; /* of the process that has it at the current record */
	struct jit_process *current; /* or NULL, until that one is needed */
	unsigned int nr_sampled; /* processes */
	bool was_reused;
	struct jit_names undated; /* from NOTE_JIT_MAP, which knows only the pid */
	enum jit_map_flaw flaw;
	VECTOR(struct gap) gaps; /* those of pid 0 hold for all */
};

struct jit_process {
	struct jit_pid *pid;
	uint64_t born_ns, sampled_ns; /* the latter of its latest sample so far */
	uint64_t ended_ns; /* when the next process with its pid was born, or 0 */
	int runtime;
	bool knows_runtime;

	struct jit_names dated;
	/* The times at which `dated` changes. Once sorted, the earliest is last. */
	VECTOR(uint64_t) changes;
	bool has_sorted_changes;
	const struct jit_view *view;
	struct binary_identity dump; /* a jitdump that is yet to be read, if it has a path */
	uint64_t dump_size; /* that was read */
	bool owns_dump; /* so says cgrec; a child also maps that of its parent */
	bool was_in_gap;

	/* The map as cgrec last saw it. */
	char *map_path;
	uint64_t map_start, map_size, map_tail; /* what precedes the start is another process's */

	/* The map as it is at the load. */
	struct jit_names on_disk;
	char *origin, *refusal;
	enum jit_map_flaw flaw;
	bool has_looked, is_late, was_rewritten, used_late;
};

struct jit_code {
	const struct host *host;
	const char *symfs;
	struct map pids; /* of struct jit_pid */
	struct map processes; /* by pid and born_ns */
	struct map views; /* a set */
	struct map dump_owners; /* of uint32_t pids, by struct binary_identity * */
	bool expects_notes;
};

struct jit_code *jit_code_new(const struct host *host, const char *symfs)
{
	struct jit_code *code = NEW(struct jit_code);

	*code = (struct jit_code){ host,
				   symfs,
				   MAP_OF(struct jit_pid),
				   MAP_OF(struct jit_process),
				   MAP_OF(char),
				   MAP_OF(uint32_t),
				   false };
	return code;
}

void jit_code_free(struct jit_code *code)
{
	map_for_each(struct jit_pid, pid, &code->pids) {
		jit_names_release(&pid->undated);
		vector_release(&pid->gaps);
	}
	map_for_each(struct jit_process, process, &code->processes) {
		jit_names_release(&process->dated);
		jit_names_release(&process->on_disk);
		vector_release(&process->changes);
		free(process->map_path);
		free(process->origin);
		free(process->refusal);
	}
	map_clear(&code->pids);
	map_clear(&code->processes);
	map_clear(&code->views);
	map_clear(&code->dump_owners);
	free(code);
}

static struct jit_pid *get_pid(struct jit_code *code, uint32_t number)
{
	struct jit_pid *pid = map_get_u64(&code->pids, number, NULL);

	pid->pid = number;
	return pid;
}

static struct jit_process *get_process(struct jit_code *code, struct jit_pid *pid, uint64_t born_ns)
{
	const uint64_t key[] = { pid->pid, born_ns };
	bool is_new;
	struct jit_process *process = map_get(&code->processes, key, sizeof(key), &is_new);

	if (is_new)
		*process = (struct jit_process){ pid, born_ns, .runtime = UNKNOWN_RUNTIME };
	return process;
}

static struct jit_process *current_process(struct jit_code *code, uint32_t number)
{
	struct jit_pid *pid = get_pid(code, number);

	if (!pid->current)
		pid->current = get_process(code, pid, pid->born_ns);
	return pid->current;
}

void jit_code_start_process(struct jit_code *code, uint32_t number, uint64_t time_ns,
			    bool is_new_pid)
{
	struct jit_pid *pid = get_pid(code, number);

	pid->was_reused |= is_new_pid && pid->nr_sampled;
	if (EXCHANGE(pid->born_ns, time_ns) != time_ns && pid->current)
		TAKE(pid->current)->ended_ns = time_ns;
}

uint64_t jit_code_birth(struct jit_code *code, uint32_t pid)
{
	return get_pid(code, pid)->born_ns;
}

void jit_code_expect_notes(struct jit_code *code)
{
	code->expects_notes = true;
}

static void add_changes(struct jit_process *process, size_t first_claim)
{
	for (size_t i = first_claim; i < process->dated.claims.all.len; i++) {
		const struct jit_claim *claim = &process->dated.claims.all.items[i];

		vector_add(&process->changes, claim->after_ns);
		vector_add(&process->changes, claim->by_ns);
		process->has_sorted_changes = false;
	}
}

/* START SIZE ORDER AFTER BY NAME */
static void add_dated_line(struct jit_process *process, struct line line)
{
	struct jit_claim claim;
	uint64_t order;

	if (!jit_map_take_range(&line, &claim.start, &claim.size) ||
	    !line_take_hex(&line, &order) || !line_take_hex(&line, &claim.after_ns) ||
	    (!line_take_hex(&line, &claim.by_ns) && *line.next) || order <= process->dump_size)
		return;
	/* The samples that came before this note were not told apart by its times. */
	if (claim.after_ns <= process->sampled_ns && process->view) {
		claim.after_ns = 0;
		claim.by_ns = MAX(claim.by_ns, process->sampled_ns + 1);
	}
	jit_names_add(&process->dated, claim, order, line.next);
}

void jit_code_add_note(struct jit_code *code, const struct note *note)
{
	struct jit_pid *pid = get_pid(code, note_number(note, "pid"));
	AUTO_FREE char *text = xstrdup(note_text(note, "lines") ?: "");

	if (note->header.type == NOTE_JIT_GAP) {
		vector_add(&pid->gaps, (struct gap){ note_number(note, "start_ns"),
						     note_number(note, "end_ns") });
		return;
	}
	if (note->header.type == NOTE_JIT_MAP) {
		pid->flaw = jit_names_add_map(&pid->undated, text, strlen(text));
		return;
	}

	struct jit_process *process = get_process(code, pid, note_number(note, "born_ns"));
	struct lines lines = lines_of(text, strlen(text));
	size_t first = process->dated.claims.all.len;

	for (struct line line; lines_next(&lines, &line);)
		add_dated_line(process, line);
	add_changes(process, first);
	process->owns_dump |= note_number(note, "dump");
	if (note_text(note, "map")) {
		free(EXCHANGE(process->map_path, xstrdup(note_text(note, "map"))));
		process->map_start = note_number(note, "map_start");
		process->map_size = note_number(note, "map_size");
		process->map_tail = note_number(note, "map_tail");
	}
}

void jit_code_add_dump(struct jit_code *code, uint32_t pid, const struct binary_identity *file)
{
	bool is_first;
	uint32_t *owner = map_get_u64(&code->dump_owners, (uintptr_t)file, &is_first);

	if (is_first)
		*owner = pid;
	if (*owner == pid || code->expects_notes)
		current_process(code, pid)->dump = *file;
}

/* A file under --symfs is there on the user's word. */
static int open_given(const struct jit_code *code, struct jit_process *process, const char *path)
{
	int fd = code->symfs ? confined_open_path("%s%s", code->symfs, path) : -1;

	if (fd >= 0)
		free(EXCHANGE(process->origin, xasprintf("%s%s", code->symfs, path)));
	return fd;
}

static void read_dump(const struct jit_code *code, struct jit_process *process)
{
	struct binary_identity dump = EXCHANGE(process->dump, (struct binary_identity){ 0 });
	AUTO_CLOSE int fd = open_given(code, process, dump.path);
	size_t first = process->dated.claims.all.len;

	if (fd < 0 && (fd = local_open_jit_dump(code->host, process->pid->pid, &dump)) >= 0)
		free(EXCHANGE(process->origin, xstrdup(dump.path)));
	if (fd >= 0)
		process->dump_size =
			jit_names_add_dump(&process->dated, fd, code->host->has_monotonic_times);
	add_changes(process, first);
}

static int compare_latest_first(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)b, *(const uint64_t *)a);
}

/* Gaps come in time order, and so do the samples, nearly. */
static bool is_in_gap(const struct jit_pid *pid, uint64_t time_ns)
{
	for (size_t i = pid ? pid->gaps.len : 0; i-- && time_ns <= pid->gaps.items[i].end_ns;)
		if (time_ns > pid->gaps.items[i].start_ns)
			return true;
	return false;
}

static const struct jit_view *get_view(struct jit_code *code, struct jit_view view)
{
	return map_key(&code->views, map_get(&code->views, &view, sizeof(view), NULL));
}

const struct jit_view *jit_code_view(struct jit_code *code, uint32_t pid, uint64_t time_ns)
{
	struct jit_process *process = current_process(code, pid);
	bool has_changed = !process->view;

	if (is_in_gap(process->pid, time_ns) || is_in_gap(map_find_u64(&code->pids, 0), time_ns))
		return get_view(code, (struct jit_view){ process, IN_GAP });
	/* The runtime may have written more of its jitdump than cgrec saw. */
	if (process->dump.path && (process->owns_dump || !code->expects_notes))
		read_dump(code, process);
	if (!EXCHANGE(process->has_sorted_changes, true))
		vector_sort(&process->changes, compare_latest_first);
	while (process->changes.len &&
	       process->changes.items[process->changes.len - 1] <= time_ns) {
		process->changes.len--;
		has_changed = true;
	}
	process->pid->nr_sampled += !process->view;
	process->sampled_ns = MAX(process->sampled_ns, time_ns);
	if (has_changed)
		process->view = get_view(code, (struct jit_view){ process, time_ns });
	return process->view;
}

uint64_t jit_view_time(const struct jit_view *view, uint64_t address)
{
	const struct jit_names *names = &view->process->dated;
	/* A return address is looked up less one, and that may be another function's last byte. */
	struct jit_answer here = jit_names_at(names, address, view->time_ns);
	struct jit_answer before = jit_names_at(names, address - 1, view->time_ns);

	if (view->time_ns == IN_GAP)
		return IN_GAP;
	return MIN(MAX(here.since_ns, before.since_ns), view->time_ns);
}

bool jit_process_needs_runtime(struct jit_process *process)
{
	return !EXCHANGE(process->knows_runtime, true);
}

void jit_process_maps(struct jit_process *process, const char *path)
{
	process->runtime = MIN(process->runtime, jit_runtime_of(path));
}

/* A map that is known by its pid alone may be that of any process that had the pid. */
static bool owns_pid(const struct jit_process *process)
{
	const struct jit_pid *pid = process->pid;

	return !pid->was_reused && (pid->nr_sampled <= 1 || process->born_ns == pid->born_ns);
}

/* Of a map that has only grown since cgrec read it, only the next lines can be about the past. */
static void read_map(struct jit_process *process, int fd)
{
	bool has_grown =
		process->map_size && jit_map_tail(fd, process->map_size) == process->map_tail;
	off_t start = has_grown ? process->map_size : 0;
	struct stat file;

	if (fstat(fd, &file) < 0 || file.st_size < start || file.st_size - start > MAX_MAP_SIZE)
		return;

	size_t size = MIN(file.st_size - start, has_grown ? MAX_APPENDED_SIZE : MAX_MAP_SIZE);
	AUTO_FREE char *text = xcalloc(size + 1, 1);
	ssize_t got = pread(fd, text, size, start);
	enum jit_map_flaw flaw = jit_names_add_map(&process->on_disk, text, MAX(got, 0));

	process->flaw = has_grown ? JIT_MAP_SOUND : flaw;
	process->was_rewritten = process->map_size && !has_grown;
}

static void look_for_map(const struct jit_code *code, struct jit_process *process, uint64_t address)
{
	bool is_watched = code->expects_notes;
	uint32_t pid = process->pid->pid;
	AUTO_FREE char *path = xasprintf("/tmp/perf-%u.map", pid);
	AUTO_CLOSE int fd = owns_pid(process) ? open_given(code, process, path) : -1;

	if (fd >= 0) {
		read_map(process, fd);
		return;
	}

	struct local_map map = { .fd = -1 };

	if (process->born_ns == process->pid->born_ns && (is_watched || owns_pid(process)))
		map = local_find_jit_map(code->host, pid, address, is_watched);
	fd = map.fd;
	process->is_late = map.is_late;
	if (fd >= 0) {
		free(EXCHANGE(process->origin, map.path));
		read_map(process, fd);
	} else if (access(path, R_OK) == 0 && !process->map_size) {
		process->refusal =
			owns_pid(process) ?
				xasprintf("%s is not proven to be this process's; if it is, pass "
					  "--symfs /",
					  path) :
				xasprintf("several processes had pid %u, and %s does not say whose "
					  "it is; record with cgrec",
					  pid, path);
	}
}

const char *jit_code_name(struct jit_code *code, const struct binary_identity *identity,
			  uint64_t address)
{
	struct jit_process *process = identity->process;
	struct jit_answer noted = jit_names_at(&process->dated, address, identity->time_ns);

	process->was_in_gap |= identity->time_ns == IN_GAP;
	/* A line that may have been written after the process's end may be its successor's. */
	if (identity->time_ns == IN_GAP || (process->ended_ns && noted.by_ns > process->ended_ns))
		return NULL;
	if (!noted.is_claimed && owns_pid(process))
		noted = jit_names_at(&process->pid->undated, address, 0);
	if (!process->pid->undated.names.len && !EXCHANGE(process->has_looked, true))
		look_for_map(code, process, address);

	struct jit_answer on_disk = jit_names_at(&process->on_disk, address, 0);

	if (!noted.is_claimed) {
		process->used_late |= on_disk.name && process->is_late;
		return on_disk.name;
	}
	/* Two snapshots that disagree do not say when the code changed. */
	if (process->was_rewritten && on_disk.name && noted.name &&
	    strcmp(on_disk.name, noted.name) != 0)
		return NULL;
	return noted.name;
}

static char *explain(const struct jit_process *process, enum jit_map_flaw flaw, bool has_map)
{
	if (flaw == JIT_MAP_UNFINISHED)
		return xstrdup("the last line of its JIT map has no line end, and may be half "
			       "written; if it is whole, add one");
	if (flaw == JIT_MAP_NO_LINES)
		return xstrdup(
			"no line of its JIT map reads START SIZE NAME in UTF-8; pass the map "
			"as the runtime wrote it");
	if (process->was_in_gap)
		return xstrdup(
			"cgrec could not follow its JIT map all the time; 'cganalyze report health' says why");
	if (has_map)
		return xstrdup("its JIT map has no line for these addresses, or gives them to "
			       "several functions and does not say when");
	return process->refusal ? xstrdup(process->refusal) :
				  jit_advice(process->runtime, process->map_path);
}

struct jit_summary jit_process_summary(const struct jit_process *process)
{
	const struct jit_pid *pid = process->pid;
	enum jit_map_flaw flaw = process->flaw ?: pid->flaw;
	bool has_map = process->map_size > process->map_start || process->dated.names.len ||
		       process->on_disk.names.len || pid->undated.names.len;

	return (struct jit_summary){ .origin = process->origin,
				     .runtime = jit_runtime_name(process->runtime),
				     .remedy = explain(process, flaw, has_map),
				     .has_map = has_map,
				     .is_damaged = flaw,
				     .is_late = process->used_late,
				     .pid = pid->pid };
}
