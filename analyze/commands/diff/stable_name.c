#include "analyze/commands/diff/stable_name.h"

#include <string.h>

#include "base/memory.h"

#define DIGITS "0123456789"
#define HEX DIGITS "abcdef"
/* Kubernetes draws its suffixes from these, so that they spell no words. */
#define SUFFIX_LETTERS DIGITS "bcdfghjklmnpqrstvwxz"

enum { RANDOM_SUFFIX = 5, LEAST_HASH = 4, LONG_HASH = 8, UUID_GROUP = 4 };

static bool is_made_of(const char *word, const char *letters)
{
	return !word[strspn(word, letters)];
}

/* That of a ReplicaSet, or the time in a CronJob's name. A StatefulSet's ordinal is shorter. */
static bool is_hash(const char *word)
{
	return strlen(word) >= (strpbrk(word, DIGITS) ? LEAST_HASH : LONG_HASH) &&
	       (is_made_of(word, SUFFIX_LETTERS) || is_made_of(word, HEX));
}

/* Cuts off what follows the last dash, and returns it. */
static char *cut_word(char *name)
{
	char *dash = strrchr(name, '-');

	if (!dash || strchr(dash, '/'))
		return NULL;
	*dash = '\0';
	return dash + 1;
}

char *name_without_pod_suffix(const char *pod)
{
	AUTO_FREE char *words = xstrdup(pod);
	const char *last = cut_word(words), *second = last ? cut_word(words) : NULL;
	bool may_be_random = last && strlen(last) == RANDOM_SUFFIX;

	if (may_be_random && second && is_hash(second))
		return TAKE(words);
	if (last && (is_hash(last) || (may_be_random && is_made_of(last, SUFFIX_LETTERS))))
		return xstrndup(pod, last - words - 1);
	return xstrdup(pod);
}

char *name_without_ids(const char *name)
{
	char *stable = xstrdup(name), *end = stable;

	while (*name) {
		size_t len = strspn(name, HEX);

		if (len < LONG_HASH) {
			*end++ = *name++;
			continue;
		}
		name += len;
		while ((*name == '-' || *name == '_') && strspn(name + 1, HEX) >= UUID_GROUP)
			name += 1 + strspn(name + 1, HEX);
		*end++ = '*';
	}
	*end = '\0';
	return stable;
}
