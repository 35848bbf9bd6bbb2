#include "record/meters/counters.h"

#include "record/events/open.h"

int counters_reopen(const counter_list *list, int cpu, struct error *err)
{
	vector_for_each(counter, list) {
		if (event_reopen(counter->event, cpu, err) < 0)
			return -1;

		struct event part = event_part_on(counter->event, cpu);
		int result = event_enable(&part, err);

		vector_release(&part.fds);
		if (result < 0)
			return -1;
	}
	return 0;
}
