#include "analyze/query/functions.h"

#include <regex.h>

#include "base/vector.h"

struct percentile {
	VECTOR(double) values;
	double percent;
};

static bool is_number(sqlite3_value *value)
{
	int type = sqlite3_value_numeric_type(value);

	return type == SQLITE_INTEGER || type == SQLITE_FLOAT;
}

static void percentile_add(sqlite3_context *call, int count, sqlite3_value **arguments)
{
	struct percentile *state = sqlite3_aggregate_context(call, sizeof(*state));
	double percent = sqlite3_value_double(arguments[count - 1]);

	if (!state)
		out_of_memory();
	if (!is_number(arguments[count - 1]) || percent < 0 || percent > 100 ||
	    (state->values.len && percent != state->percent)) {
		sqlite3_result_error(call,
				     "percentile(X, P) needs one P from 0 to 100 for all rows", -1);
	} else if (is_number(arguments[0])) {
		state->percent = percent;
		vector_add(&state->values, sqlite3_value_double(arguments[0]));
	} else if (sqlite3_value_type(arguments[0]) != SQLITE_NULL) {
		sqlite3_result_error(call, "percentile(X, P) needs an X that is a number", -1);
	}
}

static int compare_doubles(const void *a, const void *b)
{
	return COMPARE(*(const double *)a, *(const double *)b);
}

static void percentile_finish(sqlite3_context *call)
{
	struct percentile *state = sqlite3_aggregate_context(call, 0);

	if (!state || !state->values.len)
		return;
	vector_sort(&state->values, compare_doubles);

	double rank = state->percent / 100 * (state->values.len - 1);
	const double *below = state->values.items + (size_t)rank;
	double beyond = rank - (size_t)rank;

	sqlite3_result_double(call, beyond ? *below + beyond * (below[1] - *below) : *below);
	vector_release(&state->values);
}

static void pattern_free(void *pattern)
{
	regfree(pattern);
	free(pattern);
}

static regex_t *pattern_new(sqlite3_context *call, const char *text)
{
	AUTO_FREE regex_t *pattern = NEW(regex_t);
	int status = regcomp(pattern, text, REG_EXTENDED | REG_NOSUB);
	char reason[128];

	if (!status)
		return TAKE(pattern);
	regerror(status, pattern, reason, sizeof(reason));

	AUTO_FREE char *message = xasprintf("cannot read the expression '%s': %s", text, reason);

	sqlite3_result_error(call, message, -1);
	return NULL;
}

/* SQLite makes regexp(PATTERN, X) of the operator. It keeps a constant pattern between rows. */
static void regexp(sqlite3_context *call, int count, sqlite3_value **arguments)
{
	const char *expression = (const char *)sqlite3_value_text(arguments[0]);
	const char *text = (const char *)sqlite3_value_text(arguments[count - 1]);
	regex_t *kept = sqlite3_get_auxdata(call, 0);
	regex_t *pattern = expression && text ? kept ?: pattern_new(call, expression) : NULL;

	if (!pattern)
		return;
	sqlite3_result_int(call, regexec(pattern, text, 0, NULL, 0) == 0);
	if (!kept)
		sqlite3_set_auxdata(call, 0, pattern, pattern_free);
}

int functions_add(sqlite3 *db, struct error *err)
{
	int flags = SQLITE_UTF8 | SQLITE_DETERMINISTIC;

	if (sqlite3_create_function(db, "regexp", 2, flags, NULL, regexp, NULL, NULL) ||
	    sqlite3_create_function(db, "percentile", 2, flags, NULL, NULL, percentile_add,
				    percentile_finish))
		return fail_sqlite(err, db);
	return 0;
}
