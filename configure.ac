AC_INIT([hptop], [1.0.0])
AC_CONFIG_SRCDIR([src/cli/main.c])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AC_CONFIG_HEADERS([config.h])
AC_CANONICAL_HOST
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_DEFINE([RELEASE_DATE], ["2026-12-25"], [The date of this version, for the manual.])

AC_PROG_CC
AC_PROG_CXX
AC_SYS_LARGEFILE
AM_PROG_AR
LT_INIT([disable-static])
PKG_PROG_PKG_CONFIG

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors])])
AS_IF([test "$enable_werror" = yes], [WERROR=-Werror])
AC_SUBST([WERROR])

PKG_CHECK_MODULES([REQUIRED], [ncursesw libproc2 libcgroup libzstd jansson inih])
AC_CHECK_LIB([pfm], [pfm_initialize], [AC_SUBST([PFM_LIBS], [-lpfm])],
             [AC_MSG_ERROR([libpfm4 is required])])

HPTOP_OPTIONAL([bpf], [libbpf], [the BPF collectors and system call summary],
               [HPTOP_CHECK_BPF_COMPILER])
HPTOP_OPTIONAL([tracefs], [libtracefs >= 1.6 libtraceevent], [sched, trace and the ftrace collector])
HPTOP_OPTIONAL([dw], [libdw libelf], [profiles and symbols])
HPTOP_OPTIONAL([zlib], [zlib], [compressed pprof files])
HPTOP_OPTIONAL([microhttpd], [libmicrohttpd], [serve])
HPTOP_OPTIONAL([zydis], [], [mica],
               [AC_CHECK_LIB([Zydis], [ZydisDecoderDecodeFull], [ZYDIS_LIBS=-lZydis], [found=no])])

PKG_CHECK_MODULES([CMOCKA], [cmocka], [have_cmocka=yes], [have_cmocka=no])
AM_CONDITIONAL([HAVE_CMOCKA], [test "$have_cmocka" = yes])
AM_CONDITIONAL([X86_64], [test "$host_cpu" = x86_64])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
