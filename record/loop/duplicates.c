#include "record/loop/duplicates.h"

enum { MAX_CHOICES = 65536, MAX_SILENCE = 16 };

struct source {
	const void *event;
	uint32_t tid, cpu;
};

struct choice {
	uint64_t id;
	unsigned int silence; /* how many records the others have written since its last one */
};

void duplicates_expect(struct duplicates *duplicates)
{
	duplicates->are_possible = true;
	duplicates->chosen.value_size = sizeof(struct choice);
}

bool duplicates_contain(struct duplicates *duplicates, const void *event, uint64_t id, uint32_t tid,
			uint32_t cpu)
{
	struct source source = { event, tid, cpu };

	if (duplicates->chosen.len >= MAX_CHOICES)
		map_clear(&duplicates->chosen);

	struct choice *choice = map_get(&duplicates->chosen, &source, sizeof(source), NULL);

	/* One that has fallen silent belonged to an earlier thread with this tid. */
	if (choice->id && choice->id != id && ++choice->silence < MAX_SILENCE)
		return true;
	*choice = (struct choice){ id, 0 };
	return false;
}

void duplicates_release(struct duplicates *duplicates)
{
	map_clear(&duplicates->chosen);
}
