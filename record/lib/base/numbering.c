#include "base/numbering.h"

#include "base/memory.h"

/* Below the size of a huge page, each step costs a fault for each small page, so there are few. */
enum { FIRST_SLOTS = 512, SMALL_GROWTH = 4, HUGE_PAGE_SIZE = 2 << 20 };

static size_t size_of_slots(const struct numbering *numbering)
{
	return (numbering->mask + 1) * sizeof(*numbering->slots);
}

void numbering_release(struct numbering *numbering)
{
	free_table(numbering->slots, size_of_slots(numbering));
	*numbering = (struct numbering){ 0 };
}

/* The slot that holds the key, or the free one where it belongs. */
static inline struct numbering_slot *probe(const struct numbering *numbering, uint64_t low,
					   uint32_t high)
{
	for (size_t i = low;; i++) {
		struct numbering_slot *slot = &numbering->slots[i & numbering->mask];

		if (!slot->successor || (slot->low == low && slot->high == high))
			return slot;
	}
}

static void grow(struct numbering *numbering)
{
	SCOPED(numbering_release) struct numbering old = *numbering;
	size_t growth = size_of_slots(&old) < HUGE_PAGE_SIZE ? SMALL_GROWTH : 2;

	numbering->mask = (old.slots ? (old.mask + 1) * growth : FIRST_SLOTS) - 1;
	numbering->slots = xalloc_table(size_of_slots(numbering));
	for (size_t i = 0; old.slots && i <= old.mask; i++)
		if (old.slots[i].successor)
			*probe(numbering, old.slots[i].low, old.slots[i].high) = old.slots[i];
}

uint32_t numbering_get_or(struct numbering *numbering, struct digest key, uint32_t number,
			  bool *added)
{
	if (numbering->len >= numbering->mask / 8 * 5)
		grow(numbering);

	struct numbering_slot *slot = probe(numbering, key.low, key.high);

	*added = !slot->successor;
	if (*added) {
		if (number == UINT32_MAX)
			out_of_memory();
		*slot = (struct numbering_slot){ key.low, key.high, number + 1 };
		numbering->len++;
	}
	return slot->successor - 1;
}

uint32_t numbering_get(struct numbering *numbering, struct digest key, bool *added)
{
	return numbering_get_or(numbering, key, numbering->len, added);
}

bool numbering_find(const struct numbering *numbering, struct digest key, uint32_t *number)
{
	uint32_t successor = numbering->slots ? probe(numbering, key.low, key.high)->successor : 0;

	*number = successor - 1;
	return successor;
}

void numbering_get_many(struct numbering *numbering, const struct digest *keys, size_t count,
			uint32_t *numbers)
{
	bool added;

	for (size_t i = 0; i < count; i++)
		numbering_prefetch(numbering, keys[i]);
	for (size_t i = 0; i < count; i++)
		numbers[i] = numbering_get(numbering, keys[i], &added);
}
