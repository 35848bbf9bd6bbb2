#include "analyze/export/page_tables.h"

#include "analyze/query/selections.h"
#include "analyze/render/json.h"
#include "analyze/store/embedded.h"
#include "base/text.h"

void page_put_text(FILE *out, const char *text)
{
	if (!text) {
		fputs("null", out);
		return;
	}

	AUTO_FREE char *printable = text_printable(text, strlen(text));

	json_put_text(out, printable, strlen(printable), JSON_IN_HTML);
}

static void write_row(FILE *out, sqlite3_stmt *row)
{
	for (int column = 0; column < sqlite3_column_count(row); column++) {
		int type = sqlite3_column_type(row, column);

		fputc(column ? ',' : '[', out);
		if (type == SQLITE_INTEGER || type == SQLITE_FLOAT)
			fputs(column_text(row, column), out);
		else
			page_put_text(out, column_text(row, column));
	}
	fputc(']', out);
}

static int write_table(FILE *out, sqlite3_stmt *rows, struct error *err)
{
	int status;

	fprintf(out, "\"%s\":[", sqlite3_column_name(rows, 0));
	for (size_t count = 0; (status = database_step(rows, err)) > 0; count++) {
		fputs(count ? ",\n" : "", out);
		write_row(out, rows);
	}
	fputs("],\n", out);
	return status;
}

int page_tables_write(const struct export_request *request, int64_t slice_ns, struct error *err)
{
	parameters_set_integer(&request->filters->parameters, "slice_ns", slice_ns ?: INT64_MAX);
	parameters_set_integer(&request->filters->parameters, "compares", request->compares);
	for (const char *sql = embedded_text("analyze/export/page_tables.sql"); *sql;) {
		AUTO(sqlite3_finalize) sqlite3_stmt *rows = NULL;

		if (selections_prepare(request->db, sql, &rows, &sql, NULL, err) < 0)
			return -1;
		if (!rows)
			break;
		parameters_bind(&request->filters->parameters, rows);
		if ((sqlite3_column_count(rows) ? write_table(request->out, rows, err) :
						  database_step(rows, err)) < 0)
			return -1;
	}
	return 0;
}
