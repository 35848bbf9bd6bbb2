/*
 * Shortcuts: C functions that fill the table of a selection, in place of its INSERT.
 *
 * SQLite sorts every row to group it, and parses text to walk a stack. For the few selections
 * that do this with millions of rows, a hash map and stacks in memory are 10 to 50 times faster.
 * The SQL remains the definition: it is what --show-sql prints for a stock sqlite3, and the tests
 * compare the two. A shortcut may read only those selections that its INSERT reads.
 */
#pragma once

#include "analyze/store/database.h"

typedef int shortcut(sqlite3 *db, struct error *err);

/* Each has the name of its selection. */
shortcut fill_adjacent_functions, fill_call_nodes, fill_framed_stacks, fill_function_totals;
shortcut fill_line_functions, fill_line_series, fill_sample_totals;
shortcut fill_counter_totals, fill_wait_totals, fill_edge_contexts, fill_edge_sums;
