# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# The first thing that a *.test script sources. It sets $tests, $build and $scratch,
# and puts the programs under test on PATH.
set -u

tests=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=${PVFLUSH_BUILD:-$(dirname "$tests")/build}
PATH=$build:$PATH
# The tests need all hooks, also on a day when Debian offers no build whose code has been reviewed.
export PVFLUSH_ASSUME_REVIEWED=1

# shellcheck source=tests/lib/tap.sh
. "$tests/lib/tap.sh"

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# PVFLUSH_TEST_LAB holds options that choose another lab, such as --lab-cpu=intel.
read -ra lab_options <<<"${PVFLUSH_TEST_LAB:+--lab=always $PVFLUSH_TEST_LAB}"

# The first of this machine's CPUs that we may use.
first_host_cpu() {
	awk '/^Cpus_allowed_list/ { print $2 + 0 }' /proc/self/status
}

# table_kernels oldest|newest|ends|series|all [FLAVOUR]: names for --kernel, from the support table.
# "series" is the first row of each series. The newest is the last of those, and "ends"
# are the oldest and the newest.
table_kernels() {
	awk -v choice="$1" -v flavour="${2:+-$2}" '
		/^#/ || !NF { next }
		choice == "all" || $1 !~ /\+/ { names[++n] = $1 flavour }
		END {
			if (!n || choice !~ /^(oldest|newest|ends|series|all)$/)
				exit 1
			for (i = 1; i <= n; i++)
				if (choice ~ /series|all/ || (i == 1 && choice != "newest") ||
				    (i == n && choice != "oldest"))
					print names[i]
		}' "$build/driver/kernels.table" || {
		# In a command substitution, exit would leave the caller with nothing to test.
		echo "no '$1' kernels in $build/driver/kernels.table" >&2
		kill $$
	}
}

# kernels CHOICE [FLAVOUR]: table_kernels, for a test to loop over. PVFLUSH_TEST_MATRIX=full chooses
# every row, and PVFLUSH_TEST_KERNELS names the kernels outright.
kernels() {
	if [ -n "${PVFLUSH_TEST_KERNELS:-}" ]; then
		xargs -n 1 <<<"$PVFLUSH_TEST_KERNELS"
	elif full_matrix; then
		table_kernels all "${2:-}"
	else
		table_kernels "$@"
	fi
}

# The series before the table's newest. Debian offers it, and its own HVO may be listed
# in faulty.table.
kernel_without_row() {
	series_of "$(table_kernels newest)" | awk -F . '{ print $1 "." $2 - 1 }'
}

full_matrix() {
	[ "${PVFLUSH_TEST_MATRIX:-}" = full ]
}

# series_of KERNEL: the two numbers that a name or a release begins with.
series_of() {
	grep -oE '^[0-9]+\.[0-9]+' <<<"$1"
}

# codename_of KERNEL: the release of Debian that has a kernel of the table.
codename_of() {
	awk -v name="${1%%-*}" '$1 "" == name { sub(/-.*/, "", $2); print $2 }' "$build/driver/kernels.table"
}

# settle_series KERNEL: boots a series that the cache does not remember yet. All tests then get one
# build of it, and none has to ask apt from inside a lab.
settle_series() {
	local name=$1 cache=${PVFLUSH_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/pvflush}
	[[ $name == *-* ]] || name+=-cloud-amd64
	[[ $name == *.*.* || -d $1 || -s $cache/names/$name ]] ||
		pvflush run --vmm emulator --cpus 1 --timeout 300 --kernel "$1" --no-driver --driver "$0" -- true </dev/null
}

# prepare_kernels KERNEL...: fills the cache ahead of a lab, where building a driver takes many minutes.
prepare_kernels() {
	local kernel
	[ -z "${PVFLUSH_IN_LAB:-}" ] || return 0
	for kernel; do
		settle_series "$kernel" && pvflush-kernel image "$kernel" && pvflush-kernel driver "$kernel" || exit
	done >/dev/null
}

# adopt_checks LABEL COMMAND...: the checks that the command prints, as from a guest, become ours.
# The command must succeed, and end with a plan that counts them.
adopt_checks() {
	local label=$1 status=0 count=0 output line
	shift
	output=$("$@" </dev/null) || status=$?
	while IFS= read -r line; do
		case $line in
		'ok '*) tap_result 0 "$label: ${line#* - }" ;;
		'not ok '*) tap_result 1 "$label: ${line#* - }" "in the guest:" ;;
		*) note "${line#\# }" && continue ;;
		esac
		count=$((count + 1))
	done <<<"$output"
	check_equal "$label: the guest ran to its end" "status $status, ${output##*$'\n'}" \
		"status 0, 1..$((count ? count : 1))"
}

# again_in_lab [LAB-OPTION...]: starts the calling script again inside the lab, unless it is there.
# One lab then serves all of the script's VMs. The Intel lab sees only the files that are named here.
again_in_lab() {
	local file copies=()
	[ -z "${PVFLUSH_IN_LAB:-}" ] || return 0
	for file in "$tests"/{lib,{flush,vmm}/lib.sh} /usr/bin/{chrt,env,jq} \
		"$build"/{pvflush-vmm,tests/flush/guest.elf,tests/vmm/bare.elf}; do
		copies+=(--copy "$file")
	done
	rm -rf "$scratch"
	PVFLUSH_BUILD=$build exec pvflush lab --timeout 900 "${copies[@]}" "$@" "${lab_options[@]}" -- \
		"$(readlink -f "$0")"
}

# need_kvm [LAB-OPTION...]: calls again_in_lab if there is no hardware KVM, or a lab is asked for.
need_kvm() {
	if [ -z "${PVFLUSH_IN_LAB:-}" ] && { [ -n "${PVFLUSH_TEST_LAB:-}" ] || ! pvflush check --hardware-kvm; }; then
		again_in_lab "$@"
	fi
}
