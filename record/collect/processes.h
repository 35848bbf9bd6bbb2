/*
 * Which process maps what, so that a sample saves all the code that its call chain can run through.
 *
 * The records of one round come from several CPUs in no order, so they are gathered first and acted
 * on at the round's end. A process is forgotten soon after it is gone.
 */
#pragma once

#include "cgroupfs/hierarchy.h"
#include "perfdata/sideband.h"
#include "record/collect/channel.h"
#include "record/collect/keeper.h"

struct processes;

/* `hierarchy` and `keeper` may be NULL. */
struct processes *processes_new(const struct hierarchy *hierarchy, struct keeper *keeper,
				struct channel *channel, struct diagnostics *diagnostics);

void processes_mapped(struct processes *processes, const struct mmap_record *record);
void processes_forked(struct processes *processes, pid_t pid, pid_t parent_pid);
void processes_executed(struct processes *processes, pid_t pid);
void processes_sampled(struct processes *processes, pid_t pid, uint64_t cgroup_id);

/* The time is the recorder's, which we may be far behind. */
void processes_end_round(struct processes *processes, uint64_t round_ns);
void processes_begin_file(struct processes *processes);
void processes_finish(struct processes *processes);
