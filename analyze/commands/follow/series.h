/* Follows the rotated files of a folder, oldest first. */
#pragma once

#include "analyze/commands/follow/follower.h"

/* Returns once the follower must stop, or cannot go on. */
int follow_series(struct follower *follower, const char *folder, struct error *err);
