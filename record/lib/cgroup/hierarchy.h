/*
 * The cgroup hierarchy that holds the perf_event controller, whose ids are the ones in samples:
 * v2, unless a v1 mount has claimed the controller.
 *
 * Paths here start with "/" and are relative to the top of the mount that was found. That is the
 * hierarchy's true root if root_id is ROOT_CGROUP_ID; in a container it is some cgroup below it.
 */
#pragma once

#include <stdint.h>

#include "base/memory.h"

enum { ROOT_CGROUP_ID = 1, BOOT_ID_SIZE = 37 };

struct hierarchy {
	char *mount_point;
	int fd; /* of the mount point, open for reading */
	unsigned int number; /* as in /proc/cgroups: 0 for v2 */
	uint64_t root_id; /* of the mount point */
	char boot_id[BOOT_ID_SIZE]; /* ids mean something only with this and `number` */
};

/* Its `number`, which the ids depend on also where it is not mounted. */
unsigned int hierarchy_read_number(void);

/* Of several mounts, takes the one that shows the most. */
struct hierarchy *hierarchy_open(struct error *err);
void hierarchy_free(struct hierarchy *hierarchy);
DEFINE_AUTO(struct hierarchy *, hierarchy_free)

/* Returns 0 to go on. Any other value ends the walk, which returns it. */
typedef int hierarchy_visitor(void *context, uint64_t id, const char *path);

/* Visits `top` and all below it, parents first, and skips what vanishes meanwhile. */
int hierarchy_walk(const struct hierarchy *hierarchy, const char *top, hierarchy_visitor *visit,
		   void *context, struct error *err);

/*
 * The path of a live cgroup, by file handle; the caller frees it. NULL with errno ENOENT if no such
 * cgroup lives under the mount, or with EPERM if handles are forbidden, so that only a walk can
 * tell.
 */
char *hierarchy_path_of(const struct hierarchy *hierarchy, uint64_t id);

/* The id of a live cgroup, or 0 with errno set. */
uint64_t hierarchy_id_of(const struct hierarchy *hierarchy, const char *path);

/*
 * For a mount that shows only a subtree: the same hierarchy from its true root, which a handle
 * reaches. It has no mount_point, and only a walk can name its cgroups. NULL if that is forbidden.
 */
struct hierarchy *hierarchy_open_true_root(const struct hierarchy *mounted);

/* A process's cgroup, as seen from the caller's cgroup namespace, or NULL. The caller frees it. */
char *hierarchy_path_of_process(const struct hierarchy *hierarchy, pid_t pid);

/* What follows `top` in a path that is `top` ("") or lies below it ("/..."); else NULL. */
const char *cgroup_path_below(const char *path, const char *top);
