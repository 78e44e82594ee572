// SPDX-License-Identifier: GPL-2.0-only
#include <criterion/criterion.h>
#include <fcntl.h>
#include <linux/kvm.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "shared/lib/error.h"
#include "vmm/sandbox.h"

/* Returns the wait status of a confined child that makes one call. The arguments are harmless. */
static int try_call(long number, long first, long second)
{
	struct error error;
	pid_t child = fork();
	int status;

	if (!child) {
		prctl(PR_SET_DUMPABLE, 0);
		if (sandbox_enter(&error))
			_exit(1);
		syscall(number, first, second, 0L, 0L, 0L, 0L);
		syscall(SYS_exit_group, 0);
	}
	cr_assert_eq(waitpid(child, &status, 0), child);
	return status;
}

static bool is_fatal(long number, long first, long second)
{
	int status = try_call(number, first, second);

	return WIFSIGNALED(status) && WTERMSIG(status) == SIGSYS;
}

Test(sandbox, allows_the_calls_of_a_running_guest)
{
	cr_expect_eq(try_call(SYS_ioctl, -1, KVM_RUN), 0);
	cr_expect_eq(try_call(SYS_write, -1, 0), 0);
}

Test(sandbox, kills_a_process_that_makes_another_call)
{
	static const long calls[] = { SYS_open,	   SYS_openat, SYS_execve,   SYS_socket,
				      SYS_connect, SYS_mmap,   SYS_mprotect, SYS_unlink };

	for (size_t i = 0; i < sizeof(calls) / sizeof(calls[0]); i++)
		cr_expect(is_fatal(calls[i], -1, 0), "system call %ld", calls[i]);
	cr_expect(is_fatal(SYS_ioctl, -1, TIOCSTI));
	cr_expect(is_fatal(SYS_ioctl, -1, KVM_SET_USER_MEMORY_REGION));
	cr_expect(is_fatal(SYS_tgkill, getpid(), getpid()));
}
