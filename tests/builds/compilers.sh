# The pinned model under other compilers and switches. An optimised compile is slow, so each build
# varies several things at once. The -march=native ones tempt the compiler to fuse multiply-adds.
. tests/support/check.sh
. tests/builds/rebuild.sh

TESTS=tests/builds/test_one_model.c

gcc_unoptimised_scalar_without_openmp() {
    library gcc -std=c11 -O0 -DGBT_NO_SIMD
    passes gcc
}

gcc_native_fortified_with_tiny_sizes() {
    library gcc -std=gnu11 -O3 -march=native -fopenmp -DGBTI_TINY_SIZES \
        -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=3
    passes "gcc -fopenmp"
}

clang_native_as_cxx_called_from_c() {
    library clang++ -x c++ -std=c++17 -O3 -march=native -fopenmp -fno-exceptions
    passes "clang -fopenmp"
}

clang_sanitized_with_tiny_sizes() {
    sanitize='-fsanitize=address,undefined -fno-sanitize-recover=all'
    library clang -std=c11 -O0 -DGBTI_TINY_SIZES $sanitize
    passes "clang $sanitize"
}

run_test_with gcc gcc_unoptimised_scalar_without_openmp
run_test_with gcc gcc_native_fortified_with_tiny_sizes
run_test_with clang clang_native_as_cxx_called_from_c
run_test_with clang clang_sanitized_with_tiny_sizes
