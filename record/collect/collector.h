/*
 * The collector saves what will be gone by the time a recording is read: the names of containers,
 * their executables, and their JIT maps. That means reading files which containers control, on
 * file systems that may hang, so it runs in a child process. The recorder never waits for it before
 * the end, and goes on without it.
 */
#pragma once

#include "record/session.h"

/*
 * Fails only if --host-root is no directory. The child closes `output_fd`, so that it keeps neither
 * a deleted file's blocks nor a pipe's reader waiting.
 */
int collector_join(struct session *session, int output_fd, struct error *err);
