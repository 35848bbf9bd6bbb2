/*
 * The guard in front of libtraceevent, whose parser trusts its input: its error paths free memory
 * twice, and a print fmt can make it recurse without end or divide by zero. So it never sees a
 * file's text, only a restatement of each field in a small grammar that it is known to accept.
 */
#pragma once

#include <stdbool.h>
#include <stdio.h>

/* Writes the restatement of one `field:` line. False, with nothing written, if it is malformed. */
bool trace_field_restate(FILE *out, const char *line);
