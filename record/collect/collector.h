/*
 * The collector saves what will be gone by the time a recording is read: the names of containers,
 * the files that samples lie in, and the names of JIT code. That means reading files which
 * containers control, on file systems that may hang, so it runs in a child process. The recorder
 * never waits for it before the end, and starts it again if it dies or stalls.
 *
 * A reader names samples when their round ends. So the end of a round is held back, for a few
 * seconds at the most, until the collector's notes about those samples are in the file.
 */
#pragma once

#include "record/session/session.h"

/* Fails only if --host-root is not a directory. */
int collector_join(struct session *session, struct error *err);
