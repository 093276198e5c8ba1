/* packet/limits.h: what a packet may use. docs/packets.md lists the same numbers. */
#pragma once

#include "base/common.h"

/* Rises when the sandbox offers something new. A packet says which it needs. */
#define PACKET_INTERFACE 1

#define PACKET_NAME_SIZE 64 /* Of a packet or a module, with the terminator. */
#define PACKET_PATH_SIZE 201
#define PACKET_MOST_ITEMS 4096
#define PACKET_MOST_CONTENT_MB 16
#define PACKET_MOST_CONTENT ((size_t)PACKET_MOST_CONTENT_MB << 20)
#define PACKET_MOST_CODE ((size_t)1 << 20)
/* Contents, code, and the items' names. */
#define PACKET_MOST_IMAGE (PACKET_MOST_CONTENT + PACKET_MOST_CODE + ((size_t)2 << 20))

#define PACKET_DEFAULT_HOPS 256
#define PACKET_MOST_HOPS 100000
#define PACKET_DEFAULT_LIFETIME_S (7 * 86400)
#define PACKET_MOST_LIFETIME_S (366 * 86400)

/* For one call. */
#define RUN_MOST_MEMORY_MB 32
#define RUN_MOST_STEPS 50000000
#define RUN_MOST_SECONDS 30
#define RUN_MOST_NESTING 4
#define RUN_MOST_PRINTS 100
#define RUN_MOST_PASSED ((size_t)1 << 20) /* To or from an invoked packet. */
#define RUN_LEAST_DELAY_US 100000

/* For one module. */
#define DEPOT_MOST_PACKETS 256
#define DEPOT_MOST_FAMILIES 8192 /* With those that it only remembers. */
#define DEPOT_ZOMBIE_US (INT64_C(86400) * 1000000)
