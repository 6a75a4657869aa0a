# The manual's commands that compile the library. They do so unoptimised here, to save time.
. tests/docs/manual.sh

cc() {
    command cc "$@" -O0
}

an_example_builds_in_place() {
    commands_of "$OF_CC" | run_commands
    [ "$(./quick_start)" = 'about 240' ]
}

the_readmes_program_builds_beside_the_header() {
    blocks_of "$root/README.md" c 'int main' > quick_start.c
    grep -o 'cc [^`]*quick_start.c[^`]*' "$root/README.md" | run_commands
    [ "$(./a.out)" = 'about 240' ]
}

run_test an_example_builds_in_place
run_test the_readmes_program_builds_beside_the_header
