#include "record/sideband/processes.h"

#include "perfdata/sideband.h"
#include "record/sideband/build_ids.h"
#include "record/sideband/procfs.h"

enum { MANY_MAPPINGS = 1024 };

void processes_init(struct processes *processes, struct session *session)
{
	*processes = (struct processes){ session, MAP_OF(struct process), .round = 1,
					 .proc_is_ours = procfs_is_ours() };
}

void processes_release(struct processes *processes)
{
	map_for_each(struct process, process, &processes->by_pid)
		process_clear(process);
	map_clear(&processes->by_pid);
}

/* Under -G the side-band is the whole system's, and the file describes only what was sampled. */
static bool only_sampled(const struct processes *processes)
{
	return processes->session->options->target == TARGET_CGROUPS;
}

static struct process *get_process(struct processes *processes, uint32_t pid)
{
	bool is_new;
	struct process *process = map_get_u64(&processes->by_pid, pid, &is_new);

	if (is_new) {
		process->pid = pid;
		process->in_file = !only_sampled(processes);
	}
	return process;
}

static pid_list list_candidates(const struct processes *processes)
{
	const struct session *session = processes->session;
	pid_list pids = { 0 };

	if (!session->pids.len)
		return procfs_processes();
	if (!processes->by_pid.len)
		vector_append(&pids, session->pids.items, session->pids.len);
	map_for_each(struct process, process, &processes->by_pid)
		if (process_lives(process))
			vector_add(&pids, process->pid);
	return pids;
}

/* The records of an exec, or of another process that took the pid, may have been lost. */
static bool is_same_program(const struct process *known, const struct process *fresh)
{
	const struct thread *before = process_find_thread(known, known->pid);
	const struct thread *now = process_find_thread(fresh, known->pid);

	return before ? !now || strcmp(before->comm, now->comm) == 0 : !known->born_ns;
}

/* What is known of one that has gone meanwhile stays. */
static void read_again(const struct processes *processes, struct process *known)
{
	struct process fresh = { .pid = known->pid, .in_file = known->in_file };

	procfs_read_process(&fresh, processes->session->options->call_graph == CALL_GRAPH_DWARF);
	if (processes->has_scanned)
		fresh.born_ns =
			is_same_program(known, &fresh) ? known->born_ns : clock_ns(CLOCK_MONOTONIC);
	if (fresh.born_ns == known->born_ns)
		process_take_build_ids(&fresh, known);
	fresh.nr_read_mappings = fresh.mappings.len;
	if (fresh.threads.len)
		fresh = EXCHANGE(*known, fresh);
	process_clear(&fresh);
}

void processes_scan(struct processes *processes)
{
	if (!processes->proc_is_ours) {
		diagnose(&processes->session->caveats, "foreign_proc", AFFECTS_SYMBOLS, 1,
			 "/proc belongs to another pid namespace, so processes that were already "
			 "running have no names or symbols; mount this namespace's /proc");
		return;
	}

	SCOPED(vector_release) pid_list pids = list_candidates(processes);
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);

	/* Who is not found again has ended, and the record of that was lost. */
	map_for_each(struct process, process, &processes->by_pid)
		vector_for_each(thread, &process->threads)
			thread->ended_ns = thread->ended_ns ?: now_ns;
	vector_for_each(pid, &pids)
		read_again(processes, get_process(processes, *pid));
	if (!EXCHANGE(processes->has_scanned, true))
		build_ids_fill_in(&processes->by_pid);
}

static void synthesize(struct session *session, uint32_t type, uint16_t misc, const void *body,
		       size_t size, const char *text, uint64_t time_ns)
{
	const struct perf_event_header *record =
		writer_synthesize(session->writer, type, misc, body, size, text, time_ns);

	if (record)
		ADDONS_CALL(session, record, record);
}

static void describe_birth(struct session *session, struct task_record task, uint64_t time_ns)
{
	/* The flag keeps readers from giving it a copy of its parent's mappings. */
	synthesize(session, PERF_RECORD_FORK, PERF_RECORD_MISC_FORK_EXEC, &task, sizeof(task), NULL,
		   time_ns);
}

static void describe(struct session *session, struct process *process, uint64_t time_ns)
{
	uint32_t pid = process->pid, parent = process->parent_pid;

	process->in_file = true;
	if (process->threads.len)
		describe_birth(session,
			       (struct task_record){ pid, parent, pid, parent, process->born_ns },
			       time_ns);
	vector_for_each(thread, &process->threads) {
		uint32_t ids[] = { pid, thread->tid };

		if (thread->tid != pid)
			describe_birth(session,
				       (struct task_record){ pid, pid, thread->tid, pid, time_ns },
				       time_ns);
		if (*thread->comm)
			synthesize(session, PERF_RECORD_COMM, 0, ids, sizeof(ids), thread->comm,
				   time_ns);
	}
	vector_for_each(mapping, &process->mappings)
		synthesize(session, PERF_RECORD_MMAP2, mapping->misc, &mapping->body,
			   sizeof(mapping->body), mapping->path, time_ns);
}

/* The kernel reports no munmap, so the mappings of a JIT compiler pile up. */
static void drop_dead_mappings(const struct processes *processes, struct process *process)
{
	if (processes->proc_is_ours && process_lives(process) && !process->mappings_denied &&
	    process->mappings.len > 2 * process->nr_read_mappings + MANY_MAPPINGS)
		read_again(processes, process);
}

void processes_describe(struct processes *processes, uint64_t time_ns)
{
	map_for_each(struct process, process, &processes->by_pid) {
		if (!time_ns) {
			process->in_file = process->denial_told = false;
			drop_dead_mappings(processes, process);
		}
		if (process_lives(process) && (process->in_file || !only_sampled(processes)))
			describe(processes->session, process, time_ns);
	}
}

void processes_sampled(struct processes *processes, uint32_t pid)
{
	struct process *process = get_process(processes, pid);

	process->sampled_round = processes->round;
	if (!process->in_file)
		describe(processes->session, process, 0);
	if (process->mappings_denied && !EXCHANGE(process->denial_told, true))
		diagnose(&processes->session->diagnostics, "mappings_denied", AFFECTS_SYMBOLS, 1,
			 "a process has no symbols, because cgrec may not read /proc/%u/maps; run "
			 "as root or with CAP_SYS_PTRACE",
			 pid);
}

void processes_look_up(struct processes *processes, uint32_t pid)
{
	struct process *process = get_process(processes, pid);

	if (process->threads.len || !processes->proc_is_ours)
		return;
	read_again(processes, process);
	if (process->threads.len)
		describe(processes->session, process, 0);
}

void processes_end_round(struct processes *processes)
{
	processes->round++;
}

/* Returns whether the kernel's record tells a reader all there is to know. */
static bool apply_fork(struct processes *processes, struct process *child, struct task_record task,
		       uint64_t time_ns)
{
	struct process *parent = get_process(processes, task.parent_pid);
	const struct thread *creator = process_find_thread(parent, task.parent_tid);

	if (child == parent) {
		process_name_thread(child, task.tid, creator ? creator->comm : "");
		return true;
	}
	process_clear(child);
	child->parent_pid = task.parent_pid;
	child->born_ns = time_ns;
	child->in_file = !only_sampled(processes) || child->sampled_round == processes->round;
	process_name_thread(child, task.tid, creator ? creator->comm : "");
	vector_for_each(mapping, &parent->mappings)
		process_append_mapping(child, mapping);
	if (parent->in_file || !child->in_file)
		return true;
	describe(processes->session, child, time_ns);
	return false;
}

static void apply_mmap(struct process *process, uint16_t misc, const struct mmap2_body *body)
{
	struct mapping mapping = { misc, *body, (char *)(body + 1) };
	bool has_file = misc & PERF_RECORD_MISC_MMAP_BUILD_ID || body->inode;
	struct thread *thread = process_find_thread(process, body->tid);

	/* An exec that changes privileges is reported as an exit, just before its mappings. */
	if (thread)
		thread->ended_ns = 0;
	if (has_file || !(misc & PERF_RECORD_MISC_MMAP_DATA))
		process_map(process, &mapping);
}

static void apply_comm(struct process *process, uint16_t misc, struct comm_record comm,
		       uint64_t time_ns)
{
	if (misc & PERF_RECORD_MISC_COMM_EXEC) {
		process_clear(process);
		process->born_ns = time_ns;
	}
	process_name_thread(process, comm.tid, comm.comm);
}

static void apply_exit(struct process *process, struct task_record task, uint64_t time_ns)
{
	struct thread *thread = process_find_thread(process, task.tid);

	if (thread)
		thread->ended_ns = time_ns;
}

void processes_apply(struct processes *processes, const struct perf_event_header *record,
		     uint64_t time_ns)
{
	struct session *session = processes->session;
	struct cursor body = record_body(record), start = body;
	uint32_t pid = cursor_u32(&start, "the pid, with which all four records start");

	/* All tasks outside our pid namespace are 0; one's mappings would misname the others. */
	if (!pid) {
		diagnose(
			&session->diagnostics, "outside_pid_namespace", AFFECTS_SYMBOLS, 1,
			"processes outside cgrec's pid namespace have pid 0 and no symbols; run it "
			"in the host's (docker --pid=host, hostPID)");
		return;
	}

	struct process *process = get_process(processes, pid);

	if (record->type == PERF_RECORD_MMAP2)
		apply_mmap(process, record->misc, (const void *)(record + 1));
	else if (record->type == PERF_RECORD_COMM)
		apply_comm(process, record->misc, comm_record_parse(&body), time_ns);
	else if (record->type == PERF_RECORD_EXIT)
		apply_exit(process, task_record_parse(&body), time_ns);
	else if (!apply_fork(processes, process, task_record_parse(&body), time_ns))
		return;
	if (process->in_file) {
		writer_records(session->writer, record, record->size);
		ADDONS_CALL(session, record, record);
	}
}

void processes_forget(struct processes *processes, uint64_t ended_before_ns)
{
	size_t gone = 0;

	map_for_each(struct process, process, &processes->by_pid) {
		process_forget_threads(process, ended_before_ns);
		if (!process->threads.len) {
			process_clear(process);
			gone++;
		}
	}
	/* A map cannot drop entries; making a new one must be worth the copying. */
	if (gone <= processes->by_pid.len / 4)
		return;

	struct map before = EXCHANGE(processes->by_pid, MAP_OF(struct process));

	map_for_each(struct process, process, &before)
		if (process->threads.len)
			*get_process(processes, process->pid) = *process;
	map_clear(&before);
}
