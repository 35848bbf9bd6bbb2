#include "record/loop/services.h"

#include "perfdata/encode.h"

static struct round *round_of(struct session_services *calls)
{
	return container_of(calls, struct services, calls)->round;
}

static int add_event(struct session_services *calls, struct event *event, struct error *err)
{
	struct round *round = round_of(calls);

	return sampler_add(round->sampler, round->session, event, err);
}

static void drain(struct session_services *calls, uint64_t until_ns)
{
	round_run(round_of(calls), until_ns);
}

static void write_sample(struct session_services *calls, const struct event *event,
			 const struct made_sample *sample)
{
	struct round *round = round_of(calls);
	const struct event_fd *source = event_fd_on(event, WHOLE_SYSTEM, sample->cpu);
	SCOPED(vector_release) byte_vector record = { 0 };
	struct sample_head head = {
		.header.type = PERF_RECORD_SAMPLE,
		.header.misc = sample->in_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER,
		.header.size = sizeof(head) + (3 + sample->chain_len) * sizeof(uint64_t),
		.id = (source ?: event->fds.items)->id,
		.ip = sample->ip,
		.pid = sample->pid,
		.tid = sample->tid,
		.time_ns = sample->time_ns,
		.cpu = sample->cpu,
	};

	vector_reserve(&record, head.header.size);
	put_bytes(&record, &head, sizeof(head));
	put_u64(&record, sample->period);
	put_u64(&record, sample->chain_len);
	put_bytes(&record, sample->chain, sample->chain_len * sizeof(uint64_t));
	put_u64(&record, sample->cgroup_id);
	round_count_sample(round, &head, sample->cgroup_id);
	writer_records(round->session->writer, record.items, record.len);
	ADDONS_CALL(round->session, chain, sample->pid, sample->chain, sample->chain_len);
}

static void describe_again(struct session_services *calls, enum description_source source)
{
	round_of(calls)->owes_description = true;
	round_of(calls)->losses.sideband_is_stale |= source == FROM_PROC;
}

static void use_process(struct session_services *calls, pid_t pid, uint64_t cgroup_id,
			uint64_t time_ns)
{
	struct round *round = round_of(calls);
	bool is_new;
	struct sampled_process *process = map_get_u64(&round->sampled, pid, &is_new);

	if (!is_new)
		return;
	processes_sampled(&round->processes, pid);
	cgroup_names_use(&round->cgroup_names, cgroup_id, true);
	*process = (struct sampled_process){ pid, cgroup_id, time_ns };
}

static void use_cgroup(struct session_services *calls, uint64_t id)
{
	cgroup_names_use(&round_of(calls)->cgroup_names, id, false);
}

static void name_cgroup(struct session_services *calls, uint64_t id, const char *path)
{
	cgroup_names_add(&round_of(calls)->cgroup_names, id, path, 0);
}

static void rename_cgroup(struct session_services *calls, uint64_t id, const char *path,
			  uint64_t time_ns)
{
	cgroup_names_rename(&round_of(calls)->cgroup_names, id, path, time_ns);
}

void services_init(struct services *services, struct round *round)
{
	services->calls = (struct session_services){
		.add_event = add_event,
		.drain = drain,
		.write_sample = write_sample,
		.describe_again = describe_again,
		.use_process = use_process,
		.use_cgroup = use_cgroup,
		.name_cgroup = name_cgroup,
		.rename_cgroup = rename_cgroup,
	};
	services->round = round;
	round->session->services = &services->calls;
}
