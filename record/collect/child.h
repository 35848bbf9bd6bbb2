/* The collector's own process. */
#pragma once

#include "record/collect/channel.h"
#include "record/collect/guard.h"
#include "record/session/session.h"

/* Serves requests until the last. `host_fd` is the directory of --host-root. */
void child_run(const struct session *session, int host_fd, struct channel *channel,
	       struct guard *guard);
