# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# A small Debian archive in a directory, with made-up kernels, and a copy of pvflush that uses it.
# The copy comes first on PATH, has a cache of its own, and knows one series, 6.1, with thin hooks. The
# point releases 10 to 19 have reviewed code, and 30 to 39 are faulty. Each from 40 on has the same code
# as the one 30 before it.

# shellcheck source=tests/lib/host.sh
. "$(dirname "${BASH_SOURCE[0]}")/../lib/host.sh"

mirror=$scratch/mirror
parts=$scratch/parts
mkdir -p "$mirror/pool" "$scratch/lists/partial" "$parts"

for suite in bookworm{,-updates,-backports,-security}; do
	mkdir -p "$mirror/dists/$suite/main/binary-amd64"
	: >"$mirror/dists/$suite/main/binary-amd64/Packages"
	echo "deb [trusted=yes] file:$mirror $suite main"
done >"$scratch/sources.list"
cat >"$scratch/apt.conf" <<-END
	Dir::Etc { SourceList "$scratch/sources.list"; SourceParts "$scratch/lists/partial"; Parts "$scratch/lists/partial"; };
	Dir::State { Lists "$scratch/lists"; status "/dev/null"; };
	Dir::Cache "$scratch/lists";
	Acquire::AllowInsecureRepositories "true";
	APT::Sandbox::User "$(id -un)";
END

cp -R "$build"/{driver,kernels} "$parts"
find "$build" -maxdepth 1 -name 'pvflush*' -type f -executable -exec cp -t "$parts" {} +
unset PVFLUSH_ASSUME_REVIEWED
sed 's/echo linux_6_1/echo lists/' "$build/driver/support.sh" >"$parts/driver/support.sh"
echo '6.1 bookworm 6.1.0-[1-9]*-amd64 default' >"$parts/driver/kernels.table"
{ printf 'fingerprint code%s from none\n' {10..19} && echo 'build 6.1.0-10-cloud-amd64 code10'; } >"$parts/driver/reviewed.list"
# The made-up kernels have no code, so their fingerprints are made up too.
cat >"$parts/pvflush-fingerprint" <<'END'
#!/bin/sh
point=$(cut -d - -f 2 "${4%/*}/release")
printf '%s\n' "build-id $point" "fingerprint code$((point < 40 ? point : point - 30))"
END
echo '6.1 30 39 it is made up' >"$parts/driver/faulty.table"
# Nobody has signed the mirror.
# shellcheck disable=SC2016 # The text of the script.
sed -i 's/signed-by=$KEYRING/trusted=yes/' "$parts/kernels/archive"

# A PVH guest that faults at once, and so resets the machine.
as -o "$scratch/vmlinux.o" <<-END && ld -n -Ttext=0x1000000 -o "$scratch/vmlinux" "$scratch/vmlinux.o"
	.globl _start
	_start: ud2
	.section .note.Xen, "a", @note
	.balign 4
	.long 4, 8, 18
	.asciz "Xen"
	.quad _start
END

use_mirror() {
	export PVFLUSH_CACHE=$scratch/cache APT_CONFIG=$scratch/apt.conf DPKG_ROOT=$scratch/no-packages
	PATH=$parts:$PATH
}

# make_package NAME VERSION [DEPENDS]: into the pool, with the files that are in $scratch/package.
make_package() {
	mkdir -p "$scratch/package/DEBIAN"
	printf '%s\n' "Package: $1" "Version: $2" 'Architecture: amd64' 'Maintainer: none' 'Description: none' \
		${3:+"Depends: $3"} >"$scratch/package/DEBIAN/control"
	dpkg-deb -Zgzip --root-owner-group --nocheck --build "$scratch/package" "$mirror/pool/${1}_$2.deb" >/dev/null
	rm -r "$scratch/package"
}

# package_file PATH: writes stdin to that file of the next package.
package_file() {
	install -D -m 644 /dev/stdin "$scratch/package/$1"
}

# The kernels that the next three functions make.
made_series=6.1 made_flavour=cloud-amd64

# make_image POINT [REVISION]. Its boot header points at an ELF file, which has an entry point and no kernel.
make_image() {
	local release=$made_series.0-$1-$made_flavour list
	{
		# At 0x248 are the payload's offset behind the boot sector, 512, and its length, 64 KiB.
		head -c $((0x248)) /dev/zero && printf '\0\2\0\0\0\0\1\0' && head -c $((0x400 - 0x250)) /dev/zero
		cat "$scratch/vmlinux"
	} | package_file "boot/vmlinuz-$release"
	printf '%s\n' '#' '#' "# Linux/x86 $made_series.$1 Kernel Configuration" | package_file "boot/config-$release"
	for list in order builtin builtin.modinfo; do package_file "lib/modules/$release/modules.$list" </dev/null; done
	make_package "linux-image-$release" "$made_series.$1-${2:-1}" 'kmod, initramfs-tools | linux-initramfs-tool'
}

# make_headers POINT [REVISION]. Their makefile "builds" a module that holds the status it was given.
make_headers() {
	local release=$made_series.0-$1-$made_flavour version=$made_series.$1-${2:-1}
	local top=usr/src/linux-headers-$release
	make_package "linux-headers-$made_series.0-$1-common" "$version"
	echo 'CONFIG_CC_VERSION_TEXT="gcc-12 (Debian)"' | package_file "$top/.config"
	echo "#define UTS_RELEASE \"$release\"" | package_file "$top/include/generated/utsrelease.h"
	echo "#define UTS_VERSION \"#1 Debian $version\"" | package_file "$top/include/generated/utsversion.h"
	echo "#define LINUX_VERSION_SUBLEVEL $1" | package_file "$top/include/generated/uapi/linux/version.h"
	# shellcheck disable=SC2016 # For make.
	printf 'modules:\n\techo .ascii \\"status=$(firstword $(PVFLUSH_KERNEL_IDENTITY))\\" | as -o $(M)/pvflush.ko\n' | package_file "$top/Makefile"
	make_package "linux-headers-$release" "$version" "linux-headers-$made_series.0-$1-common (= $version), gcc-12"
}

make_kernels() {
	local point
	for point; do make_image "$point" && make_headers "$point"; done
}

# Lists what is in the pool now.
list_pool() {
	local deb
	for deb in "$mirror"/pool/*.deb; do
		[ -f "$deb" ] || continue
		dpkg-deb -f "$deb"
		printf '%s\n' "Filename: pool/${deb##*/}" "Size: $(stat -c %s "$deb")" "SHA256: $(sha256sum <"$deb" | cut -c1-64)" ''
	done >"$mirror/dists/bookworm/main/binary-amd64/Packages"
}

# The same, and empties the cache.
publish() {
	list_pool
	rm -rf "$scratch/cache"
}

# withdraw PATTERN: removes the packages whose file names match from the pool, but not from its list.
withdraw() {
	find "$mirror/pool" -name "$1" -delete
}
