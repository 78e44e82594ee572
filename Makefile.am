# One make run builds everything. Each directory adds to the lists below from its local.am.

AM_CPPFLAGS = -D_GNU_SOURCE -I$(top_srcdir) -I$(top_builddir)
AM_CFLAGS = -std=gnu11 -Wall -Wextra -Wshadow -Wformat=2 -Wmissing-prototypes \
	-Wstrict-prototypes -Wvla -fstack-protector-strong $(WERROR)
ARFLAGS = cr

# pvflush finds its parts beside its own executable, in the build tree and once installed.
pkglibexec_PROGRAMS =
pkglibexec_SCRIPTS =

BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST = .clang-format .clang-tidy README.md docs scripts tests/lib
# Not the whole directory: its twin in the build tree holds objects, and would be shipped too.
EXTRA_DIST += examples/domain.xml examples/java examples/postgresql
check_PROGRAMS =
check_DATA =
dist_man_MANS =
staged_trees =

# Criterion programs, and TAP scripts that need no guest.
unit_tests =
host_tests =
# TAP scripts that boot guests.
vm_tests =
# Those that "make check-matrix" runs on every kernel of the support table.
matrix_tests =

# ASan's shadow memory collides with a PIE under the widest address-space randomisation.
UNIT_CFLAGS = $(AM_CFLAGS) $(CRITERION_CFLAGS) -fsanitize=address,undefined \
	-fno-sanitize-recover=all -fno-omit-frame-pointer -no-pie
UNIT_LIBS = $(CRITERION_LIBS)

include shared/local.am
include vmm/local.am
include guest/local.am
include guest/driver/local.am
include host/local.am
include cli/local.am
include tools/fingerprint/local.am
include tools/kernels/local.am
include tools/lab/local.am
include tools/libvirt/local.am
include tools/qemu/local.am
include tools/virtiofsd/local.am
include tests/cli/local.am
include tests/driver/local.am
include tests/fingerprint/local.am
include tests/flush/local.am
include tests/host/local.am
include tests/host/linux/local.am
include tests/hosts/local.am
include tests/install/local.am
include tests/kernels/local.am
include tests/lab/local.am
include tests/libvirt/local.am
include tests/gigantic/local.am
include tests/profile/local.am
include tests/run/local.am
include tests/scale/local.am
include tests/vmm/local.am

# Trees that are put together in the build directory, by a rule for TREE/.stamp, and installed whole.
all-local: $(staged_trees:=/.stamp)

clean-local:
	rm -rf $(staged_trees)

install-data-local: $(staged_trees:=/.stamp)
	for tree in $(staged_trees); do \
		rm -rf "$(DESTDIR)$(pkglibexecdir)/$$tree" && \
		$(INSTALL) -d "$(DESTDIR)$(pkglibexecdir)/$$tree" && \
		(umask 022 && cp -R $$tree/* "$(DESTDIR)$(pkglibexecdir)/$$tree") || exit; \
	done

install-exec-hook:
	$(MKDIR_P) "$(DESTDIR)$(bindir)"
	ln -sfr "$(DESTDIR)$(pkglibexecdir)/pvflush" "$(DESTDIR)$(bindir)/pvflush"

uninstall-hook:
	rm -f "$(DESTDIR)$(bindir)/pvflush"
	for tree in $(staged_trees); do rm -rf "$(DESTDIR)$(pkglibexecdir)/$$tree"; done

TESTS =
if VM_TESTS
TESTS += $(vm_tests)
endif
TESTS += $(host_tests) $(unit_tests)
EXTRA_DIST += $(vm_tests) $(host_tests)

# A parallel run ends evenly if it begins with these, in this order.
longest_tests = \
	tests/driver/transport.test \
	tests/driver/edges.test \
	tests/driver/tend.test \
	tests/libvirt/launchers.test \
	tests/libvirt/daemon.test \
	tests/vmm/linux.test \
	tests/gigantic/backing.test \
	tests/driver/soak.test \
	tests/driver/differential.test \
	tests/kernels/series.test \
	tests/install/refusals.test \
	tests/driver/hyperv.test \
	tests/driver/spare.test \
	tests/cli/bench.test \
	tests/cli/in_guest.test \
	tests/install/probe.test \
	tests/driver/zero.test \
	tests/driver/zero-control.test \
	tests/host/module.test \
	tests/host/linux.test \
	tests/kernels/directory.test \
	tests/kernels/modules.test \
	tests/vmm/devices.test \
	tests/flush/shadow.test \
	tests/driver/no-hugetlb.test \
	tests/driver/races.test \
	tests/driver/paths.test \
	tests/driver/workers.test \
	tests/flush/linux.test \
	tests/vmm/machine.test \
	tests/cli/filter.test \
	tests/flush/helper.test \
	tests/run/identity.test \
	tests/driver/livepatch.test \
	tests/lab/intel.test \
	tests/profile/profile.test \
	tests/run/root.test \
	tests/run/ordinary.test \
	tests/libvirt/gdb.test
longest_first = $(filter $1,$(longest_tests)) $(filter-out $(longest_tests),$1)

check-longest-first:
	$(MAKE) $(AM_MAKEFLAGS) check TESTS='$(call longest_first,$(TESTS))'

# Each job needs a core, and up to 10 GiB.
MATRIX_JOBS = 2

check-matrix: all
	PVFLUSH_BUILD='$(abs_builddir)' $(srcdir)/tests/lib/qualify-kernels all
	PVFLUSH_TEST_MATRIX=full $(MAKE) $(AM_MAKEFLAGS) -j$(MATRIX_JOBS) check \
		TESTS='$(call longest_first,$(matrix_tests))'

.PHONY: check-longest-first check-matrix

TAP_DRIVER = env AM_TAP_AWK='$(AWK)' $(SHELL) $(top_srcdir)/build-aux/tap-driver.sh
TEST_EXTENSIONS = .test
TEST_LOG_DRIVER = $(TAP_DRIVER)
LOG_DRIVER = $(TAP_DRIVER)
LOG_COMPILER = $(top_srcdir)/tests/lib/criterion-tap
AM_TESTS_ENVIRONMENT = export PVFLUSH_BUILD='$(abs_top_builddir)';
AM_DISTCHECK_CONFIGURE_FLAGS = --disable-vm-tests
