# A command with pipes, on the far machine. It follows `keeper.sh`, whose `release` and `family` it relies on.

# run_command RUN FOLDER PROGRAM...: runs a program on the session's own streams, with what `variables` exports.
# The end of input does not end it: `release RUN` does. What it leaves running when it exits by itself goes on.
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
  # The shell's own remarks, such as "Killed", are not the program's output.
  exec 4>&2 2>/dev/null
  (
    export "DAYMARK_RUN=${run##*/}"
    variables
    exec "$@" 2>&4 4>&- 5>&-
  )
  code=$?
  # 255 is also how ssh says that it has failed. This file tells the two apart.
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
  kin=$(family $$ "${run##*/}" "$self")
  trap '' TERM
  kill -s TERM $kin
  sleep 1
  kill -s KILL $kin $(family $$ "${run##*/}" "$self")
  kill -s KILL -- -$$
}
