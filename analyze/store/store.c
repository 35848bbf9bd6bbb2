#include "analyze/store/store.h"

#include <pthread.h>

#include "base/map.h"

/* Enough to ride out a pause of either thread, at about 256 KiB a batch. */
enum { QUEUE_LEN = 32 };

struct job {
	struct inserter *inserter;
	struct batch batch;
};

struct store {
	sqlite3 *db;
	struct map inserters; /* of struct inserter, by target */
	struct map statements; /* of sqlite3_stmt *, by text */
	sqlite3_stmt *last_query;
	const struct batch *current;
	pthread_t thread;
	bool is_running;

	pthread_mutex_t lock;
	pthread_cond_t changed;
	/* Jobs from `done` up to `submitted` are the thread's. */
	struct job queue[QUEUE_LEN];
	VECTOR(struct batch) emptied; /* the latest is reused first, while it is in the cache */
	size_t submitted, done;
	bool is_closing, has_failed;
	struct error failure;
};

/* SQLite's time goes by the cell, so the statement names only the columns that a batch uses. */
static sqlite3_stmt *prepare_insert(sqlite3 *db, const struct inserter *inserter, uint64_t columns,
				    struct error *err)
{
	const char *target = inserter->target;
	const char *name = strchr(target, '(') + 1;
	AUTO_FREE char *names = xstrndup(target, name - target);
	AUTO_FREE char *values = xstrdup("");

	for (unsigned int i = 0; columns >> i; i++) {
		int len = strcspn(name, ",)");
		const char *comma = *values ? "," : "";

		if (columns >> i & 1) {
			free(EXCHANGE(names, xasprintf("%s%s%.*s", names, comma, len, name)));
			free(EXCHANGE(values, xasprintf("%s%s c%u", values, comma, i)));
		}
		name += len + 1;
	}

	/* OR FAIL spares a journal for each statement; the transaction is undone as a whole. */
	AUTO_FREE char *sql = xasprintf("INSERT OR %s INTO %s) SELECT%s FROM _batch",
					inserter->replaces ? "REPLACE" : "FAIL", names, values);

	return database_prepare(db, sql, err);
}

static int insert_batch(struct store *store, struct job *job, struct error *err)
{
	struct inserter *inserter = job->inserter;
	uint64_t columns = job->batch.used_columns ?: 1;

	if (inserter->statement_columns != columns) {
		sqlite3_finalize(inserter->statement);
		inserter->statement = prepare_insert(store->db, inserter, columns, err);
		inserter->statement_columns = columns;
	}
	if (!inserter->statement)
		return -1;
	store->current = &job->batch;

	int status = database_step(inserter->statement, err);

	sqlite3_reset(inserter->statement);
	return status;
}

static void *insert_batches(void *argument)
{
	struct store *store = argument;

	pthread_mutex_lock(&store->lock);
	while (store->done < store->submitted || !store->is_closing) {
		if (store->done == store->submitted) {
			pthread_cond_wait(&store->changed, &store->lock);
			continue;
		}

		struct job *job = &store->queue[store->done % QUEUE_LEN];
		bool has_failed = store->has_failed;

		pthread_mutex_unlock(&store->lock);
		has_failed = has_failed || insert_batch(store, job, &store->failure) < 0;
		job->batch.cells.len = job->batch.bytes.len = job->batch.used_columns = 0;
		pthread_mutex_lock(&store->lock);
		vector_add(&store->emptied, job->batch);
		store->has_failed = has_failed;
		store->done++;
		pthread_cond_signal(&store->changed);
	}
	pthread_mutex_unlock(&store->lock);
	return NULL;
}

struct store *store_new(sqlite3 *db, struct error *err)
{
	AUTO(store_free) struct store *store = NEW(struct store);

	store->db = db;
	store->inserters = MAP_OF(struct inserter);
	store->statements = MAP_OF(sqlite3_stmt *);
	pthread_mutex_init(&store->lock, NULL);
	pthread_cond_init(&store->changed, NULL);
	if (batch_table_attach(db, &store->current, err))
		return NULL;

	int failure = pthread_create(&store->thread, NULL, insert_batches, store);

	if (failure) {
		fail(err, "cannot start a thread: %s; raise the limit on processes",
		     strerror(failure));
		return NULL;
	}
	store->is_running = true;
	return TAKE(store);
}

struct inserter *store_inserter(struct store *store, const char *target)
{
	struct inserter *inserter = map_get(&store->inserters, target, strlen(target), NULL);

	inserter->store = store;
	inserter->target = map_key(&store->inserters, inserter);
	return inserter;
}

struct inserter *store_replacer(struct store *store, const char *target)
{
	struct inserter *inserter = store_inserter(store, target);

	/* The thread reads this once rows have been submitted. */
	if (!inserter->replaces)
		inserter->replaces = true;
	return inserter;
}

void inserter_submit(struct inserter *inserter)
{
	struct store *store = inserter->store;
	struct job *job = &store->queue[store->submitted % QUEUE_LEN];

	sqlite3_reset(TAKE(store->last_query));
	pthread_mutex_lock(&store->lock);
	while (store->submitted - store->done == QUEUE_LEN)
		pthread_cond_wait(&store->changed, &store->lock);
	*job = (struct job){ inserter, inserter->batch };
	inserter->batch = store->emptied.len ? store->emptied.items[--store->emptied.len] :
					       (struct batch){ 0 };
	store->submitted++;
	pthread_cond_signal(&store->changed);
	pthread_mutex_unlock(&store->lock);
}

bool store_has_failed(struct store *store)
{
	pthread_mutex_lock(&store->lock);

	bool has_failed = store->has_failed;

	pthread_mutex_unlock(&store->lock);
	return has_failed;
}

static void stop_thread(struct store *store)
{
	if (!EXCHANGE(store->is_running, false))
		return;
	pthread_mutex_lock(&store->lock);
	store->is_closing = true;
	pthread_cond_signal(&store->changed);
	pthread_mutex_unlock(&store->lock);
	pthread_join(store->thread, NULL);
}

/* Gives the connection to the caller's thread, until the next batch is submitted. */
static void wait_for_thread(struct store *store)
{
	sqlite3_reset(TAKE(store->last_query));
	pthread_mutex_lock(&store->lock);
	while (store->done < store->submitted)
		pthread_cond_wait(&store->changed, &store->lock);
	pthread_mutex_unlock(&store->lock);
}

static void insert_all(struct store *store)
{
	map_for_each(struct inserter, inserter, &store->inserters)
		if (inserter->batch.cells.len)
			inserter_submit(inserter);
	wait_for_thread(store);
}

int store_flush(struct store *store, struct error *err)
{
	insert_all(store);
	if (!store->has_failed)
		return 0;
	*err = store->failure;
	return -1;
}

sqlite3_stmt *store_query(struct store *store, const char *sql, const struct binding *bindings)
{
	sqlite3_stmt **query = map_get(&store->statements, sql, strlen(sql), NULL);

	wait_for_thread(store);
	if (store->has_failed)
		return NULL;
	if (!*query)
		*query = database_prepare(store->db, sql, &store->failure);
	if (*query)
		database_bind(*query, bindings);

	int status = *query ? database_step(*query, &store->failure) : -1;

	store->has_failed = status < 0;
	store->last_query = *query;
	return status > 0 ? *query : NULL;
}

void store_run(struct store *store, const char *sql, const struct binding *bindings)
{
	insert_all(store);
	if (!store->has_failed && database_run_with(store->db, sql, bindings, &store->failure))
		store->has_failed = true;
}

static void release_batch(struct batch *batch)
{
	vector_release(&batch->cells);
	vector_release(&batch->bytes);
}

void store_free(struct store *store)
{
	if (!store)
		return;
	stop_thread(store);
	map_for_each(struct inserter, inserter, &store->inserters) {
		sqlite3_finalize(inserter->statement);
		release_batch(&inserter->batch);
	}
	map_for_each(sqlite3_stmt *, statement, &store->statements)
		sqlite3_finalize(*statement);
	map_clear(&store->inserters);
	map_clear(&store->statements);
	vector_for_each(batch, &store->emptied)
		release_batch(batch);
	vector_release(&store->emptied);
	batch_table_detach(store->db);
	pthread_cond_destroy(&store->changed);
	pthread_mutex_destroy(&store->lock);
	free(store);
}
