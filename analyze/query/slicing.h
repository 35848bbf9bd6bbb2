/* The selected time in slices, for a timeline. Long stretches without a recording get none. */
#pragma once

#include "analyze/query/filters.h"
#include "base/vector.h"

/* On the axis of selected_recordings. */
struct time_span {
	int64_t start_ns, end_ns;
};

typedef VECTOR(struct time_span) span_list;

struct slicing {
	span_list slices; /* in order, and at least one */
	int64_t width_ns; /* of all but the last before each gap */
};

/* About `count` slices, of a round width. */
int slicing_choose(struct slicing *slicing, sqlite3 *db, const struct filters *filters,
		   double count, struct error *err);
void slicing_release(struct slicing *slicing);

/* How much of the selected time was recorded. Time that several recordings cover counts once. */
int slicing_recorded_ns(sqlite3 *db, const struct filters *filters, double *ns, struct error *err);

/* The last slice that starts at or before a time, or else the first. */
int32_t slice_of(const struct slicing *slicing, int64_t axis_ns);
