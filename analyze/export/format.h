/* A format of `cganalyze export`: one function, listed in the table of commands/export.c. */
#pragma once

#include "analyze/query/filters.h"

struct export_request {
	sqlite3 *db; /* in a read transaction */
	struct filters *filters; /* checked against db */
	FILE *out; /* the command looks for write errors at the end */
	bool root_paths; /* folded: --paths */
	bool count_samples; /* folded: --samples */
	bool compares; /* html: --before and --after */
	struct time_window before, after;
};

typedef int export_function(const struct export_request *request, struct error *err);

export_function export_html, export_folded, export_pprof, export_script, export_clickhouse;
