#include "analyze/query/slicing.h"

#include <sys/param.h>

#include "base/clock.h"

/* A gap is left out if it is one of the longest, and longer than this part of the recorded time. */
enum { MOST_GAPS = 40, GAP_FRACTION = 20 };

/* Joins the spans, which are in order, that have at most `gap_ns` between them. */
static void join(span_list *spans, int64_t gap_ns)
{
	struct time_span *last = spans->items;

	vector_for_each(span, spans) {
		if ((double)span->start_ns - last->end_ns <= gap_ns)
			last->end_ns = MAX(last->end_ns, span->end_ns);
		else
			*++last = *span;
	}
	spans->len = last + 1 - spans->items;
}

static double length_of(const span_list *spans)
{
	double sum = 0;

	vector_for_each(span, spans)
		sum += span->end_ns - span->start_ns;
	return sum;
}

/* The least of 1, 2, 5, 10, 20... microseconds that is no less than `ns`. */
static int64_t round_width(double ns)
{
	int64_t power = NSEC_PER_USEC;

	while (ns > 5.0 * power)
		power *= 10;
	return ns <= power ? power : ns <= 2.0 * power ? 2 * power : 5 * power;
}

/* The selected time that a recording covers, in order and without overlaps. */
static int read_spans(span_list *spans, sqlite3 *db, const struct filters *filters,
		      struct error *err)
{
	/* A damaged file can have any times. Within 2^61, no sum below overflows. */
	AUTO(sqlite3_finalize)
	sqlite3_stmt *rows = filters_prepare(
		filters, db,
		"SELECT max(-(1 << 61), min(offset_ns + first_ns, 1 << 61)), min(span_ns, 1 << 61) "
		"FROM selected_recordings WHERE span_ns > 0 ORDER BY 1",
		err);
	int status = -1;

	while (rows && (status = database_step(rows, err)) > 0) {
		int64_t start_ns = sqlite3_column_int64(rows, 0);

		vector_add(spans, (struct time_span){ start_ns,
						      start_ns + sqlite3_column_int64(rows, 1) });
	}
	if (spans->len)
		join(spans, 0);
	return status;
}

int slicing_recorded_ns(sqlite3 *db, const struct filters *filters, double *ns, struct error *err)
{
	SCOPED(vector_release) span_list spans = { 0 };
	int status = read_spans(&spans, db, filters, err);

	*ns = length_of(&spans);
	return status;
}

int slicing_choose(struct slicing *slicing, sqlite3 *db, const struct filters *filters,
		   double count, struct error *err)
{
	SCOPED(vector_release) span_list spans = { 0 };

	if (read_spans(&spans, db, filters, err) < 0)
		return -1;
	if (!spans.len)
		vector_add(&spans, (struct time_span){ 0, 1 });

	int64_t gap_ns = length_of(&spans) / GAP_FRACTION + 1;

	for (join(&spans, gap_ns); spans.len > MOST_GAPS; join(&spans, gap_ns))
		gap_ns *= 2;
	slicing->width_ns = round_width(length_of(&spans) / count);
	vector_for_each(span, &spans) {
		int64_t at = span->start_ns;

		do
			vector_add(&slicing->slices,
				   (struct time_span){ at, at + slicing->width_ns });
		while ((at += slicing->width_ns) + slicing->width_ns / 2 < span->end_ns);
		slicing->slices.items[slicing->slices.len - 1].end_ns = span->end_ns;
	}
	return 0;
}

void slicing_release(struct slicing *slicing)
{
	vector_release(&slicing->slices);
}

int32_t slice_of(const struct slicing *slicing, int64_t axis_ns)
{
	int32_t low = 0, high = slicing->slices.len;

	while (high - low > 1) {
		int32_t middle = (low + high) / 2;

		if (slicing->slices.items[middle].start_ns <= axis_ns)
			low = middle;
		else
			high = middle;
	}
	return low;
}
