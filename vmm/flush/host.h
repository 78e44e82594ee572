/* SPDX-License-Identifier: GPL-2.0-only */
/* The facts about this host's KVM that decide which engines are safe. */
#ifndef PVFLUSH_VMM_FLUSH_HOST_H
#define PVFLUSH_VMM_FLUSH_HOST_H

#include <stdbool.h>
#include <stdint.h>

enum host_paging {
	HOST_PAGING_SHADOW, /* also stands for "unknown" */
	HOST_PAGING_EPT,
	HOST_PAGING_NPT,
};

struct flush_host {
	enum host_paging paging;
	uint32_t max_vcpus;
	bool is_emulated; /* KVM itself runs on QEMU's emulated CPU */
	bool has_sregs2;
	bool has_hyperv_flush;
};

struct flush_host host_inspect(int kvm_fd);

/* "shadow", "ept" or "npt". */
const char *host_paging_name(enum host_paging paging);

/* Reads a file's first line, without the newline. False if there is none. */
bool host_read_line(const char *path, char *line, int size);

#endif
