# shellcheck shell=bash disable=SC2154 # make-archive sets the variables
# Compilers for glibc 2.28 and for musl, and the Debian packages that they build from. The packages are
# only unpacked in $work, so apt needs no root, and no other architecture is added to this machine.

# Linked in as Debian built them, or else the C library and the kernel's headers.
binary_packages=(zlib1g-dev liblzma-dev libssl-dev libprotobuf-c-dev libiberty-dev musl musl-dev
    linux-libc-dev)
# Debian's static builds of these need many more libraries, or cannot go into a shared one.
source_packages=(elfutils curl libmicrohttpd libunwind)

private_apt() {
    apt-get -qq -o Dir::Etc::sourcelist="$work/apt/sources.list" -o Dir::Etc::sourceparts=- \
        -o Dir::State::lists="$work/apt/lists" -o Dir::Cache="$work/apt" \
        -o APT::Architectures::="$debian_arch" -o APT::Sandbox::User=root "$@"
}

fetch_packages() {
    local package
    rm -rf "$work"/{apt,root,sources}
    mkdir -p "$work"/{apt/lists/partial,sources}
    cd "$work/apt" || return
    # shellcheck disable=SC2016 # for apt to expand
    apt-get indextargets --format '$(REPO_URI) $(RELEASE) main' 'Origin: Debian' | sort -u |
        sed "s/.*/deb [arch=$debian_arch] &\ndeb-src &/" >sources.list
    [[ -s sources.list ]] || { echo "apt knows no Debian mirror; run apt-get update" && return 1; }
    private_apt update
    private_apt download "${binary_packages[@]/%/:$debian_arch}"
    private_apt source --download-only "${source_packages[@]}"
    for package in *.deb; do
        dpkg-deb --extract "$package" "$work/root"
    done
    for package in "${source_packages[@]}"; do
        dpkg-source --extract "$package"_*.dsc "$work/sources/$package"
    done
    # The headers and the static libraries, without the links to shared ones.
    mkdir -p "$prefix"/{include,lib}
    cp -a "$work/root/usr/include"/{.,"$triplet"/.} "$prefix/include"
    cp -a "$work/root/usr/lib/$triplet"/*.a "$prefix/lib"
}

# write_compiler NAME FLAG...
write_compiler() {
    local name=$1
    shift
    printf '#!/bin/sh\nexec %s "$@"\n' "$(command -v ccache) $triplet-gcc ${*@Q}" >"$work/$name"
    chmod +x "$work/$name"
}

write_compilers() {
    local musl=$work/root/usr/lib/$arch-linux-musl flags=(-isystem "$prefix/include" "-L$prefix/lib")
    [[ $arch != aarch64 ]] || flags+=(-mbranch-protection=standard)
    write_compiler cc-glibc "--sysroot=$sysroot" -nostdinc "${flags[@]}" \
        -isystem "$("$triplet-gcc" -print-file-name=include)" -isystem "$sysroot/usr/include" \
        "-B$sysroot/usr/lib64" "-L$sysroot"{/usr,}/lib64 "-Wl,-rpath-link,$sysroot/lib64"

    cp --remove-destination "$work/root/lib/$arch-linux-musl/libc.so" "$musl"
    sed -E -e "s|/usr/[a-z]+/$arch-linux-musl|$work/root&|g" -e '/^libgcc.a/s/$/ -lglibc_calls/' \
        "$musl/musl-gcc.specs" >"$work/musl.specs"
    write_compiler cc-musl "-specs=$work/musl.specs" "${flags[@]}" -Wl,--eh-frame-hdr
    "$work/cc-musl" -O2 -D_GNU_SOURCE -fPIC -fno-builtin -fvisibility=hidden -Wall -Wextra -Werror \
        -c "$source/scripts/archive/glibc_calls.c" -o "$work/glibc_calls.o"
    "$triplet-ar" cr "$prefix/lib/libglibc_calls.a" "$work/glibc_calls.o"
}
