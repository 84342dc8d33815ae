ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/src $(REQUIRED_CFLAGS) $(OPTIONAL_CFLAGS)
AM_CFLAGS = -std=gnu11 -pthread -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes \
	-Wformat-security -Wvla $(WERROR)
ARFLAGS = cr

# Everything but main() goes into one archive, which the program and the unit tests link.
noinst_LIBRARIES = libcore.a
libcore_a_SOURCES =
CORE_LIBS = libcore.a $(REQUIRED_LIBS) $(PFM_LIBS) $(OPTIONAL_LIBS) -lm
LDADD = $(CORE_LIBS)

bin_PROGRAMS = hptop
hptop_SOURCES = src/cli/main.c

noinst_PROGRAMS =
check_PROGRAMS =
EXTRA_PROGRAMS =
TESTS =
BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST =

include src/base/Makemodule.am
include src/model/Makemodule.am
include src/store/Makemodule.am
include src/query/Makemodule.am
include src/export/Makemodule.am
include src/libhptop/Makemodule.am
include src/cli/Makemodule.am
include collectors/Makemodule.am
include collectors/bpf/Makemodule.am
include collectors/cgroup/Makemodule.am
include collectors/container/Makemodule.am
include collectors/stacks/Makemodule.am
include collectors/ftrace/Makemodule.am
include collectors/perf/Makemodule.am
include collectors/files/Makemodule.am
include collectors/inventory/Makemodule.am
include collectors/pages/Makemodule.am
include collectors/step/Makemodule.am
include collectors/syscalls/Makemodule.am
include collectors/tasks/Makemodule.am
include collectors/exits/Makemodule.am
include ui/Makemodule.am
include man/Makemodule.am
include completions/Makemodule.am
include packaging/Makemodule.am
include tests/Makemodule.am
