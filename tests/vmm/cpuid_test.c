// SPDX-License-Identifier: GPL-2.0-only
/*
 * Tests the CPUID filter. The bits are named as in the compiler's <cpuid.h>, which thus checks the
 * filter's own numbers too.
 */
#include <cpuid.h>
#include <criterion/criterion.h>
#include <string.h>

#include "vmm/kvm/cpuid.h"

#define BIT(number) (1U << (number))

/* Some of the compilers that we support lack these bits. */
#define VMX	     BIT(5)
#define SVM	     BIT(2)
#define ERMS	     BIT(9)
#define MPX	     BIT(14)
#define SGX_LC	     BIT(30)
#define FSRM	     BIT(4)
#define IBT	     BIT(20)
#define AMX	     (BIT(22) | BIT(24) | BIT(25))
#define AMX_FP16     BIT(21)
#define AMX_COMPLEX  BIT(8)
#define FAST_SHORT   (BIT(10) | BIT(11) | BIT(12))
#define XFD	     BIT(4)
#define STATE_AVX    BIT(2)
#define STATE_MPX    0x18U
#define STATE_AVX512 0xe0U
#define STATE_PKRU   BIT(9)
#define STATE_CET    0x1800U
#define TILE_CONFIG  BIT(17)
#define TILE_DATA    BIT(18)

/* The table that KVM lists, and the table that the guest should get. */
static struct cpuid_table listed, wanted;

static struct kvm_cpuid_entry2 *leaf(struct cpuid_table *table, uint32_t function, uint32_t index)
{
	struct kvm_cpuid_entry2 *entry = table->leaves;

	while (entry->function != function || entry->index != index)
		cr_assert_lt(++entry, table->leaves + table->count);
	return entry;
}

static void put(struct cpuid_table *table, uint32_t function, uint32_t index, uint32_t fill)
{
	cpuid_put(table, &(struct kvm_cpuid_entry2){ .function = function,
						     .index = index,
						     .eax = fill,
						     .ebx = fill,
						     .ecx = fill,
						     .edx = fill });
}

/* A host with every bit set, so that any bit that is cleared without cause shows. */
static void list_everything(void)
{
	static const uint32_t functions[] = { 0, 1, 7, 0x12, 0x1d, 0x1e, 0x80000001, 0x8000000a };

	for (size_t i = 0; i < sizeof(functions) / sizeof(functions[0]); i++)
		put(&listed, functions[i], 0, UINT32_MAX);
	put(&listed, 7, 1, UINT32_MAX);
	put(&listed, 0x1d, 1, UINT32_MAX);
	for (uint32_t part = 0; part <= 19; part++)
		put(&listed, 0xd, part, UINT32_MAX);
	leaf(&listed, 0xd, 0)->eax = ~STATE_CET;
	leaf(&listed, 0xd, 1)->ecx = STATE_CET;

	wanted = listed;
	leaf(&wanted, 1, 0)->ecx &= ~VMX;
	leaf(&wanted, 0x80000001, 0)->ecx &= ~SVM;
	put(&wanted, 0x8000000a, 0, 0);
	leaf(&wanted, 7, 0)->ebx &= ~bit_SGX;
	leaf(&wanted, 7, 0)->ecx &= ~(SGX_LC | bit_SHSTK);
	put(&wanted, 0x12, 0, 0);
	leaf(&wanted, 7, 0)->edx &= ~IBT;
	leaf(&wanted, 0xd, 1)->ecx = 0;
	put(&wanted, 0xd, 11, 0);
	put(&wanted, 0xd, 12, 0);
}

static void want_no_state(uint32_t parts)
{
	leaf(&wanted, 0xd, 0)->eax &= ~parts;
	for (; parts; parts &= parts - 1)
		put(&wanted, 0xd, (uint32_t)__builtin_ctz(parts), 0);
}

static void want_no_amx(void)
{
	want_no_state(TILE_CONFIG | TILE_DATA);
	leaf(&wanted, 7, 0)->edx &= ~AMX;
	leaf(&wanted, 7, 1)->eax &= ~AMX_FP16;
	leaf(&wanted, 7, 1)->edx &= ~AMX_COMPLEX;
	put(&wanted, 0x1d, 0, 0);
	put(&wanted, 0x1d, 1, 0);
	put(&wanted, 0x1e, 0, 0);
}

/* A second pass must find nothing more, or the rules are in the wrong order. */
static void check_filter(void)
{
	for (int pass = 0; pass < 2; pass++) {
		cpuid_filter(&listed);
		cr_assert_eq(listed.count, wanted.count);
		for (uint32_t i = 0; i < wanted.count; i++) {
			const struct kvm_cpuid_entry2 *got = &listed.leaves[i];

			cr_assert(!memcmp(got, &wanted.leaves[i], sizeof(*got)),
				  "leaf %#x.%u is %#x %#x %#x %#x", got->function, got->index,
				  got->eax, got->ebx, got->ecx, got->edx);
		}
	}
}

TestSuite(cpuid, .init = list_everything);

Test(cpuid, a_full_host_loses_only_nesting_sgx_and_cet)
{
	check_filter();
}

/* Linux 6.1 lists half of AMX's state. The guest would try to enable that half, and die of #GP. */
Test(cpuid, denied_amx_is_hidden_although_its_configuration_is_listed)
{
	leaf(&listed, 0xd, 0)->eax &= ~TILE_DATA;
	want_no_amx();
	check_filter();
}

/* Later hosts list none of AMX's state. */
Test(cpuid, denied_amx_is_hidden_although_its_instructions_are_listed)
{
	leaf(&listed, 0xd, 0)->eax &= ~(TILE_CONFIG | TILE_DATA);
	want_no_amx();
	check_filter();
}

Test(cpuid, amx_is_hidden_without_xfd)
{
	leaf(&listed, 0xd, 1)->eax = leaf(&wanted, 0xd, 1)->eax = ~XFD;
	want_no_amx();
	check_filter();
}

Test(cpuid, fsrm_is_hidden_without_erms)
{
	leaf(&listed, 7, 0)->ebx &= ~ERMS;
	leaf(&wanted, 7, 0)->ebx &= ~ERMS;
	leaf(&wanted, 7, 0)->edx &= ~FSRM;
	leaf(&wanted, 7, 1)->eax &= ~FAST_SHORT;
	check_filter();
}

Test(cpuid, avx512_and_mpx_are_hidden_if_part_of_their_state_is_missing)
{
	leaf(&listed, 0xd, 0)->eax &= ~(BIT(4) | BIT(6));
	want_no_state(STATE_MPX | STATE_AVX512);
	leaf(&wanted, 7, 0)->ebx &= ~(MPX | bit_AVX512F);
	check_filter();
}

Test(cpuid, avx_and_protection_keys_are_hidden_without_their_state)
{
	leaf(&listed, 0xd, 0)->eax &= ~(STATE_AVX | STATE_PKRU);
	want_no_state(STATE_AVX | STATE_AVX512 | STATE_PKRU);
	leaf(&wanted, 1, 0)->ecx &= ~bit_AVX;
	leaf(&wanted, 7, 0)->ebx &= ~bit_AVX512F;
	leaf(&wanted, 7, 0)->ecx &= ~bit_PKU;
	check_filter();
}

Test(cpuid, the_filter_adds_no_leaf)
{
	listed.count = wanted.count = 2;
	leaf(&wanted, 1, 0)->ecx &= ~bit_AVX;
	check_filter();
}
