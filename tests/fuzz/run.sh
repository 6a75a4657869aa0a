#!/bin/sh
# Fuzzes one target, from the project's root: run.sh FOLDER TARGET [libFuzzer's options]
# FOLDER holds the fuzzer, and gets the corpus and the finds.
set -eu
folder=$1
export TARGET=$2
export SEEDS="$folder/corpus/$TARGET"
shift 2

longest=8192
case $TARGET in
json | ubjson) parser='src/formats/xgboost/*.c src/formats/common/*.c' ;;
lightgbm) parser='src/formats/lightgbm/*.c' ;;
flat) parser=src/formats/common/objective.c ;;
csv | libsvm | npy) parser='src/tables/*/*.c' longest=2048 ;;
*) parser='src/params/*.c src/rules/objective/metric_names.c src/boost/updaters/linear.c' longest=1024 ;;
esac

# The dictionary is the words that the parser's source quotes, and the marks of the formats.
mkdir -p "$SEEDS" "$folder/finds"
{
    LC_ALL=C grep -ohE '"[[:alnum:]_:@#=./<>?-]{2,40}"' $parser | sort -u
    awk -v target="$TARGET" '/^#/ { wanted = index($0 " ", " " target " ") } wanted' \
        tests/fuzz/marks.dict
} > "$folder/$TARGET.dict"

# Weighing inputs by entropy costs clang 14's libFuzzer a third of its time.
exec "$folder/fuzzer" "$SEEDS" -dict="$folder/$TARGET.dict" -max_len=$longest -timeout=10 \
    -entropic=0 -malloc_limit_mb=128 -artifact_prefix="$folder/finds/$TARGET-" \
    -print_final_stats=1 "$@"
