/*
 * Turns cgroup ids into paths: by file handle while a cgroup lives, else from the recorded events,
 * else not at all. Ids start again on every boot, so a handle would give a stranger's path for a
 * recording from elsewhere; docs/resolving.md has the rules.
 */
#pragma once

#include "analyze/cgroups/live.h"
#include "analyze/cgroups/registry.h"

enum live_mode { LIVE_AUTO, LIVE_NEVER, LIVE_ALWAYS };

/*
 * Writes the table `cgroups`, or brings it up to date. Only the final call adds diagnostics. Fails
 * only under LIVE_ALWAYS, if there is no live tree.
 */
int resolve_cgroups(struct registry *registry, enum live_mode mode, const struct host *host,
		    const struct boot_evidence *evidence, bool is_final, struct error *err);
