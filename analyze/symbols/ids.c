#include "analyze/symbols/ids.h"

#include "elf/build_id.h"

void ids_init(struct ids *ids)
{
	*ids = (struct ids){
		.paths = MAP_OF(struct path),
		.by_inode = MAP_OF(struct noted_id),
		.by_number = MAP_OF(struct noted_file *),
		.by_label = MAP_OF(struct noted_file *),
		.by_contents = MAP_OF(struct noted_file),
		.mappings = MAP_OF(struct noted_mapping),
		.texts = MAP_OF(char),
	};
}

void ids_release(struct ids *ids)
{
	map_clear(&ids->paths);
	map_clear(&ids->by_inode);
	map_clear(&ids->by_number);
	map_clear(&ids->by_label);
	map_clear(&ids->by_contents);
	map_clear(&ids->mappings);
	map_clear(&ids->texts);
}

struct path *ids_path(struct ids *ids, const char *text)
{
	bool added;
	struct path *path = map_get(&ids->paths, text, strlen(text), &added);

	path->revision += added;
	return path;
}

const char *ids_path_text(const struct ids *ids, const struct path *path)
{
	return map_key(&ids->paths, path);
}

void ids_add_inode(struct path *path, const struct binary_identity *file)
{
	struct inode *first = &path->first_file;

	if (!first->number)
		*first = (struct inode){ file->major, file->minor, file->inode, 0 };
	/* Mappings that are older than the recording come without a generation. */
	if (!first->generation)
		first->generation = file->generation;
	if (first->major == file->major && first->minor == file->minor &&
	    first->number == file->inode &&
	    (!file->generation || first->generation == file->generation))
		return;
	path->revision += !EXCHANGE(path->has_several_files, true);
}

/* Before 5.11, perf padded the shorter kinds of id with zeros and did not give their size. */
static struct build_id without_padding(struct build_id id)
{
	static const uint8_t zeros[4];

	while (id.size > 8 && memcmp(id.bytes + id.size - sizeof(zeros), zeros, sizeof(zeros)) == 0)
		id.size -= sizeof(zeros);
	return id;
}

static void learn_id(struct path *path, struct build_id *known, bool *is_contradicted,
		     struct build_id id)
{
	if (!id.size || build_id_equal(known, &id) || *is_contradicted)
		return;
	*is_contradicted = known->size;
	*known = id;
	path->revision++;
}

void ids_add_listed(struct ids *ids, const char *text, const struct build_id *id)
{
	struct path *path = ids_path(ids, text);

	learn_id(path, &path->listed_id, &path->has_several_ids, without_padding(*id));
}

/* ext4 hands a deleted file's inode number to the next, so only the generation tells them apart. */
struct inode_key {
	uint64_t path, device, inode, generation;
};

static struct inode_key inode_key(struct ids *ids, const struct binary_identity *file)
{
	return (struct inode_key){ (uintptr_t)ids_path(ids, file->path),
				   (uint64_t)file->major << 32 | file->minor, file->inode,
				   file->generation };
}

const struct noted_id *ids_of_inode(struct ids *ids, const struct binary_identity *file)
{
	struct inode_key key = inode_key(ids, file);

	return map_find(&ids->by_inode, &key, sizeof(key));
}

static int read_file_note(const struct note *note, struct binary_identity *file,
			  struct error *cause)
{
	const char *id = note_text(note, "build_id");

	*file = (struct binary_identity){
		.path = note_text(note, "path") ?: "",
		.major = note_number(note, "major"),
		.minor = note_number(note, "minor"),
		.inode = note_number(note, "inode"),
		.generation = note_number(note, "generation"),
		.fingerprint = note_number(note, "fingerprint"),
		.build_id = build_id_from_text(id),
	};
	if (*file->path && id && *id)
		return 0;
	return fail(cause, "a note of type %u lacks its %s", note->header.type,
		    *file->path ? "build_id" : "path");
}

int ids_add_build_id_note(struct ids *ids, const struct note *note, struct error *cause)
{
	struct binary_identity file;

	if (read_file_note(note, &file, cause) < 0)
		return -1;
	if (!file.inode) {
		ids_add_listed(ids, file.path, &file.build_id);
		return 0;
	}

	struct inode_key key = inode_key(ids, &file);
	struct noted_id *noted = map_get(&ids->by_inode, &key, sizeof(key), NULL);

	learn_id(ids_path(ids, file.path), &noted->id, &noted->is_contradicted, file.build_id);
	return 0;
}

/* The label is the path and the id. */
struct contents_key {
	uint64_t path, id[3], fingerprint;
};

#define LABEL_SIZE offsetof(struct contents_key, fingerprint)

static struct contents_key contents_key(struct ids *ids, const struct binary_identity *file)
{
	struct contents_key key = { (uintptr_t)ids_path(ids, file->path),
				    .fingerprint = file->fingerprint };

	memcpy(key.id, file->build_id.bytes, file->build_id.size);
	return key;
}

int ids_add_file_note(struct ids *ids, const struct note *note, struct error *cause)
{
	const char *not_kept = note_text(note, "not_kept");
	struct binary_identity given;

	if (read_file_note(note, &given, cause) < 0)
		return -1;

	struct contents_key key = contents_key(ids, &given);
	struct noted_file *file = map_get(&ids->by_contents, &key, sizeof(key), NULL);
	struct noted_file **first = map_get(&ids->by_label, &key, LABEL_SIZE, NULL);

	file->path = ids_path(ids, given.path);
	file->id = given.build_id;
	file->fingerprint = given.fingerprint;
	file->not_kept = not_kept ? map_intern(&ids->texts, not_kept) : NULL;
	file->path->revision++;
	*first = *first ?: file;
	(*first)->has_twin |= *first != file;
	*(struct noted_file **)map_get_u64(&ids->by_number, note_number(note, "file"), NULL) = file;
	return 0;
}

const struct noted_file *ids_file(const struct ids *ids, uint64_t number)
{
	struct noted_file **file = map_find_u64(&ids->by_number, number);

	return file && number > FILE_NOT_ELF ? *file : NULL;
}

const struct noted_file *ids_file_like(struct ids *ids, const struct binary_identity *file)
{
	struct contents_key key = contents_key(ids, file);
	struct noted_file **first = map_find(&ids->by_label, &key, LABEL_SIZE);

	if (file->fingerprint)
		return map_find(&ids->by_contents, &key, sizeof(key));
	return first ? *first : NULL;
}

uint64_t ids_mapping_key(const struct mapping_row *row)
{
	const uint64_t words[] = { row->pid, row->start, row->len, row->time_ns };

	return digest_of(words, sizeof(words), 0).low;
}

struct noted_mapping *ids_mapping(struct ids *ids, uint64_t key)
{
	return map_get_u64(&ids->mappings, key, NULL);
}

int ids_add_mappings_note(struct ids *ids, const struct note *note, struct error *cause)
{
	struct note_rows rows = note_rows(note);

	ids->notes_mappings = true;
	for (struct mapping_row row; note_next_row(&rows, &row, sizeof(row));) {
		struct noted_mapping *mapping = ids_mapping(ids, ids_mapping_key(&row));
		const struct noted_file *file = ids_file(ids, row.file);

		/* A binary may have been waiting for this note. */
		if (mapping->binary && file)
			file->path->revision++;
		*mapping = (struct noted_mapping){ true, row.file, row.start - row.offset, NULL };
	}
	return cursor_check(&rows.rest, cause);
}
