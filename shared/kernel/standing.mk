# SPDX-License-Identifier: GPL-2.0-only
# For the Kbuild of each module: the objects of shared/kernel, and what standing.c is told of the
# kernel. The Kbuild may change kernel-status afterwards.
kernel-objects := $(addprefix shared/kernel/,hooks.o kernel_types.o livepatch.o standing.o symbols.o)

identify = $(shell $(CONFIG_SHELL) $(src)/identify_kernel.sh $(1))

# "STANDING VERSION ID BUILD-IDS [PROBLEM]". The caller may have asked already, or know of a verdict.
kernel-identity := $(or $(PVFLUSH_KERNEL_IDENTITY),$(call identify,build $(objtree)))
kernel-status := $(or $(word 1,$(kernel-identity)),unidentified)

CFLAGS_shared/kernel/standing.o = -DPVFLUSH_KERNEL_STATUS='"$(kernel-status)"' \
	-DPVFLUSH_KERNEL_ID='"$(filter-out -,$(word 3,$(kernel-identity)))"' \
	-DPVFLUSH_BUILD_IDS='"$(filter-out -,$(word 4,$(kernel-identity)))"' \
	-DPVFLUSH_IMAGE_PROBLEM='"$(wordlist 5,99,$(kernel-identity))"' \
	-DPVFLUSH_QUALIFY_COMMAND='"$(call identify,qualify_command)"' \
	$(if $(wildcard $(objtree)/include/generated/utsversion.h),-DPVFLUSH_HAVE_UTS_VERSION)

ccflags-y += -I$(src)
