# HPTOP_OPTIONAL(NAME, PKG-CONFIG MODULES, WHAT NEEDS IT, [FURTHER CHECK])
#
# Adds --with-NAME and --without-NAME. By default the library is used if it is found; a further
# check may set found=no. Defines HAVE_NAME for C and for automake, and adds to OPTIONAL_CFLAGS and
# OPTIONAL_LIBS.
AC_DEFUN([HPTOP_OPTIONAL], [
    m4_pushdef([NAME], m4_toupper([$1]))
    AC_ARG_WITH([$1], [AS_HELP_STRING([--without-$1], [leave out $3])])
    found=no
    AS_IF([test "$with_$1" != no], [
        found=yes
        m4_ifnblank([$2], [PKG_CHECK_MODULES(NAME, [$2], [], [found=no])])
        $4
    ])
    AS_IF([test "$found" = yes], [
        AC_DEFINE([HAVE_]NAME, [1], [Define to build $3.])
        OPTIONAL_CFLAGS="$OPTIONAL_CFLAGS $[]NAME[]_CFLAGS"
        OPTIONAL_LIBS="$OPTIONAL_LIBS $[]NAME[]_LIBS"
    ], [test "$with_$1" = yes], [
        AC_MSG_ERROR([--with-$1 was given, but what it needs was not found])
    ], [
        AC_MSG_NOTICE([building without $3])
    ])
    AM_CONDITIONAL([HAVE_]NAME, [test "$found" = yes])
    AC_SUBST([OPTIONAL_CFLAGS])
    AC_SUBST([OPTIONAL_LIBS])
    m4_popdef([NAME])
])

AC_DEFUN([HPTOP_CHECK_BPF_COMPILER], [
    AC_ARG_VAR([BPF_CC], [compiler for BPF programs])
    AC_CHECK_PROGS([BPF_CC], [clang])
    AS_IF([test -z "$BPF_CC"], [found=no])
])
