/* From the command line to struct options. */
#pragma once

#include "base/error.h"
#include "record/session/options.h"

int options_parse(struct options *options, int argc, char **argv, struct error *err);
void options_release(struct options *options);
