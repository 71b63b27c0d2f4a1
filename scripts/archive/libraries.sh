# shellcheck shell=bash disable=SC2154 # make-archive sets the variables
# The libraries that wickprof loads on first use, as private copies that need only the C library.

# configure_library NAME OPTION...: for static libraries that can go into a shared one.
configure_library() {
    cd "$work/sources/$1" || return
    shift
    CONFIG_SHELL=/bin/sh ./configure --host="$triplet" --prefix="$prefix" --disable-maintainer-mode \
        --disable-dependency-tracking CC="$work/cc-glibc" CXX=false PKG_CONFIG_LIBDIR="$prefix/lib" \
        CFLAGS='-O2 -fPIC -ffunction-sections -fdata-sections -fstack-protector-strong -w' "$@"
}

build_curl() {
    # Where the certificates are differs between servers; see certificates.c.
    configure_library curl --disable-shared --with-openssl --with-ca-fallback --without-ca-{bundle,path} \
        --disable-openssl-auto-load-config --without-{brotli,zstd,libpsl,libidn2,nghttp2,librtmp,libgsasl} \
        --disable-{ftp,ldap,ldaps,rtsp,dict,telnet,tftp,pop3,imap,smb,smtp,gopher,mqtt,manual} \
        --disable-{ntlm,tls-srp,doh,alt-svc,hsts,cookies} LIBS='-ldl -pthread'
    make -C lib install
    make -C include install
}

build_elfutils() {
    local folder
    configure_library elfutils --disable-{debuginfod,libdebuginfod,nls,symbol-versioning,demangler} \
        --with-{zlib,lzma} --without-{bzlib,zstd}
    for folder in lib:eu libelf:elf libcpu:cpu backends:ebl_backends libebl:ebl libdwelf:dwelf \
        libdwfl:dwfl libdw:dw; do
        make -C "${folder%:*}" "lib${folder#*:}.a"
    done
    "$work/cc-glibc" -O2 -fPIC -w -D_GNU_SOURCE -DHAVE_CONFIG_H -I. -Ilib -Ilibelf -Ilibdw -Ilibdwelf \
        -Idebuginfod -c debuginfod/debuginfod-client.c
    "$triplet-ar" cr "$prefix/lib/libdebuginfod.a" debuginfod-client.o
    cp lib/libeu.a libelf/libelf.a libdw/libdw.a "$prefix/lib"
    make -C libelf install-includeHEADERS
    make -C libdw install-{,pkg}includeHEADERS
    make -C libdwfl install-pkgincludeHEADERS
}

build_libmicrohttpd() {
    # Debian's patches leave it to be generated anew, which they do not need.
    find "$work/sources/libmicrohttpd" -type f -exec touch -r "$work/sources/libmicrohttpd/configure" {} +
    configure_library libmicrohttpd --disable-{shared,https,curl,doc,examples,dauth,postprocessor} \
        --disable-{httpupgrade,thread-names,sendfile} --enable-epoll
    make -C src/microhttpd install-libLTLIBRARIES
    cp src/include/microhttpd.h "$prefix/include"
}

build_libunwind() {
    configure_library libunwind --disable-{shared,coredump,ptrace,setjmp,tests,documentation} \
        --disable-{minidebuginfo,zlibdebuginfo}
    make -C src
    make -C src install
    make install-includeHEADERS install-nodist_includeHEADERS
}

# bundle SONAME PATTERN ARGUMENT...: links a library for $libc into the current folder. It exports the
# functions that match the pattern, binds its own calls to itself and has a name of ours, so it and the
# host's copy never meet.
bundle() {
    local file=bundled-$1 pattern=$2 names
    shift 2
    mapfile -t names < <("$triplet-nm" --defined-only --quiet "$prefix"/lib/*.a |
        awk '$2 ~ /^[TW]$/ { print $3 }' | grep -xE "$pattern" | sort -u)
    "$work/cc-$libc" -shared -s -O2 -fPIC -o "$file" "-Wl,-soname,wickprof-$file" \
        -Wl,-Bsymbolic,--gc-sections,--as-needed,-z,defs,-z,now,-z,noexecstack "${names[@]/#/-Wl,-u,}" \
        -Wl,--version-script=<(echo "{ global: ${names[*]/%/;} local: *; };") \
        "$@" -ldl -pthread
}

# A pattern for the names with these beginnings that our source holds.
named_in_source() {
    grep -rohE "\b($1)_\w+" "$source/src" | sort -u | paste -sd '|'
}

bundle_libraries() {
    bundle libdw.so.1 "$(named_in_source 'dwarf|dwfl|elf|gelf')" -ldw -lelf -leu -lz -llzma
    bundle liblzma.so.5 "$(named_in_source lzma)" -llzma
    bundle libmicrohttpd.so.12 "$(named_in_source MHD)" -lmicrohttpd
    bundle "libunwind-$arch.so.8" "_U${arch}_($(named_in_source unw | sed 's/unw_//g')|dwarf_search_unwind_table)" \
        -Wl,-u,_U_dyn_info_list_addr "-lunwind-$arch" -lunwind
    bundle libcurl.so.4 "$(named_in_source 'curl|debuginfod|OPENSSL')" \
        "$source/scripts/archive/certificates.c" -Wl,--wrap=X509_get_default_cert_file \
        -ldebuginfod -lcurl -lssl -lcrypto -lelf -leu -lz
    ln -s bundled-libcurl.so.4 bundled-libdebuginfod.so.1
}
