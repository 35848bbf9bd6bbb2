/*
 * One error convention for both programs: a function that can fail takes a struct error, fills it
 * with the cause and the remedy, and returns -1 or NULL. main() prints it once.
 */
#pragma once

#include <stdbool.h>

#define PRINTF(format_arg) __attribute__((format(printf, (format_arg), (format_arg) + 1)))

enum { EXIT_USAGE = 2 };

struct error {
	char message[1024];
	int code; /* the errno behind it, or 0 */
	bool usage; /* the command line is at fault */
};

/* All four return -1. A format may use %m, and an argument may be err->message itself. */
int fail(struct error *err, const char *format, ...) PRINTF(2);
int fail_usage(struct error *err, const char *format, ...) PRINTF(2);
/* Appends ": " and the text of errno, and keeps errno in err->code. */
int fail_errno(struct error *err, const char *format, ...) PRINTF(2);
/* Puts "CONTEXT: " before the message that is there. */
int fail_within(struct error *err, const char *format, ...) PRINTF(2);

/* Prints "program: message" as one line on standard error, with untrusted bytes escaped. */
void notice(const char *format, ...) PRINTF(1);

/* Prints the error and returns the exit status that goes with it. */
int error_report(const struct error *err);
