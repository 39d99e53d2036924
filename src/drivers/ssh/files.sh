# Jobs on files, with options that GNU's and BSD's tools share. Within a workspace every path begins
# with "./", so none reads as an option. A failure ends the job, in the system's words where it has any.

fail() {
  printf '%s\n' "$1" >&2
  exit 1
}

present() { [ -e "$1" ] || [ -L "$1" ]; }

# For each path, through links: mode in hexadecimal/size/time/owner/version/path//
if stat -c %s / >/dev/null 2>&1; then
  facts() { stat -L -c '%f/%s/%Y/%u:%g/%i %z/%n//' "$@"; }
else
  facts() { stat -L -f '%Xp/%z/%m/%u:%g/%i %Fc/%N//' "$@"; }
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
  facts "$1" >/dev/null || exit
  fail 'it is not a regular file'
}

need_folder() {
  if [ ! -d "$1" ]; then
    facts "$1" >/dev/null || exit
    fail 'Not a directory'
  fi
  [ -r "$1" ] && [ -x "$1" ] || fail 'Permission denied'
}

# Prints the one true path of a folder anywhere.
settle() {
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

# Sets $real to where a path leads, one link at a time, and never takes a step outside.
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

# Prints whether a path is a link, and the facts of where it leads.
resolve() {
  follow "$1"
  if [ -L "$1" ]; then printf l; else printf %s -; fi
  facts "$real"
}

# For each entry of a folder: d for a folder or f for the rest, its name, and for a link where it leads, or "/".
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

# describe FOLDER PATH...: the facts of those that are still there.
describe() {
  cd "$1" && shift || exit
  facts "$@" 2>/dev/null || :
}

# search WORD SECONDS BYTES: files whose paths hold the word in any case, without those that git ignores.
search() {
  {
    if git rev-parse --git-dir >/dev/null; then
      git ls-files -z --cached --others --exclude-standard -- ":(icase)*$1*" &
    else
      # Unbuffered where that can be had, so that running out of time loses nothing that was found.
      $(command -v stdbuf >/dev/null && echo stdbuf -o0) find . -name .git -prune -o -type f -ipath "*$1*" -print0 &
    fi
    walker=$!
    (sleep "$2" && kill "$walker") >/dev/null &
    wait "$walker"
    kill "$!"
  } 2>/dev/null | head -c "$3" |
    xargs -0 sh -c 'for f; do [ -L "./$f" ] || [ ! -f "./$f" ] || printf "%s\0" "${f#./}"; done' sh
}

# read_blocks FILE SIZE FIRST COUNT: the blocks, a NUL, and the file's facts after they were read.
read_blocks() {
  need_file "$1"
  dd "if=$1" "bs=$2" "skip=$3" "count=$4" && printf '\0' && facts "$1"
}

digest() {
  need_file "$1"
  sha256_of <"$1"
}

create_file() {
  ! present "$1" || fail 'File exists'
  set -C
  : >"$1"
}

# Over nothing. Some versions of mv succeed when they leave a file where it is.
move() {
  present "$1" || fail 'No such file or directory'
  ! present "$2" || fail 'File exists'
  mv -n "$1" "$2"
  present "$1" || return 0
  ! present "$2" || fail 'File exists'
  exit 1
}

# delete PATH RECURSIVE
delete() {
  present "$1" || fail 'No such file or directory'
  if [ -L "$1" ] || [ ! -d "$1" ]; then
    rm -f "$1"
  elif [ "$2" = true ]; then
    rm -rf "$1"
  else
    rmdir "$1"
  fi
}

# room FILE OVERWRITE: how the disk stands, if a file could be put there.
room() {
  [ -L "$1" ] || [ ! -d "$1" ] || fail 'Is a directory'
  [ "$2" = true ] || ! present "$1" || fail 'File exists'
  df -Pk "${1%/*}" 2>/dev/null || :
}
