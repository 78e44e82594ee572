# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2034,SC2154 # Shares its variables with pvflush-kernel.
# A kernel in a directory, which is only ever read:
#   a tree that has been built, or the O= directory of one;
#   /lib/modules/RELEASE of an installed kernel, whose "build" leads to its headers;
#   a distribution's headers, which have no image.

is_built_tree() {
	[ -f "$tree/.vmlinux.cmd" ] || [ -f "$tree/arch/x86/boot/bzImage" ]
}

# Older kernels list the modules, and newer ones their objects.
built_modules() {
	[ ! -f "$tree/modules.order" ] || sed 's/\.k\?o$/.ko/' "$tree/modules.order"
}

# Changes whenever the kernel or one of its modules is built again.
fingerprint() (
	cd "$tree" || exit
	{
		printf '%s\n' vmlinux vmlinuz arch/x86/boot/bzImage "$headers"/{.config,Module.symvers,include/generated/utsversion.h}
		built_modules
	} | { xargs -d '\n' stat -L -c '%n %s %.9Y' 2>/dev/null || true; } | digest
)

open_kernel() {
	local builds link
	tree=$(realpath "$1") headers=$tree
	# Not empty where a distribution's packages were unpacked, and not installed.
	top=${tree%%?(/usr)/lib/modules/*}
	if [ ! -f "$tree/.config" ]; then
		link=$(readlink "$tree/build") || true
		if [[ $link == /* && -d $top$link ]]; then headers=$top$link; else headers=$(realpath -m "$tree/build"); fi
		# A source tree that was built with O=build.
		[ ! -f "$tree/Kbuild" ] || tree=$headers
	fi
	[[ -f $headers/.config && -f $headers/include/generated/utsrelease.h ]] ||
		fail "'$1' holds no kernel that has been built; give the directory that has its .config, which is the O= directory if there is one"
	[ "$(configured "$headers" X86_64)" = y ] || fail "the kernel in '$1' is not for x86-64"
	release=$(cut -d '"' -f 2 "$headers/include/generated/utsrelease.h")
	builds=$cache/directories/$(digest <<<"$tree")
	home=$builds/$(fingerprint)
	# What was made for an earlier build is of no use any more.
	[ -d "$home" ] || { make_writable "$builds" && rm -rf "${builds:?}"/!("${home##*/}"); }
}

# QEMU boots an ELF kernel only through PVH.
link_built_image() {
	local bzimage=$tree/arch/x86/boot/bzImage
	[ ! -f "$bzimage" ] || [ "$tree/vmlinux" -nt "$bzimage" ] || ln -s "$bzimage" vmlinuz
	[ ! -f "$tree/vmlinux" ] || [ "$(configured "$tree" PVH)" != y ] || ln -s "$tree/vmlinux" vmlinux
	[ -e vmlinuz ] || [ -e vmlinux ] || fail "'$tree' has no bzImage, or one that is older than its vmlinux; run make there"
}

# What "make modules_install" would do, with links.
link_built_modules() {
	local modules=root/lib/modules/$release module directory
	mkdir -p "$modules/kernel"
	ln -s "$modules" modules
	built_modules | while IFS= read -r module; do
		[ -f "$tree/$module" ] || fail "'$tree' lacks $module; run make there"
		directory=modules/kernel/$module directory=${directory%/*}
		[ -d "$directory" ] || mkdir -p "$directory"
		ln -sf "$tree/$module" "$directory"
	done
	built_modules | sed 's|^|kernel/|' >modules/modules.order
	cp "$tree"/modules.builtin{,.modinfo} modules
	depmod -b root "$release"
}

check_configuration() {
	local option missing=
	for option in BLK_DEV_INITRD BINFMT_ELF DEVTMPFS PROC_FS SYSFS TMPFS UNIX98_PTYS SIGNALFD SERIAL_8250; do
		[ "$(configured "$headers" $option)" = y ] || missing+=" CONFIG_$option=y"
	done
	[ -z "$missing" ] || fail "the kernel in '$tree' cannot run a command; it needs$missing"
}

make_image() {
	local image
	check_configuration
	if is_built_tree; then
		link_built_image
		link_built_modules
	else
		for image in "$tree/vmlinuz" "$top/boot/vmlinuz-$release" ''; do
			[ ! -f "$image" ] || break
		done
		[[ -n $image && $tree != "$headers" ]] || fail "'$tree' has a kernel's headers, but no image; run make there"
		ln -s "$image" vmlinuz
		if [ -f "$tree/modules.dep.bin" ]; then ln -s "$tree" modules; else index_modules "$tree"; fi
	fi
	cp "$headers/.config" config
	echo "$release" >release
}

make_headers() {
	[ "$(configured "$headers" MODULES)" = y ] ||
		fail "the kernel in '$tree' cannot load the driver; set CONFIG_MODULES, or use --no-driver"
	[ -f "$headers/Module.symvers" ] || fail "'$headers' has no Module.symvers; run \"make modules\" there"
}

# with_compiler make ARGUMENT...: with the compiler that the kernel was configured for.
with_compiler() {
	local version compiler common variables=()
	version=$(configured "$headers" CC_VERSION_TEXT)
	compiler=${version%% *}
	if [[ $version =~ clang\ version\ ([0-9]+) ]]; then
		compiler=clang-${BASH_REMATCH[1]}
		command -v "$compiler" >/dev/null || compiler=clang
		[ "$(configured "$headers" LD_IS_LLD)" != y ] || variables=("LLVM=$(sed 's/^clang$/1/; s/^clang//' <<<"$compiler")")
	fi
	compiler=${PVFLUSH_KERNEL_CC:-$compiler}
	command -v "$compiler" >/dev/null ||
		fail "the kernel in '$tree' needs $compiler, which is not installed; PVFLUSH_KERNEL_CC names another compiler"
	# Debian's and its derivatives' headers name their other half by its installed path.
	common=$(sed -n 's|^include /usr/src/|../|p' "$headers/Makefile")
	[ ! -f "$headers/$common" ] || variables+=(-f "$(realpath "$headers/$common")" KBUILD_OUTPUT="$headers")
	"$1" CC="$compiler" "${variables[@]}" "${@:2}"
}
