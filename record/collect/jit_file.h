/*
 * The file in which a JIT compiler names its code: /tmp/perf-PID.map, with /tmp and PID as the
 * process sees them, or a jitdump. A map may appear late, grow, be written anew, and go with its
 * container, so its directory is held open and it is followed as `tail -F` would.
 *
 * Its lines have no times. But each look notes how far the file has grown, and so dates them.
 */
#pragma once

#include "record/collect/outlet.h"

/* The bytes up to `end` were written between two times. */
struct stretch {
	uint64_t end, after_ns, by_ns;
};

struct map_state {
	uint64_t size, tail; /* see jit_map_tail() */
	uint64_t written_unix_ns, by_ns;
};

struct jit_file {
	int fd; /* -1 while there is none */
	bool is_dump;
	char *path; /* of the map */
	uint64_t edition; /* it changes when the file is written anew; see jit_file_look() */
	uint64_t start; /* what lies before this is an earlier process's */
	bool may_lack_lines; /* or may be this one's */
	VECTOR(struct stretch) stretches; /* that are yet to be read; the reader removes them */
	struct map_state now;
	uint64_t looked_ns;
	struct suspect suspect;
	uint64_t born_ns;
	/* The rest is private. */
	pid_t pid, inner_pid;
	uid_t uid;
	int directory_fd, dump_fd;
	uint64_t started_ns; /* as in struct procfs_thread */
	bool follows_jit, is_snapshot, is_buffered, was_refused;
	uint64_t snapshot_ns;
	struct map_state before;
};

/*
 * NULL if the process is gone, or out of reach. `born_ns` is 0 if unknown. `follows_jit`: the
 * process that had the pid before it, or that it was before an exec, had JIT code.
 */
struct jit_file *jit_file_open(struct outlet *outlet, pid_t pid, uint64_t mounts, uint64_t born_ns,
			       bool follows_jit);
void jit_file_free(struct jit_file *file);

/* Takes over the descriptor of a mapped jitdump. It counts if it is the process's own. */
void jit_file_offer_dump(struct jit_file *file, int fd, const char *path);

/*
 * `spent` has, by inode, the struct map_state at which earlier processes left their maps. The
 * edition plus an offset is higher for each later line, also after the collector is started again.
 */
void jit_file_look(struct jit_file *file, struct outlet *outlet, const struct map *spent);
/* Whether the map was made anew after the process had ended. */
bool jit_file_is_successors(const struct jit_file *file, uint64_t ended_ns);
/* The process has ended, by this time at the latest: adds its map to `spent`. */
void jit_file_spend(const struct jit_file *file, struct map *spent, uint64_t ended_ns);
