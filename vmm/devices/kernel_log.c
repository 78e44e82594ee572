// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/devices/kernel_log.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

#include "vmm/base/ending.h"

static bool starts_with(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

/* Skips the time and the caller: "[    1.234567][    T1] ". */
static const char *skip_prefix(const char *line)
{
	while (*line == '[' && strchr(line, ']'))
		line = strchr(line, ']') + 1;
	return line + (*line == ' ');
}

static void read_message(struct ending *ending, const char *message)
{
	if (starts_with(message, "Kernel panic - not syncing"))
		ending_note_panic(ending, message);
	/* Printed only by a kernel that will neither reboot nor start a crash kernel. */
	else if (starts_with(message, "---[ end Kernel panic") ||
		 starts_with(message, "PANIC: early"))
		ending_set(ending, ENDING_FAILURE, "the guest crashed: %s", message);
	/* Left alone, the kernel would go on with some of the files missing. */
	else if (starts_with(message, "Initramfs unpacking failed: write error"))
		ending_set(ending, ENDING_FAILURE,
			   "the initrd does not fit in the guest's memory once it is unpacked");
}

void kernel_log_put(struct kernel_log *log, uint8_t byte)
{
	char *line = log->lines[log->line_count % KERNEL_LOG_LINES];

	if (byte == '\n') {
		line[log->length] = '\0';
		log->length = 0;
		log->line_count++;
		read_message(log->ending, skip_prefix(line));
	} else if (isprint(byte) && log->length + 1 < sizeof(log->lines[0])) {
		/* Only printable bytes, since the line may reach the user's terminal. */
		line[log->length++] = (char)byte;
	}
}

void kernel_log_print(const struct kernel_log *log, FILE *out)
{
	/* One slot belongs to the unfinished line. */
	uint64_t kept = MIN(log->line_count, KERNEL_LOG_LINES - 1);

	if (kept)
		fputs("pvflush: the kernel's last lines:\n", out);
	for (uint64_t i = log->line_count - kept; i < log->line_count; i++)
		fprintf(out, "%s\n", log->lines[i % KERNEL_LOG_LINES]);
}
