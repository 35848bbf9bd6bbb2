#include "base/usage.h"

#include <getopt.h>

#include "base/text.h"

int fail_getopt(struct error *err, int result, char *const *argv, const char *command)
{
	const char *word = argv[optind - 1];

	if (result == ':')
		return fail_usage(err, "%s needs a value; see '%s --help'", word, command);
	if (optopt && !text_after(word, "--"))
		return fail_usage(err, "unknown option -%c; see '%s --help'", optopt, command);
	return fail_usage(err, "unknown or ambiguous option %s; see '%s --help'", word, command);
}
