# What a keeper does on the host, on a machine that has none. sshd ends nothing when a session
# without a terminal closes: it only closes the session's input.

# attend LINE ID: the master's own session. It tells of the machine, and clears up when the link closes.
# Each link of one host's connection has the same LINE.
attend() {
  scratch=${TMPDIR:-/tmp}
  line=${scratch%/}/daymark-$1
  scratch=$line-$2
  for earlier in "$line"-*; do
    if [ -O "$earlier" ] && [ ! -L "$earlier" ]; then supersede "$earlier" >/dev/null 2>&1 </dev/null; fi
  done
  ready
  printf '%s\0' "$(cd -P "$HOME" 2>/dev/null; pwd)" "$PATH" "$scratch"
  exec >/dev/null 2>&1
  cat
  [ -O "$scratch" ] || exit
  for run in "$scratch"/*; do release "$run"; done
  rm -rf "$scratch"
}

# Ends what an earlier link has left running. sshd can take hours to notice a link that went silent.
supersede() {
  for run in "$1"/*; do
    read -r leader <"$run/leader" && read -r relay <"$run/relay" || continue
    # After a reboot, these numbers are other programs'.
    ps -A -o pid= -o pgid= -o comm= | grep -Eq "^ *$relay +$leader +(.*/)?cat\$" || continue
    release "$run"
    for second in 1 2 3 4 5; do
      [ -n "$(family "$leader" "${run##*/}" '')" ] || break
      sleep 1
    done
  done
  rm -rf "$1"
}

# keep RUN FOLDER FED PROGRAM...: runs a program with what `variables` exports, and with the session's
# input if FED. RUN is a folder to make for it, whose name marks all that it starts.
keep() {
  run=$1 input=/dev/null
  mkdir -m 700 "${run%/*}" 2>/dev/null
  if [ ! -O "${run%/*}" ] || [ -L "${run%/*}" ]; then
    echo "cannot make the private folder ${run%/*}" >&2
    exit 1
  fi
  cd "$2" && mkdir "$run" && echo $$ >"$run/leader" || exit
  if [ "$3" = true ]; then
    input=$run/input
    mkfifo "$input" || exit
  fi
  shift 3
  end_mark=$(variables && printf %s "${DAYMARK_KEEPER_END_MARK-}")
  ready
  exec 3<&0
  watch_over &
  watcher=$!
  (
    export "DAYMARK_RUN=${run##*/}"
    variables
    unset DAYMARK_KEEPER_END_MARK
    exec "$@"
  ) <"$input" 3<&-
  code=$?
  if [ -n "$end_mark" ]; then leave_running; else release "$run"; fi
  # 255 is how ssh says that it has failed.
  exit $((code == 255 ? 254 : code))
}

# Ends a run but not what its program has left running, and marks the end of the program's output.
leave_running() {
  exec 4>&2 2>/dev/null
  kill "$watcher"
  release "$run"
  rm -rf "$run"
  printf %03d%s "$code" "$end_mark" >&4
  printf %03d%s "$code" "$end_mark"
}

# Passes the input on, and when that stops ends the program and all that it started.
watch_over() {
  exec 2>/dev/null >"$input"
  cat <&3 &
  echo $! >"$run/relay"
  wait
  rm -rf "$run"
  self=$(exec sh -c 'echo $PPID')
  kin=$(family $$ "${run##*/}" "$self")
  trap '' TERM
  if [ -n "$kin" ]; then
    kill -s TERM $kin
    sleep 1
    kill -s KILL $kin $(family $$ "${run##*/}" "$self")
  fi
  # The leader may have yet to pass on the program's exit code.
  ! kill -s 0 $$ || sleep 1
  # On a machine without ps, this is all that reaches a child that has cleared its environment.
  kill -s KILL -- -$$
}

# Ends a run, even one whose program has stopped reading and so keeps the relay from the input's end.
release() {
  { read -r relay <"$1/relay" && kill "$relay"; } 2>/dev/null || :
}

# end_terminal MARK: hangs up on all that a terminal has started, and kills what stays.
end_terminal() {
  kin=$(family '' "$1" '')
  [ -n "$kin" ] || return 0
  kill -s HUP $kin
  (sleep 1 && kill -s KILL $kin $(family '' "$1" '')) >/dev/null 2>&1 3>&- &
}

# Prints the commands that a run's program has left running.
left_running() {
  read -r leader <"$1/leader" && family "$leader" "${1##*/}" '' apart
}

# family LEADER MARK SPARED [apart]: the leader's process group, whatever bears the mark where /proc
# shows that, and their descendants, without SPARED and its own. With `apart`, only orphans and
# those in other groups.
family() {
  {
    grep -l "DAYMARK_RUN=$2" /proc/[0-9]*/environ
    ps -A -o pid= -o ppid= -o pgid= -o stat=
  } 2>/dev/null | awk -v leader="$1" -v spare="$3" -v apart="$4" '
    /^\/proc/ { split($0, part, "/"); kin[part[3]] = 1; next }
    $4 !~ /^Z/ { parent[$1] = $2; group[$1] = $3; if ($3 == leader) kin[$1] = 1 }
    END {
      spared[spare] = 1
      do {
        grew = 0
        for (pid in parent) {
          if (!(pid in kin) && (parent[pid] in kin)) grew = kin[pid] = 1
          if (!(pid in spared) && (parent[pid] in spared)) grew = spared[pid] = 1
        }
      } while (grew)
      for (pid in kin) {
        if (pid == leader || (pid in spared)) continue
        if (apart == "" || ((pid in parent) && (group[pid] != leader || !(parent[pid] in kin)))) print pid
      }
    }'
}
