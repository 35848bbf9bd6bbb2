/* The rows of _owner, which all recordings of a boot share. */
#pragma once

#include "analyze/store/recording.h"

/* The owner_key of a cgroup. A new one gets its row from owners_update(). */
int64_t owner_of_cgroup(struct recording *recording, uint64_t cgroup_id);

/* That of the idle task or of "no cgroup". `cgroup_uid` is 0, or the cgroup of the idle task. */
int64_t owner_without_cgroup(struct recording *recording, int64_t cgroup_uid, bool is_idle);

/* After the recording's rows of `cgroups` were written, of which those from this key on are new. */
void owners_update(struct recording *recording, int64_t first_new_key, bool has_partial_paths);
