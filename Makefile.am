# One make run builds everything. Each directory adds to the lists below from its local.am.

AM_CPPFLAGS = -D_GNU_SOURCE -I$(top_srcdir) -I$(top_builddir)
AM_CFLAGS = -std=gnu11 -Wall -Wextra -Wshadow -Wformat=2 -Wmissing-prototypes \
	-Wstrict-prototypes -Wvla -fstack-protector-strong $(WERROR)
ARFLAGS = cr

# pvflush finds its parts beside its own executable, in the build tree and once installed.
pkglibexec_PROGRAMS =
pkglibexec_SCRIPTS = pvflush-kernel pvflush-qualify
pkglibexec_driverdir = $(pkglibexecdir)/driver

BUILT_SOURCES =
CLEANFILES = pvflush-kernel pvflush-qualify
EXTRA_DIST = .clang-format .clang-tidy README.md docs scripts tests/lib
# Not the whole directory: its twin in the build tree holds objects, and would be shipped too.
EXTRA_DIST += examples/debian examples/domain.xml
check_PROGRAMS =
check_DATA =
dist_man_MANS =

# Criterion programs, and TAP scripts that need no guest.
unit_tests =
host_tests =
# TAP scripts that boot guests.
vm_tests =

# ASan's shadow memory collides with a PIE under the widest address-space randomisation.
UNIT_CFLAGS = $(AM_CFLAGS) $(CRITERION_CFLAGS) -fsanitize=address,undefined \
	-fno-sanitize-recover=all -fno-omit-frame-pointer -no-pie
UNIT_LIBS = $(CRITERION_LIBS)

include shared/local.am
include vmm/local.am
include vmm/flush/local.am
include guest/local.am
include guest/driver/local.am
include cli/local.am
include cli/libvirt/local.am
include cli/qemu/local.am
include tests/cli/local.am
include tests/driver/local.am
include tests/flush/local.am
include tests/install/local.am
include tests/libvirt/local.am
include tests/gigantic/local.am
include tests/vmm/local.am

pvflush-kernel pvflush-qualify: %: scripts/%
	$(AM_V_GEN)install -m 755 $< $@

# Kbuild and DKMS want the driver's sources in one directory.
driver_files = $(driver_sources) $(shared_driver_sources)
dist_pkglibexec_driver_DATA = $(driver_files)

driver/.stamp: $(driver_files) Makefile
	$(AM_V_GEN)rm -rf driver && mkdir driver && \
		install -m 644 $(addprefix $(srcdir)/,$(driver_files)) driver && touch $@

# "pvflush qualify" runs the driver's differential test, so that is installed too.
qualify_sources = $(addprefix $(srcdir)/tests/,lib/host.sh lib/tap.sh driver/lib.sh \
	driver/differential.test driver/guest/lib.sh driver/guest/differential.sh) \
	$(wildcard $(srcdir)/tests/driver/module/*)
qualify_programs = tests/driver/huge-map

qualify/.stamp: $(qualify_sources) $(qualify_programs) Makefile
	$(AM_V_GEN)rm -rf qualify && \
		for file in $(qualify_sources:$(srcdir)/%=%); do \
			install -D -m 644 $(srcdir)/$$file qualify/$$file || exit; \
		done && \
		install -D -t qualify/programs/driver $(qualify_programs) && touch $@

all-local: driver/.stamp qualify/.stamp

clean-local:
	rm -rf driver qualify

install-data-local: qualify/.stamp
	rm -rf "$(DESTDIR)$(pkglibexecdir)/qualify"
	$(INSTALL) -d "$(DESTDIR)$(pkglibexecdir)/qualify"
	umask 022 && cp -R qualify/* "$(DESTDIR)$(pkglibexecdir)/qualify"

install-exec-hook:
	$(MKDIR_P) "$(DESTDIR)$(bindir)"
	ln -sfr "$(DESTDIR)$(pkglibexecdir)/pvflush" "$(DESTDIR)$(bindir)/pvflush"

uninstall-hook:
	rm -f "$(DESTDIR)$(bindir)/pvflush"
	rm -rf "$(DESTDIR)$(pkglibexecdir)/qualify"

# The long tests come first, so that a parallel run ends evenly.
TESTS =
if VM_TESTS
TESTS += $(vm_tests)
endif
TESTS += $(host_tests) $(unit_tests)
EXTRA_DIST += $(vm_tests) $(host_tests)

TAP_DRIVER = env AM_TAP_AWK='$(AWK)' $(SHELL) $(top_srcdir)/build-aux/tap-driver.sh
TEST_EXTENSIONS = .test
TEST_LOG_DRIVER = $(TAP_DRIVER)
LOG_DRIVER = $(TAP_DRIVER)
LOG_COMPILER = $(top_srcdir)/tests/lib/criterion-tap
AM_TESTS_ENVIRONMENT = export PVFLUSH_BUILD='$(abs_top_builddir)';
AM_DISTCHECK_CONFIGURE_FLAGS = --disable-vm-tests
