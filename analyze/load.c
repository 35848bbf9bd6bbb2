#include "analyze/load.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"

static const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

static int refuse_damage(const struct recording *recording, struct error *err)
{
	diagnostics_for_each(tally, &recording->diagnostics)
		if (text_after(tally->name, "damaged"))
			return fail(err, "%.*s; without --strict, what is sound is loaded",
				    (int)strcspn(tally->detail, ";"), tally->detail);
	return 0;
}

static void tell_outcome(const struct recording *recording, const char *name)
{
	diagnostics_for_each(tally, &recording->diagnostics)
		if (!text_equal(tally->affects, AFFECTS_NOTHING))
			notice("%s: warning: %s (%" PRIu64 "): %s", name, tally->name, tally->count,
			       tally->detail);
	notice("%s: %" PRIu64 " sample%s, %" PRIu64 " cgroup%s, %.2f s: recording %" PRId64 "%s",
	       name, recording->nr_samples, plural(recording->nr_samples), recording->nr_cgroups,
	       plural(recording->nr_cgroups),
	       (double)(recording->end_ns - recording->start_ns) / NSEC_PER_SEC, recording->id,
	       recording->is_complete ? "" : ", incomplete");
}

int load_recording(sqlite3 *db, const char *path, const struct load_options *options,
		   struct error *err)
{
	const char *name = text_equal(path, "-") ? "standard input" : path;
	AUTO(recording_free) struct recording *recording = recording_begin(db, err);
	SCOPED(metadata_release) struct metadata metadata = { 0 };
	int64_t twin;

	if (!recording || ingest(path, &options->ingest, recording, &metadata, err) ||
	    (options->is_strict && !recording->is_complete && refuse_damage(recording, err)) ||
	    recording_commit(recording, path, &metadata.host, &twin, err))
		return fail_within(err, "%s", name);
	if (options->is_quiet)
		return 0;
	if (twin)
		notice("%s: already there as recording %" PRId64 "; nothing changed", name, twin);
	else
		tell_outcome(recording, name);
	return 0;
}
