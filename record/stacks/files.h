/*
 * The files that processes have mapped as code, and their tables of rules. A table is fetched when
 * a stack first needs it, and dropped when none has for a while. Equal tables are kept once.
 */
#pragma once

#include "record/stacks/fetcher.h"
#include "unwind/walk.h"

struct code_file {
	struct mmap_record mapping; /* the latest; it owns the path */
	uint64_t mapped_unix_ns;
	unsigned int users; /* mappings and waiting stacks */
	pid_t first_pid; /* the process whose mapping it was made for */

	/* The reader thread uses these three too. */
	const struct rule_table *table;
	bool has_failed, was_used;

	/* The rest is private. */
	struct digest key;
	bool is_listed, is_fetched, was_reported;
	unsigned int nr_failures;
	uint64_t used_ns, retry_ns;
	pid_t failed_pid;
};

struct code_files {
	struct fetcher fetcher;
	struct diagnostics *diagnostics;
	VECTOR(struct code_file *) all;
	struct map by_key; /* of struct code_file * */
	VECTOR(struct shared_table) tables;
	size_t table_bytes;
};

void code_files_init(struct code_files *files, int epoll_fd, struct diagnostics *diagnostics);
void code_files_release(struct code_files *files);

/* The file that the last mapping with this path and this build id or inode had, or NULL. */
struct code_file *code_files_find(const struct code_files *files,
				  const struct mmap_record *mapping);
/* Takes the place of that one for later look-ups. */
struct code_file *code_files_add(struct code_files *files, const struct mmap_record *mapping);
/* Tells where the file can be found. */
void code_file_mapped(struct code_file *file, const struct mmap_record *mapping, uint64_t unix_ns);

/* Any thread may ask. */
struct code code_file_at(struct code_file *file, uint64_t offset);

/* Lets a file that was not found be sought again, if this process or this time gives hope. */
bool code_file_revive(struct code_file *file, pid_t pid, uint64_t now_ns);
/* Asks for the table unless that is done or has to wait. pids[0] maps it; the rest are near it. */
void code_files_fetch(struct code_files *files, struct code_file *file, const pid_t *pids,
		      size_t nr_pids, uint64_t now_ns);
/* Returns whether a file has just been missed, and not yet often. */
bool code_files_receive(struct code_files *files, uint64_t now_ns);

/* No other thread may be using a table. */
void code_files_sweep(struct code_files *files, uint64_t now_ns);
