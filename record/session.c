#include "perfdata/encode.h"
#include "record/recorder.h"

static struct recorder *recorder_of(struct session *session)
{
	return container_of(session, struct recorder, session);
}

void session_add_addon(struct session *session, struct addon *addon)
{
	vector_add(&recorder_of(session)->addons, addon);
}

int session_add_event(struct session *session, struct event *event, struct addon *addon,
		      struct error *err)
{
	return sampler_add(&recorder_of(session)->sampler, session,
			   (struct addon_event){ event, addon }, err);
}

void session_drain(struct session *session)
{
	round_take_messages(recorder_of(session));
}

void session_write_sample(struct session *session, const struct event *event,
			  const struct made_sample *sample)
{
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
	round_count_sample(recorder_of(session), (const void *)record.items);
	writer_records(session->writer, record.items, record.len);
}

void session_use_cgroup(struct session *session, uint64_t id)
{
	cgroup_names_use(&recorder_of(session)->cgroup_names, id, false);
}

void session_name_cgroup(struct session *session, uint64_t id, const char *path)
{
	cgroup_names_add(&recorder_of(session)->cgroup_names, id, path, 0);
}

void session_rename_cgroup(struct session *session, uint64_t id, const char *path, uint64_t time_ns)
{
	cgroup_names_rename(&recorder_of(session)->cgroup_names, id, path, time_ns);
}

void session_announce_record(struct session *session, const struct perf_event_header *record)
{
	ADDONS_CALL(recorder_of(session), record, record);
}

void session_announce_cgroup(struct session *session, uint64_t id, const char *path)
{
	ADDONS_CALL(recorder_of(session), cgroup, id, path);
}
