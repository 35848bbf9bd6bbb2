#include "record/meters/meters.h"

#include "record/meters/bpf.h"
#include "record/meters/counts.h"
#include "record/meters/lifetimes.h"
#include "record/meters/offcpu.h"
#include "record/meters/oom.h"
#include "record/meters/resources.h"
#include "record/meters/waits.h"

int meters_join(struct session *session, struct error *err)
{
	const struct options *options = session->options;

	bpf_set_up_log();
	/* First, so that it has named the short-lived cgroups when the others use their ids. */
	lifetimes_join(session);
	if (!options->no_counters && counts_join(session, err) < 0)
		return -1;
	if (options->off_cpu && offcpu_join(session, err) < 0)
		return fail_within(err, "--off-cpu");
	if (options->waits && waits_join(session, err) < 0)
		return fail_within(err, "--waits");
	if (options->resources)
		oom_join(session);
	return options->waits || options->resources ? resources_join(session, err) : 0;
}
