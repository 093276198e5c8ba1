/* server/address.h: where a module's host is, as seen from this one. Names are resolved. */
#pragma once

#include "base/common.h"

enum host_place { HOST_ELSEWHERE, HOST_HERE, HOST_LOOPBACK };

enum host_place host_place(const char *host);
