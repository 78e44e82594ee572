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
	uint32_t avic_ids; /* how many APIC ids AVIC, AMD's interrupt hardware, serves; 0 if off */
	bool is_emulated; /* KVM itself runs on QEMU's emulated CPU */
	bool has_sregs2; /* the lazy engine needs this */
	bool has_hyperv_flush; /* the helper engine needs this */
};

struct flush_host host_inspect(int kvm_fd);

/*
 * How many vCPUs can be added to a guest, at its lowest free ids, without exceeding KVM's limit or
 * costing the guest AVIC.
 */
uint32_t host_spare_vcpus(const struct flush_host *host, uint32_t vcpu_count,
			  uint32_t highest_apic_id);

/* "shadow", "ept" or "npt". */
const char *host_paging_name(enum host_paging paging);

#endif
