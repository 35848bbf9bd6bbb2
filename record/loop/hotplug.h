/*
 * Starts recording on CPUs that come online. When a CPU goes offline, the kernel ends all events
 * that are bound to it alone, and they stay dead when it is back. Events on tasks and the rings
 * survive.
 *
 * A CPU can go and return between two looks. So each is known by the inode of its topology folder
 * in sysfs, which is made anew every time.
 */
#pragma once

#include "record/loop/round.h"

struct hotplug {
	struct round *round;
	struct file_description *description;
	struct map id_aliases; /* for the description */

	VECTOR(uint64_t) generations; /* by CPU: that inode, or 0 if it has not been online */
	int uevents_fd; /* the kernel's count of changes to devices */
	uint64_t nr_uevents;
	uint64_t checked_ns, looked_ns;
};

#define NO_HOTPLUG ((struct hotplug){ .uevents_fd = -1 })

/* Call it before any event is opened. */
void hotplug_init(struct hotplug *hotplug, struct round *round,
		  struct file_description *description);
void hotplug_release(struct hotplug *hotplug);

/* For each round. While no device changes, it costs one read in 25 ms at most. */
void hotplug_check(struct hotplug *hotplug, uint64_t now_ns);
