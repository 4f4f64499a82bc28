AC_PREREQ([2.69])
AC_INIT([perfmond], [0.2.0])
AC_CONFIG_SRCDIR([client/main.c])
AC_CONFIG_AUX_DIR([.aux])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([1.16 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_USE_SYSTEM_EXTENSIONS
AC_SYS_LARGEFILE
: "${ARFLAGS=cr}"
AC_SUBST([ARFLAGS])
AM_PROG_AR
AC_PROG_RANLIB
AC_PROG_SED
AC_PROG_MKDIR_P

m4_ifndef([PKG_CHECK_MODULES], [m4_fatal([pkg.m4 is missing: install pkgconf])])
PKG_CHECK_MODULES([JSON], [json-c >= 0.14])
PKG_CHECK_MODULES([EVENT], [libevent_core >= 2.1])
PKG_CHECK_MODULES([SYSTEMD], [libsystemd])
PKG_CHECK_MODULES([SQLITE], [sqlite3 >= 3.34])
PKG_CHECK_MODULES([CAP], [libcap])
PKG_CHECK_MODULES([ZLIB], [zlib])
PKG_CHECK_MODULES([ZSTD], [libzstd])
PKG_CHECK_MODULES([CURSES], [ncursesw])
PKG_CHECK_MODULES([DW], [libdw libelf])
AC_CHECK_LIB([iberty], [cplus_demangle], [:],
	[AC_MSG_ERROR([libiberty is missing: install libiberty-dev, or binutils-devel])])
AC_CHECK_LIB([pfm], [pfm_get_os_event_encoding], [AC_SUBST([PFM_LIBS], [-lpfm])],
	[AC_MSG_ERROR([libpfm4 is missing: install libpfm4-dev])])

PKG_CHECK_MODULES([CMOCKA], [cmocka], [have_cmocka=yes],
	[have_cmocka=no; AC_MSG_WARN([cmocka is missing: make check will skip the C tests])])
AM_CONDITIONAL([HAVE_CMOCKA], [test "$have_cmocka" = yes])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [make warnings errors])])
AS_IF([test "$enable_werror" = yes], [AC_SUBST([WERROR_CFLAGS], [-Werror])])

AC_ARG_ENABLE([sanitizers], [AS_HELP_STRING([--enable-sanitizers], [build with ASan and UBSan])])
AS_IF([test "$enable_sanitizers" = yes], [AC_SUBST([SANITIZER_CFLAGS],
	["-fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all -fno-omit-frame-pointer"])])

AC_ARG_WITH([systemdsystemunitdir],
	[AS_HELP_STRING([--with-systemdsystemunitdir=DIR], [where units go @<:@PREFIX/lib/systemd/system@:>@])],
	[], [with_systemdsystemunitdir='${prefix}/lib/systemd/system'])
AC_SUBST([systemdsystemunitdir], [$with_systemdsystemunitdir])

AC_ARG_WITH([pythonmoduledir],
	[AS_HELP_STRING([--with-pythonmoduledir=DIR], [where perfmond.py goes @<:@PREFIX/lib/python3/dist-packages@:>@])],
	[], [with_pythonmoduledir='${prefix}/lib/python3/dist-packages'])
AC_SUBST([pythonmoduledir], [$with_pythonmoduledir])

AC_CONFIG_FILES([Makefile client/lib/perfmond.pc])
AC_OUTPUT
