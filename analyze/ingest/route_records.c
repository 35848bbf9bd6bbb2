#include "analyze/ingest/stages.h"
#include "perfdata/read_limits.h"

static int check_path(const struct cursor *body, const char *path, struct error *cause)
{
	if (strnlen(path, MAX_PATH_LEN + 1) > MAX_PATH_LEN)
		return fail(cause, "its path is longer than the limit of %d bytes", MAX_PATH_LEN);
	return cursor_check(body, cause);
}

static int take_mmap(struct stages *stages, struct record *record, struct error *cause)
{
	struct mmap_record mmap = mmap_record_parse(record->type, record->misc, &record->body);
	unsigned int cpumode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;

	if (check_path(&record->body, mmap.path, cause))
		return -1;
	if (record->misc & PERF_RECORD_MISC_PROC_MAP_PARSE_TIMEOUT)
		diagnose(
			&stages->recording->diagnostics, "maps_timed_out", AFFECTS_SYMBOLS, 1,
			"perf gave up listing the mappings of these processes, so some of their frames have no name; record with a larger --proc-map-timeout");
	if (record->misc & PERF_RECORD_MISC_MMAP_DATA || cpumode == PERF_RECORD_MISC_GUEST_KERNEL ||
	    cpumode == PERF_RECORD_MISC_GUEST_USER)
		return 0;
	if (cpumode == PERF_RECORD_MISC_KERNEL) {
		sample_queue_flush(stages->queue);
		code_map_add_kernel(&stages->code, &mmap);
	} else {
		code_map_add_user(&stages->code, tasks_get(&stages->tasks, mmap.pid, mmap.tid),
				  &mmap, record->time);
	}
	return 0;
}

static int take_comm(struct stages *stages, struct record *record, struct error *cause)
{
	struct comm_record comm = comm_record_parse(&record->body);

	if (check_path(&record->body, comm.comm, cause))
		return -1;
	tasks_name(&stages->tasks, &comm, record->misc & PERF_RECORD_MISC_COMM_EXEC);
	if (record->misc & PERF_RECORD_MISC_COMM_EXEC)
		code_map_start_process(&stages->code, comm.pid, record->time, false);
	return 0;
}

static int take_task(struct stages *stages, struct record *record, struct error *cause)
{
	struct task_record task = task_record_parse(&record->body);

	if (cursor_check(&record->body, cause))
		return -1;
	if (record->type == PERF_RECORD_EXIT)
		tasks_exit(&stages->tasks, &task, record->time);
	else
		tasks_fork(&stages->tasks, &task, record->misc & PERF_RECORD_MISC_FORK_EXEC,
			   record->time);
	if (record->type == PERF_RECORD_FORK && task.pid == task.tid)
		code_map_start_process(&stages->code, task.pid,
				       task_birth_ns(&task, record->misc, record->time),
				       !(record->misc & PERF_RECORD_MISC_FORK_EXEC));
	return 0;
}

static int take_ksymbol(struct stages *stages, struct record *record, struct error *cause)
{
	struct ksymbol_record ksymbol = ksymbol_record_parse(&record->body);

	if (check_path(&record->body, ksymbol.name, cause))
		return -1;
	sample_queue_flush(stages->queue);
	code_map_add_ksymbol(&stages->code, &ksymbol);
	return 0;
}

static int take_cgroup(struct stages *stages, struct record *record, struct error *cause)
{
	struct cgroup_record cgroup = cgroup_record_parse(&record->body);

	if (check_path(&record->body, cgroup.path, cause))
		return -1;
	if (record->time)
		recording_time(stages->recording, record->time);
	registry_name(stages->cgroups, cgroup.id, cgroup.path, record->time);
	return 0;
}

static void take_lost(struct stages *stages, struct record *record)
{
	cursor_u64(&record->body, "the event's id");
	add_saturating(&stages->losses.in_rings, cursor_u64(&record->body, "the number lost"));
}

static void take_lost_samples(struct stages *stages, struct record *record)
{
	uint64_t count = cursor_u64(&record->body, "the number lost");

	if (record->misc & MISC_LOST_SAMPLES_FILTERED)
		diagnose(&stages->recording->diagnostics, "filtered_samples", AFFECTS_SAMPLES,
			 count, "the BPF filter given to perf record dropped these samples");
	else
		add_saturating(record->time ? &stages->losses.in_hardware :
					      &stages->losses.at_close,
			       count);
}

static void take_deferred_chain(struct stages *stages, struct record *record)
{
	uint32_t tid = sample_peek_tid(&record->event->attr, record->type, record->body);

	chains_add_deferred(stages->chains, tid, &record->body);
}

static int take_record(struct stages *stages, struct record *record, struct error *cause)
{
	switch (record->type) {
	case PERF_RECORD_SAMPLE:
		stages_make_room(stages, record->time < FIRST_MADE_UP_TIME ? record->time : 0);
		return samples_add(stages->samples, record, cause);
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		return take_mmap(stages, record, cause);
	case PERF_RECORD_COMM:
		return take_comm(stages, record, cause);
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		return take_task(stages, record, cause);
	case PERF_RECORD_KSYMBOL:
		return take_ksymbol(stages, record, cause);
	case PERF_RECORD_CGROUP:
		return take_cgroup(stages, record, cause);
	case PERF_RECORD_LOST:
		take_lost(stages, record);
		break;
	case PERF_RECORD_LOST_SAMPLES:
		take_lost_samples(stages, record);
		break;
	case RECORD_CALLCHAIN_DEFERRED:
		take_deferred_chain(stages, record);
		break;
	case PERF_RECORD_THROTTLE:
		diagnose(
			&stages->recording->diagnostics, "throttled_sampling", AFFECTS_SAMPLES, 1,
			"the kernel paused sampling this many times, for up to a tick each; lower -F, or raise kernel.perf_event_max_sample_rate");
		break;
	default:
		if (!record->type || record->type > RECORD_CALLCHAIN_DEFERRED)
			reader_count_unknown(stages->reader, record);
	}
	return cursor_check(&record->body, cause);
}

void route_record(void *stages, struct record *record)
{
	struct error cause;

	if (take_record(stages, record, &cause))
		reader_reject(((struct stages *)stages)->reader, record, &cause);
}
