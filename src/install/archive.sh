#!/bin/sh
# Writes FOLDER/NAME.tar.gz, the source archive. Its bytes depend only on the names and contents of
# the files, and on which are executable. It needs GNU tar.
#
#     sh src/install/archive.sh NAME FOLDER
set -eu
name=$1
folder=$2
archive=$folder/$name.tar

# An unpacked archive has no git to ask, and holds nothing else but what .gitignore names.
list_files() {
    if [ -e .git ]; then
        git ls-files
    else
        find . \( -path ./build -o -samefile "$folder" -o -name __pycache__ -o -name '.*_cache' \) \
            -prune -o -type f -printf '%P\n'
    fi
}

mkdir -p "$folder"
list_files > "$archive.list"
LC_ALL=C sort -o "$archive.list" "$archive.list"
tar --create --file "$archive" --format=ustar --owner=0 --group=0 --numeric-owner \
    --mode='a=rX,u+w' --mtime='2000-01-01 00:00 UTC' --hard-dereference \
    --transform="s|^|$name/|" --files-from "$archive.list"
gzip -9 --no-name --force "$archive"
rm "$archive.list"
echo "$archive.gz"
