# Each way to get the sources works in a user's program. The repository that is cloned is made here
# from the archive, so that these tests see uncommitted changes and need no history.
. tests/install/consumer.sh

name=gbt-$version
archive=$SCRATCH/$name.tar.gz
repository=$SCRATCH/repository

the_header_is_enough() {
    new_project header
    cp "$root/gbt.h" .
    $CC -DGBT_IMPLEMENTATION -I. main.c -lm -o program
    program_works ./program
}

the_archive_holds_the_project_in_one_folder() {
    fresh make dist BUILD="$SCRATCH"
    tar -tzf "$archive" > "$SCRATCH/listed"
    [ "$(cut -d / -f 1 "$SCRATCH/listed" | uniq)" = "$name" ]
    [ "$(cut -d / -f 2 "$SCRATCH/listed" | grep -v '^[.]' | uniq | xargs)" = \
        'LICENSE Makefile README.md docs examples gbt.h gbt_device.h gbt_hip.hip src tests' ]
    [ -z "$(grep -E '/([.]git|__pycache__)/' "$SCRATCH/listed")" ]
}

the_archive_builds_and_installs() {
    new_project unpacked
    (umask 077 && tar -xzf "$archive" --no-same-permissions)
    fresh make -C "$name" install CFLAGS=-O0 PREFIX="$PWD/usr"
    command_works usr/bin/gbt
    $CC -Iusr/include main.c -Lusr/lib -lgbt -o program
    program_works env LD_LIBRARY_PATH=usr/lib ./program
}

# With other dates and permissions, no git, and a build beside the sources.
the_archive_is_reproducible() {
    cd "$SCRATCH/unpacked/$name"
    touch README.md
    fresh make dist
    cmp "build/$name.tar.gz" "$archive"
}

a_change_of_gpu_or_mpi_is_not_overlooked() {
    cd "$SCRATCH/unpacked/$name"
    for choice in GPU=amd MPI=1; do
        fresh make -n "$choice" > plan
        grep -e '-o build/gbt.o' plan
        grep -e '-o build/src/cli/commands/help.o' plan
    done
    fresh make GPU=amd MPI=1 build/gpu-amd.stamp build/mpi-on.stamp
    fresh make install PREFIX="$SCRATCH/never" 2>&1 | grep 'made with GPU=amd MPI=1'
    [ ! -e "$SCRATCH/never" ]
}

a_clone_runs_the_demo() {
    new_project cloned
    unset GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE
    export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1
    tar -xzf "$archive" --no-same-owner
    mv "$name" "$repository"
    git -C "$repository" init --quiet --initial-branch=main
    git -C "$repository" add .
    git -C "$repository" -c user.name=test -c user.email= commit --quiet --message=Import
    git clone --quiet "file://$repository" gbt
    fresh make -C gbt demo CFLAGS=-O0 | grep -E 'accuracy.*\(8[2-6] of 86'
    $CC -fopenmp -Igbt main.c gbt/build/gbt.o -lm -o program
    program_works ./program
    [ -z "$(git -C gbt status --porcelain)" ]
}

fetch_content_builds_the_library() {
    new_project fetched
    documented cmake FetchContent | write_cmake_project
    build_with_cmake -DGBT_URL="file://$repository"
    program_works build/program
}

run_test the_header_is_enough
run_test the_archive_holds_the_project_in_one_folder
run_test the_archive_builds_and_installs
run_test the_archive_is_reproducible
run_test a_change_of_gpu_or_mpi_is_not_overlooked
run_test_with git a_clone_runs_the_demo
run_test_with 'git cmake' fetch_content_builds_the_library
