/* SPDX-License-Identifier: GPL-2.0-only */
/* The files through which user space watches and steers huge pages and the driver. */
#ifndef SHARED_PROTOCOL_KNOBS_H
#define SHARED_PROTOCOL_KNOBS_H

#define POOL_2M		  "/sys/kernel/mm/hugepages/hugepages-2048kB/"
#define POOL_1G		  "/sys/kernel/mm/hugepages/hugepages-1048576kB/"
#define HVO_SWITCH	  "/proc/sys/vm/hugetlb_optimize_vmemmap"
#define DRIVER_STATE	  "/sys/kernel/pvflush/"
#define DRIVER_PARAMETERS "/sys/module/pvflush/parameters/"
#define HOST_MODULE_STATE "/sys/kernel/pvflush_host/"

#endif
