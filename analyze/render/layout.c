#include "analyze/render/layout.h"

#include "base/memory.h"
#include "base/text.h"

void layout_release(struct layout *layout)
{
	vector_for_each(column, &layout->columns) {
		free(column->name);
		free(column->heading);
	}
	vector_release(&layout->columns);
	free(layout->affects);
	free(layout->event);
	free(layout->optional);
	free(layout->empty);
}

const struct column_layout *layout_column(const struct layout *layout, const char *name)
{
	for (size_t i = 0; layout && i < layout->columns.len; i++)
		if (text_equal(layout->columns.items[i].name, name))
			return &layout->columns.items[i];
	return NULL;
}

static void replace(char **text, const char *value)
{
	free(*text);
	*text = xstrdup(value);
}

static int parse_flag(struct column_layout *column, const char *word, struct error *err)
{
	/* In the order of enum column_flag. */
	static const char *const names[] = { "caption", "optional", "tiebreak", "bar",	 "scaled",
					     "counted", "indent",   "series",	"below", "signed",
					     "named",	"distinct", "clock",	"spills" };

	if (text_after(word, "as=")) {
		replace(&column->heading, text_after(word, "as="));
		return 0;
	}
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (text_equal(word, names[i])) {
			column->flags |= 1U << i;
			return 0;
		}
	}
	return fail(err, "@table: column %s has the unknown flag '%s'", column->name, word);
}

/* NAME[:FLAG,...] ... */
static int parse_columns(struct layout *layout, char *entries, struct error *err)
{
	for (char *entry; (entry = strtok_r(NULL, " \t", &entries));) {
		struct column_layout *column =
			vector_add(&layout->columns,
				   (struct column_layout){ .name = xstrdup(strsep(&entry, ":")) });

		while (entry)
			if (parse_flag(column, strsep(&entry, ","), err) < 0)
				return -1;
	}
	return 0;
}

int layout_parse(struct layout *layout, const char *sql, struct error *err)
{
	AUTO_FREE char *copy = xstrdup(sql);

	for (char *rest = copy, *value; (value = strsep(&rest, "\r\n"));) {
		value += strspn(value, " \t");
		if (!text_after(value, "-- @"))
			continue;
		value += strlen("-- @");

		const char *name = strsep(&value, " \t");

		if (!value)
			continue;
		if (text_equal(name, "table") && parse_columns(layout, value, err) < 0)
			return -1;
		if (text_equal(name, "rows") && !text_to_u64(value, &layout->rows))
			return fail(err, "@rows takes a number, not '%s'", value);
		if (text_equal(name, "affects"))
			replace(&layout->affects, value);
		if (text_equal(name, "event"))
			replace(&layout->event, strtok_r(NULL, " \t", &value) ?: "");
		if (text_equal(name, "optional"))
			replace(&layout->optional, strtok_r(NULL, " \t", &value) ?: "");
		if (text_equal(name, "empty"))
			replace(&layout->empty, value);
	}
	return 0;
}
