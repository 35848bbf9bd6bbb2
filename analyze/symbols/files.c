#include "analyze/symbols/files.h"

#include <sys/stat.h>

#include "analyze/symbols/read_ahead.h"
#include "base/clock.h"
#include "base/text.h"
#include "elf/cache.h"
#include "procfs/modules.h"

enum { MAX_IDLE_RECORDINGS = 4, MAX_IDLE_IMAGES = 256 };

/* After this long, a stripped file is searched for again: it may have got a debug file. */
#define STRIPPED_LIFE_NS (300 * NSEC_PER_SEC)

struct kept_image {
	struct image *image; /* NULL once it is dropped */
	uint64_t made_ns, used_in;
};

struct kept_list {
	struct kallsyms *list; /* or NULL */
	struct error error;
	uint64_t version, used_in;
};

struct symbol_files {
	struct search search;
	char *symfs;
	struct kallsyms *given_list;
	unsigned int nr_users;
	uint64_t nr_recordings;

	struct map images; /* of struct kept_image, by the file that was found */
	struct map answers; /* of struct kept_image *, or NULL: by what was asked for */
	struct map lists; /* of struct kept_list, by path */
	struct read_ahead *read_ahead; /* or NULL */
};

static int check_symfs(const char *symfs, struct error *err)
{
	struct stat status;

	if (stat(symfs, &status) < 0)
		return fail_errno(err, "--symfs %s", symfs);
	return S_ISDIR(status.st_mode) ? 0 : fail(err, "--symfs %s: that is not a folder", symfs);
}

struct symbol_files *symbol_files_new(const struct symbols_options *options, struct error *err)
{
	AUTO(symbol_files_free) struct symbol_files *files = NEW(struct symbol_files);

	files->search = (struct search){ build_id_cache_root(), .servers = debuginfod_new() };
	files->images = MAP_OF(struct kept_image);
	files->answers = MAP_OF(struct kept_image *);
	files->lists = MAP_OF(struct kept_list);
	if (options->symfs) {
		size_t len = strlen(options->symfs);

		if (check_symfs(options->symfs, err) < 0)
			return NULL;
		while (len && options->symfs[len - 1] == '/')
			len--;
		files->search.symfs = files->symfs = xstrndup(options->symfs, len);
	}
	if (options->kallsyms && !(files->given_list = kallsyms_read(options->kallsyms, err))) {
		fail_within(err, "--kallsyms");
		return NULL;
	}
	return TAKE(files);
}

void symbol_files_free(struct symbol_files *files)
{
	if (!files)
		return;
	map_for_each(struct kept_image, kept, &files->images)
		image_free(kept->image);
	map_for_each(struct kept_list, kept, &files->lists)
		kallsyms_free(kept->list);
	map_clear(&files->images);
	map_clear(&files->answers);
	map_clear(&files->lists);
	read_ahead_free(files->read_ahead);
	kallsyms_free(files->given_list);
	debuginfod_free(files->search.servers);
	free(files->search.cache);
	free(files->symfs);
	free(files);
}

const struct search *symbol_files_search(const struct symbol_files *files)
{
	return &files->search;
}

/* It changes when the list may have. The live one changes with the modules. */
static uint64_t version_of_list(const char *path)
{
	AUTO_FREE char *modules = text_equal(path, LIVE_KALLSYMS) ? procfs_modules() : NULL;
	struct stat status;

	if (modules)
		return digest_of(modules, strlen(modules), 0).low;
	return stat(path, &status) < 0 ? 0 : status.st_ino ^ timespec_ns(status.st_mtim);
}

static void drop_stale_lists(struct symbol_files *files)
{
	struct map before = EXCHANGE(files->lists, MAP_OF(struct kept_list));

	map_for_each(struct kept_list, kept, &before) {
		const char *path = map_key(&before, kept);

		if (kept->used_in + MAX_IDLE_RECORDINGS > files->nr_recordings &&
		    kept->version == version_of_list(path))
			*(struct kept_list *)map_get(&files->lists, path, strlen(path), NULL) =
				*kept;
		else
			kallsyms_free(kept->list);
	}
	map_clear(&before);
}

static void drop_stale_images(struct symbol_files *files)
{
	struct map images = EXCHANGE(files->images, MAP_OF(struct kept_image));
	struct map answers = EXCHANGE(files->answers, MAP_OF(struct kept_image *));
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
	uint64_t patience = images.len > MAX_IDLE_IMAGES ? 1 : MAX_IDLE_RECORDINGS;

	map_for_each(struct kept_image, kept, &images) {
		if (kept->used_in + patience <= files->nr_recordings ||
		    image_has_changed(kept->image) ||
		    (now_ns > kept->made_ns + STRIPPED_LIFE_NS && image_is_stripped(kept->image)))
			image_free(TAKE(kept->image));
		else
			*(struct kept_image *)map_get(&files->images, map_key(&images, kept),
						      sizeof(struct digest), NULL) = *kept;
	}
	map_for_each(struct kept_image *, answer, &answers)
		if (*answer && (*answer)->image)
			*(struct kept_image **)map_get(&files->answers, map_key(&answers, answer),
						       sizeof(struct digest), NULL) =
				map_find(&files->images, map_key(&images, *answer),
					 sizeof(struct digest));
	map_clear(&answers);
	map_clear(&images);
}

void symbol_files_add_user(struct symbol_files *files)
{
	if (files->nr_users++)
		return;
	drop_stale_lists(files);
	drop_stale_images(files);
	files->nr_recordings++;
}

void symbol_files_remove_user(struct symbol_files *files)
{
	files->nr_users--;
}

static struct digest key_of(const struct build_id *id, const void *more, size_t size)
{
	return digest_of(more, size, digest_of(id->bytes, id->size, 0).low);
}

/* Takes `code` over. One file has one image, under however many paths it was mapped. */
static struct kept_image *keep_image(struct symbol_files *files, const struct wanted_file *wanted,
				     struct elf_file *code)
{
	struct digest key = code ? key_of(&wanted->id, &code->version, sizeof(code->version)) :
				   key_of(&wanted->id, NULL, 0);
	struct kept_image *kept = map_find(&files->images, &key, sizeof(key));

	if (kept) {
		elf_file_free(code);
		return kept;
	}

	struct image *image = image_new(&files->search, wanted, code);

	if (!image)
		return NULL;
	kept = map_get(&files->images, &key, sizeof(key), NULL);
	*kept = (struct kept_image){ image, .made_ns = clock_ns(CLOCK_MONOTONIC) };
	return kept;
}

struct image *symbol_files_image(struct symbol_files *files, const struct wanted_file *wanted,
				 struct elf_file *code)
{
	struct digest key = key_of(&wanted->id, wanted->path, strlen(wanted->path));
	bool is_new;

	key.low ^= wanted->fingerprint;

	struct kept_image **answer = map_get(&files->answers, &key, sizeof(key), &is_new);

	/* cgrec may still have been copying a file that it has noted. */
	if (code || is_new || (!*answer && wanted->fingerprint))
		*answer = keep_image(files, wanted, code ?: search_code(&files->search, wanted));
	if (!*answer)
		return NULL;
	(*answer)->used_in = files->nr_recordings;
	return (*answer)->image;
}

const struct kallsyms *symbol_files_given_list(const struct symbol_files *files)
{
	return files->given_list;
}

void symbol_files_read_ahead(struct symbol_files *files, const char *path)
{
	if (!files->read_ahead && !map_find(&files->lists, path, strlen(path)))
		files->read_ahead = read_ahead_start(path);
}

const struct kallsyms *symbol_files_list(struct symbol_files *files, const char *path,
					 struct error *err)
{
	bool is_new;
	struct kept_list *kept = map_get(&files->lists, path, strlen(path), &is_new);

	if (is_new) {
		kept->version = version_of_list(path);
		kept->list = read_ahead_take(files->read_ahead, path, &kept->error);
		read_ahead_free(TAKE(files->read_ahead));
	}
	kept->used_in = files->nr_recordings;
	if (!kept->list)
		*err = kept->error;
	return kept->list;
}
