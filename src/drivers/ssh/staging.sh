# Writes a file in a staging folder, and moves it into place. These are the steps of workspace/staging.rs,
# which gives the reasons. The first argument of each function is the staging folder.

stage() {
  [ -f "$1/.gitignore" ] && return
  need_folder "${1%/*}"
  # Unlike some shells, cat says why a write failed.
  mkdir -p "$1/.git" && echo '*' | cat >"$1/.git/ignore" || exit
  sync "$1/.git/ignore" 2>/dev/null
  mv -f "$1/.git/ignore" "$1/.gitignore" && rmdir "$1/.git" || exit
}

need_part() {
  # An upload that an earlier version began has its part directly beside the target.
  if [ -f "${1%.tmp}.part" ]; then
    stage "$1"
    mv -f "${1%.tmp}.part" "$1/new.part" || exit
    sync "$1" "${1%/*}" 2>/dev/null
  fi
  need_file "$1/new.part"
}

# begin_part STAGING MODE
begin_part() {
  stage "$1"
  path_exists "$1/new.part" && return
  (umask 077 && create_file "$1/new.part") || exit
  # Some disks have no modes.
  chmod "$(printf %o $(($2 & ~$(umask))))" "$1/new.part" 2>/dev/null
  sync "$1" "${1%/*}" 2>/dev/null || :
}

# write_part STAGING OFFSET: dd only seeks, and cat then writes at that position.
write_part() {
  need_part "$1"
  { dd bs=1 "seek=$2" conv=notrunc </dev/null 2>/dev/null && cat; } 1<>"$1/new.part"
}

# BSD's sync takes no file, and writes out everything.
sync_part() {
  need_part "$1"
  sync "$1/new.part"
}

digest_part() {
  need_part "$1"
  digest "$1/new.part"
}

# inherit STAGING OWNER MODE. Only root may change the owner, and other users usually own the file already.
inherit() {
  need_part "$1"
  chown "$2" "$1/new.part" 2>/dev/null
  chmod "$3" "$1/new.part" || exit
}

# place STAGING TARGET OVER, which is nothing, anything, or the digest that the target must have.
place() {
  need_part "$1"
  recover "$1" "$2" || replace "$@"
  sync "${2%/*}" 2>/dev/null
  (remove_part "$1" "$2") 2>/dev/null || :
}

# remove_part STAGING TARGET
remove_part() {
  recover "$1" "$2"
  rm -f "${1%.tmp}.part" "$1/new.part" "$1/old" "$1/next"
  rm -rf "$1" || rm -rf "$1"
}

# expire FOLDER MINUTES: removes the parts there that are older.
expire() {
  id='????????-????-????-????-????????????'
  for found in "$1"/.daymark-$id.tmp "$1"/.daymark-$id.part; do
    written=$found/new.part
    [ -f "$written" ] || written=$found
    if [ ! -L "$found" ] && [ -n "$(find "$written" -prune -mmin "+$2" 2>/dev/null)" ]; then
      (remove_part "${found%.*}.tmp" '')
    fi
  done
}

has_links() { [ ! -L "$1" ] && [ -n "$(find "$1" -prune -type f -links +1 2>/dev/null)" ]; }

size_of() { echo $(($(wc -c <"$1"))); }

same_content() { [ "$(sha256_of <"$1")" = "$(sha256_of <"$2")" ]; }

# replace STAGING TARGET OVER
replace() {
  if [ "$3" = nothing ]; then
    move "$1/new.part" "$2"
    return
  fi
  keeps_links=false
  if has_links "$2" && { [ "$3" != anything ] || (: >>"$2") 2>/dev/null; }; then
    keeps_links=true
    (: >>"$2") && (umask 077 && cat "$2" >"$1/old") && ln "$2" "$1/linked" || exit
    sync "$1/old" "$1" 2>/dev/null
  fi
  if [ "$3" != anything ]; then
    found=$(digest "$2") || exit
    [ "${found%% *}" = "$3" ] || fail changed
  fi
  [ ! -d "$2" ] || fail 'Is a directory'
  if $keeps_links; then
    replace_linked "$1" "$2"
  else
    mv -f "$1/new.part" "$2" || exit
  fi
}

# replace_linked STAGING TARGET
replace_linked() {
  ln "$1/new.part" "$1/next" && mv -f "$1/next" "$2" || exit
  sync "${2%/*}" 2>/dev/null
  if why=$(fill_linked "$1" new.part 2>&1); then
    restore_link "$1" "$2" new.part
  else
    fill_linked "$1" old 2>/dev/null || fail 'links behind'
    restore_link "$1" "$2" old
    fail "$why"
  fi
}

# fill_linked STAGING SOURCE: dd only truncates.
fill_linked() {
  [ -f "$1/linked" ] && cat "$1/$2" 1<>"$1/linked" &&
    dd "of=$1/linked" bs=1 "seek=$(size_of "$1/$2")" </dev/null 2>/dev/null && sync "$1/linked"
}

# restore_link STAGING TARGET SOURCE
restore_link() {
  if same_content "$1/linked" "$1/$3" && [ "$2" -ef "$1/new.part" ]; then
    mv -f "$1/linked" "$2" || exit
  else
    rm -f "$1/linked"
  fi
  sync "${1%/*}" 2>/dev/null || :
}

# recover STAGING TARGET: succeeds if the part had taken the target's place.
recover() {
  [ -f "$1/linked" ] || return
  rm -f "$1/next"
  if [ "$2" -ef "$1/linked" ] || { same_content "$1/linked" "$1/old" && ! has_links "$1/new.part"; }; then
    rm -f "$1/linked"
    return 1
  fi
  if is_half_written "$1"; then
    fill_linked "$1" new.part 2>/dev/null || fail 'links behind'
  fi
  restore_link "$1" "$2" new.part
}

is_half_written() (
  cd "$1" || exit
  size=$(size_of linked)
  [ "$size" -ge "$(size_of old)" ] || [ "$size" -ge "$(size_of new.part)" ] || exit
  od -An -v -tx1 linked | awk '{
    old = new = ""
    "od -An -v -tx1 old" | getline old
    "od -An -v -tx1 new.part" | getline new
    if ($0 == old || $0 == new) next
    split(old, before)
    split(new, after)
    for (i = 1; i <= NF; i++) if ($i "" != before[i] "" && $i "" != after[i] "" && $i != "00") exit 1
  }'
)
