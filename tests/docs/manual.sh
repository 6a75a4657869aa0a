# Runs commands as the README and the manual show them, in a folder that looks like a checkout and
# holds the files that they name.
root=$PWD
. tests/cli/commands.sh

build=${program%/gbt}

# Each command is of one of these kinds. test_commands.sh runs the first three, and the others are
# for compile_commands.sh, gpu_commands.sh, mpi_commands.sh and ../install/packages.sh.
OF_GBT='^(build/)?gbt '
OF_MAKE='^([A-Z_]+=.* )?make( |$)'
OF_ARM='^(arm-none-eabi-gcc|qemu-system-arm)'
OF_CC='^cc .*examples/'
OF_GPU='^(cc|hipcc|nvcc) .*(GBT_USE_HIP|gbt_hip)'
OF_MPI='^mpirun '
OF_PACKAGES='pkg-config'

# Prints the commands that match the pattern, each on one line.
commands_of() {
    for page in "$root"/README.md "$root"/docs/*.md "$root"/examples/README.md; do
        blocks_of "$page" sh
    done | awk '{ line = line $0 } sub(/\\$/, "", line) { next } { print line; line = "" }' |
        grep -E "$1"
}

# run_commands runs those on its standard input, of which there must be some. Each finds the same
# model.json, whatever the one before it wrote there.
run_commands() {
    cat > listed
    [ -s listed ]
    while IFS= read -r line; do
        cp usual.json model.json
        eval "$line" < /dev/null
    done < listed
}

write_tables() {
    awk -v OFS=, 'BEGIN {
        print "x,price,query_id,lower,upper,taxon_a,taxon_b,churned,label"
        for (i = 0; i < 40; i++) {
            print i % 9, 100 + i % 9 * 7, int(i / 8), 1 + i % 9, 3 + i % 9, i % 2, i % 3, i % 2, i % 2
        }
    }' > data.csv
    for name in houses test search patients rivers big huge rows 2023 part-0 part-1 part-2 part-3; do
        cp data.csv "$name.csv"
    done
    # gbt knows gzip by content, so these serve a build without zlib too.
    cp data.csv 2024.csv.gz
    cp data.csv new.csv.gz
}

write_lightgbm_model() {
    printf '%s\n' tree version=v4 num_class=1 num_tree_per_iteration=1 label_index=0 \
        max_feature_idx=0 objective=regression feature_names=x feature_infos=none '' \
        Tree=0 num_leaves=1 num_cat=0 leaf_value=1 shrinkage=1 '' 'end of trees' > lightgbm.txt
}

mkdir build scratch
ln -s "$program" build/gbt
ln -s "$root/examples" "$root/gbt.h" "$root/gbt_device.h" "$root/gbt_hip.hip" .
write_lightgbm_model
write_tables
gbt train data.csv --quiet --ignore churned objective=binary:logistic num_round=5 -o usual.json

# The manual's gbt is the plain program, and not the checking one of ../cli/commands.sh.
gbt() {
    "$program" "$@"
}
