/* base/common.h: the macros and integer types that every file uses. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef __int128 int128;
typedef unsigned __int128 uint128;
#define INT128_MAX ((int128)(((uint128)1 << 127) - 1))
#define INT128_MIN (-INT128_MAX - 1)

#define MUST_CHECK __attribute__((warn_unused_result))
#define UNUSED __attribute__((unused))
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

#define ARRAY_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))
/* These evaluate an argument twice. */
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* For our own bugs, and on in release builds. Bad bytes from outside are errors instead. */
#define ASSERT(condition) \
    (LIKELY(condition) ? (void)0 : assertion_failed(#condition, __FILE__, __LINE__))
#define UNREACHABLE() assertion_failed("unreachable", __FILE__, __LINE__)
_Noreturn void assertion_failed(const char *condition, const char *file, int line);

/* Borrowed bytes. */
struct bytes {
    const uint8_t *data;
    size_t size;
};
