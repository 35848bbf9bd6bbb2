#include "record/collect/addresses.h"

#include <stdbool.h>

#include "record/collect/channel.h"

#define GOLDEN_RATIO 0x9e3779b97f4a7c15ULL

enum { PAGE_SIZE_MIN = 4096 };

void addresses_add(struct addresses *addresses, pid_t pid, const void *words, size_t count)
{
	uint64_t generation = addresses->generations[(uint32_t)pid % NR_PID_SLOTS];
	uint64_t salt = (generation << 32 | (uint32_t)pid) * GOLDEN_RATIO;
	bool has_told_pid = false;

	for (size_t i = 0; i < count; i++) {
		uint64_t address;

		memcpy(&address, (const char *)words + i * sizeof(address), sizeof(address));
		/* The kernel's addresses and the markers of a call chain are negative. */
		if ((int64_t)address < PAGE_SIZE_MIN)
			continue;

		uint64_t key = (address ^ salt) * GOLDEN_RATIO;
		uint64_t *seen = &addresses->seen[key >> (64 - ADDRESS_SLOT_BITS)];

		if (EXCHANGE(*seen, key) == key)
			continue;
		if (!EXCHANGE(has_told_pid, true))
			vector_add(&addresses->fresh, PID_MARK | pid);
		vector_add(&addresses->fresh, address);
	}
}

void addresses_forget_process(struct addresses *addresses, pid_t pid)
{
	addresses->generations[(uint32_t)pid % NR_PID_SLOTS]++;
}

void addresses_forget_all(struct addresses *addresses)
{
	for (pid_t pid = 0; pid < NR_PID_SLOTS; pid++)
		addresses_forget_process(addresses, pid);
}
