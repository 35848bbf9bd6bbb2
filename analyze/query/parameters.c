#include "analyze/query/parameters.h"

#include <errno.h>
#include <inttypes.h>

#include "base/memory.h"
#include "base/text.h"

#define DIGITS "0123456789"

void parameters_release(struct parameters *parameters)
{
	map_for_each(struct parameter, parameter, &parameters->by_name)
		free(parameter->text);
	map_clear(&parameters->by_name);
}

static void set(struct parameters *parameters, const char *name, struct parameter value)
{
	struct parameter *parameter = map_get(&parameters->by_name, name, strlen(name), NULL);

	free(parameter->text);
	*parameter = value;
}

struct parameters parameters_copy(const struct parameters *parameters)
{
	struct parameters copy = NO_PARAMETERS;

	map_for_each(struct parameter, value, &parameters->by_name)
		set(&copy, map_key(&parameters->by_name, value),
		    (struct parameter){ value->type, value->integer, xstrdup(value->text) });
	return copy;
}

void parameters_set_text(struct parameters *parameters, const char *name, const char *text)
{
	set(parameters, name, (struct parameter){ SQLITE_TEXT, .text = xstrdup(text) });
}

void parameters_set_integer(struct parameters *parameters, const char *name, int64_t integer)
{
	set(parameters, name,
	    (struct parameter){ SQLITE_INTEGER, integer, xasprintf("%" PRId64, integer) });
}

/* Leading zeros and exponents are left as text: they are more often the start of a hash. */
static struct parameter value_of(const char *text)
{
	const char *digits = text + (*text == '-'), *rest = digits + strspn(digits, DIGITS);
	bool is_number = rest > digits && (*digits != '0' || rest == digits + 1);
	size_t len = strlen(text);

	if (is_number && *rest == '.' && rest[1] && !rest[1 + strspn(rest + 1, DIGITS)])
		return (struct parameter){ SQLITE_FLOAT, .text = xstrdup(text) };
	if (is_number && !*rest) {
		errno = 0;

		int64_t integer = strtoll(text, NULL, 10);

		if (!errno)
			return (struct parameter){ SQLITE_INTEGER, integer, xstrdup(text) };
	}
	if (len >= 2 && text[0] == '\'' && text[len - 1] == '\'')
		return (struct parameter){ SQLITE_TEXT, .text = xstrndup(text + 1, len - 2) };
	return (struct parameter){ SQLITE_TEXT, .text = xstrdup(text) };
}

int parameters_parse(struct parameters *parameters, const char *assignment, struct error *err)
{
	const char *start = assignment + strspn(assignment, " :@$"), *equals = strchr(start, '=');

	if (!equals || equals == start)
		return fail_usage(err, "--param takes NAME=VALUE, not '%s'", assignment);

	AUTO_FREE char *name = xstrndup(start, strcspn(start, " ="));

	set(parameters, name, value_of(equals + 1));
	return 0;
}

const struct parameter *parameters_find(const struct parameters *parameters, const char *name)
{
	return map_find(&parameters->by_name, name, strlen(name));
}

void parameters_bind(const struct parameters *parameters, sqlite3_stmt *statement)
{
	for (int i = 1; i <= sqlite3_bind_parameter_count(statement); i++) {
		const char *name = sqlite3_bind_parameter_name(statement, i);
		const struct parameter *value = name ? parameters_find(parameters, name + 1) : NULL;

		if (!value)
			continue;
		if (value->type == SQLITE_INTEGER)
			sqlite3_bind_int64(statement, i, value->integer);
		else if (value->type == SQLITE_FLOAT)
			sqlite3_bind_double(statement, i, strtod(value->text, NULL));
		else if (sqlite3_bind_text(statement, i, value->text, -1, SQLITE_TRANSIENT))
			out_of_memory();
	}
}

char *parameter_literal(const struct parameter *value)
{
	if (value->type != SQLITE_TEXT)
		return xstrdup(value->text);

	size_t len = strlen(value->text), size = 2 * len + sizeof("''");
	AUTO_FREE char *printable = text_printable(value->text, len);
	AUTO_FREE char *literal = xcalloc(size, 1);

	if (text_equal(printable, value->text)) {
		sqlite3_snprintf(size, literal, "%Q", value->text);
		return TAKE(literal);
	}
	text_hex(literal, value->text, len);
	return xasprintf("cast(x'%s' AS TEXT)", literal);
}
