# Each folder lists its own sources and tests in its sources.am.

AM_CPPFLAGS = -I$(srcdir) -D_GNU_SOURCE $(DEPS_CFLAGS) $(JEMALLOC_CFLAGS)
# Hidden visibility keeps libpg_query, which exports PostgreSQL's names, from calling ours.
AM_CFLAGS = -std=gnu11 -pthread -fvisibility=hidden -Wall -Wextra -Wconversion -Wshadow \
	-Wstrict-prototypes $(WERROR_FLAGS) $(SANITIZER_FLAGS)
# For base/embed.h.
AM_CFLAGS += -Wa,-I$(srcdir)
AM_LDFLAGS = -pthread $(SANITIZER_FLAGS)
ARFLAGS = cr

noinst_LIBRARIES = libomega.a
libomega_a_SOURCES =
bin_PROGRAMS =
LDADD = libomega.a $(DEPS_LIBS) $(LUA_LIBS) $(JEMALLOC_LIBS) -lm

# Test programs link the shared runner, and the simulator if they use it.
check_LIBRARIES = libtesting.a
libtesting_a_SOURCES = \
	tests/support/samples.c tests/support/samples.h \
	tests/support/unit.c tests/support/unit.h
TEST_LIBS = libtesting.a $(LDADD) $(CHECK_LIBS)
check_PROGRAMS =
EXTRA_PROGRAMS =
CLEANFILES = $(EXTRA_PROGRAMS)
TESTS = $(check_PROGRAMS)

EXTRA_DIST = README.md docs scripts tests/README.md

include base/sources.am
include types/sources.am
include net/sources.am
include coord/sources.am
include coord/clock/sources.am
include coord/cut/sources.am
include coord/mutex/sources.am
include storage/sources.am
include cluster/sources.am
include txn/sources.am
include admin/sources.am
include engine/sources.am
include engine/expr/sources.am
include engine/write/sources.am
include sql/sources.am
include sql/access/sources.am
include sql/catalog/sources.am
include sql/ddl/sources.am
include sql/dml/sources.am
include packet/sources.am
include server/sources.am
include server/activity/sources.am
include server/status/sources.am
include server/admin/sources.am
include server/packet/sources.am
include client/sources.am
include client/packet/sources.am
include client/checkpoint/sources.am
include client/hosts/sources.am
include bench/sources.am
include cli/sources.am
include packaging/sources.am
include tests/fuzz/sources.am
