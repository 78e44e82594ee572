AC_INIT([pvflush], [0.5.0])
AC_CONFIG_SRCDIR([shared/abi/pvflush_abi.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_REQUIRE_AUX_FILE([tap-driver.sh])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-pax no-dist-gzip dist-xz -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_PROG_AWK
AC_PROG_LN_S
AC_PROG_RANLIB
AM_PROG_AR
AM_PROG_AS
AC_CHECK_TOOL([OBJCOPY], [objcopy])
AC_PATH_PROG([IASL], [iasl])
AS_IF([test -z "$IASL"], [AC_MSG_ERROR([iasl is missing; Debian has it in acpica-tools])])
AC_PATH_PROG([CLANG], [clang])
AS_IF([test -z "$CLANG"], [AC_MSG_ERROR([clang is missing; it compiles the BPF program of "pvflush profile"])])

PKG_CHECK_MODULES([ARCHIVE], [libarchive])
PKG_CHECK_MODULES([BPF], [libbpf >= 1.1])
PKG_CHECK_MODULES([ELF], [libelf])
PKG_CHECK_MODULES([JANSSON], [jansson])
PKG_CHECK_MODULES([KMOD], [libkmod])
PKG_CHECK_MODULES([LIBVIRT], [libvirt])
PKG_CHECK_MODULES([MD], [libmd])
PKG_CHECK_MODULES([RMATH], [libRmath])
PKG_CHECK_MODULES([SECCOMP], [libseccomp])
PKG_CHECK_MODULES([XML], [libxml-2.0])
AC_CHECK_LIB([Zydis], [ZydisDisassembleATT], [AC_SUBST([ZYDIS_LIBS], [-lZydis])],
	[AC_MSG_ERROR([Zydis 4 is missing; Debian has it in libzydis-dev])])
PKG_CHECK_MODULES([CRITERION], [criterion], [],
	[AC_MSG_WARN([Criterion is missing; "make check" needs it])])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
AS_IF([test "$enable_werror" = yes], [WERROR=-Werror])
AC_SUBST([WERROR])

AC_ARG_ENABLE([vm-tests],
	[AS_HELP_STRING([--disable-vm-tests], [leave the tests that boot guests out of "make check"])])
AM_CONDITIONAL([VM_TESTS], [test "$enable_vm_tests" != no])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
