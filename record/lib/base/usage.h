/* What the two programs' command lines have in common. */
#pragma once

#include "base/error.h"

#define VERSION "1.0.0"

/*
 * Turns getopt_long()'s '?' or ':' into a usage error that points to `COMMAND --help`. The option
 * string must start with ':' (after any '+'), which keeps getopt itself quiet.
 */
int fail_getopt(struct error *err, int result, char *const *argv, const char *command);
