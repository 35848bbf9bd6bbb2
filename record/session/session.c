#include "record/session/session.h"

void session_add_addon(struct session *session, struct addon *addon)
{
	vector_add(&session->addons, addon);
}

void session_free_addons(struct session *session)
{
	while (session->addons.len) {
		struct addon *addon = session->addons.items[--session->addons.len];

		if (addon->ops->free)
			addon->ops->free(addon);
	}
	vector_release(&session->addons);
}

bool session_is_settled(const struct session *session, uint64_t time_ns)
{
	vector_for_each(addon, &session->addons)
		if ((*addon)->ops->is_settled && !(*addon)->ops->is_settled(*addon, time_ns))
			return false;
	return true;
}

int session_add_event(struct session *session, struct event *event, struct error *err)
{
	return session->services->add_event(session->services, event, err);
}

void session_drain(struct session *session, uint64_t until_ns)
{
	session->services->drain(session->services, until_ns);
}

void session_write_sample(struct session *session, const struct event *event,
			  const struct made_sample *sample)
{
	session->services->write_sample(session->services, event, sample);
}

void session_describe_again(struct session *session, enum description_source source)
{
	session->services->describe_again(session->services, source);
}

void session_use_process(struct session *session, pid_t pid, uint64_t cgroup_id, uint64_t time_ns)
{
	session->services->use_process(session->services, pid, cgroup_id, time_ns);
}

void session_use_cgroup(struct session *session, uint64_t id)
{
	session->services->use_cgroup(session->services, id);
	ADDONS_CALL(session, cgroup_used, id);
}

void session_name_cgroup(struct session *session, uint64_t id, const char *path)
{
	session->services->name_cgroup(session->services, id, path);
}

void session_rename_cgroup(struct session *session, uint64_t id, const char *path, uint64_t time_ns)
{
	session->services->rename_cgroup(session->services, id, path, time_ns);
}
