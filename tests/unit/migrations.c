/* Upgrades the released sample database, by made-up steps beyond the real ones. */
#include "analyze/store/schema.h"

#include <setjmp.h>
#include <string.h>

#include <cmocka.h>

enum { NEXT = SCHEMA_VERSION + 1 };

static int open_sample(void **state)
{
	struct error err;
	AUTO(sqlite3_close_v2)
	sqlite3 *sample = database_connect("testdata/cganalyze-v1.db", DATABASE_READ, &err);
	sqlite3 *copy;

	if (!sample || sqlite3_open(":memory:", &copy) != SQLITE_OK)
		return -1;
	*state = copy;

	sqlite3_backup *backup = sqlite3_backup_init(copy, "main", sample, "main");

	sqlite3_backup_step(backup, -1);
	if (sqlite3_backup_finish(backup) != SQLITE_OK)
		return -1;
	return schema_upgrade(copy, embedded_files, SCHEMA_VERSION, &err);
}

static int close_sample(void **state)
{
	return sqlite3_close(*state);
}

static int64_t number(sqlite3 *db, const char *sql)
{
	struct error err;
	int64_t result;

	assert_int_equal(database_number(db, sql, &result, &err), 0);
	return result;
}

static int upgrade(sqlite3 *db, const char *first_step, const char *second_step, struct error *err)
{
	AUTO_FREE char *first = xasprintf("schema/migrations/%d.sql", NEXT);
	AUTO_FREE char *second = xasprintf("schema/migrations/%d.sql", NEXT + 1);
	AUTO_FREE char *views = xasprintf("%s\nCREATE VIEW racks AS SELECT rack FROM recordings;",
					  embedded_text("schema/views.sql"));
	const struct embedded_file files[] = {
		{ first, first_step }, { second, second_step }, { "schema/views.sql", views }, { 0 }
	};

	return schema_upgrade(db, files, NEXT + 1, err);
}

static void steps_run_in_order_and_keep_the_rows(void **state)
{
	sqlite3 *db = *state;
	int64_t samples = number(db, "SELECT count(*) FROM samples");
	struct error err;

	assert_true(samples > 0);
	assert_int_equal(database_run(db, "CREATE VIEW mine AS SELECT * FROM samples", &err), 0);
	assert_int_equal(upgrade(db, "ALTER TABLE recordings ADD COLUMN rack INTEGER",
				 "UPDATE recordings SET rack = 7", &err),
			 0);
	assert_int_equal(number(db, "PRAGMA user_version"), NEXT + 1);
	assert_int_equal(number(db, "SELECT rack FROM racks"), 7);
	assert_int_equal(number(db, "SELECT count(*) FROM mine"), samples);
}

static void a_failed_step_changes_nothing(void **state)
{
	sqlite3 *db = *state;
	int64_t samples = number(db, "SELECT count(*) FROM samples");
	struct error err;

	assert_int_equal(upgrade(db, "DELETE FROM _sample", "no SQL", &err), -1);
	assert_non_null(strstr(err.message, "cannot upgrade"));
	assert_int_equal(number(db, "PRAGMA user_version"), SCHEMA_VERSION);
	assert_int_equal(number(db, "SELECT count(*) FROM samples"), samples);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(steps_run_in_order_and_keep_the_rows, open_sample,
						close_sample),
		cmocka_unit_test_setup_teardown(a_failed_step_changes_nothing, open_sample,
						close_sample),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
