#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"

static void __attribute__((format(printf, 3, 0)))
set_message(struct error *err, const char *cause, const char *format, va_list args)
{
	AUTO_FREE char *head = xvasprintf(format, args);
	AUTO_FREE char *whole = xasprintf("%s%s%s", head, *cause ? ": " : "", cause);
	size_t len = strlen(whole), half = sizeof(err->message) / 2 - 4;

	/* What makes a message long is a path in its middle; the remedy is at its end. */
	if (len < sizeof(err->message))
		memcpy(err->message, whole, len + 1);
	else
		snprintf(err->message, sizeof(err->message), "%.*s...%.*s", (int)half, whole,
			 (int)half, whole + len - half);
}

int fail(struct error *err, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	set_message(err, "", format, args);
	va_end(args);
	err->code = 0;
	err->usage = false;
	return -1;
}

int fail_usage(struct error *err, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	set_message(err, "", format, args);
	va_end(args);
	err->code = 0;
	err->usage = true;
	return -1;
}

int fail_errno(struct error *err, const char *format, ...)
{
	va_list args;

	err->code = errno;
	err->usage = false;
	va_start(args, format);
	set_message(err, strerror(err->code), format, args);
	va_end(args);
	return -1;
}

int fail_within(struct error *err, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	set_message(err, err->message, format, args);
	va_end(args);
	return -1;
}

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
