#include "record/loop/thinning.h"

/* The descriptors are read one after the other, so a task's do not add up exactly. */
enum { NOTICED_PERCENT = 97 };

/* Each of a task's descriptors is enabled while it runs anywhere, and running only on its CPU. */
static struct time_share read_times(const struct event *event)
{
	struct time_share sum = { 0 };

	vector_for_each(source, &event->fds) {
		struct event_totals totals = event_read(event, source);

		if (source->scope.kind != SCOPE_TASK || source->cpu == event->fds.items->cpu)
			sum.enabled_ns += totals.enabled_ns;
		sum.running_ns += totals.running_ns;
	}
	return sum;
}

/* Where a task also runs on other CPUs than its event's, the times prove nothing. */
static bool times_show_multiplexing(const struct event *event, const struct session *session)
{
	if (!event_is_hardware(event) || !event->attr.sample_period)
		return false;
	if (event->fds.items->scope.kind != SCOPE_TASK)
		return true;
	vector_for_each(cpu, &session->online_cpus)
		if (!event_fd_on(event, event->fds.items->scope, *cpu))
			return false;
	return true;
}

void thinning_end_file(struct thinning *thinning, const struct sampler *sampler,
		       struct session *session)
{
	for (size_t i = 0; i < sampler->sampled.len; i++) {
		const struct event *event = sampler->sampled.items[i];

		if (thinning->before.len == i)
			vector_add(&thinning->before, (struct time_share){ 0 });
		if (!times_show_multiplexing(event, session))
			continue;

		struct time_share now = read_times(event);
		struct time_share before = EXCHANGE(thinning->before.items[i], now);

		if (now.enabled_ns <= before.enabled_ns || now.running_ns < before.running_ns)
			continue;

		double percent = 100.0 * (double)(now.running_ns - before.running_ns) /
				 (double)(now.enabled_ns - before.enabled_ns);

		diagnose(&session->diagnostics, "samples_thinned", AFFECTS_SAMPLES,
			 percent < NOTICED_PERCENT,
			 "the PMU is full: %s was sampled for only %.0f%% of the time, so its "
			 "totals are too low; use fewer hardware events (--counters), or pin it "
			 "with :D",
			 event->name, percent);
	}
}

void thinning_release(struct thinning *thinning)
{
	vector_release(&thinning->before);
}
