# What `make install` leaves works in a user's program. It installs the build in $BUILD, whatever GPU
# and MPI that has. The prefix has a space, and is moved before it is used.
. tests/install/consumer.sh

stage="$SCRATCH/the stage"
prefix="$SCRATCH/moved here"
export PKG_CONFIG_PATH="$prefix/lib/pkgconfig"

files_in() {
    (cd "$1" && find . ! -type d | LC_ALL=C sort)
}

needs_libgbt() {
    readelf -d "$1" | grep -F "[libgbt.so.${version%.*}]"
}

it_installs_these_files_for_all_to_read() {
    (umask 077 && $MAKE install DESTDIR="$stage" PREFIX='/opt/my gbt')
    files_in "$stage" > "$SCRATCH/files"
    printf './opt/my gbt/%s\n' bin/gbt include/gbt.h include/gbt_device.h include/gbt_hip.hip \
        lib/cmake/gbt/gbt-config-version.cmake lib/cmake/gbt/gbt-config.cmake lib/libgbt.a \
        lib/libgbt.so "lib/libgbt.so.${version%.*}" "lib/libgbt.so.$version" lib/pkgconfig/gbt.pc \
        share/man/man1/gbt.1 | diff - "$SCRATCH/files"
    [ -z "$(find "$stage" ! -perm -444)" ]
    mv "$stage/opt/my gbt" "$prefix"
}

the_command_works_and_has_what_was_asked_for() {
    new_project command
    command_works "$prefix/bin/gbt"
    "$prefix/bin/gbt" --version > has
    grep -x "gbt $version" has
    grep -x "GPU: $([ -n "$GPU" ] && echo yes || echo no)" has
    grep -x "MPI: $([ -n "$MPI" ] && echo yes || echo no)" has
}

the_libraries_export_the_public_calls_and_no_more() {
    new_project names
    echo '#include <gbt.h>' | $CC -I"$prefix/include" -E - | grep -o 'gbt_[a-z0-9_]*(' |
        tr -d '(' > declared
    [ -z "$MPI" ] || echo gbt_mpi_collective >> declared
    sort -u -o declared declared
    grep -x gbt_train declared
    nm -D --defined-only "$prefix/lib/libgbt.so" | awk '{ print $3 }' | sort | diff declared -
    nm -g --defined-only "$prefix/lib/libgbt.a" | awk 'NF == 3 { print $3 }' | sort | diff declared -
}

the_manual_page_has_every_option_and_parameter() {
    new_project manual
    gbt=$prefix/bin/gbt
    LC_ALL=C MANWIDTH=80 man --warnings -M "$prefix/share/man" gbt > page 2> warnings
    [ ! -s warnings ]
    for command in $("$gbt" help | sed -n 's/^  \([a-z]*\)  .*/\1/p'); do
        echo "gbt $command"
        "$gbt" help "$command" | sed -n 's/^  \([^ ]*\) .*/\1/p'
    done > words
    "$gbt" params | sed -n 's/^\([a-z][^ ]*\).*/\1/p' >> words
    [ "$(sort -u words | wc -l)" -gt 80 ]
    sort -u words | while read -r word; do
        grep -qE -e "^ +$(printf %s "$word" | sed 's/[][().+*]/\\&/g')( |\$)" page
    done
}

# pkg-config puts a backslash before a space, which make and eval understand.
pkg_config_links_the_shared_library() {
    new_project shared
    [ "$(pkg-config --modversion gbt)" = "$version" ]
    eval "$CC main.c $(pkg-config --cflags --libs gbt) -o program"
    needs_libgbt program
    program_works env LD_LIBRARY_PATH="$prefix/lib" ./program
}

pkg_config_links_the_static_library() {
    new_project static
    eval "$CC main.c $(pkg-config --static --cflags --libs gbt | sed 's/-lgbt/-l:libgbt.a/') -o program"
    [ -z "$(needs_libgbt program)" ]
    program_works ./program
}

find_package_gives_both_libraries() {
    new_project found
    {
        documented cmake find_package
        echo 'add_executable(alone main.c)'
        echo 'target_link_libraries(alone PRIVATE gbt::static)'
    } | write_cmake_project
    build_with_cmake -DCMAKE_PREFIX_PATH="$prefix"
    needs_libgbt build/program
    program_works build/program
    [ -z "$(needs_libgbt build/alone)" ]
    program_works build/alone
}

find_package_compares_versions() {
    new_project versions
    cat > CMakeLists.txt <<END
cmake_minimum_required(VERSION 3.19)
project(versions NONE)
foreach(wanted 0.0.1 "$version;EXACT" 0...$version 99 "0.0.1;EXACT" 0...<$version)
    find_package(gbt \${wanted} QUIET PATHS "$prefix" NO_DEFAULT_PATH)
    file(APPEND found "\${gbt_FOUND}")
endforeach()
END
    fresh cmake -S . -B build
    [ "$(cat found)" = 111000 ]
}

another_folder_can_hold_the_libraries() {
    new_project multiarch
    $MAKE -C "$root" install PREFIX="$PWD/usr" LIBDIR=lib/triplet
    export PKG_CONFIG_PATH="$PWD/usr/lib/triplet/pkgconfig"
    documented sh 'pkg-config --cflags --libs' | sh -e
    program_works env LD_LIBRARY_PATH=usr/lib/triplet ./program
    documented sh 'pkg-config --static' | sh -e
    program_works ./program
    documented cmake find_package | write_cmake_project
    build_with_cmake -Dgbt_DIR="$PWD/usr/lib/triplet/cmake/gbt"
    program_works build/program
}

an_invalid_folder_is_refused() {
    for wrong in PREFIX=usr LIBDIR=/elsewhere LIBDIR=../lib; do
        $MAKE install DESTDIR="$SCRATCH/refused/" "$wrong" 2>&1 | grep "^${wrong%=*} must"
    done
    [ ! -e "$SCRATCH/refused" ]
}

uninstall_leaves_nothing_of_ours() {
    [ -f "$prefix/bin/gbt" ]
    touch "$prefix/include/other.h"
    $MAKE uninstall PREFIX="$prefix"
    [ "$(files_in "$prefix")" = ./include/other.h ]
    [ -z "$(find "$prefix" -name '*gbt*')" ]
}

run_test it_installs_these_files_for_all_to_read
run_test the_command_works_and_has_what_was_asked_for
run_test_with nm the_libraries_export_the_public_calls_and_no_more
run_test_with man the_manual_page_has_every_option_and_parameter
run_test_with pkg-config pkg_config_links_the_shared_library
run_test_with pkg-config pkg_config_links_the_static_library
run_test_with cmake find_package_gives_both_libraries
run_test_with cmake find_package_compares_versions
run_test_with 'cmake pkg-config' another_folder_can_hold_the_libraries
run_test an_invalid_folder_is_refused
run_test uninstall_leaves_nothing_of_ours
