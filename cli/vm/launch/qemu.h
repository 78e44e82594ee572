/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The launchers of QEMU, on KVM and as an emulator. Both run a q35 machine whose devices are all on
 * the root PCI bus. pvflush-qemu wraps QEMU where shares, pins or gdb have to be set up.
 */
#ifndef CLI_VM_LAUNCH_QEMU_H
#define CLI_VM_LAUNCH_QEMU_H

#include "cli/vm/launch/launcher.h"

#define QEMU_PROGRAM "qemu-system-x86_64"

/* A higher APIC id needs x2APIC and an IOMMU that remaps interrupts, and this machine has no IOMMU. */
#define Q35_MOST_VCPUS 255

/* The root bus has 32 slots, of which the host bridge and the ISA bridge take two. */
#define Q35_DEVICE_SLOTS 30

/* Linux would search 255 more PCI buses for a second host bridge, at an exit for each slot. */
#define Q35_KERNEL_OPTIONS "pci=lastbus=0"

/* The emulated timers all follow the host's TSC, but on a busy host they fail Linux's checks. */
#define EMULATOR_KERNEL_OPTIONS "tsc=reliable no_timer_check"

/* A value for QEMU's "-global" that hides KVM's yield hypercall from any model of CPU. */
#define QEMU_NO_SCHED_YIELD "x86_64-cpu.kvm-pv-sched-yield=off"

extern const struct launcher launcher_qemu;
extern const struct launcher launcher_emulator;

/*
 * Adds the command line of launcher_emulator to @argv. With a @parallel_qemu, that command runs in
 * place of this machine's QEMU, and gives each vCPU a thread of its own.
 */
void qemu_add_emulator(const struct machine *machine, const struct boot *boot,
		       const struct strings *parallel_qemu, struct strings *argv);

/* Adds @option, and then @settings followed by @value, which is escaped so that it can be any text. */
void qemu_add_option(struct strings *argv, const char *option, const char *settings,
		     const char *value);

#endif
