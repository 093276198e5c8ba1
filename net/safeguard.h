/* net/safeguard.h: rules of the protocols that a test can waive, to show that its scenario goes
 * wrong without them. Nothing but tests ever waives one. */
#pragma once

#include "net/net.h"

enum safeguard {
    SAFEGUARD_DISK_ID,           /* A module that lost its disk counts only once it is admitted. */
    SAFEGUARD_TORN_TAIL,         /* Only a write that never finished is cut from the log. */
    SAFEGUARD_FILES_FIRST,       /* An entry is appended only after its files are durable. */
    SAFEGUARD_CLOCK_CEILING,     /* Nothing stamped above the durable ceiling leaves a module. */
    SAFEGUARD_FITNESS,           /* Only a module that could lead is nominated. */
    SAFEGUARD_TWO_CONFIRMATIONS, /* A read point rests on the clocks of two modules at least. */
};

void net_waive(struct net *net, enum safeguard safeguard);
bool net_upholds(const struct net *net, enum safeguard safeguard);
