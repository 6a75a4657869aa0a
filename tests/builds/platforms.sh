# The pinned model and predictions on other processors and systems. .ci/install names the Debian
# packages that hold the compilers and emulators.
. tests/support/check.sh
. tests/builds/one_model.sh

# under_qemu PROCESSOR COMPILER FLAGS...
under_qemu() {
    processor=$1
    shift
    library "$@" -O1 -fopenmp -Wall -Wextra -Wconversion -Werror
    program "$@" -O1 -fopenmp -static
    "qemu-$processor" "$SCRATCH/one_model.exe"
}

i386_with_sse2() {
    under_qemu i386 i686-linux-gnu-gcc -std=c11 -msse2 -mfpmath=sse
}

# Its compiler fuses multiply-adds from -O2 on, or with this pass alone, which compiles sooner.
aarch64() {
    under_qemu aarch64 aarch64-linux-gnu-gcc -std=gnu11 -fexpensive-optimizations
}

# Under -std=c11 this compiler would evaluate floats as doubles.
big_endian_s390x() {
    under_qemu s390x s390x-linux-gnu-gcc -std=gnu11 -fexpensive-optimizations
}

windows_under_wine() {
    library x86_64-w64-mingw32-gcc -std=c11 -O1 -fopenmp -Wall -Wextra -Wconversion -Werror
    program x86_64-w64-mingw32-gcc -O1 -fopenmp -static
    export WINEPREFIX="$SCRATCH/wine" WINEDEBUG=-all WINEDLLOVERRIDES='mscoree,mshtml='
    trap 'wineserver -w' EXIT
    wine "$SCRATCH/one_model.exe"
}

webassembly_under_node() {
    library clang --target=wasm32-wasi -std=c11 -O1 -Wall -Wextra -Wconversion -Werror
    program clang --target=wasm32-wasi -O1
    node --no-warnings tests/builds/run_wasi.mjs "$SCRATCH/one_model.exe"
}

run_test_with i686-linux-gnu-gcc i386_with_sse2
run_test_with aarch64-linux-gnu-gcc aarch64
run_test_with s390x-linux-gnu-gcc big_endian_s390x
run_test_with wine windows_under_wine
run_test_with wasm-ld webassembly_under_node
