# What the scripts in this folder share: a user's project, outside the checkout.
. tests/support/check.sh

root=$PWD
version=$(sed -n 's/^#define GBT_VERSION "\(.*\)"$/\1/p' gbt.h)

# new_project NAME makes a folder that holds only main.c, and goes there.
new_project() {
    mkdir "$SCRATCH/$1"
    cd "$SCRATCH/$1"
    cp "$root/tests/install/main.c" .
}

program_works() {
    rm -f stump.json
    [ "$("$@")" = "10 20 from $version" ]
    grep -q '"num_trees":"1"' stump.json
}

command_works() {
    printf 'x,label\n1,10\n2,10\n3,20\n4,20\n' > steps.csv
    "$1" train steps.csv num_round=1 eta=1 lambda=0 -o stump.ubj
    [ "$("$1" predict stump.ubj steps.csv | xargs)" = 'prediction 10 10 20 20' ]
}

# documented LANGUAGE WORD prints the blocks of docs/install.md that have the word.
documented() {
    blocks_of "$root/docs/install.md" "$1" "$2"
}

# Writes a CMakeLists.txt for main.c, which gets gbt by the lines on standard input.
write_cmake_project() {
    printf '%s\n' 'cmake_minimum_required(VERSION 3.18)' 'project(consumer C)' \
        'add_executable(program main.c)' > CMakeLists.txt
    cat >> CMakeLists.txt
}

# Runs a command without the variables of the make that runs these tests.
fresh() {
    env -u MAKEFLAGS -u MAKELEVEL -u BUILD -u CFLAGS -u DEV -u GPU -u MPI -u RCCL "$@"
}

build_with_cmake() {
    fresh cmake -S . -B build "$@"
    fresh cmake --build build
}
