/* bench/drill/clients.h: the threads that keep a drill's system busy. Each starts on another
 * module, and moves on to the next when its own goes away. */
#pragma once

#include "bench/drill/history.h"
#include "client/local/system.h"

struct drill_clients;

/* Borrows the system and the history, but only drill_clients_stop changes the history. */
MUST_CHECK int drill_clients_start(struct local_system *system, struct history *history,
                                   uint32_t seed, struct drill_clients **out, struct error *err);
/* Since the start. */
uint64_t drill_clients_now_us(const struct drill_clients *clients);
/* Waits until every client has succeeded at something begun after this call. Fails with the last
 * error of one that does not. */
MUST_CHECK int drill_clients_await_progress(struct drill_clients *clients, struct error *err);
/* Lets each finish what it is doing, completes the history and frees them. Accepts NULL. */
void drill_clients_stop(struct drill_clients *clients);
