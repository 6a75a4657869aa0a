# The manual's commands for hipcc or nvcc, as $GPU says. They need no card.
. tests/docs/manual.sh

cp examples/quick_start.c program.c

# $FOLDERS has CUDA's libraries, which may lie elsewhere than the manual's.
cc() {
    eval "command cc \"\$@\" -O0 $FOLDERS"
}

one_command_builds_for_amd() {
    hipcc() {
        command hipcc --offload-arch=gfx90a "$@"
    }
    commands_of '^hipcc .*program[.]c' | run_commands
    [ "$(./program)" = 'about 240' ]
}

# The back end is slow to compile, so its command is only checked, and make's object stands in.
the_two_build_apart() {
    hipcc() {
        command hipcc --offload-arch=gfx90a -fsyntax-only "$@"
    }
    nvcc() {
        command nvcc --dryrun "$@"
    }
    rm -f program
    cp "$build/gbt_hip.$GPU.o" gbt_hip.o
    commands_of "$OF_GPU" | grep -vE "^hipcc .*program[.]c|$other_maker" | run_commands
    [ "$(./program)" = 'about 240' ]
}

if [ "$GPU" = amd ]; then
    other_maker='nvcc|cudart'
    run_test one_command_builds_for_amd
else
    other_maker='hipcc|amdhip'
fi
run_test the_two_build_apart
