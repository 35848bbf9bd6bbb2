/* Named values for SQL. They reach a statement by binding, so that text always stays text. */
#pragma once

#include <sqlite3.h>
#include <stdint.h>

#include "base/error.h"
#include "base/map.h"

struct parameters {
	struct map by_name; /* of struct parameter; names have no colon */
};

struct parameter {
	int type; /* SQLITE_INTEGER, SQLITE_FLOAT or SQLITE_TEXT */
	int64_t integer;
	char *text; /* also of a number */
};

#define NO_PARAMETERS ((struct parameters){ MAP_OF(struct parameter) })

void parameters_release(struct parameters *parameters);
struct parameters parameters_copy(const struct parameters *parameters);

void parameters_set_text(struct parameters *parameters, const char *name, const char *text);
void parameters_set_integer(struct parameters *parameters, const char *name, int64_t integer);
/* Takes NAME=VALUE. A plain decimal number is bound as a number; 'single quotes' make it text. */
int parameters_parse(struct parameters *parameters, const char *assignment, struct error *err);

/* NULL if it is not set. */
const struct parameter *parameters_find(const struct parameters *parameters, const char *name);

/* Binds those that the statement has. The others stay NULL. */
void parameters_bind(const struct parameters *parameters, sqlite3_stmt *statement);

/* The value as SQL that is safe to show on a terminal. The caller frees it. */
char *parameter_literal(const struct parameter *value);
