AC_INIT([Omega], [0.1.0], [], [omega])
AC_CONFIG_SRCDIR([base/error.h])
AC_CONFIG_AUX_DIR([build-aux])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar no-define -Wall])
AM_SILENT_RULES([yes])

AC_PROG_CC
AM_PROG_AR
AC_PROG_RANLIB

PKG_CHECK_MODULES([DEPS], [liburing liblz4 sqlite3 libxxhash inih openssl gmp libutf8proc
                           libprotobuf-c libpq zlib libpcre2-8 yajl
                           libmicrohttpd])
PKG_CHECK_MODULES([LUA], [lua5.4])
PKG_CHECK_MODULES([CHECK], [check])
# libpg_query has no pkg-config file, and readline's would change the feature macros.
AC_CHECK_LIB([pg_query], [pg_query_parse_protobuf], [], [AC_MSG_ERROR([libpg_query is missing])])
AC_CHECK_LIB([readline], [readline], [], [AC_MSG_ERROR([readline is missing])])

AC_ARG_ENABLE([sanitizers],
    [AS_HELP_STRING([--enable-sanitizers=LIST], [build with -fsanitize=LIST, and no jemalloc])])
AS_IF([test "x$enable_sanitizers" != x],
    [SANITIZER_FLAGS="-fsanitize=$enable_sanitizers -fno-sanitize-recover=all"],
    [PKG_CHECK_MODULES([JEMALLOC], [jemalloc])
     JEMALLOC_CFLAGS="$JEMALLOC_CFLAGS -DOMEGA_JEMALLOC"])
AC_SUBST([SANITIZER_FLAGS])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
AS_IF([test "x$enable_werror" = xyes], [WERROR_FLAGS=-Werror])
AC_SUBST([WERROR_FLAGS])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
