# The manual's commands work.
. tests/docs/manual.sh

every_command_is_of_a_kind_that_is_run() {
    commands_of '^[^#]' > all
    [ "$(wc -l < all)" -gt 40 ]
    grep -vE "$OF_GBT|$OF_MAKE|$OF_ARM|$OF_CC|$OF_GPU|$OF_MPI|$OF_PACKAGES" all | diff /dev/null -
}

those_of_gbt_succeed() {
    commands_of "$OF_GBT" | grep -vE 'device=gpu|[|] dot ' | run_commands
    [ "$(wc -l < predictions.csv)" -eq 41 ]
}

graphviz_draws_the_tree() {
    commands_of "$OF_GBT.*[|] dot " | run_commands
    grep -q '<svg' tree.svg
}

those_for_a_gpu_lack_at_most_the_gpu() {
    commands_of "$OF_GBT.*device=gpu" | sed 's/$/ 2> err || grep -E "GBT_USE_HIP|no GPU" err/' |
        run_commands
}

# Other tests run these targets; here make need only know them.
those_of_make_name_targets() {
    make() {
        MAKEFLAGS= command make -C "$root" -n BUILD="$SCRATCH/unbuilt" "$@" > /dev/null
    }
    commands_of "$OF_MAKE" | run_commands
}

those_for_a_microcontroller_name_the_penguin() {
    commands_of "$OF_GBT.*build/penguins|$OF_ARM" | run_commands > console 2>&1
    grep Gentoo console
}

run_test every_command_is_of_a_kind_that_is_run
run_test those_of_gbt_succeed
run_test_with dot graphviz_draws_the_tree
run_test those_for_a_gpu_lack_at_most_the_gpu
run_test those_of_make_name_targets
run_test_with 'arm-none-eabi-gcc qemu-system-arm' those_for_a_microcontroller_name_the_penguin
