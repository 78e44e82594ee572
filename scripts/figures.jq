# SPDX-License-Identifier: GPL-2.0-only
# Prints the manual's table $table. The input is the comparisons of "pvflush report --ratios", each
# with the name of its file. A row and a column are each a heading and some facts. Their cell shows
# the one comparison that has the facts of both.

def facts: { file, workload, phase, vcpus, against, mode: .result.mode, kernel: .result.kernel };

def only($wanted):
	map(select(facts | . + $wanted == .))
	| if length == 1 then .[0] else error("\(length) saved results match \($wanted)") end;

def cell($show):
	if .result.hooks_off then error("the hooks were off: \(.result.hooks_off)")
	elif $show == "memory" then "\(.result.memory_saved_bytes / 104857.6 | round / 10) MiB"
	else .text end;

def line: "| \(join(" | ")) |";

def table($common; $rows; $columns):
	(["", $columns[][0]] | line),
	"|\("---|" * ($columns | length + 1))",
	($rows[] as [$heading, $row]
	 | [$heading, ({ mode: "pv" } + $common + $row + $columns[][1]) as $wanted
		      | only($wanted | del(.show)) | cell($wanted.show)]
	 | line);

def kernels: ["6.1", "6.12", "7.3"] | map(["Linux \(.)", { kernel: . }]);

def first_use: [
	["Touch the pages of a new pool", { phase: "new" }],
	["Grow the pool, and touch it", { phase: "grow" }],
	["Map surplus pages, and touch them", { phase: "surplus" }],
	["Touch pages that were used before", { phase: "used" }],
	["The same after a pause, with `prezero=1`", { phase: "prezeroed" }]
];

def first_use_1g: [
	["Touch a new 1 GiB page", { phase: "new-1G" }],
	["Get a 1 GiB page, and touch it", { phase: "grow-1G" }],
	["Touch a 1 GiB page that was used before", { phase: "used-1G" }],
	["The same after a pause, with `prezero=1`", { phase: "prezeroed-1G" }]
];

def memory_saved: ["Memory saved on 512 MiB of pages", { phase: "new", show: "memory" }];

def resizes: [
	["Grow the pool", { workload: "pool", phase: "grow" }],
	["Shrink it", { workload: "pool", phase: "shrink" }],
	["Reserve surplus pages", { workload: "surplus", phase: "mmap" }],
	["Free them after use", { workload: "surplus", phase: "free" }]
];

def broadcasts: [
	["Fault in secret memory", { phase: "secret" }],
	["Switch a tracepoint", { phase: "tracepoint" }],
	["Switch a static key", { phase: "static-key" }],
	["Form transparent huge pages", { phase: "collapse" }]
];

if $table == "first-use" then
	table({ file: "first-use-2m", against: "off" }; first_use + [memory_saved]; kernels)
elif $table == "first-use-1g" then
	table({ file: "first-use-1g", against: "off" }; first_use_1g; kernels)
elif $table == "first-use-busy" then
	table({ file: "first-use-busy", against: "off" }; first_use[1:4] + first_use_1g[2:3]; kernels)
elif $table == "programs" then
	table({ against: "off" }; [["A JVM", { file: "java" }], ["PostgreSQL", { file: "postgresql" }]];
	      [["Start and stop", {}], ["Memory saved", { show: "memory" }]])
elif $table == "hvo-against-off" then
	table({ file: "hvo", against: "off" }; resizes; kernels)
elif $table == "hvo-against-on" then
	table({ file: "hvo", against: "stock" }; resizes; kernels)
elif $table == "broadcasts" then
	table({ against: "stock", vcpus: 16 }; broadcasts;
	      [["Host module, 64 vCPUs", { file: "host-module", vcpus: 64 }],
	       ["Host module", { file: "host-module" }], ["Our VMM", { file: "our-vmm" }],
	       ["Hyper-V's flush", { file: "hyperv" }]])
elif $table == "busy" then
	table({ file: "busy", against: "stock" }; broadcasts; [["Every vCPU busy", {}]])
else error("no table is called \($table)") end
