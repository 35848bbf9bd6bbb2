#include "record/collect/name_files.h"

#include <dirent.h>
#include <json-c/json.h>
#include <limits.h>
#include <pwd.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "elf/confined.h"

enum { MAX_JSON_SIZE = 64 << 20, MAX_NAME_LEN = 255, MIN_ID_DIGITS = 12 };

DEFINE_AUTO(struct json_object *, json_object_put)

enum base { HOST, DOCKER_DATA, USER_HOME, USER_RUN };

/* The file is BASE/directory/ID/file. In a directory, "*" stands for each name there. */
static const struct place {
	enum base base;
	const char *directory, *file;
} configurations[] = {
	{ HOST, "run/containerd/io.containerd.runtime.v2.task/*", "config.json" },
	{ HOST, "run/k3s/containerd/io.containerd.runtime.v2.task/*", "config.json" },
	{ HOST, "run/k0s/containerd/io.containerd.runtime.v2.task/*", "config.json" },
	{ HOST, "var/snap/microk8s/common/run/containerd/io.containerd.runtime.v2.task/*",
	  "config.json" },
	{ HOST, "run/containers/storage/*", "userdata/config.json" },
	{ HOST, "var/lib/containers/storage/*", "userdata/config.json" },
	{ HOST, "run/crun", "config.json" },
	{ HOST, "var/lib/docker/containers", "config.v2.json" },
	{ HOST, "var/snap/docker/common/var-lib-docker/containers", "config.v2.json" },
	{ DOCKER_DATA, "containers", "config.v2.json" },
	{ USER_HOME, ".local/share/docker/containers", "config.v2.json" },
	{ USER_RUN, "crun", "config.json" },
}, storage_lists[] = { /* Podman's and CRI-O's; these have no ID */
	{ HOST, "var/lib/containers/storage/*", "containers.json" },
	{ HOST, "var/lib/containers/storage/*", "volatile-containers.json" },
	{ HOST, "run/containers/storage/*", "volatile-containers.json" },
	{ USER_HOME, ".local/share/containers/storage/*", "containers.json" },
	{ USER_HOME, ".local/share/containers/storage/*", "volatile-containers.json" },
	{ USER_RUN, "containers/*", "volatile-containers.json" },
};

/* Of OCI annotations and Docker labels. The first that is there wins. */
static const struct {
	const char *key;
	enum name_kind kind;
} name_keys[] = {
	{ "io.kubernetes.cri.container-name", NAME_CONTAINER },
	{ "io.kubernetes.cri.sandbox-name", NAME_POD },
	{ "io.kubernetes.cri.sandbox-namespace", NAME_NAMESPACE },
	{ "io.kubernetes.cri.sandbox-uid", NAME_POD_UID },
	{ "io.kubernetes.container.name", NAME_CONTAINER },
	{ "io.kubernetes.pod.name", NAME_POD },
	{ "io.kubernetes.pod.namespace", NAME_NAMESPACE },
	{ "io.kubernetes.pod.uid", NAME_POD_UID },
	{ "com.amazonaws.ecs.container-name", NAME_CONTAINER },
	{ "com.amazonaws.ecs.task-definition-family", NAME_POD },
	{ "com.hashicorp.nomad.task_name", NAME_CONTAINER },
	{ "com.hashicorp.nomad.job_name", NAME_POD },
	{ "com.hashicorp.nomad.namespace", NAME_NAMESPACE },
	{ "com.hashicorp.nomad.alloc_id", NAME_POD_UID },
	{ "nerdctl/name", NAME_CONTAINER },
};

void found_names_release(struct found_names *names)
{
	for (int kind = 0; kind < NR_NAME_KINDS; kind++)
		free(TAKE(names->of[kind]));
}

static void offer(struct found_names *names, enum name_kind kind, const char *name)
{
	if (!names->of[kind] && name && *name && strlen(name) <= MAX_NAME_LEN)
		names->of[kind] = xstrdup(name);
}

/* Cuts a text at its underscores, which no Kubernetes name has. False if the count is another. */
static bool split(char *text, char **fields, size_t count)
{
	for (size_t i = 0; i < count; i++)
		fields[i] = strsep(&text, "_");
	return fields[count - 1] && !text;
}

/* For Kubernetes, CRI-O and Docker call a container k8s_CONTAINER_POD_NAMESPACE_UID_ATTEMPT. */
static void offer_runtime_name(struct found_names *names, const char *name)
{
	if (!name)
		return;
	name += *name == '/';

	AUTO_FREE char *copy = xstrdup(name);
	char *fields[2 + NR_NAME_KINDS];

	if (split(copy, fields, ARRAY_SIZE(fields)) && text_equal(fields[0], "k8s"))
		for (int kind = 0; kind < NR_NAME_KINDS; kind++)
			offer(names, kind, fields[1 + kind]);
	offer(names, NAME_CONTAINER, name);
}

/* NULL also for a file that its runtime is still writing. */
static struct json_object *read_json(int host_fd, const char *path)
{
	AUTO_CLOSE int fd = confined_open(host_fd, path);
	AUTO_FREE char *text = fd < 0 ? NULL : file_read_fd(fd, MAX_JSON_SIZE, NULL);

	/* Docker accepts a daemon.json that an editor has given a byte order mark. */
	return text ? json_tokener_parse(text_after(text, "\xef\xbb\xbf") ?: text) : NULL;
}

static struct json_object *member(const struct json_object *object, const char *key)
{
	return json_object_object_get(object, key);
}

/* json-c would turn any other value, secrets and all, into text. */
static const char *text_of(struct json_object *value)
{
	return json_object_is_type(value, json_type_string) ? json_object_get_string(value) : NULL;
}

static size_t length_of(const struct json_object *value)
{
	return json_object_is_type(value, json_type_array) ? json_object_array_length(value) : 0;
}

static DIR *open_directory(int host_fd, const char *path)
{
	int fd = confined_open_directory(host_fd, path);

	return fd < 0 ? NULL : fdopendir(fd);
}

static char *next_name(DIR *directory)
{
	for (struct dirent *entry; directory && (entry = readdir(directory));)
		if (*entry->d_name != '.')
			return entry->d_name;
	return NULL;
}

static char *home_of(int host_fd, uid_t user)
{
	int fd = confined_open(host_fd, "etc/passwd");
	AUTO(fclose) FILE *users = fd < 0 ? NULL : fdopen(fd, "r");

	for (const struct passwd *entry; users && (entry = fgetpwent(users));)
		if (entry->pw_uid == user)
			return xstrdup(entry->pw_dir);
	return NULL;
}

static char *docker_data_root(int host_fd)
{
	AUTO(json_object_put)
	struct json_object *settings = read_json(host_fd, "etc/docker/daemon.json");
	const char *root = text_of(member(settings, "data-root"));

	return root ? xstrdup(root) : NULL;
}

/* A user's files are believed only about containers in that user's cgroups. */
static char *base_path(int host_fd, enum base base, uid_t user)
{
	if (base == HOST)
		return xstrdup("");
	if (base == DOCKER_DATA)
		return docker_data_root(host_fd);
	if (user == NO_USER)
		return NULL;
	return base == USER_HOME ? home_of(host_fd, user) : xasprintf("run/user/%u", user);
}

/* The first file there is at a place, or NULL. */
static struct json_object *read_place(int host_fd, const struct place *place, uid_t user,
				      const char *id)
{
	AUTO_FREE char *base = base_path(host_fd, place->base, user);

	if (!base)
		return NULL;

	AUTO_FREE char *top = xasprintf("%s/%s", base, place->directory);
	bool any = strchr(place->directory, '*');

	if (any)
		*strrchr(top, '/') = '\0';

	AUTO(closedir) DIR *directory = any ? open_directory(host_fd, top) : NULL;

	for (const char *name = any ? next_name(directory) : ""; name;
	     name = next_name(directory)) {
		AUTO_FREE char *path = xasprintf("%s/%s/%s/%s", top, name, id, place->file);
		struct json_object *json = read_json(host_fd, path);

		if (json)
			return json;
	}
	return NULL;
}

static void take_configuration(const struct json_object *config, struct found_names *names)
{
	const struct json_object *labels =
		member(config, "annotations") ?: member(member(config, "Config"), "Labels");

	for (size_t i = 0; i < ARRAY_SIZE(name_keys); i++)
		offer(names, name_keys[i].kind, text_of(member(labels, name_keys[i].key)));
	if (text_equal(text_of(member(labels, "io.kubernetes.cri.container-type")), "sandbox"))
		offer(names, NAME_CONTAINER, "POD"); /* as the other runtimes call it */
	offer_runtime_name(names, text_of(member(config, "Name")));
}

void name_files_read_container(int host_fd, const char *id, uid_t user, struct found_names *names)
{
	for (size_t i = 0; i < ARRAY_SIZE(configurations) && !names->of[NAME_CONTAINER]; i++) {
		AUTO(json_object_put)
		struct json_object *config = read_place(host_fd, &configurations[i], user, id);

		take_configuration(config, names);
	}
}

static struct found_names *find(const struct map *wanted, const char *key)
{
	struct found_names **slot = key ? map_find(wanted, key, strlen(key)) : NULL;

	return slot ? *slot : NULL;
}

void name_files_scan_storage(int host_fd, uid_t user, const struct map *wanted)
{
	for (size_t i = 0; i < ARRAY_SIZE(storage_lists); i++) {
		if ((storage_lists[i].base == HOST) != (user == NO_USER))
			continue;

		AUTO(json_object_put)
		struct json_object *list = read_place(host_fd, &storage_lists[i], user, "");

		for (size_t n = 0; n < length_of(list); n++) {
			const struct json_object *entry = json_object_array_get_idx(list, n);
			const struct json_object *aliases = member(entry, "names");
			struct found_names *names = find(wanted, text_of(member(entry, "id")));

			if (names && length_of(aliases))
				offer_runtime_name(names,
						   text_of(json_object_array_get_idx(aliases, 0)));
		}
	}
}

/* NAMESPACE_POD_UID */
void name_files_scan_pods(int host_fd, const struct map *wanted)
{
	AUTO(closedir) DIR *directory = open_directory(host_fd, "var/log/pods");

	for (char *name, *fields[3]; (name = next_name(directory));) {
		struct found_names *names = split(name, fields, 3) ? find(wanted, fields[2]) : NULL;

		if (names) {
			offer(names, NAME_NAMESPACE, fields[0]);
			offer(names, NAME_POD, fields[1]);
		}
	}
}

static struct found_names *find_by_prefix(const struct map *wanted, const char *prefix)
{
	map_for_each(struct found_names *, slot, wanted)
		if (text_after(map_key(wanted, slot), prefix))
			return *slot;
	return NULL;
}

/* POD_NAMESPACE_CONTAINER-ID.log, with the id cut short where the name would be too long. */
void name_files_scan_container_logs(int host_fd, const struct map *wanted)
{
	AUTO(closedir) DIR *directory = open_directory(host_fd, "var/log/containers");

	for (char *name, *fields[3]; (name = next_name(directory));) {
		bool may_be_cut = strlen(name) == NAME_MAX;
		char *id = split(name, fields, 3) ? strrchr(fields[2], '-') : NULL;

		if (!id)
			continue;
		*id++ = '\0';
		*strchrnul(id, '.') = '\0';

		struct found_names *names = find(wanted, id);

		if (!names && may_be_cut && strlen(id) >= MIN_ID_DIGITS)
			names = find_by_prefix(wanted, id);
		if (names) {
			offer(names, NAME_POD, fields[0]);
			offer(names, NAME_NAMESPACE, fields[1]);
			offer(names, NAME_CONTAINER, fields[2]);
		}
	}
}
