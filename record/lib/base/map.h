/*
 * A hash map from byte strings to values of one size.
 *
 * Keys are copied. Entries never move, so a pointer to a value or key is good until the map is
 * cleared, and they are visited in the order they were added. There is no removal: a user that
 * must forget clears the map. The hash is seeded per process, so no input can force collisions.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/memory.h"
#include "base/vector.h"

struct map {
	size_t value_size;
	size_t len;
	/* The rest is private. */
	struct map_slot *slots;
	size_t nr_slots;
	VECTOR(struct map_block *) blocks;
};

/* An empty map; MAP_OF(char) serves as a set. */
#define MAP_OF(value_type) ((struct map){ .value_size = sizeof(value_type) })

/* Leaves the map empty and usable. */
void map_clear(struct map *map);

/* A struct that serves as a key must have no padding. Both return the value. */
void *map_find(const struct map *map, const void *key, size_t key_size);
/* A new value is all zeros. `added` may be NULL. */
void *map_get(struct map *map, const void *key, size_t key_size, bool *added)
	__attribute__((returns_nonnull));

static inline void *map_find_u64(const struct map *map, uint64_t key)
{
	return map_find(map, &key, sizeof(key));
}

static inline void *map_get_u64(struct map *map, uint64_t key, bool *added)
{
	return map_get(map, &key, sizeof(key), added);
}

/* The key of a value: 8-aligned, and followed by a NUL. */
static inline const void *map_key(const struct map *map, const void *value)
{
	return (const char *)value + ALIGN8(map->value_size);
}

/* The map's own lasting copy of a text. */
const char *map_intern(struct map *map, const char *text);

/* The value after `value`, the first for NULL, or NULL at the end. */
void *map_next(const struct map *map, const void *value);

#define map_for_each(type, value, map) \
	for (type *value = map_next(map, NULL); value; value = map_next(map, value))

/* Stands in for a key that is too long to keep: at 128 seeded bits, two never meet. */
struct digest {
	uint64_t low, high;
};

struct digest digest_of(const void *bytes, size_t size, uint64_t salt);
struct digest digest_of_u64(uint64_t number);
