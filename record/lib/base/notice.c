/* The part of error.h that prints. It is apart because it needs the modules that report errors. */
#include <errno.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"

void notice(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	AUTO_FREE char *message = xvasprintf(format, args);
	va_end(args);

	AUTO_FREE char *line = text_printable(message, strlen(message));

	fprintf(stderr, "%s: %s\n", program_invocation_short_name, line);
}

int error_report(const struct error *err)
{
	notice("%s", err->message);
	return err->usage ? EXIT_USAGE : EXIT_FAILURE;
}
