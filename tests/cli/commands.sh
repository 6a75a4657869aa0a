# What the tests of the command line share. Each runs in a folder of its own.
. tests/support/check.sh

case $BUILD in
/*) program=$BUILD/gbt ;;
*) program=$PWD/$BUILD/gbt ;;
esac
penguins=$PWD/examples/penguins.csv
cd "$SCRATCH" || exit 1

# gbt ARGS... must succeed; it leaves its output in `out` and its messages in `err`.
gbt() {
    exits 0 "$@"
}

exits() {
    expected=$1
    shift
    status=0
    "$program" "$@" > out 2> err || status=$?
    cat err
    [ "$status" -eq "$expected" ]
}

says() {
    grep -qF -- "$1" err
}

# refuses STATUS WORDS ARGS...: the last message contains WORDS, and there is no output.
refuses() {
    refusal=$1
    words=$2
    shift 2
    exits "$refusal" "$@"
    tail -n 1 err | grep -qF -- "$words"
    [ ! -s out ]
}

prints() {
    printf '%s\n' "$@" | diff - out
}

# `! command` would not stop a test.
fails() {
    if "$@"; then
        return 1
    fi
}

# One stump that fits steps.csv exactly: 10 where x is under 3, and else 20.
printf 'x,colour,label\n1,red,10\n2,red,10\n3,red,20\n4,red,20\n' > steps.csv
exact='num_round=1 eta=1 lambda=0 min_child_weight=0'
