#include "cgroup/hierarchy.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <mntent.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/file.h"
#include "base/text.h"
#include "base/vector.h"

#define DIRECTORY_FLAGS (O_RDONLY | O_DIRECTORY | O_CLOEXEC)

enum { FILEID_KERNFS = 0xfe };

/* 0 also where /proc/cgroups is missing or leaves the controller out: then no v1 mount has it. */
unsigned int hierarchy_read_number(void)
{
	AUTO_FREE char *table = file_read(AT_FDCWD, "/proc/cgroups", MAX_KERNEL_FILE, NULL);
	const char *key = "\nperf_event\t", *row = table ? strstr(table, key) : NULL;

	return row ? strtoul(row + strlen(key), NULL, 10) : 0;
}

static void consider_mount(struct hierarchy *hierarchy, const struct mntent *mount)
{
	bool v1 = hierarchy->number;
	struct statfs filesystem;
	struct stat top;

	if (!text_equal(mount->mnt_type, v1 ? "cgroup" : "cgroup2") ||
	    (v1 && !hasmntopt(mount, "perf_event")))
		return;

	AUTO_CLOSE int fd = open(mount->mnt_dir, DIRECTORY_FLAGS);

	/* A later mount may cover this one. */
	if (fd < 0 || fstat(fd, &top) < 0 || fstatfs(fd, &filesystem) < 0 ||
	    filesystem.f_type != (v1 ? CGROUP_SUPER_MAGIC : CGROUP2_SUPER_MAGIC))
		return;
	/* Ids count upwards, so an ancestor's is the smaller. */
	if (hierarchy->root_id && hierarchy->root_id <= top.st_ino)
		return;
	free(hierarchy->mount_point);
	hierarchy->mount_point = xstrdup(mount->mnt_dir);
	hierarchy->root_id = top.st_ino;
	fd = EXCHANGE(hierarchy->fd, fd);
}

struct hierarchy *hierarchy_open(struct error *err)
{
	AUTO(hierarchy_free) struct hierarchy *hierarchy = NEW(struct hierarchy);
	AUTO(fclose) FILE *mounts = fopen("/proc/self/mounts", "re");

	hierarchy->fd = -1;
	if (!mounts) {
		fail_errno(err, "cannot list the mounts in /proc/self/mounts");
		return NULL;
	}
	hierarchy->number = hierarchy_read_number();
	for (const struct mntent *mount; (mount = getmntent(mounts));)
		consider_mount(hierarchy, mount);
	if (hierarchy->fd < 0) {
		fail(err,
		     "the cgroup hierarchy with the perf_event controller is not mounted; "
		     "try 'mount -t %s none DIR'",
		     hierarchy->number ? "cgroup -o perf_event" : "cgroup2");
		return NULL;
	}

	AUTO_FREE char *boot_id =
		file_read(AT_FDCWD, "/proc/sys/kernel/random/boot_id", MAX_KERNEL_FILE, NULL);

	snprintf(hierarchy->boot_id, sizeof(hierarchy->boot_id), "%s", boot_id ? boot_id : "");
	return TAKE(hierarchy);
}

void hierarchy_free(struct hierarchy *hierarchy)
{
	if (!hierarchy)
		return;
	auto_close(&hierarchy->fd);
	free(hierarchy->mount_point);
	free(hierarchy);
}

static const char *relative(const char *path)
{
	path += strspn(path, "/");
	return *path ? path : ".";
}

const char *cgroup_path_below(const char *path, const char *top)
{
	if (text_equal(path, top))
		return "";

	const char *rest = text_equal(top, "/") ? path : text_after(path, top);

	return rest && *rest == '/' ? rest : NULL;
}

typedef VECTOR(char *) path_stack;

/* Removed meanwhile, closed to this user, or deeper than a path can say. */
static bool out_of_reach(int code)
{
	return code == ENOENT || code == ENODEV || code == EACCES || code == ENAMETOOLONG;
}

static int push_children(const struct hierarchy *hierarchy, const char *path, path_stack *pending,
			 struct error *err)
{
	int fd = openat(hierarchy->fd, relative(path), DIRECTORY_FLAGS);

	if (fd < 0)
		return out_of_reach(errno) ? 0 : fail_errno(err, "cannot list cgroup %s", path);

	AUTO(closedir) DIR *directory = fdopendir(fd);

	if (!directory)
		out_of_memory();
	for (const struct dirent *entry; (entry = readdir(directory));)
		if (entry->d_type == DT_DIR && !text_equal(entry->d_name, ".") &&
		    !text_equal(entry->d_name, ".."))
			vector_add(pending, xasprintf("%s/%s", path[1] ? path : "", entry->d_name));
	return 0;
}

int hierarchy_walk(const struct hierarchy *hierarchy, const char *top, hierarchy_visitor *visit,
		   void *context, struct error *err)
{
	SCOPED(vector_release) path_stack pending = { 0 };
	struct stat root, cgroup;
	int result = 0;

	if (fstat(hierarchy->fd, &root) < 0)
		return fail_errno(err, "cannot read the cgroup hierarchy");
	vector_add(&pending, xstrdup(top));
	while (pending.len) {
		AUTO_FREE char *path = pending.items[--pending.len];

		if (result || fstatat(hierarchy->fd, relative(path), &cgroup, 0) < 0 ||
		    cgroup.st_dev != root.st_dev)
			continue;
		result = visit(context, cgroup.st_ino, path);
		/* Most cgroups are leaves, and the link count spares listing their files. */
		if (!result && cgroup.st_nlink > 2)
			result = push_children(hierarchy, path, &pending, err);
	}
	return result;
}

uint64_t hierarchy_id_of(const struct hierarchy *hierarchy, const char *path)
{
	struct stat root, cgroup;

	if (fstat(hierarchy->fd, &root) < 0 ||
	    fstatat(hierarchy->fd, relative(path), &cgroup, 0) < 0)
		return 0;
	if (cgroup.st_dev == root.st_dev && S_ISDIR(cgroup.st_mode))
		return cgroup.st_ino;
	errno = ENOTDIR;
	return 0;
}

static int open_by_id(const struct hierarchy *hierarchy, uint64_t id)
{
	union {
		struct file_handle head;
		char room[sizeof(struct file_handle) + sizeof(id)];
	} handle = { .head = { .handle_bytes = sizeof(id), .handle_type = FILEID_KERNFS } };

	memcpy(handle.room + sizeof(handle.head), &id, sizeof(id));
	return open_by_handle_at(hierarchy->fd, &handle.head, DIRECTORY_FLAGS);
}

char *hierarchy_path_of(const struct hierarchy *hierarchy, uint64_t id)
{
	if (!hierarchy->mount_point) {
		errno = EPERM;
		return NULL;
	}

	AUTO_CLOSE int fd = open_by_id(hierarchy, id);

	if (fd < 0) {
		errno = errno == ESTALE || errno == ENOTDIR || errno == ENOENT ? ENOENT : EPERM;
		return NULL;
	}

	AUTO_FREE char *link = xasprintf("/proc/self/fd/%d", fd);
	char target[PATH_MAX] = "";
	const char *path = readlink(link, target, sizeof(target) - 1) < 0 ?
				   NULL :
				   cgroup_path_below(target, hierarchy->mount_point);

	/* A handle also opens what lies outside the mount, and then the link is no path to it. */
	if (path && hierarchy_id_of(hierarchy, path) == id)
		return xstrdup(*path ? path : "/");
	errno = ENOENT;
	return NULL;
}

struct hierarchy *hierarchy_open_true_root(const struct hierarchy *mounted)
{
	struct hierarchy whole = *mounted;

	whole.mount_point = NULL;
	whole.root_id = ROOT_CGROUP_ID;
	whole.fd = open_by_id(mounted, ROOT_CGROUP_ID);
	return whole.fd < 0 ? NULL : xmemdup(&whole, sizeof(whole));
}

char *hierarchy_path_of_process(const struct hierarchy *hierarchy, pid_t pid)
{
	AUTO_FREE char *file = xasprintf("/proc/%d/cgroup", pid);
	AUTO_FREE char *lines = file_read(AT_FDCWD, file, MAX_KERNEL_FILE, NULL);

	/* NUMBER:CONTROLLERS:PATH */
	for (char *rest = lines, *line; (line = strsep(&rest, "\n"));) {
		const char *path = strchr(line, '/');

		if (path && strtoul(line, NULL, 10) == hierarchy->number)
			return xstrdup(path);
	}
	return NULL;
}
