#include "record/meters/meters.h"

#include "record/meters/bpf.h"

struct caveat {
	struct addon addon;
	struct session *session;
	const char *name, *affects;
	char *detail;
};

static void caveat_begin_file(struct addon *addon, uint64_t start_ns)
{
	const struct caveat *caveat = container_of(addon, struct caveat, addon);

	(void)start_ns;
	diagnose(&caveat->session->diagnostics, caveat->name, caveat->affects, 1, "%s",
		 caveat->detail);
}

static void caveat_free(struct addon *addon)
{
	struct caveat *caveat = container_of(addon, struct caveat, addon);

	free(caveat->detail);
	free(caveat);
}

void caveat_add(struct session *session, const char *name, const char *affects, const char *format,
		...)
{
	static const struct addon_ops ops = { .begin_file = caveat_begin_file,
					      .free = caveat_free };
	struct caveat *caveat = NEW(struct caveat);
	va_list args;

	va_start(args, format);
	*caveat = (struct caveat){ { &ops }, session, name, affects, xvasprintf(format, args) };
	va_end(args);
	session_add_addon(session, &caveat->addon);
}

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
	if (options->waits) {
		if (waits_join(session, err) < 0)
			return fail_within(err, "--waits");
		throttling_join(session);
	}
	return 0;
}
