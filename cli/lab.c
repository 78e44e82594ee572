// SPDX-License-Identifier: GPL-2.0-only
#include "cli/lab.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#include "cli/guest/kernel.h"
#include "cli/host.h"
#include "cli/launch/launcher.h"
#include "shared/lib/file.h"
#include "shared/lib/message.h"
#include "shared/abi/plan.h"

/* The cloud flavour has no 9p. */
#define LAB_KERNEL	   "6.12-amd64"
#define LAB_DEFAULT_MEMORY (4 * GIB)
/* For the lab's kernel, its page cache and the VMM. The host backs only what is touched. */
#define LAB_OWN_MEMORY GIB

static bool needs_lab(const struct machine *machine, const char *obstacle)
{
	return machine->launcher->needs_kvm && (machine->lab == LAB_ALWAYS || obstacle);
}

bool lab_will_host(const struct machine *machine)
{
	return needs_lab(machine, host_kvm_obstacle()) ||
	       (machine->launcher->needs_kvm && host_is_emulated());
}

int lab_decide(const struct machine *machine, bool *use_lab)
{
	static bool announced;
	const char *obstacle = host_kvm_obstacle();

	*use_lab = needs_lab(machine, obstacle);
	if (*use_lab && machine->lab == LAB_NEVER)
		return fail("no hardware KVM (%s), and --lab never forbids the lab", obstacle);
	if (*use_lab && machine->lab == LAB_AUTO && !announced) {
		notice("no hardware KVM (%s); using the emulated lab", obstacle);
		announced = true;
	}
	return STATUS_OK;
}

static int check_visible(const char *path)
{
	char *resolved = realpath(path, NULL);
	bool hidden = resolved && path_is_under(resolved, "/dev");

	free(resolved);
	return hidden ? fail("the lab has its own /dev, and cannot reach %s", path) : STATUS_OK;
}

/* A lock taken inside the lab is not seen outside it. */
static int lock_disk(const char *disk)
{
	static struct strings locked;
	bool read_only;
	char *path = launcher_disk_path(disk, &read_only);
	int status = check_visible(path);

	if (!status && !strings_contain(&locked, disk)) {
		struct flock lock = { .l_type = read_only ? F_RDLCK : F_WRLCK };
		int fd = open(path, (read_only ? O_RDONLY : O_RDWR) | O_CLOEXEC);

		if (fd >= 0 && !fcntl(fd, F_OFD_SETLK, &lock))
			strings_add(&locked, disk);
		else if (errno == EAGAIN)
			status = fail("the disk %s is in use by another VM", path);
		else
			status = fail_errno("cannot lock the disk %s", path);
	}
	free(path);
	return status;
}

static int check_machine(const struct machine *machine)
{
	int status = STATUS_OK;

	if (machine->connect && machine->launcher == &launcher_libvirt)
		return fail("the lab cannot reach this machine's libvirtd; leave out --connect");
	if (machine->tap)
		return fail(
			"the lab cannot reach the host's tap device %s; make one inside it, under \"pvflush lab\"",
			machine->tap);
	for (size_t i = 0; !status && i < machine->disks.count; i++)
		status = lock_disk(machine->disks.items[i]);
	for (size_t i = 0; !status && i < machine->shares.count; i++)
		status = check_visible(machine->shares.items[i]);
	return status;
}

void lab_add_settings(const struct lab_settings *settings, struct strings *argv)
{
	if (settings->shadow_paging)
		strings_add(argv, "--lab-npt=off");
	if (settings->cpus)
		strings_addf(argv, "--lab-cpus=%u", settings->cpus);
}

int lab_wrap(const struct machine *machine, struct strings *argv)
{
	uint64_t memory = machine->memory + machine->memory / 32 + LAB_OWN_MEMORY;
	char *self = path_of_part("pvflush");
	struct strings wrapped = { 0 };

	strings_append(&wrapped, self, "lab");
	free(self);
	lab_add_settings(&machine->lab_settings, &wrapped);
	if (machine->hugepages) {
		uint64_t page = *machine->hugepages == '1' ? GIB : 2 * MIB;

		/* The lab's kernel and the hole below 4 GiB each spoil an aligned page. */
		memory += 2 * page;
		strings_addf(&wrapped, "--append=hugepagesz=%s hugepages=%" PRIu64,
			     machine->hugepages, size_round_up(machine->memory, page) / page);
	}
	strings_addf(&wrapped, "--memory=%" PRIu64 "M", memory / MIB);
	strings_add(&wrapped, "--");
	strings_extend(&wrapped, argv);

	strings_free(argv);
	*argv = wrapped;
	return check_machine(machine);
}

int lab_run(struct machine *lab, const struct strings *command)
{
	char *enter = path_of_part("pvflush-lab-enter");
	char *directory = getcwd(NULL, 0);
	struct strings users_options = lab->append;
	struct job job = { .is_lab = true };
	int status;

	lab->launcher = &launcher_emulator;
	lab->kernel = LAB_KERNEL;
	lab->no_driver = true;
	lab->cpus = lab->lab_settings.cpus ?: 1;
	lab->memory = lab->memory ?: LAB_DEFAULT_MEMORY;

	/* The lab's own hardening would only add to the cost of every exit of the guest under test. */
	lab->append = (struct strings){ 0 };
	strings_add(&lab->append, "init_on_alloc=0 mitigations=off");
	strings_extend(&lab->append, &users_options);
	strings_free(&users_options);

	strings_addf(&lab->modules, "kvm_amd npt=%d", !lab->lab_settings.shadow_paging);
	strings_append(&lab->modules, "9pnet_virtio", "9p", "tun");

	strings_add(&job.files, enter);
	strings_add(&job.command, GUEST_BUSYBOX);
	strings_append(&job.command, "sh", enter, directory ?: "/");
	strings_extend(&job.command, command);
	strings_add(&job.environment, "PVFLUSH_IN_LAB=1");
	strings_add_all(&job.environment, (const char *const *)environ);

	status = job_run(lab, &job);
	job_free(&job);
	free(directory);
	free(enter);
	return status;
}

json_t *lab_kernel_release(void)
{
	struct kernel kernel;
	json_t *release;

	kernel_find(&kernel, &(struct machine){ .kernel = LAB_KERNEL }, false);
	release = json_string(kernel.release) ?: json_null();
	kernel_free(&kernel);
	return release;
}
