/* Declarations that real kernels write and the test builder does not, and malformed ones. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include "analyze/ingest/tracepoints.h"

/* Last, since its fail() macro hides our function. */
#include <cmocka.h>

struct decoded {
	struct diagnostics diagnostics;
	struct tracepoints *tracepoints;
	const struct tracepoint *tracepoint;
};

static void decode(struct decoded *decoded, const char *declaration, int size)
{
	AUTO_FREE char *format = xasprintf("name: probe\nID: 7\nformat:\n"
					   "\tfield:int common_pid;\toffset:0;\tsize:4;\n\n"
					   "\tfield:%s;\toffset:0;\tsize:%d;\tsigned:1;\n"
					   "\tfield:u8 last;\toffset:1;\tsize:1;\tsigned:0;\n\n"
					   "print fmt: \"%%d\", 1 / 0 ((((\n",
					   declaration, size);

	decoded->diagnostics = NO_DIAGNOSTICS;
	decoded->tracepoints = tracepoints_new(&decoded->diagnostics);
	tracepoints_add_format(decoded->tracepoints, "test", format, false);
	decoded->tracepoint = tracepoints_find(decoded->tracepoints, 7);
	assert_non_null(decoded->tracepoint);
	assert_string_equal(decoded->tracepoint->name, "test:probe");
}

static void release(struct decoded *decoded)
{
	tracepoints_free(decoded->tracepoints);
	diagnostics_clear(&decoded->diagnostics);
}

static void declarations_have_types(void **state __attribute__((unused)))
{
	static const struct {
		const char *declaration;
		int size, type;
		size_t value_size;
	} cases[] = {
		{ "char x", 1, TRACE_INTEGER, 1 },
		{ "const char * x", 8, TRACE_INTEGER, 8 },
		{ "const char __attribute__((user)) *const * x", 8, TRACE_INTEGER, 8 },
		{ "char x[TASK_COMM_LEN]", 16, TRACE_TEXT, 3 },
		{ "char x[1 + 1]", 2, TRACE_TEXT, 2 },
		{ "const char x[]", 0, TRACE_TEXT, 3 },
		{ "char x", 0, TRACE_TEXT, 3 },
		{ "__u8 x[sizeof(struct in6_addr)]", 16, TRACE_BLOB, 16 },
		{ "unsigned char x[4]", 4, TRACE_BLOB, 4 },
		{ "char * x[2]", 16, TRACE_BLOB, 16 },
		{ "u32 x[]", 0, TRACE_BLOB, 16 },
		{ "struct pair x", 12, TRACE_BLOB, 12 },
		{ "u8 x[17]", 17, TRACE_MISSING, 17 },
		{ "__data_loc cpumask_t x", 4, TRACE_MISSING, 0 },
	};
	static const char raw[16] = "abc";

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		SCOPED(release) struct decoded decoded;
		struct trace_value value;

		decode(&decoded, cases[i].declaration, cases[i].size);
		assert_int_equal(decoded.diagnostics.by_name.len, 0);
		assert_int_equal(decoded.tracepoint->nr_fields, 2);
		assert_string_equal(decoded.tracepoint->field_names[0], "x");
		value = tracepoint_value(decoded.tracepoint, 0, raw, sizeof(raw));
		assert_int_equal(value.type, cases[i].type);
		if (value.type != TRACE_MISSING)
			assert_int_equal(value.size, cases[i].value_size);
	}
}

static void a_malformed_field_costs_only_itself(void **state __attribute__((unused)))
{
	static const char *const declarations[] = {
		"",	    "x",	 "* x",	       "int *",		 "int x[",
		"int x]",   "int x[][]", "int \"x\"",  "int x[] y z",	 "int (x",
		"int \xff", "int x[] *", "char[] x y", "int STA_PR_FMT", "__data_loc char[] x",
	};

	for (size_t i = 0; i < ARRAY_SIZE(declarations); i++) {
		SCOPED(release) struct decoded decoded;

		decode(&decoded, declarations[i], 8);
		assert_int_equal(decoded.diagnostics.by_name.len, 1);
		assert_int_equal(decoded.tracepoint->nr_fields, 1);
		assert_int_equal(tracepoint_value(decoded.tracepoint, 0, "\1\xfe", 2).integer, 254);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(declarations_have_types),
		cmocka_unit_test(a_malformed_field_costs_only_itself),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
