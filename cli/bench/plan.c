// SPDX-License-Identifier: GPL-2.0-only
#include "cli/bench/plan.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "cli/check/kernel.h"
#include "cli/vm/host.h"
#include "cli/vm/launch/launchers.h"
#include "kernel_table.h"
#include "shared/lib/file.h"
#include "shared/protocol/knobs.h"

#define MAX_PAGES	 (1U << 30)
#define DEFAULT_BUDGET	 60
#define DEFAULT_OVERTIME 240
#define MAX_BOOTS	 100
/* An interval between boots needs three. An even number lets each guest go first as often. */
#define BOOTS_TO_COMPARE 4
#define DIGITS		 "0123456789"

#define GUEST_OWN_MEMORY (768 * MIB)
#define MEMORY_PER_CPU	 (8 * MIB)
/* No 1 GiB page fits in the lowest and highest ranges, which the kernel uses for itself. */
#define SPOILT_GIGANTIC_RANGES (4 * GIB)

static bool contains(const struct numbers *list, uint32_t number)
{
	for (size_t i = 0; i < list->count; i++)
		if (list->items[i] == number)
			return true;
	return false;
}

static int add_number(const struct option_value *value, char *text, struct error *error)
{
	struct numbers *list = value->field;
	const char *name = value->row->name;
	uint32_t number;
	struct option_value item = { .row = value->row, .text = text, .field = &number };

	if (value->row->choices ? option_choice(&item, error) : option_count(&item, error))
		return -1;
	/* "1,024" must not be taken for 1 and 24. */
	if (text[0] == '0' && text[1])
		return error_usage(
			error,
			"--%s takes a list, so write numbers without separators: '%s' cannot stand alone",
			name, text);
	if (contains(list, number))
		return 0;
	if (list->count == PLAN_MAX_LIST)
		return error_usage(error, "--%s takes at most %d values", name, PLAN_MAX_LIST);
	list->items[list->count++] = number;
	return 0;
}

static int parse_numbers(const struct option_value *value, struct error *error)
{
	struct strings items = { 0 };
	int failed;

	strings_split(&items, value->text, ", ");
	failed = items.count ? 0 : option_refuse(value, error, "a list");
	for (size_t i = 0; !failed && i < items.count; i++)
		failed = add_number(value, items.items[i], error);
	strings_free(&items);
	return failed;
}

/*
 * "10,240" may be a list, or 10240 with a separator. It is refused where the second is likely: the
 * pages would fill whole GiB, and the last part is no power of two, as it is in "256,512".
 */
static int parse_pages(const struct option_value *value, struct error *error)
{
	const char *next = value->text + strspn(value->text, " ");
	size_t digits = strspn(next, DIGITS);
	uint64_t joined = strtoull(next, NULL, 10), last = 0;
	bool grouped = digits >= 1 && digits <= 3 && next[digits] == ',';

	for (next += digits; grouped && *next == ','; next += 1 + digits) {
		digits = strspn(next + 1, DIGITS);
		last = strtoull(next + 1, NULL, 10);
		joined = joined * 1000 + last;
		grouped = digits == 3;
	}
	if (parse_numbers(value, error))
		return -1;
	if (!grouped || next[strspn(next, " ")] || joined > MAX_PAGES)
		return 0;
	if (joined % (PAGE_1G / PAGE_2M) || powerof2(last)) {
		notice("--%s %s is taken as a list, not as %" PRIu64, value->row->name, value->text,
		       joined);
		return 0;
	}
	return error_usage(error,
			   "--%s %s is ambiguous: write %" PRIu64
			   " without separators, or a list with a space after each comma",
			   value->row->name, value->text, joined);
}

static int parse_names(const struct option_value *value, struct error *error)
{
	struct strings items = { 0 };
	int failed;

	/* A path may hold spaces. */
	strings_split(&items, value->text, strchr(value->text, '/') ? "," : ", ");
	failed = items.count ? 0 : option_refuse(value, error, "a list");
	for (size_t i = 0; i < items.count; i++)
		strings_add_once(value->field, items.items[i]);
	strings_free(&items);
	return failed;
}

static const char *const workload_names[] = {
#define WORKLOAD(id, name, ...) name,
#include "shared/protocol/workloads.def"
#undef WORKLOAD
	NULL
};

static const char workload_help[] = "Any of"
#define WORKLOAD(id, name, ...) " " name
#include "shared/protocol/workloads.def"
				    " (pool, or command if one is given)";

#define LIST(member)	  OPTION(parse_numbers, struct numbers, struct bench_plan, member)
#define PAGE_LIST(member) OPTION(parse_pages, struct numbers, struct bench_plan, member)

const struct option_row plan_options[] = {
	{ "workload", "LIST", workload_help, LIST(workloads), .choices = workload_names },
	{ "phase", "LIST", "Only these phases of the workloads (all)",
	  OPTION(parse_names, struct strings, struct bench_plan, phases) },
	{ "mode", "LIST", "off, stock, hypercall, batch, pv (all)", LIST(modes),
	  .choices = mode_names },
	{ "pages", "LIST", "How many pages a workload uses (its own default)", PAGE_LIST(pages),
	  .least = 1, .most = MAX_PAGES },
	{ "held", "LIST", "2 MiB pages that stay in the pool meanwhile (0)", PAGE_LIST(held),
	  .most = MAX_PAGES },
	{ "repeat", "N",
	  "Rounds after the warm-up, in each boot (until every time is known to 5%, or the budget ends)",
	  OPTION_COUNT(struct bench_plan, repeat, 1, ROUNDS_MAX) },
	{ "boots", "N", "Of each guest, in turns (1, or 4 to compare kernels, VMMs or engines)",
	  OPTION_COUNT(struct bench_plan, boots, 1, MAX_BOOTS) },
	{ "budget", "TIME",
	  "When a workload stops adding rounds, in each boot (60 s over all boots, or up to 300 s for noisy times); it gets at least 3",
	  OPTION_SECONDS(struct bench_plan, budget) },
	{ "setup", "COMMAND", "For sh, as root, before each run of the timed command",
	  OPTION_TEXT(struct bench_plan, setup) },
	{ "teardown", "COMMAND", "Likewise, after each", OPTION_TEXT(struct bench_plan, teardown) },
	{ "here", NULL, "Measure this machine, as root, and boot no guest",
	  OPTION_FLAG(struct bench_plan, here) },
	{ "kernel", "LIST", "As for \"run\" (" KERNEL_DEFAULT ")",
	  OPTION(parse_names, struct strings, struct bench_plan, kernels) },
	{ "cpus", "LIST", "vCPU counts (2,4,16)", LIST(cpus), .least = 1, .most = CPULIST_MAX },
	{ "vmm", "LIST", "As for \"run\" (builtin)", LIST(vmms), .choices = launcher_names },
	{ "engine", "LIST", "auto, lazy, helper (auto)", LIST(engines), .choices = engine_names },
	{ 0 }
};

void plan_init(struct bench_plan *plan)
{
	*plan = (struct bench_plan){ .budget = -1, .machine.vm.timeout = 3600 };
}

/* The most memory that the pages of any one experiment need. */
static uint64_t largest_experiment(const struct bench_plan *plan)
{
	uint64_t largest = 0;

	for (size_t i = 0; i < plan->experiment_count; i++) {
		const struct experiment *experiment = &plan->experiments[i];
		const struct workload *workload = experiment->workload;
		bool has_1g_phase =
			workload_phases(workload, PHASES_OF_1G) & ~experiment->skipped_phases;
		uint64_t size = experiment->pages * workload->page_size;

		if (has_1g_phase && (!plan->here || !access(POOL_1G, F_OK)))
			size = size_round_up(size, PAGE_1G);
		size += experiment->held * PAGE_2M;
		if ((workload->is_gigantic || has_1g_phase) && !plan->here)
			size += SPOILT_GIGANTIC_RANGES;
		largest = MAX(largest, size);
	}
	return largest;
}

static int check_host_memory(uint64_t needed, struct error *error)
{
	uint64_t available = host_memory_available();

	if (needed <= available)
		return 0;
	return error_usage(
		error,
		"these workloads need %s of memory, and this machine has %s available; lower --pages, or choose a --phase",
		size_format(needed).text, size_format(available / MIB * MIB).text);
}

static int choose_memory(const struct bench_plan *plan, struct vm_config *vm, struct error *error)
{
	struct memory_config *memory = &vm->memory;
	uint64_t pages = largest_experiment(plan);
	/* Struct pages take a 64th, and as much again may be needed to restore them. */
	uint64_t needed = pages + pages / 32 + GUEST_OWN_MEMORY + vm->vcpu_count * MEMORY_PER_CPU;

	needed = size_round_up(needed, memory->huge_page_size ? GIB : 256 * MIB);
	/* The estimate is generous, so --memory may undercut it as long as the pages fit. */
	if (memory->size && memory->size < pages + GUEST_OWN_MEMORY / 4)
		return error_usage(error, "--memory %s cannot hold these workloads: they need %s",
				   size_format(memory->size).text, size_format(needed).text);
	memory->size = memory->size ?: needed;
	return memory->huge_page_size ? 0 : check_host_memory(memory->size, error);
}

static int add_guests(struct bench_plan *plan, struct machine *machine, struct error *error)
{
	/* Only our VMM has engines. */
	size_t engines = machine->launcher == &launcher_builtin ? MAX(plan->engines.count, 1) : 1;

	for (size_t i = 0; i < engines * plan->cpus.count; i++) {
		struct machine *guest;

		plan->guests =
			checked(reallocarray(plan->guests, ++plan->guest_count, sizeof(*guest)));
		guest = &plan->guests[plan->guest_count - 1];
		*guest = *machine;
		guest->vm.engine = plan->engines.items[i / plan->cpus.count];
		guest->vm.vcpu_count = plan->cpus.items[i % plan->cpus.count];
		if (vm_config_check(&guest->vm, error) || choose_memory(plan, &guest->vm, error))
			return -1;
	}
	return 0;
}

/*
 * Zeroing would hide the cost of HVO, which most workloads are about. The option comes first, so
 * that --append overrides it.
 */
static void turn_off_zeroing(struct bench_plan *plan)
{
	struct strings append = { 0 };

	for (size_t i = 0; i < plan->experiment_count; i++)
		if (plan->experiments[i].workload->keeps_boot_defaults)
			return;
	strings_add(&append, "init_on_alloc=0");
	strings_extend(&append, &plan->machine.append);
	strings_free(&plan->machine.append);
	plan->machine.append = append;
}

static int list_guests(struct bench_plan *plan, struct error *error)
{
	size_t vmms = plan->vmms.count ?: 1;
	struct machine machine;

	turn_off_zeroing(plan);
	machine = plan->machine;
	if (!plan->kernels.count)
		strings_add(&plan->kernels, KERNEL_DEFAULT);
	if (!plan->cpus.count)
		plan->cpus = (struct numbers){ { 2, 4, 16 }, 3 };
	for (size_t i = 0; i < plan->kernels.count * vmms; i++) {
		machine.kernel = plan->kernels.items[i / vmms];
		machine.launcher = launchers[plan->vmms.items[i % vmms]];
		if (lab_choose_host(&plan->lab, &machine, error) ||
		    add_guests(plan, &machine, error))
			return -1;
	}
	return 0;
}

static bool lacks_driver(const struct bench_plan *plan)
{
	return plan->here ? access(DRIVER_STATE, F_OK) : plan->machine.no_driver;
}

static int choose_modes(const struct bench_plan *plan, unsigned int *modes, struct error *error)
{
	bool no_driver = lacks_driver(plan);

	*modes = 0;
	for (size_t i = 0; i < plan->modes.count; i++)
		*modes |= MODE_BIT(plan->modes.items[i]);
	if (no_driver && (*modes & ~STOCK_MODES))
		return error_usage(error,
				   "without the driver loaded, the only modes are off and stock");
	if (!*modes)
		*modes = no_driver ? STOCK_MODES : ALL_MODES;

	if ((*modes & MODE_BIT(MODE_PV)) && !(*modes & MODE_BIT(MODE_BATCH))) {
		notice("adding the mode batch, which shows the hypercall's own share of pv");
		*modes |= MODE_BIT(MODE_BATCH);
	}
	return 0;
}

static unsigned int phases_to_skip(const struct bench_plan *plan, const struct workload *workload)
{
	unsigned int chosen = 0;

	for (size_t i = 0; i < plan->phases.count; i++)
		chosen |= workload_phases(workload, plan->phases.items[i]);
	return plan->phases.count ? workload_phases(workload, "*") & ~chosen : 0;
}

static int check_phase(const struct bench_plan *plan, const char *phase, struct error *error)
{
	for (size_t i = 0; i < plan->experiment_count; i++)
		if (workload_phases(plan->experiments[i].workload, phase))
			return 0;
	return error_usage(error, "no chosen workload has the phase '%s'; pvflush(1) lists them",
			   phase);
}

static int add_experiments(struct bench_plan *plan, const struct workload *workload,
			   unsigned int modes, struct error *error)
{
	bool has_sizes = workload->default_pages && plan->pages.count;
	size_t sizes = has_sizes ? plan->pages.count : 1;
	unsigned int skipped_phases = phases_to_skip(plan, workload);
	size_t added = sizes * (plan->held.count ?: 1);

	if (!(workload->modes & modes))
		return error_usage(error, "the workload %s has none of the chosen modes",
				   workload->name);
	if (!(workload_phases(workload, "*") & ~skipped_phases))
		return error_usage(error, "the workload %s has none of the chosen phases",
				   workload->name);
	if (workload->needs_driver && lacks_driver(plan))
		return error_usage(error, "the workload %s needs the driver", workload->name);
	if (workload->needs_reclaim && plan->machine.vm.memory.huge_page_size)
		return error_usage(error, "the workload %s cannot run with --hugepages",
				   workload->name);
	plan->machine.vm.reclaim |= workload->needs_reclaim;
	if (workload->kernel_option)
		strings_add_once(&plan->machine.append, workload->kernel_option);

	plan->experiments = checked(reallocarray(plan->experiments, plan->experiment_count + added,
						 sizeof(*plan->experiments)));
	for (size_t i = 0; i < added; i++)
		plan->experiments[plan->experiment_count++] = (struct experiment){
			.workload = workload,
			.pages = has_sizes ? plan->pages.items[i % sizes] : workload->default_pages,
			.held = plan->held.items[i / sizes],
			.modes = workload->modes & modes,
			.skipped_phases = skipped_phases,
		};
	return 0;
}

static bool describes_guest(const struct bench_plan *plan)
{
	const struct machine *machine = &plan->machine;
	const struct vm_config *vm = &machine->vm;
	const struct lab_options *lab = &plan->lab;

	if (plan->kernels.count || plan->vmms.count || plan->engines.count || plan->cpus.count ||
	    plan->boots)
		return true;
	if (machine->append.count || machine->copies.count || machine->modules.count ||
	    machine->module_directory || machine->initrd || machine->no_driver || machine->driver ||
	    machine->connect || machine->hyperv || machine->host_module || machine->root)
		return true;
	if (vm->memory.size || vm->memory.huge_page_size || vm->reclaim || vm->pin.count ||
	    vm->apic_ids.count || vm->disk_count || vm->share_count || vm->tap || vm->console ||
	    vm->stats)
		return true;
	return lab->use != LAB_AUTO || lab->cpu != LAB_CPU_AMD || lab->npt != LAB_NPT_ON ||
	       lab->cpus || lab->threads;
}

static int check_here(const struct bench_plan *plan, struct error *error)
{
	if (describes_guest(plan))
		return error_usage(
			error,
			"--here measures this machine as it is, and takes no option that describes a guest");
	if (geteuid())
		return error_set(error,
				 "--here resizes this machine's huge-page pools, which needs root");
	if (access(HVO_SWITCH, F_OK))
		return error_set(error, "this kernel cannot do HVO: it has no " HVO_SWITCH);
	return 0;
}

bool plan_needs_hvo(const struct bench_plan *plan)
{
	for (size_t i = 0; i < plan->experiment_count; i++)
		if (workload_needs_hvo(plan->experiments[i].workload, plan->experiments[i].modes))
			return true;
	return false;
}

/*
 * A kernel update can break HVO, and this machine may be in real use. Where HVO is on already, its
 * owner has taken that risk; pvflush-workload still refuses a kernel that is known to be broken.
 */
static int check_hvo_here(const struct bench_plan *plan, struct error *error)
{
	char *setting = read_first_line(HVO_SWITCH);
	bool is_on = setting && strcmp(setting, "0") != 0;
	struct error reason;

	free(setting);
	if (is_on || !plan_needs_hvo(plan) || !running_kernel_may_enable_hvo(&reason))
		return 0;
	return error_set(error, "--here will not turn HVO on: %s. " WITHOUT_HVO, reason.message);
}

static int choose_budget(struct bench_plan *plan, struct error *error)
{
	double timeout = plan->machine.vm.timeout ?: INFINITY;

	if (plan->repeat && plan->budget >= 0)
		return error_usage(error, "give --repeat or --budget, not both");
	if (plan->budget < 0) {
		/* By default, the rounds must end well before the guest times out. */
		double share = timeout / 4 / (double)plan->experiment_count;

		plan->budget = fmin((double)DEFAULT_BUDGET / plan->boots, share);
		plan->overtime = fmin((double)DEFAULT_OVERTIME / plan->boots, share);
	} else if (!plan->here && plan->budget * (double)plan->experiment_count >= timeout) {
		return error_usage(error, "--budget does not fit into a guest's --timeout of %g s",
				   timeout);
	}
	return 0;
}

static uint32_t workload_index(const char *name)
{
	return (uint32_t)(workload_find(name) - workloads);
}

/* A command adds its own workload to those of --workload. With neither, "pool" runs. */
static int choose_workloads(struct bench_plan *plan, struct error *error)
{
	struct numbers *chosen = &plan->workloads;
	bool lists_command = contains(chosen, workload_index("command"));

	if (!plan->command.count &&
	    (plan->setup || plan->teardown || plan->machine.user || lists_command))
		return error_usage(
			error,
			"--setup, --teardown, --user and the workload command need a command, after --");
	if (plan->command.count && !lists_command)
		chosen->items[chosen->count++] = workload_index("command");
	if (plan->command.count && chosen->count == 1 && plan->pages.count)
		return error_usage(error,
				   "--pages does not apply to a command; give its guest --memory");
	if (!chosen->count)
		chosen->items[chosen->count++] = workload_index("pool");
	return 0;
}

int plan_complete(struct bench_plan *plan, struct error *error)
{
	bool compares = plan->kernels.count > 1 || plan->vmms.count > 1 || plan->engines.count > 1;
	unsigned int modes;

	if (plan->machine.host_module && plan->engines.count)
		return error_usage(error, "--host-module leaves an --engine no flush to serve");
	if (choose_workloads(plan, error) || (plan->here && check_here(plan, error)) ||
	    choose_modes(plan, &modes, error))
		return -1;
	for (uint32_t i = 0; workloads[i].name; i++)
		if (contains(&plan->workloads, i) &&
		    add_experiments(plan, &workloads[i], modes, error))
			return -1;
	for (size_t i = 0; i < plan->phases.count; i++)
		if (check_phase(plan, plan->phases.items[i], error))
			return -1;
	if (!plan->boots)
		plan->boots = compares ? BOOTS_TO_COMPARE : 1;
	if (choose_budget(plan, error))
		return -1;
	if (!plan->here)
		return list_guests(plan, error);
	if (check_hvo_here(plan, error))
		return -1;
	return check_host_memory(size_round_up(largest_experiment(plan), MIB), error);
}

size_t plan_guest_of_boot(const struct bench_plan *plan, size_t boot)
{
	size_t rivals = plan->guest_count / plan->cpus.count;
	size_t pass = boot / plan->guest_count, step = boot % plan->guest_count;
	size_t rival = pass % 2 ? rivals - 1 - step % rivals : step % rivals;

	return rival * plan->cpus.count + step / rivals;
}

void plan_free(struct bench_plan *plan)
{
	strings_free(&plan->kernels);
	strings_free(&plan->phases);
	strings_free(&plan->command);
	machine_free(&plan->machine);
	free(plan->guests);
	free(plan->experiments);
}
