# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2034,SC2154 # Shares its variables with pvflush-kernel.
# Debian's kernels, with their headers and compilers. Each Debian release has an apt state of its
# own in the cache, so it does not matter which release the host runs.

readonly KEYRING=/usr/share/keyrings/debian-archive-keyring.gpg
readonly LISTS_FRESH_MINUTES=60

# Prints "URI SUITE" lines, the likeliest to be Debian's own first. Only lists that apt has fetched
# tell their origin; other vendors name their suites after Debian's too, but have no -updates.
known_sources() {
	# shellcheck disable=SC2016 # These are apt's variables.
	local targets=(apt-get indextargets --format '$(REPO_URI) $(RELEASE)' 'Component: main')
	"${targets[@]}" 'Origin: Debian'
	"${targets[@]}" --no-release-info | grep -E " ($(codenames | paste -sd '|')|(old)?stable)-(updates|security)\$"
}

default_sources() {
	# shellcheck disable=SC2016 # The hook's own argument.
	mmdebstrap --quiet --mode=chrootless --variant=extract --skip=update,check/chrootless \
		--setup-hook='cat "$1/etc/apt/sources.list" >&2' "$codename" /dev/null 2>&1 |
		sed -n 's/^deb \(\[.*\] \)\?//p'
}

write_sources() {
	local sources mirror security suite
	sources=$(known_sources | grep -v '^cdrom:') || true
	if ! grep -q -- '-security$' <<<"$sources" || ! grep -qv -- '-security$' <<<"$sources"; then
		sources+=$'\n'$(default_sources) || fail "this machine's apt sources name no Debian mirror, and mmdebstrap tells none"
	fi
	mirror=$(awk 'NF && $2 !~ /-security$/ { print $1; exit }' <<<"$sources")
	security=$(awk '$2 ~ /-security$/ { print $1; exit }' <<<"$sources")
	for suite in "$mirror $codename"{,-updates,-backports} "$security $codename-security"; do
		echo "deb [signed-by=$KEYRING] $suite main"
	done
}

# The host's settings, such as its proxy, still hold; its hooks, pins and lists do not.
write_configuration() {
	cat <<-END
		#clear APT::Update;
		#clear APT::Default-Release;
		#clear APT::Architectures;
		APT::Architecture "amd64";
		APT::Sandbox::User "$(id -un)";
		APT::Get::AllowUnauthenticated "false";
		Acquire::AllowInsecureRepositories "false";
		Acquire::Languages "none";
		Dir::Etc { SourceList "$state/sources.list"; SourceParts "$state/empty"; };
		Dir::Etc { Preferences "$state/none"; PreferencesParts "$state/empty"; };
		Dir::State::Lists "$state/lists";
		Dir::Cache "$state" { PkgCache "pkgcache.bin"; SrcPkgCache "srcpkgcache.bin"; Archives "archives"; };
	END
}

# run_apt get|cache ARGUMENT...
run_apt() {
	"apt-$1" -c "$state/apt.conf" "${@:2}"
}

# use_archive CODENAME. One suite that is out of reach, or whose signature is bad, leaves the
# others usable: apt says why, and takes no list from it.
use_archive() {
	codename=$1 state=$cache/apt/$1
	make_writable "$state"
	mkdir -p "$state"/{empty,lists/partial}
	(
		flock 8
		[ -z "$(find "$state" -maxdepth 1 -name updated -mmin -$LISTS_FRESH_MINUTES)" ] || exit 0
		echo "pvflush: fetching the package lists of Debian $codename" >&2
		write_configuration >"$state/apt.conf.new"
		# A mirror's address may hold a password.
		(umask 077 && write_sources >"$state/sources.list.new")
		mv "$state/apt.conf"{.new,}
		mv "$state/sources.list"{.new,}
		if run_apt get -qq --error-on=any update >&2; then touch "$state/updated"; fi
	) 8>"$state.lock"
}

codenames() {
	table | awk '{ sub(/-.*/, "", $3) } !seen[$3]++ { print $3 }'
}

# offered_releases NAME image|headers: those of the name for which apt has that package. A series
# without a row is looked for in every archive.
offered_releases() {
	local prefix=linux-$2- name=${1%%-*} flavour=cloud-amd64 archives pattern archive candidate
	[[ $1 != *-* ]] || flavour=${1#*-}
	read -r archives pattern < <(table | awk -v name="$name" '$1 "" == name { sub(/-.*/, "", $3); print $3, $4 }') ||
		archives=$(codenames) pattern="${name%+*}.*${name##+([0-9.])}*"
	for archive in $archives; do
		use_archive "$archive"
		for candidate in $(run_apt cache pkgnames "$prefix"); do
			[[ $candidate != $prefix$pattern || $candidate != *@([0-9]|bpo)-"$flavour" ]] ||
				echo "${candidate#"$prefix"}"
		done
	done | sort -uV
}

# What a name stands for is kept, so that results stay comparable and runs need no network.
open_kernel() {
	local name=$1
	printf '%s\n' "$(table | awk 'NR == 1 { print $1 }')" "$name" | sort -CV || no_such_kernel
	if [[ $name == +([0-9]).+([0-9]).* ]]; then
		release=$name
	else
		[[ $name == *-* ]] || name+=-cloud-amd64
		if [ ! -s "$cache/names/$name" ]; then
			make_writable "$cache/names"
			release=$(offered_releases "$name" headers | tail -n 1)
			[ -n "$release" ] || fail "apt offers no Linux $name in Debian $(codenames | paste -sd /)"
			echo "$release" >"$cache/names/$name.$$"
			mv "$cache/names/$name.$$" "$cache/names/$name"
		fi
		release=$(<"$cache/names/$name")
	fi
	home=$cache/$release headers=$cache/$release/headers/build
}

# Takes the archive that the table names for the release, or else the first that has its image.
use_archive_of_release() {
	local suite pattern archive
	while read -r _ _ suite pattern _; do
		# shellcheck disable=SC2053 # It is a pattern.
		if [[ $release == $pattern ]]; then
			use_archive "${suite%%-*}"
			return
		fi
	done < <(table)
	for archive in $(codenames); do
		use_archive "$archive"
		[ -z "$(run_apt cache madison "linux-image-$release" 2>/dev/null)" ] || break
	done
}

download() {
	use_archive_of_release
	run_apt get -qq download "$@" >&2
}

# copy_installed PACKAGE...: into ./root. A machine may run a kernel that apt has dropped.
copy_installed() {
	local files file
	files=$(dpkg-query --listfiles "$@" 2>/dev/null) || return
	echo "pvflush: taking the installed packages instead" >&2
	# The list has /lib as a directory, though it may be a link.
	while IFS= read -r file; do
		[[ $file != /?*/* ]] || echo ".$file"
	done <<<"$files" | tar -C "${DPKG_ROOT:-/}" -c --no-recursion --ignore-failed-read -T - | tar -C root -x
}

# Unpacks the packages in this directory into ./root, which has /lib and /bin under /usr.
extract_packages() {
	local deb
	for deb in ./*.deb; do
		dpkg-deb --fsys-tarfile "$deb" | tar -C root -x --keep-directory-symlink --no-same-owner
		rm "$deb"
	done
}

make_root() {
	mkdir -p root/usr/{bin,sbin,lib,lib64}
	ln -s usr/{bin,sbin,lib,lib64} root
}

# unpack PACKAGE REGEX: into ./root, with those of its dependencies whose names match.
unpack() {
	local description packages
	use_archive_of_release
	description=$(run_apt cache show --no-all-versions "$1" 2>/dev/null) || true
	[ -n "$description" ] ||
		fail "apt does not offer $1; if a name stood for it, remove $cache/names to move to the newest kernels"
	mapfile -t packages < <(echo "$1" && sed -n 's/^Depends: //p' <<<"$description" | tr ',' '\n' |
		awk -v pattern="$2" '$1 ~ pattern { print $1 }')
	echo "pvflush: fetching ${packages[*]}" >&2
	make_root
	if run_apt get -qq download "${packages[@]}" >&2; then
		extract_packages
	else
		copy_installed "${packages[@]}" || fail "apt cannot download ${packages[*]}"
	fi
}

# header_field BZIMAGE OFFSET BYTES: a number from the x86 boot protocol's header.
header_field() {
	od -An -j "$2" -N "$3" -t "u$3" "$1" | tr -d ' '
}

# The ELF kernel boots through PVH, which spares an emulated CPU the decompression.
extract_vmlinux() {
	local setup_sectors offset length
	setup_sectors=$(header_field "$1" $((0x1f1)) 1)
	offset=$(header_field "$1" $((0x248)) 4)
	length=$(header_field "$1" $((0x24c)) 4)
	# The last four bytes are the unpacked size, and no part of the stream.
	dd if="$1" iflag=skip_bytes,count_bytes bs=1M status=none \
		skip=$(((setup_sectors + 1) * 512 + offset)) count=$((length - 4)) | bsdcat
}

make_image() {
	local file
	unpack "linux-image-$release" '^linux-(base|binary|modules)-[0-9]'
	ln -s "root/usr/lib/modules/$release" modules
	# Newer packages keep these beside the modules.
	for file in vmlinuz config; do
		if [ -f "modules/$file" ]; then mv "modules/$file" .; else mv "root/boot/$file-$release" $file; fi
	done
	extract_vmlinux vmlinuz >vmlinux
	depmod -b root "$release"
	echo "$release" >release
}

make_headers() {
	local package=linux-headers-$release
	unpack "$package" '^linux-(headers|kbuild)-'
	# Debian's makefile includes the common headers by their installed path.
	sed -i "s|/usr/src/|$home/headers/root/usr/src/|" "root/usr/src/$package/Makefile"
	ln -s "root/usr/src/$package" build
}

# unpack_with_dependencies PACKAGE...: into ./root, from the archive in use.
unpack_with_dependencies() {
	echo "pvflush: fetching $1 of Debian $codename" >&2
	mkdir partial
	run_apt get -qq -y -o Dir::State::status=/dev/null -o Dir::Cache::PkgCache= -o Dir::Cache::Archives="$PWD" \
		-o Debug::NoLocking=true --no-install-recommends --download-only install "$@" >&2 ||
		fail "apt cannot download $1 of Debian $codename"
	make_root
	extract_packages
}

# make_programs CODENAME PACKAGE...
make_programs() {
	use_archive "$1"
	unpack_with_dependencies "${@:2}"
}

# make_toolchain COMPILER: all that Kbuild runs, from the kernel's own release.
make_toolchain() {
	use_archive_of_release
	unpack_with_dependencies "$1" bash coreutils dash diffutils findutils grep libelf1 libssl3 make mawk pahole sed
	ln -s mawk root/usr/bin/awk
}

# with_compiler COMMAND...: on the host if that has the kernel's compiler and can run the programs
# that come with the headers. Otherwise the programs and libraries of the kernel's release are
# mounted over the host's, for this command alone; all other paths stay as they are.
with_compiler() {
	local compiler root directory mounts=()
	compiler=$(configured "$headers" CC_VERSION_TEXT | grep -oE 'gcc-[0-9]+')
	if command -v "$compiler" >/dev/null && [[ $(LC_ALL=C ldd "$headers"/scripts/*/{modpost*,fixdep} \
		"$headers"/tools/objtool/* 2>&1) != *'not found'* ]]; then
		"$@"
		return
	fi
	ensure "$cache/compilers/$compiler" make_toolchain "$compiler"
	root=$cache/compilers/$compiler/root
	for directory in /usr/{bin,include,lib,lib64,libexec}; do
		[ ! -d "$root$directory" ] || mounts+=(--ro-bind "$root$directory" "$directory")
	done
	bwrap --dev-bind / / true ||
		fail "$release needs $compiler, which runs in a mount namespace, and bubblewrap cannot make one here"
	PATH=/usr/bin LC_ALL=C bwrap --dev-bind / / "${mounts[@]}" --die-with-parent "$@"
}
