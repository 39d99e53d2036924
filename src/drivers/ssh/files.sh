# File operations, using only options that the GNU and BSD tools share. Workspace paths begin with "./", so
# none is read as an option. A failure ends the job, with the system's error message if there is one.

fail() {
  printf '%s\n' "$1" >&2
  exit 1
}

path_exists() { [ -e "$1" ] || [ -L "$1" ]; }

# Prints for each path, following symlinks: mode in hexadecimal/size/time/owner/version/path//
if stat -c %s / >/dev/null 2>&1; then
  file_stat() { stat -L -c '%f/%s/%Y/%u:%g/%i %z/%n//' "$@"; }
else
  file_stat() { stat -L -f '%Xp/%z/%m/%u:%g/%i %Fc/%N//' "$@"; }
fi

sha256_of() {
  for tool in sha256sum 'shasum -a 256' sha256 'openssl dgst -sha256 -r'; do
    if command -v "${tool%% *}" >/dev/null; then
      $tool
      return
    fi
  done
  fail 'it has no sha256sum, shasum or openssl'
}

need_file() {
  [ -f "$1" ] && return
  file_stat "$1" >/dev/null || exit
  fail 'it is not a regular file'
}

need_folder() {
  if [ ! -d "$1" ]; then
    file_stat "$1" >/dev/null || exit
    fail 'Not a directory'
  fi
  [ -r "$1" ] && [ -x "$1" ] || fail 'Permission denied'
}

# Enters any folder, and prints its canonical path.
canonical_folder() {
  need_folder "$1"
  cd -P "$1" && printf '%s\0' "$PWD"
}

folders_here() {
  for name in */ .[!.]*/ ..?*/; do
    [ ! -d "./$name" ] || printf '%s\0' "${name%/}"
  done
}

enter() {
  cd -P "$1" 2>/dev/null && [ "$PWD" = "$1" ] || fail gone
}

# Resolves a path into $real one symlink at a time, and fails at any step outside the workspace.
follow() {
  real=. rest=$1/ hops=0
  while [ -n "$rest" ]; do
    step=${rest%%/*} rest=${rest#*/}
    case $step in
      '' | .) ;;
      ..)
        [ "$real" != . ] || fail outside
        real=${real%/*}
        ;;
      *)
        if [ -L "$real/$step" ]; then
          hops=$((hops + 1))
          [ "$hops" -le 40 ] || fail 'it leads through too many links'
          to=$(readlink -n "$real/$step" && echo /) || exit
          case $to in /*) fail outside ;; esac
          rest=$to$rest
        else
          real=$real/$step
        fi
        ;;
    esac
  done
}

# Prints whether a path is a symlink, and the metadata of its target.
resolve() {
  follow "$1"
  if [ -L "$1" ]; then printf l; else printf %s -; fi
  file_stat "$real"
}

# Prints for each entry of a folder: d (folder) or f (other), its name, and a symlink's target, or "/" if
# that cannot be followed.
entries() {
  need_folder "$1"
  for path in "$1"/* "$1"/.[!.]* "$1"/..?*; do
    if [ -L "$path" ]; then
      (
        follow "$path"
        if [ -d "$real" ]; then kind=d; else kind=f; fi
        printf '%s\0' "$kind" "${path##*/}" "$real"
      ) 2>/dev/null || printf '%s\0' f "${path##*/}" /
    elif [ -d "$path" ]; then
      printf '%s\0' d "${path##*/}" ''
    elif [ -e "$path" ]; then
      printf '%s\0' f "${path##*/}" ''
    fi
  done
}

# describe FOLDER PATH...: prints the metadata of the paths that still exist.
describe() {
  cd "$1" && shift || exit
  file_stat "$@" 2>/dev/null || :
}

# search WORD SECONDS BYTES: prints the files whose paths contain WORD, ignoring case and ignored files.
search() {
  {
    if git rev-parse --git-dir >/dev/null; then
      git ls-files -z --cached --others --exclude-standard -- ":(icase)*$1*" &
    else
      # Use unbuffered output if possible, so that a timeout loses no results.
      $(command -v stdbuf >/dev/null && echo stdbuf -o0) find . -name .git -prune -o -type f -ipath "*$1*" -print0 &
    fi
    walker=$!
    (sleep "$2" && kill "$walker") >/dev/null &
    wait "$walker"
    kill "$!"
  } 2>/dev/null | head -c "$3" |
    xargs -0 sh -c 'for f; do [ -L "./$f" ] || [ ! -f "./$f" ] || printf "%s\0" "${f#./}"; done' sh
}

# read_blocks FILE SIZE FIRST COUNT: prints the blocks, a NUL, and the file's metadata after the read.
read_blocks() {
  need_file "$1"
  dd "if=$1" "bs=$2" "skip=$3" "count=$4" && printf '\0' && file_stat "$1"
}

digest() {
  need_file "$1"
  sha256_of <"$1"
}

create_file() {
  ! path_exists "$1" || fail 'File exists'
  set -C
  : >"$1"
}

# Moves without overwriting. The result is checked, since some versions of mv succeed without moving.
move() {
  path_exists "$1" || fail 'No such file or directory'
  ! path_exists "$2" || fail 'File exists'
  mv -n "$1" "$2"
  path_exists "$1" || return 0
  ! path_exists "$2" || fail 'File exists'
  exit 1
}

# delete PATH RECURSIVE
delete() {
  path_exists "$1" || fail 'No such file or directory'
  if [ -L "$1" ] || [ ! -d "$1" ]; then
    rm -f "$1"
  elif [ "$2" = true ]; then
    rm -rf "$1"
  else
    rmdir "$1"
  fi
}

# free_space FILE OVERWRITE: checks that FILE can be written, and prints the disk's free space.
free_space() {
  [ -L "$1" ] || [ ! -d "$1" ] || fail 'Is a directory'
  [ "$2" = true ] || ! path_exists "$1" || fail 'File exists'
  df -Pk "${1%/*}" 2>/dev/null || :
}
