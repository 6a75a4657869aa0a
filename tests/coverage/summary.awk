# Adds up what `gcov --stdout --branch-probabilities --branch-counts` says of every object, and
# prints the share of lines and branches that ran, by file and by part. A line or a branch has run
# if it has in any object. Those that have not are listed in the file that `missed` names.

BEGIN {
    least_lines = 95
    least_branches = 85
    part_count = split("library,GPU back end,command line", parts, ",")
}

function part_of(file) {
    return parts[file ~ /^src\/gpu\// ? 2 : file ~ /^src\/cli\// ? 3 : 1]
}

# The GPU's object holds the rules too, but as C++, whose branches do not line up with C's.
/^ +-: +0:Source:/ {
    file = substr($0, index($0, "Source:") + 7)
    counts = file ~ /^src\// && (object_is_gpu == (file ~ /^src\/gpu\//))
    next
}

/^object / {
    object_is_gpu = $2 ~ /gbt_hip/
    next
}

counts && /^ *([0-9]+\*?|#####|=====): *[0-9]+:/ {
    split($0, fields, ":")
    line = file ":" (fields[2] + 0)
    text[line] = substr($0, length(fields[1] fields[2]) + 3)
    line_ran[line] += fields[1] + 0 > 0
    next
}

counts && /^branch / && !/\(throw\)/ {
    branch_ran[line ":" $2] += $3 == "taken" && $4 > 0
}

function tally(what, place, ran,    fields) {
    split(place, fields, ":")
    files[fields[1]] = 1
    all[what, fields[1]]++
    all[what, part_of(fields[1])]++
    run[what, fields[1]] += ran > 0
    run[what, part_of(fields[1])] += ran > 0
    if (!ran && what == "branches") {
        untaken[fields[1] ":" fields[2]]++
    }
}

function share(what, name) {
    return all[what, name] ? 100 * run[what, name] / all[what, name] : 100
}

function row(name) {
    return sprintf("%-36s %6.1f%% of %5d lines %6.1f%% of %5d branches", name, share("lines", name),
                   all["lines", name], share("branches", name), all["branches", name])
}

function list_missed(    sorted) {
    sorted = "sort -t: -k1,1 -k2,2n > " missed
    for (line in line_ran) {
        if (!line_ran[line]) {
            print line ": not run:" text[line] | sorted
        } else if (line in untaken) {
            print line ": " untaken[line] " untaken:" text[line] | sorted
        }
    }
    close(sorted)
}

END {
    for (line in line_ran) {
        tally("lines", line, line_ran[line])
    }
    for (branch in branch_ran) {
        tally("branches", branch, branch_ran[branch])
    }
    list_missed()
    for (file in files) {
        print row(file) | "sort"
    }
    close("sort")
    print ""
    for (i = 1; i <= part_count; i++) {
        if (all["lines", parts[i]]) {
            print row(parts[i])
        }
    }
    print "What did not run is listed in " missed
    if (!all["lines", parts[1]] || share("lines", parts[1]) < least_lines ||
        share("branches", parts[1]) < least_branches) {
        print "The library needs " least_lines "% of lines and " least_branches "% of branches"
        exit 1
    }
}
