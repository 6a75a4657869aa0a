# Runs the GPU's test programs on the HIP emulator, once at each wave width.

if [ -z "${EMULATED_PROGRAMS:-}" ]; then
    echo "skip emulated_gpu: there is no C++ compiler"
    exit 0
fi

# The host's threads would spin while the kernels run.
export OMP_WAIT_POLICY=passive

for wave in 32 64; do
    for program in $EMULATED_PROGRAMS; do
        # Injected faults test the host's code, which is the same at either width.
        case $wave$program in 32*test_faults) continue ;; esac
        GBT_EMULATED_WAVE=$wave "$program" > "$SCRATCH/output" 2>&1 ||
            echo "FAIL $program ended with status $?" >> "$SCRATCH/output"
        sed -E "s/^(ok|FAIL) .*/&, in waves of $wave/" "$SCRATCH/output"
    done
done
