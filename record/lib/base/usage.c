#include "base/usage.h"

#include <inttypes.h>
#include <strings.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"
#include "base/vector.h"

enum { HELP_INDENT = 28, HELP_WIDTH = 80 };

static const struct option_row common_options[] = {
	OPTION('h', "help", NULL, "Print this text."),
	{ 0 },
};

typedef VECTOR(const struct option_row *) row_list;

static void add_rows(row_list *rows, const struct option_row *table)
{
	for (const struct option_row *row = table; row->help || row->table; row++) {
		if (row->table)
			add_rows(rows, row->table);
		else
			vector_add(rows, row);
	}
}

static int argument_kind(const struct option_row *row)
{
	if (!row->value)
		return no_argument;
	return text_after(row->value, "[=") ? optional_argument : required_argument;
}

static int fail_getopt(struct error *err, int result, const char *word, const char *command)
{
	if (result == ':')
		return fail_usage(err, "%s needs a value; see '%s --help'", word, command);
	if (optopt && !text_after(word, "--"))
		return fail_usage(err, "unknown option -%c; see '%s --help'", optopt, command);
	return fail_usage(err, "unknown or ambiguous option %s; see '%s --help'", word, command);
}

int option_next(const struct usage *usage, int argc, char **argv, struct error *err)
{
	SCOPED(vector_release) row_list rows = { 0 };
	SCOPED(vector_release) VECTOR(struct option) names = { 0 };
	SCOPED(vector_release) byte_vector letters = { 0 };

	add_rows(&rows, usage->options);
	add_rows(&rows, common_options);
	if (usage->stops_at_operand)
		vector_add(&letters, '+');
	vector_add(&letters, ':'); /* keeps getopt itself quiet */
	vector_for_each(each, &rows) {
		const struct option_row *row = *each;

		if (row->name)
			vector_add(&names, (struct option){ row->name, argument_kind(row), NULL,
							    row->key });
		if (row->key && row->key < OPTION_FIRST_KEY) {
			vector_add(&letters, row->key);
			vector_append(&letters, "::", argument_kind(row));
		}
	}
	vector_add(&letters, '\0');
	vector_add(&names, (struct option){ 0 });

	int key = getopt_long(argc, argv, letters.items, names.items, NULL);

	if (key == '?' || key == ':')
		return fail_getopt(err, key, argv[optind - 1], usage->command);
	return key < 0 ? 0 : key;
}

/* The cursor stands at `indent`. */
static void print_wrapped(const char *text, int indent)
{
	for (int column = indent; *text; text += strspn(text, " ")) {
		int len = strcspn(text, " ");

		if (column > indent && column + 1 + len > HELP_WIDTH)
			column = printf("\n%*s", indent, "") - 1;
		column += printf("%s%.*s", column > indent ? " " : "", len, text);
		text += len;
	}
	putchar('\n');
}

void usage_print_entry(const char *head, const char *text)
{
	int column = printf("  %s", head);

	if (column + 2 > HELP_INDENT) {
		putchar('\n');
		column = 0;
	}
	printf("%*s", HELP_INDENT - column, "");
	print_wrapped(text, HELP_INDENT);
}

static void print_option(const struct option_row *row)
{
	char letter[8] = "";

	if (row->key < OPTION_FIRST_KEY)
		snprintf(letter, sizeof(letter), row->name ? "-%c, " : "-%c", row->key);

	AUTO_FREE char *head =
		xasprintf("%s%s%s%s%s", letter, row->name ? "--" : "", row->name ?: "",
			  argument_kind(row) == required_argument ? " " : "", row->value ?: "");

	usage_print_entry(head, row->help);
}

void usage_print(const struct usage *usage)
{
	SCOPED(vector_release) row_list rows = { 0 };

	printf("usage: %s %s\n\n", usage->command, usage->synopsis);
	print_wrapped(usage->description, 0);
	add_rows(&rows, usage->options);
	vector_for_each(each, &rows) {
		if (!(*each)->key || each == rows.items)
			printf("\n%s:\n", (*each)->key ? "Options" : (*each)->help);
		if ((*each)->key)
			print_option(*each);
	}
	putchar('\n');
	print_option(common_options);
	printf("\n%s", usage->epilogue);
}

int option_count(const char *flag, const char *text, uint64_t most, uint64_t *count,
		 struct error *err)
{
	if (text_to_u64(text, count) && *count >= 1 && *count <= most)
		return 0;
	return fail_usage(err, "%s needs a whole number from 1 to %" PRIu64 ", not '%s'", flag,
			  most, text);
}

int option_duration(const char *flag, const char *text, uint64_t bare_ns, uint64_t least_ns,
		    uint64_t *duration_ns, struct error *err)
{
	if (!duration_parse(text, bare_ns, duration_ns))
		return fail_usage(
			err,
			"%s needs a duration such as 500ms, 5s, 2m, 3h or 7d, up to ten years, not '%s'",
			flag, text);
	if (*duration_ns < least_ns)
		return fail_usage(err, "%s needs at least %gms, not '%s'", flag,
				  (double)least_ns / NSEC_PER_MSEC, text);
	return 0;
}

int option_size(const char *flag, const char *text, uint64_t bare_bytes, uint64_t *bytes,
		struct error *err)
{
	if (size_parse(text, bare_bytes, bytes) && *bytes)
		return 0;
	return fail_usage(err, "%s needs a size such as 512M or 10G, not '%s'", flag, text);
}

int option_choice(const char *flag, const char *text, const char *choices, struct error *err)
{
	AUTO_FREE char *copy = xstrdup(choices);
	char *rest = copy, *choice;

	fail_usage(err, "%s takes", flag);
	for (int index = 0; (choice = strsep(&rest, "|")); index++) {
		const char *joint = rest ? "," : " or";

		if (strcasecmp(text, choice) == 0)
			return index;
		fail_usage(err, "%s%s %s", err->message, index ? joint : "", choice);
	}
	return fail_usage(err, "%s, not '%s'", err->message, text);
}
