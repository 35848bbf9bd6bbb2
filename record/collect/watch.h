/*
 * The table of processes in the collector. Records are gathered, and acted on at the end of their
 * round, when it is known which addresses were sampled. A process is forgotten soon after it is
 * gone.
 */
#pragma once

#include "cgroup/hierarchy.h"
#include "perfdata/sideband.h"
#include "record/collect/keeper.h"
#include "record/collect/outlet.h"

/* `hierarchy` and `keeper` may be NULL. A sample of a sleep can come `interval_ns` late. */
struct watch *watch_new(const struct hierarchy *hierarchy, struct keeper *keeper,
			struct outlet *outlet, uint64_t interval_ns);

/* Each time is that of the record. */
void watch_mapped(struct watch *watch, const struct mmap_record *record, uint64_t time_ns);
void watch_forked(struct watch *watch, const struct task_record *task, uint64_t time_ns);
/* It was there before, and its mappings follow. */
void watch_described(struct watch *watch, const struct task_record *task, uint64_t time_ns);
void watch_executed(struct watch *watch, pid_t pid, uint64_t time_ns);
void watch_sampled(struct watch *watch, pid_t pid, uint64_t cgroup_id);
void watch_address(struct watch *watch, pid_t pid, uint64_t address);

/* The time is the recorder's, which we may be far behind. */
void watch_end_round(struct watch *watch, uint64_t round_ns);
/* Does a few milliseconds of the reading that rounds have asked for. False if none was left. */
bool watch_work(struct watch *watch);
/* Sends the notes that are ready. */
void watch_settle(struct watch *watch);

/* A file ends with a last look, the work that follows from it, and watch_end_file(). */
void watch_look_at_all(struct watch *watch, bool is_last_file);
void watch_end_file(struct watch *watch);
void watch_begin_file(struct watch *watch, uint64_t start_ns);
