/* One cgroup's functions and its `why`: the text of those reports, made by another process. */
#pragma once

#include "analyze/commands/top/rows.h"

enum { NR_DETAILS = 2 };

/* All zeros is an empty one. */
struct detail {
	char *texts[NR_DETAILS]; /* printable lines; NULL until the report has run once */
	/* The rest is private. */
	pid_t pids[NR_DETAILS];
	int fds[NR_DETAILS];
};

void detail_release(struct detail *detail);

struct detail_query {
	const char *database, *cgroup;
	struct time_span window;
	bool has_wall_clock;
	int columns, rows; /* of each report */
};

/* Starts the reports, unless they are running. The old texts stay until new ones are ready. */
int detail_request(struct detail *detail, const struct detail_query *query, struct error *err);
/* Takes what has finished. Returns whether a report is still running. */
bool detail_collect(struct detail *detail);
