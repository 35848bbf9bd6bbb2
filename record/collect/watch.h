/*
 * Which process maps what, so that a sample saves all the code that its call chain can run through.
 *
 * Records are gathered, and acted on at the end of their round, when it is known who was sampled.
 * A process is forgotten soon after it is gone.
 */
#pragma once

#include "cgroupfs/hierarchy.h"
#include "perfdata/sideband.h"
#include "record/collect/channel.h"
#include "record/collect/keeper.h"

struct watch;

/* `hierarchy` and `keeper` may be NULL. */
struct watch *watch_new(const struct hierarchy *hierarchy, struct keeper *keeper,
			struct channel *channel, struct diagnostics *diagnostics);

void watch_mapped(struct watch *watch, const struct mmap_record *record);
void watch_forked(struct watch *watch, pid_t pid, pid_t parent_pid);
/* It was there before, and its mappings follow. */
void watch_described(struct watch *watch, pid_t pid, pid_t parent_pid);
void watch_executed(struct watch *watch, pid_t pid);
void watch_sampled(struct watch *watch, pid_t pid, uint64_t cgroup_id);

/* The time is the recorder's, which we may be far behind. */
void watch_end_round(struct watch *watch, uint64_t round_ns);
void watch_begin_file(struct watch *watch);
void watch_finish(struct watch *watch);
