#pragma once

#include <pthread.h>
#include <stdbool.h>

/* Starts a thread that takes no signals. Returns whether it runs. */
bool thread_start(pthread_t *thread, const char *name, void *(*work)(void *), void *argument);
