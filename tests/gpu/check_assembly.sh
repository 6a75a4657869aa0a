#!/bin/sh
# Reads compiled GPU code for arithmetic that would give other bits than the CPU's.
#
#     check_assembly.sh amd FILE.s       the assembly of probe.hip
#     check_assembly.sh nvidia FILE.ptx  the PTX of the whole back end
set -eu
file=$2

fail() {
    echo "$file: $1" >&2
    exit 1
}

# Whether the kernel $1 has an instruction that matches $2.
has() {
    sed -n "/^$1:/,/s_endpgm/p" "$file" | grep -qE "$2"
}

check_amd() {
    fused='v_(pk_)?(fma|fmac|fmaak|fmamk|mad|mac|madak|madmk)_(legacy_|mix_)?f(32|64)'
    has free_products "$fused" || fail "no fused multiply-add is seen even where one is allowed"
    for kernel in strict_products strict_score strict_leaf; do
        has $kernel 'v_mul_f(32|64)' || fail "$kernel has no product"
        ! has $kernel "$fused" || fail "$kernel has a fused multiply-add"
    done
    # The bare instruction is an approximation; an exact root corrects it with fused steps.
    has square_root "$fused" || fail "sqrtf is not rounded exactly"
    has square_root v_sqrt_f || fail "square_root has no root"
    if grep 'amdhsa_float_denorm_mode' "$file" | grep -qv ' 3$'; then
        fail "denormals are flushed to zero"
    fi
}

# PTX has exact division and roots of its own, so here any fused step is a product that did not go
# through gbti_mul or gbti_mulf.
check_nvidia() {
    grep -q 'mul\.rn\.f64' "$file" || fail "it has no product"
    found=$(awk '/\.(entry|func)/ { name = $0 }
        /fma\.|mad\.(rn\.)?f|\.ftz|(div|sqrt|ex2|lg2)\.(approx|full)/ { print name }' "$file" | uniq)
    [ -z "$found" ] || fail "arithmetic is fused, flushed or approximate in
$found"
}

"check_$1"
echo "$file: the arithmetic is exact"
