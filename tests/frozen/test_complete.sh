# What is public and not in the frozen tests could be broken unseen.
root=$PWD
. tests/cli/commands.sh

words() {
    tr -cs 'A-Za-z0-9_' '\n' | grep '^[A-Za-z]' | sort -u
}

without_comments() {
    awk '{ text = text $0 "\n" }
         END { while ((from = index(text, "/*"))) {
                   printf "%s", substr(text, 1, from - 1)
                   text = substr(text, from)
                   text = substr(text, index(text, "*/") + 2)
               }
               printf "%s", text }' "$@"
}

# The switches have their tests among the builds, and what a view's storage holds is private.
every_public_name_is_in_the_frozen_program() {
    without_comments "$root"/src/api/*.h > api
    words < api | grep -E '^(gbt|GBT)_' | grep -vE '^GBT_(API|STATIC|NO_STDIO|.*_ONLY)$' > names
    sed -n '/^typedef struct .*{$/,/^}/p' api | grep '^ ' | words >> names
    [ "$(wc -l < names)" -gt 300 ]
    cat "$root"/tests/frozen/api_*.h | words > program
    sort -u names | comm -23 - program | diff /dev/null -
}

every_command_and_option_is_in_the_frozen_script() {
    gbt help
    sed -n 's/^  \([a-z][a-z]*\)  .*/\1/p' out > commands
    [ "$(wc -l < commands)" -gt 8 ]
    for command in $(cat commands); do
        echo "gbt $command"
        "$program" help "$command" | sed -n 's/^  \(-[-a-z]*\).*/\1/p'
    done | sort -u > names
    grep -qx -- --label names
    while read -r name; do
        grep -qE -- "(^| |')$name( |'|\$)" "$root/tests/frozen/test_commands.sh"
    done < names
}

the_frozen_files_are_unchanged() {
    export LC_ALL=C
    [ "$(cat "$root"/tests/frozen/0.1/* | cksum)" = '2497522704 62796' ]
    [ "$(cat "$root"/tests/frozen/flat-2/* | cksum)" = '930100697 19785' ]
}

run_test every_public_name_is_in_the_frozen_program
run_test every_command_and_option_is_in_the_frozen_script
run_test the_frozen_files_are_unchanged
