#include "record/collect/names.h"

#include <sys/param.h>

#include "base/clock.h"
#include "base/memory.h"
#include "cgroup/part.h"
#include "perfdata/writer.h"
#include "record/collect/name_files.h"

#define FIRST_RETRY_NS (40 * NSEC_PER_MSEC)

enum {
	/* Past this many, we forget all but those whose search began a few seconds ago. */
	MAX_REMEMBERED = 8192,
	YOUNG_TRIES = 8,
	/* Reading the lists of all containers may take one part in this many of a CPU. */
	SCAN_SHARE = 100,
};

/* A container or a pod, under its id or uid. */
struct subject {
	bool is_pod;
	uid_t user;
	struct found_names found;
	bool in_file, sent; /* of the current file */
	unsigned int tries;
	uint64_t due_ns;
};

struct names {
	int host_fd;
	struct channel *channel;
	struct diagnostics *diagnostics;
	struct map subjects;
	size_t forget_at;
	uint64_t due_ns; /* the earliest of any subject */
	bool scan_owed;
	uint64_t scan_allowed_ns;
};

struct names *names_new(int host_fd, struct channel *channel, struct diagnostics *diagnostics)
{
	struct names *names = NEW(struct names);

	names->host_fd = host_fd;
	names->channel = channel;
	names->diagnostics = diagnostics;
	names->subjects = MAP_OF(struct subject);
	names->forget_at = MAX_REMEMBERED;
	return names;
}

static bool is_named(const struct subject *subject)
{
	return subject->found.of[subject->is_pod ? NAME_POD : NAME_CONTAINER];
}

static bool is_sought(const struct subject *subject)
{
	return subject->in_file && !is_named(subject);
}

static void send_if_named(struct names *names, struct subject *subject)
{
	char *const *found = subject->found.of;
	byte_vector pairs = { 0 };

	if (!subject->in_file || !is_named(subject) || EXCHANGE(subject->sent, true))
		return;
	if (!subject->is_pod)
		note_add_text(&pairs, "container_id", map_key(&names->subjects, subject));
	note_add_text(&pairs, "container", found[NAME_CONTAINER]);
	if (found[NAME_POD]) {
		note_add_text(&pairs, "pod_uid", found[NAME_POD_UID]);
		note_add_text(&pairs, "pod", found[NAME_POD]);
		note_add_text(&pairs, "namespace", found[NAME_NAMESPACE]);
	}
	channel_add_note(names->channel, NOTE_WORKLOAD, &pairs);
}

static void add_subject(struct names *names, struct span key, const char *pod_uid, uid_t user)
{
	bool added;
	struct subject *subject = map_get(&names->subjects, key.start, key.len, &added);

	if (added) {
		subject->is_pod = key.start == pod_uid;
		subject->user = user;
		subject->found.of[NAME_POD_UID] = *pod_uid ? xstrdup(pod_uid) : NULL;
	}
	if (EXCHANGE(subject->in_file, true))
		return;
	names->due_ns = 0;
	send_if_named(names, subject);
}

static uid_t user_of(const char *path)
{
	static const char manager[] = "/user@";
	const char *found = strstr(path, manager);

	return found ? strtoul(found + strlen(manager), NULL, 10) : NO_USER;
}

void names_add_cgroup(struct names *names, const char *path)
{
	struct path_part part = { 0 };
	char pod_uid[sizeof(part.pod_uid)] = "";
	uid_t user = user_of(path);

	while (path_next_part(path, &part)) {
		if (part.pod_kind) {
			memcpy(pod_uid, part.pod_uid, sizeof(pod_uid));
			add_subject(names, (struct span){ pod_uid, strlen(pod_uid) }, pod_uid,
				    user);
		}
		if (part.id.len)
			add_subject(names, part.id, pod_uid, user);
	}
}

static void want(struct map *wanted, const char *key, struct subject *subject)
{
	*(struct found_names **)map_get(wanted, key, strlen(key), NULL) = &subject->found;
}

/* One pass over each list serves all who are still sought, which keeps the cost linear. */
static void scan_lists(struct names *names)
{
	SCOPED(map_clear) struct map pods = MAP_OF(struct found_names *);
	SCOPED(map_clear) struct map containers = MAP_OF(struct found_names *);
	SCOPED(map_clear) struct map users = MAP_OF(struct map);

	map_for_each(struct subject, subject, &names->subjects) {
		const char *key = map_key(&names->subjects, subject);
		bool added;

		if (!is_sought(subject))
			continue;
		want(subject->is_pod ? &pods : &containers, key, subject);
		if (subject->is_pod)
			continue;

		struct map *of_user = map_get_u64(&users, subject->user, &added);

		if (added)
			*of_user = MAP_OF(struct found_names *);
		want(of_user, key, subject);
	}
	if (pods.len)
		name_files_scan_pods(names->host_fd, &pods);
	if (containers.len)
		name_files_scan_container_logs(names->host_fd, &containers);
	map_for_each(struct map, of_user, &users) {
		name_files_scan_storage(names->host_fd, *(const uint64_t *)map_key(&users, of_user),
					of_user);
		map_clear(of_user);
	}
	map_for_each(struct subject, subject, &names->subjects)
		send_if_named(names, subject);
}

static void search(struct names *names, uint64_t due_by_ns)
{
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);

	names->due_ns = UINT64_MAX;
	map_for_each(struct subject, subject, &names->subjects) {
		if (is_sought(subject) && subject->due_ns <= due_by_ns) {
			if (!subject->is_pod)
				name_files_read_container(names->host_fd,
							  map_key(&names->subjects, subject),
							  subject->user, &subject->found);
			send_if_named(names, subject);
			names->scan_owed |= !is_named(subject);
			subject->due_ns = now_ns + (FIRST_RETRY_NS << subject->tries++);
		}
		if (is_sought(subject))
			names->due_ns = MIN(names->due_ns, subject->due_ns);
	}
}

static void report_if_unnamed(struct names *names, const struct subject *subject)
{
	if (!is_named(subject) && !subject->is_pod)
		diagnose(
			names->diagnostics, "containers_unnamed", AFFECTS_NOTHING, 1,
			"no runtime's file names container %.12s, so it goes by its id; reading those "
			"files takes root and, in a container, --host-root",
			(const char *)map_key(&names->subjects, subject));
}

static void forget_all_but(struct names *names, bool (*stays)(const struct subject *))
{
	struct map before = EXCHANGE(names->subjects, MAP_OF(struct subject));

	map_for_each(struct subject, subject, &before) {
		const char *key = map_key(&before, subject);

		if (stays(subject)) {
			*(struct subject *)map_get(&names->subjects, key, strlen(key), NULL) =
				*subject;
			continue;
		}
		report_if_unnamed(names, subject);
		found_names_release(&subject->found);
	}
	map_clear(&before);
	names->forget_at = names->subjects.len + MAX_REMEMBERED;
}

static bool is_young(const struct subject *subject)
{
	return is_sought(subject) && subject->tries < YOUNG_TRIES;
}

static bool is_in_file(const struct subject *subject)
{
	return subject->in_file;
}

void names_look_up(struct names *names)
{
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);

	if (now_ns >= names->due_ns)
		search(names, now_ns);
	if (names->scan_owed && now_ns >= names->scan_allowed_ns) {
		uint64_t cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);

		scan_lists(names);
		cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
		names->scan_allowed_ns = now_ns + cpu_ns * SCAN_SHARE;
		names->scan_owed = false;
	}
	if (names->subjects.len > names->forget_at)
		forget_all_but(names, is_young);
}

/* What the last file mentioned stays: a container's files can go before its cgroup does. */
void names_begin_file(struct names *names)
{
	forget_all_but(names, is_in_file);
	map_for_each(struct subject, subject, &names->subjects)
		subject->in_file = subject->sent = false;
}

void names_finish(struct names *names)
{
	search(names, UINT64_MAX);
	scan_lists(names);
	map_for_each(struct subject, subject, &names->subjects)
		report_if_unnamed(names, subject);
}
