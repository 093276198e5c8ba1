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
    SAFEGUARD_MUTEX_REPORTS,     /* A new instance of the mutexes knows every logged grant. */
    SAFEGUARD_CUT_NUMBER,        /* A module records before it handles a message from past a cut. */
    SAFEGUARD_CUT_EPOCH,         /* A coordinator confirms its epoch after it has recorded. */
};

void net_waive(struct net *net, enum safeguard safeguard);
bool net_upholds(const struct net *net, enum safeguard safeguard);
