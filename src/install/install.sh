#!/bin/sh
# Installs or uninstalls the files. install.mk sets the environment.
#
#     sh src/install/install.sh install [FLAG...]   the flags are those that linking libgbt.a needs
#     sh src/install/install.sh uninstall
set -eu
umask 022
action=$1
shift
link_flags=$*

refuse() {
    echo "$1" >&2
    exit 2
}

# Some shells leave the tilde in `make PREFIX=~/.local`.
case $PREFIX in '~' | '~/'*) PREFIX=$HOME${PREFIX#'~'} ;; esac
case $DESTDIR in '~' | '~/'*) DESTDIR=$HOME${DESTDIR#'~'} ;; esac
case $PREFIX in '' | /*) ;; *) refuse "PREFIX must start with /, and $PREFIX does not" ;; esac

LIBDIR=${LIBDIR#"${PREFIX%/}"/}
case $LIBDIR in
'' | /* | .* | */.* | *[!A-Za-z0-9_./-]*)
    refuse "LIBDIR must name a folder under PREFIX, such as lib64, not $LIBDIR"
    ;;
esac
root=$DESTDIR${PREFIX%/}

# Prints a template with its values filled in. None is an absolute path, so the tree can be moved.
filled() {
    sed -e "s|@VERSION@|$VERSION|" -e "s|@SONAME@|$SONAME|" -e "s|@LIBDIR@|$LIBDIR|" \
        -e "s|@LIBDIR_TO_PREFIX@|$(echo "${LIBDIR%/}" | sed 's|[^/][^/]*|..|g')|" \
        -e "s|@LINK_FLAGS@|$link_flags|" "$1"
}

# place HOW SOURCE PATH. The old file is removed first, since a running program may be using it.
place() {
    path=$root/$3
    rm -f "$path"
    [ "$action" = install ] || return 0
    mkdir -p "$(dirname "$path")"
    case $1 in
    copy) cat "$2" > "$path" ;;
    program) cat "$2" > "$path" && chmod 755 "$path" ;;
    fill) filled "$2" > "$path" ;;
    link) ln -s "$2" "$path" ;;
    esac
    printf 'installed %s\n' "$path"
}

cmake=$LIBDIR/cmake/gbt
place program "$BUILD/gbt" bin/gbt
place copy "$BUILD/gbt.1" share/man/man1/gbt.1
place copy gbt.h include/gbt.h
place copy gbt_device.h include/gbt_device.h
place copy gbt_hip.hip include/gbt_hip.hip
place copy "$BUILD/libgbt.a" "$LIBDIR/libgbt.a"
place program "$BUILD/libgbt.so" "$LIBDIR/libgbt.so.$VERSION"
place link "libgbt.so.$VERSION" "$LIBDIR/$SONAME"
place link "$SONAME" "$LIBDIR/libgbt.so"
place fill src/install/gbt.pc.in "$LIBDIR/pkgconfig/gbt.pc"
place fill src/install/gbt-config.cmake.in "$cmake/gbt-config.cmake"
place fill src/install/gbt-config-version.cmake.in "$cmake/gbt-config-version.cmake"

# The other folders are shared with other packages.
if [ "$action" = uninstall ] && [ -d "$root/$cmake" ]; then
    rmdir "$root/$cmake"
fi
