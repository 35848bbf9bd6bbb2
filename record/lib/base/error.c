#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void __attribute__((format(printf, 3, 0)))
set_message(struct error *err, const char *cause, const char *format, va_list args)
{
	char *head, *whole;

	if (vasprintf(&head, format, args) < 0 ||
	    asprintf(&whole, "%s%s%s", head, *cause ? ": " : "", cause) < 0)
		abort();

	size_t len = strlen(whole), half = sizeof(err->message) / 2 - 4;

	/* What makes a message long is a path in its middle; the remedy is at its end. */
	if (len < sizeof(err->message))
		memcpy(err->message, whole, len + 1);
	else
		snprintf(err->message, sizeof(err->message), "%.*s...%.*s", (int)half, whole,
			 (int)half, whole + len - half);
	free(head);
	free(whole);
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
