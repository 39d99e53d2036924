# The keeper for a remote machine, which has no Daymark binary. When a session without a terminal closes,
# sshd terminates nothing and only closes the session's input.

# run_master LINE ID: the master's own session. It prints the home folder, the PATH and the scratch folder,
# and cleans up when the link closes. LINE is the same for all links of one host's connection.
run_master() {
  scratch=${TMPDIR:-/tmp}
  line=${scratch%/}/daymark-$1
  scratch=$line-$2
  for earlier in "$line"-*; do
    if [ -O "$earlier" ] && [ ! -L "$earlier" ]; then end_stale_runs "$earlier" >/dev/null 2>&1 </dev/null; fi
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
end_stale_runs() {
  for run in "$1"/*; do
    read -r leader <"$run/leader" && read -r relay <"$run/relay" || continue
    # After a reboot these pids belong to other programs, so check them first.
    ps -A -o pid= -o pgid= -o comm= | grep -Eq "^ *$relay +$leader +(.*/)?cat\$" || continue
    release "$run"
    for second in 1 2 3 4 5; do
      [ -n "$(descendants "$leader" "${run##*/}" '')" ] || break
      sleep 1
    done
  done
  rm -rf "$1"
}

# keep RUN FOLDER FED PROGRAM...: runs a program with what `variables` exports, and with the session's
# input if FED is true. RUN is a folder to create for it, whose name also marks its descendants.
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
  relay_input &
  watcher=$!
  (
    export "DAYMARK_RUN=${run##*/}"
    variables
    unset DAYMARK_KEEPER_END_MARK
    exec "$@"
  ) <"$input" 3<&-
  code=$?
  if [ -n "$end_mark" ]; then leave_running; else release "$run"; fi
  # Avoid 255, which is the exit code of a failed ssh.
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

# Relays the input. When that ends, terminates the program and its descendants.
relay_input() {
  exec 2>/dev/null >"$input"
  cat <&3 &
  echo $! >"$run/relay"
  wait
  rm -rf "$run"
  self=$(exec sh -c 'echo $PPID')
  members=$(descendants $$ "${run##*/}" "$self")
  trap '' TERM
  if [ -n "$members" ]; then
    kill -s TERM $members
    sleep 1
    kill -s KILL $members $(descendants $$ "${run##*/}" "$self")
  fi
  # The leader may have yet to pass on the program's exit code.
  ! kill -s 0 $$ || sleep 1
  # On a machine without ps, only this reaches a child that has cleared its environment.
  kill -s KILL -- -$$
}

# Ends a run by killing its relay, which never sees the end of input if the program has stopped reading.
release() {
  { read -r relay <"$1/relay" && kill "$relay"; } 2>/dev/null || :
}

# end_terminal MARK: sends SIGHUP to all that a terminal has started, and then kills what remains.
end_terminal() {
  members=$(descendants '' "$1" '')
  [ -n "$members" ] || return 0
  kill -s HUP $members
  (sleep 1 && kill -s KILL $members $(descendants '' "$1" '')) >/dev/null 2>&1 3>&- &
}

# Prints the commands that a run's program has left running.
left_running() {
  read -r leader <"$1/leader" && descendants "$leader" "${1##*/}" '' apart
}

# descendants LEADER MARK SPARED [apart]: prints the pids of the leader's process group, of processes with
# MARK in their environment (if /proc shows that), and of their descendants. SPARED and its descendants are
# left out. With `apart`, it prints only orphans and processes in other groups.
descendants() {
  {
    grep -l "DAYMARK_RUN=$2" /proc/[0-9]*/environ
    ps -A -o pid= -o ppid= -o pgid= -o stat=
  } 2>/dev/null | awk -v leader="$1" -v spare="$3" -v apart="$4" '
    /^\/proc/ { split($0, part, "/"); members[part[3]] = 1; next }
    $4 !~ /^Z/ { parent[$1] = $2; group[$1] = $3; if ($3 == leader) members[$1] = 1 }
    END {
      spared[spare] = 1
      do {
        grew = 0
        for (pid in parent) {
          if (!(pid in members) && (parent[pid] in members)) grew = members[pid] = 1
          if (!(pid in spared) && (parent[pid] in spared)) grew = spared[pid] = 1
        }
      } while (grew)
      for (pid in members) {
        if (pid == leader || (pid in spared)) continue
        if (apart != "" && !((pid in parent) && (group[pid] != leader || !(parent[pid] in members)))) continue
        depth = 0
        for (up = pid; (up in parent) && depth < 100; up = parent[up]) depth++
        at[depth] = at[depth] " " pid
      }
      # Parents come first, because a script that is signalled after its command would go on to its next one.
      for (depth = 0; depth <= 100; depth++) {
        count = split(at[depth], pids, " ")
        for (i = 1; i <= count; i++) print pids[i]
      }
    }'
}
