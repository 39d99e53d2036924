# Runs a command with pipes on the remote machine. It needs `release` and `descendants` from `keeper.sh`.

# run_command RUN FOLDER PROGRAM...: runs a program on the session's own streams, with what `variables`
# exports. `release RUN` terminates it, and the end of input does not. If it exits by itself, its children
# keep running.
run_command() {
  run=$1
  mkdir -m 700 "${run%/*}" 2>/dev/null
  if [ ! -O "${run%/*}" ] || [ -L "${run%/*}" ]; then
    echo "cannot make the private folder ${run%/*}" >&2
    exit 1
  fi
  cd "$2" && mkdir "$run" && echo $$ >"$run/leader" && mkfifo "$run/running" || exit
  shift 2
  await_release </dev/null >/dev/null 2>&1 &
  # This waits for the relay, and holds it open until this shell exits.
  exec 5>"$run/running"
  ready
  # Keep the shell's own messages, such as "Killed", out of the program's output.
  exec 4>&2 2>/dev/null
  (
    export "DAYMARK_RUN=${run##*/}"
    variables
    exec "$@" 2>&4 4>&- 5>&-
  )
  code=$?
  # ssh also exits with 255 when it fails. This file marks the code as the program's own.
  [ "$code" != 255 ] || : >"$run.255"
  exit "$code"
}

# Ends the program and all that it started, if the relay is killed before the program has exited.
await_release() {
  exec 4<"$run/running"
  cat <&4 &
  echo $! >"$run/relay"
  wait $!
  released=$?
  rm -rf "$run"
  [ "$released" != 0 ] || return
  self=$(exec sh -c 'echo $PPID')
  members=$(descendants $$ "${run##*/}" "$self")
  trap '' TERM
  kill -s TERM $members
  sleep 1
  kill -s KILL $members $(descendants $$ "${run##*/}" "$self")
  kill -s KILL -- -$$
}
