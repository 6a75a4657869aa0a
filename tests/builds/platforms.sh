# The pinned model and the model files on other processors and systems. .ci/install names the Debian
# packages that hold the compilers and emulators.
. tests/support/check.sh
. tests/builds/rebuild.sh

TESTS='tests/builds/test_one_model.c tests/formats/test_peer_models.c tests/formats/test_flat.c'

# under_qemu PROCESSOR COMPILER FLAGS...
under_qemu() {
    processor=$1
    shift
    library "$@" -O1 -fopenmp -Wall -Wextra -Wconversion -Werror
    passes "$* -fopenmp -static" "qemu-$processor"
}

i386_with_sse2() {
    under_qemu i386 i686-linux-gnu-gcc -std=c11 -msse2 -mfpmath=sse
}

# Its compiler fuses multiply-adds from -O2 on, or with this pass alone, which compiles sooner.
aarch64() {
    TESTS="$TESTS tests/predict/test_predict.c" # for the NEON kernel
    under_qemu aarch64 aarch64-linux-gnu-gcc -std=gnu11 -fexpensive-optimizations
}

# Under -std=c11 this compiler would evaluate floats as doubles.
big_endian_s390x() {
    under_qemu s390x s390x-linux-gnu-gcc -std=gnu11 -fexpensive-optimizations
}

windows_under_wine() {
    TESTS="$TESTS tests/formats/test_output.c"
    library x86_64-w64-mingw32-gcc -std=c11 -O1 -fopenmp -Wall -Wextra -Wconversion -Werror
    export WINEPREFIX="$SCRATCH/wine" WINEDEBUG=-all WINEDLLOVERRIDES='mscoree,mshtml='
    trap 'wineserver -w' EXIT
    passes 'x86_64-w64-mingw32-gcc -fopenmp -static' wine
}

webassembly_under_node() {
    library clang --target=wasm32-wasi -std=c11 -O1 -Wall -Wextra -Wconversion -Werror
    passes 'clang --target=wasm32-wasi' node --no-warnings tests/builds/run_wasi.mjs
}

run_test_with i686-linux-gnu-gcc i386_with_sse2
run_test_with aarch64-linux-gnu-gcc aarch64
run_test_with s390x-linux-gnu-gcc big_endian_s390x
run_test_with wine windows_under_wine
run_test_with wasm-ld webassembly_under_node
