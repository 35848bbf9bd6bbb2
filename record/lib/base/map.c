#include "base/map.h"

#include <sys/auxv.h>
#include <sys/param.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

enum { FIRST_BLOCK_SIZE = 512, BLOCK_BITS = 20, MAX_BLOCK_SIZE = 1 << BLOCK_BITS };

/* Entries lie back to back in blocks: this header, the value, the key and a NUL. */
struct entry {
	uint32_t key_size;
	uint32_t block;
};

struct map_block {
	size_t used, size;
	char bytes[];
};

/* Eight bytes, so that a probe seldom leaves its cache line. */
struct map_slot {
	uint32_t hash; /* never 0 in a slot that is taken */
	uint32_t place; /* block and offset, in units of 8 bytes */
};

static uint64_t seed;

static __attribute__((constructor)) void take_seed(void)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel passes an address as a number */
	memcpy(&seed, (const void *)getauxval(AT_RANDOM), sizeof(seed));
}

struct digest digest_of(const void *bytes, size_t size, uint64_t salt)
{
	XXH128_hash_t hash = XXH3_128bits_withSeed(bytes, size, seed + salt * 0x9e3779b97f4a7c15);

	return (struct digest){ hash.low64, hash.high64 };
}

struct digest digest_of_u64(uint64_t number)
{
	XXH128_hash_t hash = XXH3_128bits_withSeed(&number, sizeof(number), seed);

	return (struct digest){ hash.low64, hash.high64 };
}

static uint32_t hash_of(const void *key, size_t size)
{
	uint32_t hash = XXH3_64bits_withSeed(key, size, seed);

	return hash ? hash : 1;
}

static size_t entry_size(const struct map *map, size_t key_size)
{
	return sizeof(struct entry) + ALIGN8(map->value_size) + ALIGN8(key_size + 1);
}

static struct entry *entry_at(const struct map *map, uint32_t place)
{
	size_t offset = (size_t)place * 8;

	return (void *)(map->blocks.items[offset >> BLOCK_BITS]->bytes + offset % MAX_BLOCK_SIZE);
}

/* The slot that holds the key, or the free one where it belongs. */
static inline struct map_slot *probe(const struct map *map, const void *key, size_t key_size,
				     uint32_t hash)
{
	for (size_t i = hash;; i++) {
		struct map_slot *slot = &map->slots[i & (map->nr_slots - 1)];

		if (!slot->hash)
			return slot;
		if (slot->hash != hash)
			continue;

		const struct entry *entry = entry_at(map, slot->place);

		if (entry->key_size == key_size && !memcmp(map_key(map, entry + 1), key, key_size))
			return slot;
	}
}

static void grow_slots(struct map *map)
{
	size_t nr_slots = MAX(map->nr_slots * 2, 16);
	struct map_slot *slots = xcalloc(nr_slots, sizeof(*slots));

	for (size_t old = 0; old < map->nr_slots; old++) {
		size_t i = map->slots[old].hash;

		if (!i)
			continue;
		while (slots[i & (nr_slots - 1)].hash)
			i++;
		slots[i & (nr_slots - 1)] = map->slots[old];
	}
	free(map->slots);
	map->slots = slots;
	map->nr_slots = nr_slots;
}

static uint32_t add_entry(struct map *map, const void *key, size_t key_size)
{
	size_t size = entry_size(map, key_size);
	struct map_block *block = map->blocks.len ? map->blocks.items[map->blocks.len - 1] : NULL;

	if (!block || block->size - block->used < size) {
		size_t room = block ? MIN(block->size * 2, MAX_BLOCK_SIZE) : FIRST_BLOCK_SIZE;

		/* A place reaches 32 GiB. */
		if (map->blocks.len == 1U << (32 + 3 - BLOCK_BITS))
			out_of_memory();
		room = MAX(room, size);
		block = xcalloc(1, sizeof(*block) + room);
		block->size = room;
		vector_add(&map->blocks, block);
	}

	struct entry *entry = (void *)(block->bytes + block->used);
	size_t offset = ((map->blocks.len - 1) << BLOCK_BITS) + block->used;

	*entry = (struct entry){ key_size, map->blocks.len - 1 };
	memcpy((void *)map_key(map, entry + 1), key, key_size);
	block->used += size;
	return offset / 8;
}

void *map_find(const struct map *map, const void *key, size_t key_size)
{
	if (!map->len)
		return NULL;

	const struct map_slot *slot = probe(map, key, key_size, hash_of(key, key_size));

	return slot->hash ? entry_at(map, slot->place) + 1 : NULL;
}

void *map_get(struct map *map, const void *key, size_t key_size, bool *added)
{
	if (map->len * 2 >= map->nr_slots)
		grow_slots(map);

	uint32_t hash = hash_of(key, key_size);
	struct map_slot *slot = probe(map, key, key_size, hash);

	if (added)
		*added = !slot->hash;
	if (!slot->hash) {
		*slot = (struct map_slot){ hash, add_entry(map, key, key_size) };
		map->len++;
	}
	return entry_at(map, slot->place) + 1;
}

const char *map_intern(struct map *map, const char *text)
{
	return map_key(map, map_get(map, text, strlen(text), NULL));
}

void *map_next(const struct map *map, const void *value)
{
	size_t next_block = 0;

	if (value) {
		const struct entry *entry = (const struct entry *)value - 1;
		const struct map_block *block = map->blocks.items[entry->block];
		char *next = (char *)entry + entry_size(map, entry->key_size);

		if (next < block->bytes + block->used)
			return next + sizeof(*entry);
		next_block = entry->block + 1;
	}
	if (next_block == map->blocks.len)
		return NULL;
	return map->blocks.items[next_block]->bytes + sizeof(struct entry);
}

void map_clear(struct map *map)
{
	vector_for_each(block, &map->blocks)
		free(*block);
	vector_release(&map->blocks);
	free(map->slots);
	*map = (struct map){ .value_size = map->value_size };
}
