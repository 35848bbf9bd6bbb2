/*
 * The table of processes: read from /proc once, then kept up to date by the side-band.
 *
 * It lets a file describe a process at any later moment, even one that has just died. So each file
 * of a series stands alone, and a recording of cgroups describes only the processes that it
 * sampled, yet has the mappings that they made before they moved in.
 */
#pragma once

#include "record/session/session.h"

struct processes {
	struct session *session;
	struct map by_pid; /* of struct process */
	uint64_t round;
	bool proc_is_ours, has_scanned;
};

void processes_init(struct processes *processes, struct session *session);
void processes_release(struct processes *processes);

/* Reads /proc: at the start, and again after side-band was lost. */
void processes_scan(struct processes *processes);
/* Describes the live processes that a file should have. Time 0 is for a new file. */
void processes_describe(struct processes *processes, uint64_t time_ns);

/* A round: first whose samples it has, then its side-band in time order, then the end. */
void processes_sampled(struct processes *processes, uint32_t pid);
void processes_apply(struct processes *processes, const struct perf_event_header *record,
		     uint64_t time_ns);
/* For each that was sampled: reads it from /proc if the side-band has said nothing of it. */
void processes_look_up(struct processes *processes, uint32_t pid);
void processes_end_round(struct processes *processes);

void processes_forget(struct processes *processes, uint64_t ended_before_ns);
