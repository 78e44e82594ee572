/* SPDX-License-Identifier: GPL-2.0-only */
/* A machine for the decoder to check batches against. Its RAM is never touched. */
#ifndef PVFLUSH_TESTS_FLUSH_UNIT_FIXTURE_H
#define PVFLUSH_TESTS_FLUSH_UNIT_FIXTURE_H

#include "vmm/flush/decode.h"

#define LOW_RAM_SIZE   (3ULL << 30)
#define HIGH_RAM_START (1ULL << 40)
#define HIGH_RAM_SIZE  (1ULL << 30)

/* vCPU N has APIC id N * ID_STRIDE, so the ids span more than one batch's set. */
#define FIXTURE_VCPUS 2000U
#define ID_STRIDE     3U

#define ALL_FEATURES (PVFLUSH_FEATURE_FLUSH | PVFLUSH_FEATURE_POPULATE | PVFLUSH_FEATURE_DISCARD)

struct decode_limits fixture_limits(uint32_t features);

#endif
