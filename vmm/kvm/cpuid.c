// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/kvm/cpuid.h"

#include <asm/kvm_para.h>
#include <asm/prctl.h>
#include <cpuid.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "shared/lib/error.h"
#include "shared/lib/strings.h"

#define LEAF_FEATURES	   0x1U
#define LEAF_INTEL_CACHES  0x4U
#define LEAF_MORE_FEATURES 0x7U
#define LEAF_TOPOLOGY	   0xbU
#define LEAF_XSAVE	   0xdU
#define LEAF_SGX	   0x12U
#define LEAF_TILES	   0x1dU
#define LEAF_TILE_UNIT	   0x1eU
#define LEAF_TOPOLOGY_V2   0x1fU
#define LEAF_EXTENDED	   0x80000000U
#define LEAF_AMD_FEATURES  0x80000001U
#define LEAF_NAME	   0x80000002U
#define LEAF_NAME_END	   0x80000004U
#define LEAF_SIZES	   0x80000008U
#define LEAF_AMD_SVM	   0x8000000aU
#define LEAF_AMD_CACHES	   0x8000001dU
#define LEAF_AMD_TOPOLOGY  0x8000001eU

#define FEATURE_PCID	     (1U << 17)
#define FEATURE_X2APIC	     (1U << 21)
#define FEATURE_TSC_DEADLINE (1U << 24)
#define FEATURE_HYPERVISOR   (1U << 31)
#define FEATURE_HTT	     (1U << 28)
#define AMD_FEATURE_TOPOEXT  (1U << 22)

#define XSAVE_TILE_DATA 18

/* AMD counts a package's cores in eight bits. */
#define MAX_CORE_BITS 8U
/* Room for the leaves that are added to KVM's. */
#define SPARE_LEAVES 16U

enum topology_level {
	LEVEL_END,
	LEVEL_THREAD,
	LEVEL_CORE
};

struct topology {
	uint32_t apic_id;
	uint32_t core_bits;
	uint32_t cores; /* in a package */
};

static struct kvm_cpuid_entry2 *find_leaf(struct cpuid_table *table, uint32_t function,
					  uint32_t index)
{
	for (uint32_t i = 0; i < table->count; i++) {
		if (table->leaves[i].function == function && table->leaves[i].index == index)
			return &table->leaves[i];
	}
	return NULL;
}

/* A leaf that is missing is added, with zeros. */
static struct kvm_cpuid_entry2 *get_leaf(struct cpuid_table *table, uint32_t function,
					 uint32_t index)
{
	struct kvm_cpuid_entry2 *leaf = find_leaf(table, function, index);

	if (!leaf) {
		leaf = &table->leaves[table->count++];
		*leaf = (struct kvm_cpuid_entry2){ .function = function, .index = index };
	}
	return leaf;
}

void cpuid_put(struct cpuid_table *table, const struct kvm_cpuid_entry2 *leaf)
{
	*get_leaf(table, leaf->function, leaf->index) = *leaf;
}

enum cpuid_register {
	EAX,
	EBX,
	ECX,
	EDX
};

/* Some bits of one register of one leaf. */
struct cpuid_bits {
	uint32_t function;
	uint32_t index;
	enum cpuid_register reg;
	uint32_t mask;
};

#define BIT(number) (1U << (number))

/* clang-format off */
#define FLAGS(index, reg, mask) { LEAF_MORE_FEATURES, index, reg, mask }
/* The registers that XSAVE saves, as bits of XCR0. */
#define STATE(mask)	{ LEAF_XSAVE, 0, EAX, mask }
#define STATE_AVX	STATE(BIT(2))
#define STATE_MPX	STATE(BIT(3) | BIT(4))
#define STATE_AVX512	STATE(BIT(5) | BIT(6) | BIT(7))
#define STATE_PKRU	STATE(BIT(9))
#define STATE_TILES	STATE(BIT(17) | BIT(XSAVE_TILE_DATA))
#define AMX_TILE	FLAGS(0, EDX, BIT(24))
#define ERMS		FLAGS(0, EBX, BIT(9))

static const struct cpuid_bits never_offered[] = {
	/* VMX and SVM: while a nested guest runs, a flush could reach it in place of the guest. */
	{ LEAF_FEATURES, 0, ECX, BIT(5) },
	{ LEAF_AMD_FEATURES, 0, ECX, BIT(2) },
	/* SGX and its launch control: the machine has no memory for enclaves. */
	FLAGS(0, EBX, BIT(2)),
	FLAGS(0, ECX, BIT(30)),
	/*
	 * CET's shadow stacks, branch tracking and state. On a machine like this one Linux reboots
	 * through real mode with CET still on, where its far jump raises #CP, or clearing CR0.WP #GP.
	 */
	FLAGS(0, ECX, BIT(7)),
	FLAGS(0, EDX, BIT(20)),
	{ LEAF_XSAVE, 1, ECX, BIT(11) | BIT(12) },
};

/*
 * KVM may withhold a feature, and still list others that need it. The rules run in order, so a rule
 * that clears a feature comes before the rules that need that feature.
 */
static const struct {
	struct cpuid_bits offer;
	struct cpuid_bits needs_all_of;
} dependencies[] = {
	/*
	 * XSETBV faults on part of a group. Older hosts list half of the tiles' state if AMX is
	 * denied.
	 */
	{ STATE_MPX, STATE_MPX },
	{ STATE_AVX512, STATE_AVX512 },
	{ STATE_AVX512, STATE_AVX },
	{ STATE_TILES, STATE_TILES },
	/* Linux gives a program the tiles on its first use of them, which takes XFD and XSAVES. */
	{ STATE_TILES, { LEAF_XSAVE, 1, EAX, BIT(3) | BIT(4) } },

	{ { LEAF_FEATURES, 0, ECX, BIT(28) }, STATE_AVX },
	{ FLAGS(0, EBX, BIT(14)), STATE_MPX },
	{ FLAGS(0, EBX, BIT(16)), STATE_AVX512 },
	{ FLAGS(0, ECX, BIT(3)), STATE_PKRU },
	{ AMX_TILE, STATE_TILES },
	/* AMX's BF16 and INT8, FP16, and complex numbers. */
	{ FLAGS(0, EDX, BIT(22) | BIT(25)), AMX_TILE },
	{ FLAGS(1, EAX, BIT(21)), AMX_TILE },
	{ FLAGS(1, EDX, BIT(8)), AMX_TILE },

	/*
	 * A host with fast strings off drops ERMS alone. With FSRM and no ERMS, the memmove() of
	 * older kernels runs past its end. FZRM, FSRS and FSRC make the same kind of promise.
	 */
	{ FLAGS(0, EDX, BIT(4)), ERMS },
	{ FLAGS(1, EAX, BIT(10) | BIT(11) | BIT(12)), ERMS },
};
/* clang-format on */

static uint32_t *find_register(struct cpuid_table *table, const struct cpuid_bits *bits)
{
	struct kvm_cpuid_entry2 *leaf = find_leaf(table, bits->function, bits->index);

	if (!leaf)
		return NULL;
	return (uint32_t *[]){ &leaf->eax, &leaf->ebx, &leaf->ecx, &leaf->edx }[bits->reg];
}

static bool has_all(struct cpuid_table *table, const struct cpuid_bits *bits)
{
	const uint32_t *word = find_register(table, bits);

	return word && (*word & bits->mask) == bits->mask;
}

static void clear_bits(struct cpuid_table *table, const struct cpuid_bits *bits)
{
	uint32_t *word = find_register(table, bits);

	if (word)
		*word &= ~bits->mask;
}

/* Whether @leaf gives the details of something that is not offered. */
static bool is_orphan(struct cpuid_table *table, const struct kvm_cpuid_entry2 *leaf)
{
	uint32_t state = BIT(leaf->index % 32);

	switch (leaf->function) {
	case LEAF_XSAVE:
		/* Each part of the state is listed either for XCR0 or for the XSS register. */
		return leaf->index >= 2 && leaf->index < 32 &&
		       !has_all(table, &(struct cpuid_bits)STATE(state)) &&
		       !has_all(table, &(struct cpuid_bits){ LEAF_XSAVE, 1, ECX, state });
	case LEAF_TILES:
	case LEAF_TILE_UNIT:
		return !has_all(table, &(struct cpuid_bits)AMX_TILE);
	default:
		return leaf->function == LEAF_SGX || leaf->function == LEAF_AMD_SVM;
	}
}

void cpuid_filter(struct cpuid_table *table)
{
	for (size_t i = 0; i < ARRAY_SIZE(never_offered); i++)
		clear_bits(table, &never_offered[i]);
	for (size_t i = 0; i < ARRAY_SIZE(dependencies); i++) {
		if (!has_all(table, &dependencies[i].needs_all_of))
			clear_bits(table, &dependencies[i].offer);
	}
	for (struct kvm_cpuid_entry2 *leaf = table->leaves; leaf < table->leaves + table->count;
	     leaf++) {
		if (is_orphan(table, leaf))
			leaf->eax = leaf->ebx = leaf->ecx = leaf->edx = 0;
	}
}

int cpuid_read_usable(struct cpuid_table *table, int kvm_fd, struct error *error)
{
	/* KVM lists AMX's state only to a process that has asked. Where this fails, AMX is dropped. */
	syscall(SYS_arch_prctl, ARCH_REQ_XCOMP_GUEST_PERM, XSAVE_TILE_DATA);

	table->count = CPUID_MAX_LEAVES - SPARE_LEAVES;
	if (ioctl(kvm_fd, KVM_GET_SUPPORTED_CPUID, table))
		return error_errno(error, "cannot read KVM's CPU features");
	cpuid_filter(table);
	/* KVM leaves out the model's name, by which a guest can tell that it is emulated. */
	for (uint32_t function = LEAF_NAME; function <= LEAF_NAME_END; function++) {
		struct kvm_cpuid_entry2 *leaf = get_leaf(table, function, 0);

		__cpuid(function, leaf->eax, leaf->ebx, leaf->ecx, leaf->edx);
	}
	return 0;
}

bool cpuid_has_pcid(struct cpuid_table *table)
{
	return get_leaf(table, LEAF_FEATURES, 0)->ecx & FEATURE_PCID;
}

unsigned int cpuid_address_bits(struct cpuid_table *table)
{
	uint32_t sizes = get_leaf(table, LEAF_SIZES, 0)->eax;
	unsigned int mappable = (sizes >> 16) & 0xff;

	return mappable ? mappable : sizes & 0xff;
}

/* Sets @width bits from bit @shift, to their highest value if @value does not fit. */
static void set_field(uint32_t *word, unsigned int shift, unsigned int width, uint32_t value)
{
	uint32_t mask = (1U << width) - 1;

	*word = (*word & ~(mask << shift)) | (value < mask ? value : mask) << shift;
}

static void raise_to(uint32_t *highest_leaf, uint32_t leaf)
{
	if (*highest_leaf < leaf)
		*highest_leaf = leaf;
}

static void set_levels(struct cpuid_table *table, uint32_t function, const struct topology *cpu)
{
	const struct kvm_cpuid_entry2 levels[] = {
		{ .eax = 0, .ebx = 1, .ecx = LEVEL_THREAD << 8 },
		{ .eax = cpu->core_bits, .ebx = cpu->cores, .ecx = LEVEL_CORE << 8 },
		{ .ecx = LEVEL_END << 8 },
	};

	for (uint32_t i = 0; i < ARRAY_SIZE(levels); i++) {
		struct kvm_cpuid_entry2 leaf = levels[i];

		leaf.function = function;
		leaf.index = i;
		leaf.flags = KVM_CPUID_FLAG_SIGNIFCANT_INDEX;
		leaf.ecx |= i;
		leaf.edx = cpu->apic_id;
		cpuid_put(table, &leaf);
	}
}

/* A core has its own first two levels of cache, and a package shares the other levels. */
static void set_cache_sharing(struct cpuid_table *table, uint32_t function,
			      const struct topology *cpu)
{
	uint32_t other_ids = (1U << cpu->core_bits) - 1;
	struct kvm_cpuid_entry2 *cache;

	for (uint32_t i = 0; (cache = find_leaf(table, function, i)) && cache->eax & 0x1f; i++) {
		set_field(&cache->eax, 14, 12, ((cache->eax >> 5) & 7) > 2 ? other_ids : 0);
		if (function == LEAF_INTEL_CACHES)
			set_field(&cache->eax, 26, 6, other_ids);
	}
}

static bool is_amd(struct cpuid_table *table)
{
	const uint32_t *vendor = &get_leaf(table, 0, 0)->ebx;

	return !memcmp(vendor, "Auth", 4) || !memcmp(vendor, "Hygo", 4);
}

static void set_amd_topology(struct cpuid_table *table, const struct topology *cpu)
{
	struct kvm_cpuid_entry2 *sizes = get_leaf(table, LEAF_SIZES, 0);
	struct kvm_cpuid_entry2 ids = {
		.function = LEAF_AMD_TOPOLOGY,
		.eax = cpu->apic_id,
		.ebx = cpu->apic_id & ((1U << cpu->core_bits) - 1),
		.ecx = cpu->apic_id >> cpu->core_bits,
	};

	set_field(&sizes->ecx, 0, 8, cpu->cores - 1);
	set_field(&sizes->ecx, 12, 4, cpu->core_bits);
	set_cache_sharing(table, LEAF_AMD_CACHES, cpu);

	/* Without this feature, Linux reads only eight bits of an AMD processor's id. */
	get_leaf(table, LEAF_AMD_FEATURES, 0)->ecx |= AMD_FEATURE_TOPOEXT;
	raise_to(&get_leaf(table, LEAF_EXTENDED, 0)->eax, LEAF_AMD_TOPOLOGY);
	cpuid_put(table, &ids);
}

void cpuid_describe_vcpu(struct cpuid_table *table, uint32_t apic_id, uint32_t highest_apic_id)
{
	struct kvm_cpuid_entry2 *features = get_leaf(table, LEAF_FEATURES, 0);
	uint32_t *highest_leaf = &get_leaf(table, 0, 0)->eax;
	struct topology cpu = { .apic_id = apic_id, .cores = highest_apic_id + 1 };

	if (cpu.cores > 1U << MAX_CORE_BITS)
		cpu.cores = 1U << MAX_CORE_BITS;
	while (1U << cpu.core_bits < cpu.cores)
		cpu.core_bits++;

	/* KVM provides these four features, whatever the hardware has. */
	features->ecx |= FEATURE_X2APIC | FEATURE_TSC_DEADLINE | FEATURE_HYPERVISOR;
	get_leaf(table, KVM_CPUID_FEATURES, 0)->eax |= 1U << KVM_FEATURE_MSI_EXT_DEST_ID;

	set_field(&features->ebx, 24, 8, apic_id & 0xff);
	set_field(&features->ebx, 16, 8, 1U << cpu.core_bits);
	features->edx |= FEATURE_HTT;

	raise_to(highest_leaf, LEAF_TOPOLOGY);
	set_levels(table, LEAF_TOPOLOGY, &cpu);
	if (*highest_leaf >= LEAF_TOPOLOGY_V2)
		set_levels(table, LEAF_TOPOLOGY_V2, &cpu);
	set_cache_sharing(table, LEAF_INTEL_CACHES, &cpu);
	if (is_amd(table))
		set_amd_topology(table, &cpu);
}
