# stamps FOLDER PATH...: for each path that exists, without following a link there, prints
# "MODE INODE SIZE CHANGE-TIME/PATH//". The mode is in hexadecimal.
stamps() {
  cd "$1" || exit
  shift
  if stat -c %s / >/dev/null 2>&1; then
    option=-c format='%f %i %s %z/%n//'
  else
    option=-f format='%Xp %i %z %Fc/%N//'
  fi
  printf '%s\0' "$@" | TZ=UTC0 xargs -0 stat "$option" "$format" 2>/dev/null || :
}
