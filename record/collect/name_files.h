/*
 * The files in which kubelet and the container runtimes leave names. Some of them also hold
 * secrets, so nothing but these few values is taken. Paths are resolved within the host's root.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/map.h"

#define NO_USER ((uid_t)-1)

enum name_kind { NAME_CONTAINER, NAME_POD, NAME_NAMESPACE, NAME_POD_UID, NR_NAME_KINDS };

/* Each is owned, or NULL. A name that is there is never replaced. */
struct found_names {
	char *of[NR_NAME_KINDS];
};

void found_names_release(struct found_names *names);

/* Reads the runtimes' files about one container. `user` runs it, if it is rootless. */
void name_files_read_container(int host_fd, const char *id, uid_t user, struct found_names *names);

/*
 * Each of these reads a list of all containers or pods, and fills in those that are in `wanted`,
 * a map of struct found_names * by container id or pod uid.
 */
void name_files_scan_pods(int host_fd, const struct map *wanted);
void name_files_scan_container_logs(int host_fd, const struct map *wanted);
void name_files_scan_storage(int host_fd, uid_t user, const struct map *wanted);
