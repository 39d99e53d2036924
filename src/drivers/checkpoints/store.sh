# The git commands behind checkpoints. Usage: sh -c SCRIPT sh STORE FUNCTION ARGUMENT..., in the workspace.
# STORE is a git directory of Daymark's own. The workspace's repository, if there is one, is only read.
store=$1
shift
unset GIT_DIR GIT_WORK_TREE GIT_COMMON_DIR GIT_INDEX_FILE GIT_OBJECT_DIRECTORY GIT_ALTERNATE_OBJECT_DIRECTORIES
unset GIT_CONFIG GIT_CONFIG_COUNT GIT_CONFIG_PARAMETERS GIT_DIFF_OPTS
export LC_ALL=C GIT_OPTIONAL_LOCKS=0
temporary=$store/tmp.$$
empty_tree=4b825dc642cb6eb9a060e54bf8d69288fbee4904

in_store() { git --git-dir="$store" --work-tree=. "$@"; }
in_repository() { git -c core.fsmonitor= "$@"; }

# Creates the store, or discards its index. It is made by hand, so no template or default of the user's applies.
reset_store() {
  if [ -d "$store/objects" ]; then
    rm -f "$store/index" "$store/index.lock" && remove_empty_objects || exit
  else
    (umask 077 && mkdir -p "$store/objects/pack" "$store/refs" "$store/info") || exit
  fi
  # A workspace may contain the store.
  echo '*' >"$store/.gitignore" &&
    echo 'ref: refs/heads/none' >"$store/HEAD" &&
    echo '* -text !eol !filter !ident !working-tree-encoding !diff !merge' >"$store/info/attributes" || exit
  ignore_case=false
  [ ! -e "$store/head" ] || ignore_case=true
  printf '%s\n' '[core]' repositoryFormatVersion=0 bare=false fileMode=true symlinks=true autocrlf=false \
    "ignoreCase=$ignore_case" ignoreStat=false trustCtime=true checkStat=default fsmonitor= hooksPath=/dev/null \
    splitIndex=false untrackedCache=false sparseCheckout=false protectHFS=false protectNTFS=false \
    quotePath=false bigFileThreshold=512m compression=1 '[index]' skipHash=true '[diff]' suppressBlankEmpty=false \
    >"$store/config" || exit
}

# A power cut can leave an object empty, and git would never write it again.
remove_empty_objects() {
  find "$store/objects" -type f -size 0 -exec rm -f {} +
}

# Copies to the store the ignore rules that are not in the workspace's own .gitignore files.
# Sets `tracked` if the workspace is part of a repository.
copy_ignore_rules() {
  rules=$store/info/exclude
  top=$PWD
  tracked=
  while [ -n "$top" ] && [ ! -e "$top/.git" ]; do top=${top%/*}; done
  if [ "$top" = "$PWD" ]; then
    [ "$1" = thorough ] || return 0
    if private=$(in_repository rev-parse --git-path info/exclude 2>/dev/null); then
      tracked=yes
      for file in "$(in_repository config --path core.excludesFile)" "$private"; do
        [ ! -f "$file" ] || { cat "$file" && echo; } || exit
      done >"$rules" || exit
      return
    fi
  elif [ -n "$top" ]; then
    # Rules from above are relative to another folder, so list what they match instead. They do not apply if
    # they ignore the whole workspace.
    in_repository check-ignore -q --no-index . 2>/dev/null
    if [ $? = 1 ]; then
      tracked=yes
      in_repository ls-files -z -o -i --exclude-standard --directory >"$store/ignored" || exit
      # git lists a folder that only happens to hold ignored files before those files. It is not ignored itself.
      tr '\n\0' '?\n' <"$store/ignored" |
        awk 'NR > 1 && !(last ~ /\/$/ && index($0, last) == 1) { print last } { last = $0 } END { if (NR) print last }' |
        sed 's/[][*\\ ]/\\&/g; s|^|/|' >"$rules" || exit
      return
    fi
  fi
  : >"$rules" || exit
}

# scan quick|thorough fresh|known: prints five lists. Each entry ends with a NUL, and each list with the entry "/".
#   1. "fresh", if the index is new
#   2. the status and then the path of each indexed file that may have changed
#   3. the new files, and the nested repositories with a trailing slash
#   4. if thorough, what is ignored: "H PATH" if it is in the index, and otherwise "? PATH"
#   5. if thorough, the ignored files that the repository tracks anyway
scan() {
  command -v git >/dev/null || { echo 'git is not installed' >&2 && exit 1; }
  if [ "$2" = fresh ] || [ ! -s "$store/config" ]; then
    reset_store
    printf 'fresh\0'
  fi
  copy_ignore_rules "$1"
  printf '/\0'
  in_store diff-files -z --name-status --no-renames && printf '/\0' || exit
  in_store ls-files -z -o --exclude-standard && printf '/\0' || exit
  [ "$1" = quick ] || in_store ls-files -z -t -c -o -i --exclude-standard --directory || exit
  printf '/\0'
  [ "$1" = quick ] || [ -z "$tracked" ] || in_repository ls-files -z -c -i --exclude-standard || exit
  printf '/\0'
}

# Prints those of the paths on its input that cannot be read.
unreadable() {
  xargs -0 sh -c 'for path; do [ -L "./$path" ] || [ -r "./$path" ] || [ ! -e "./$path" ] || printf "%s\0" "$path"; done' sh
}

# Removes the paths on its input from the index.
remove() {
  in_store update-index --force-remove -z --stdin
}

# add few|many: stores the files on its input, and prints the tree of the whole index.
add() {
  threshold=512m
  # Many files go into one pack, which is much faster than a file for each. Before 2.37, each would get a pack.
  if [ "$1" = many ]; then
    case $(git version) in
    *' '[01].* | *' '2.[0-9].* | *' '2.[12][0-9].* | *' '2.3[0-6].*) ;;
    *) threshold=1 ;;
    esac
  fi
  in_store -c core.bigFileThreshold=$threshold update-index --add --remove --replace -z --stdin &&
    in_store write-tree
}

list() { in_store ls-tree -r -z "$1"; }

content() { in_store cat-file blob "$1"; }

# Compares each pair of trees on its input.
changes() { in_store diff-tree --stdin -r -z --raw --no-renames; }

# with_entries COMMAND...: runs a command with a temporary index of the entries on its input.
with_entries() {
  rm -f "$temporary" "$temporary.lock"
  export GIT_INDEX_FILE="$temporary"
  trap 'rm -f "$temporary"' EXIT
  in_store update-index -z --index-info && "$@"
}

# read_sides SIDES: sets `old` and `new` to the trees of the index's folders a and b. SIDES names those that exist.
read_sides() {
  both=$(in_store write-tree) || exit
  old=$empty_tree
  new=$empty_tree
  case $1 in *a*) old=$both:a ;; esac
  case $1 in *b*) new=$both:b ;; esac
}

# compare SIDES OPTION...
compare() {
  read_sides "$1"
  shift
  in_store diff-tree -r -M --no-ext-diff --no-textconv "$@" "$old" "$new"
}

# preserve SIDES: prints the ids of both trees, after writing them and their files to a pack. git reads every
# object for that, and syncs the pack.
preserve() {
  read_sides "$1"
  trees=$(in_store rev-parse "$old" "$new") || exit
  echo "$trees" | in_store pack-objects -q --revs --window=0 "$store/objects/pack/pack" >/dev/null && echo "$trees"
}

# For each line "OURS BASE THEIRS" on its input, prints the id of the merged content, or "-" for a conflict.
merge() {
  trap 'rm -f "$temporary".*' EXIT
  while read -r ours base theirs; do
    content "$ours" >"$temporary.ours" && content "$base" >"$temporary.base" &&
      content "$theirs" >"$temporary.theirs" || exit
    # The exit code is the number of conflicts, up to 127.
    said=$(in_store merge-file "$temporary.ours" "$temporary.base" "$temporary.theirs" 2>&1)
    case $?:$said in
    0:*) in_store hash-object -w --no-filters "$temporary.ours" || exit ;;
    ?:* | ??:* | 1[01]?:* | 12[0-7]:* | *'Cannot merge binary'*) echo - ;;
    *) echo "$said" >&2 && exit 1 ;;
    esac
  done
}

# stage FOLDER few|many: durably writes the index's files to a new private folder in the workspace.
stage() {
  rm -rf "$1" && mkdir -m 700 "$1" && echo '*' >"$1/.gitignore" && in_store checkout-index -a --prefix="$1/" || {
    rm -rf "$1"
    exit 1
  }
  if [ "$2" = few ]; then find "$1" -type f -exec sync {} +; else sync -f "$1"; fi 2>/dev/null || sync
}

# place FOLDER SIZE: the first SIZE bytes of its input are paths, which must still be as the index has them. It then
# carries out the steps that follow, each "STEP:MODE:PATH", and removes the staging folder. STEP is `remove`, `prune`, or
# the name of a staged file, which starts with `new` if the path should be free. A file is replaced by a rename, so a
# crash leaves none half written.
place() {
  staging=$1
  trap 'rm -rf "$staging" "$temporary"' EXIT
  cat >"$temporary" || exit
  if [ "$2" != 0 ] && ! head -c "$2" "$temporary" |
    xargs -0 git --git-dir="$store" --work-tree=. --literal-pathspecs diff-files --quiet --; then
    echo 'A file was edited at the same moment' >&2
    exit 1
  fi
  tail -c +$(($2 + 1)) "$temporary" | xargs -0 sh -c '
    for entry; do
      step=${entry%%:*} rest=${entry#*:}
      mode=${rest%%:*} path=./${rest#*:}
      case $step in
      remove) rm -f "$path" ;;
      prune) rmdir -p "$path" 2>/dev/null || : ;;
      *)
        case $step in new*) [ ! -f "$path" ] || { echo "$path was created at the same moment" >&2 && exit 255; } ;; esac
        [ -z "$mode" ] || chmod "$mode" "$0/$step" || exit 255
        [ -d "${path%/*}" ] || mkdir -p "${path%/*}" || exit 255
        if [ ! -d "$path" ]; then
          mv -f "$0/$step" "$path"
        elif [ -L "$path" ]; then
          mv -fT "$0/$step" "$path" 2>/dev/null || mv -fh "$0/$step" "$path"
        else
          find "$path" -depth -type d -exec rmdir {} + && mv "$0/$step" "$path"
        fi
        ;;
      esac || exit 255
    done' "./$staging"
}

# collect [TREE]: erases every object that is not in one of the trees on its input. The index becomes TREE, if given.
collect() {
  [ -d "$store/objects" ] || return 0
  rm -rf "$store/refs/kept" "$store"/tmp.* "$store/ignored" "$store/index.lock" && mkdir "$store/refs/kept" || exit
  while read -r tree; do echo "$tree" >"$store/refs/kept/$tree" || exit; done
  if [ -n "$1" ]; then in_store read-tree -i --reset "$1" || exit; else rm -f "$store/index" || exit; fi
  if ! repack 2>/dev/null; then
    # A snapshot that a power cut has damaged must not prevent the erasure of others.
    remove_empty_objects
    for ref in "$store"/refs/kept/*; do
      in_store rev-list --quiet --objects "${ref##*/}" 2>/dev/null || rm -f "$ref"
    done
    repack || exit
  fi
  in_store prune --expire=now && rm -rf "$store"/objects/pack/tmp_* "$store"/objects/pack/.tmp-* "$store"/objects/tmp_*
}

repack() { in_store -c repack.writeBitmaps=false repack -a -d -q -n --window=0; }

kibibytes() { du -sk "$store"; }

destroy() { rm -rf "$store"; }

"$@"
