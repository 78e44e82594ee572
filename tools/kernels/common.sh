# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# What the programs that fill the cache have in common. It sets no variables but constants, and its
# functions take all that they need as arguments. The cache holds:
#
#   RELEASE/             one of Debian's kernels: image/, headers/, and the modules built for it
#   directories/*/*/     the same for one build of a kernel in a directory
#   names/NAME           the release that a series stands for
#   verdicts/SOURCE/ID   what qualify found, with that source of the driver
#   apt/CODENAME/        apt's state for one release of Debian
#   compilers/, programs/, indexes/, rooms/
set -euo pipefail
shopt -s inherit_errexit extglob

# The exit status for "Debian does not offer that", after which another build may be tried.
# shellcheck disable=SC2034
readonly NOT_OFFERED=3

say() {
	echo "pvflush: $*" >&2
}

fail() {
	say "$@"
	exit 1
}

# fail_writing DIRECTORY MESSAGE: fails, and names a full disk. apt and its helpers may report one as
# a bad signature or a damaged archive, so the file system itself is asked.
fail_writing() {
	local directory blocks block_size inodes free_inodes
	for directory in "$1" "${TMPDIR:-/tmp}"; do
		read -r blocks block_size inodes free_inodes < <(stat -f -c '%a %S %c %d' "$directory") || continue
		((blocks * block_size >= 1 << 20 && (free_inodes || !inodes))) ||
			fail "$2: the disk that holds $directory is full"
	done
	fail "$2"
}

# make_writable DIRECTORY: of the cache. A read-only cache serves for as long as nothing is missing.
make_writable() {
	local cause=
	cause=$(LC_ALL=C mkdir -p "$1" 2>&1) && [ -w "$1" ] && return
	cause=${cause##*: }
	fail "cannot write in $1${cause:+ ($cause)}; set PVFLUSH_CACHE to a directory that can hold kernels"
}

cache_directory() {
	[ -n "${PVFLUSH_CACHE-}${XDG_CACHE_HOME-}${HOME-}" ] ||
		fail "HOME is not set; set PVFLUSH_CACHE to a directory that can hold kernels"
	local cache=${PVFLUSH_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/pvflush}
	[ -d "$cache" ] || make_writable "$cache"
	readlink -f "$cache"
}

# check_kbuild_can_use CACHE
check_kbuild_can_use() {
	[[ $1 != *[[:space:]:,\#\$%\&\|\'\"\\]* ]] ||
		fail "the kernel's makefiles cannot work under '$1'; set PVFLUSH_CACHE to a path without spaces or special characters"
}

# fill_once DIRECTORY COMMAND...: unless the directory exists, runs the command in it to fill it. The
# directory appears whole or not at all, also when runs race or are interrupted.
# Never call this as a condition: bash would then ignore a step of the command that fails.
fill_once() {
	[ -d "$1" ] || (
		target=$1
		make_writable "${target%/*}"
		exec 9>"$target.lock"
		flock 9
		[ ! -d "$target" ] || exit 0
		trap 'rm -rf "$target.partial"' EXIT
		# A trapped signal waits for the running step, which could otherwise write after the removal.
		trap 'exit 1' HUP INT TERM
		rm -rf "$target.partial"
		mkdir "$target.partial"
		cd "$target.partial"
		# A relative PVFLUSH_CACHE would name another directory from here.
		PVFLUSH_CACHE=$(cd "$OLDPWD" && cache_directory) "${@:2}"
		mv "$target.partial" "$target"
	)
}

digest() {
	sha256sum | cut -c1-16
}

# configured HEADERS OPTION: the value of CONFIG_OPTION, without quotes.
configured() {
	sed -n "s/^CONFIG_$2=\"\?\([^\"]*\).*/\1/p" "$1/.config"
}

# image_file DIRECTORY: the kernel in a directory from print_image. The vmlinux is the quicker to read.
image_file() {
	if [ -e "$1/vmlinux" ]; then echo "$1/vmlinux"; else echo "$1/vmlinuz"; fi
}

# table_rows PARTS: the rows of kernels.table, without its comments.
table_rows() {
	grep '^[0-9]' "$1/driver/kernels.table"
}

# table_codenames PARTS: the releases of Debian that the table names.
table_codenames() {
	table_rows "$1" | awk '{ sub(/-.*/, "", $2) } !seen[$2]++ { print $2 }'
}

# index_modules DIRECTORY: makes ./modules, with links to the directory's modules, and depmod's indexes.
index_modules() {
	local list
	mkdir -p root/lib/modules/0.0
	ln -s root/lib/modules/0.0 modules
	find "$1" -mindepth 1 -maxdepth 1 ! -name build ! -name source \
		\( ! -name 'modules.*' -o -name modules.order -o -name modules.builtin -o -name '*.modinfo' \) \
		-exec ln -s -t modules/ {} +
	# These lists are optional, but depmod warns of their absence.
	for list in modules/modules.{order,builtin,builtin.modinfo}; do [ -e "$list" ] || touch "$list"; done
	PATH=$PATH:/usr/sbin:/sbin depmod -b root 0.0
}

# source_digest DIRECTORY: changes whenever one of its files does.
source_digest() {
	(cd "$1" && find . -type f | LC_ALL=C sort | xargs sha256sum | digest)
}
