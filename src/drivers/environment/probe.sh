# Makes the user's login shell run the commands in DAYMARK_REPORT. The argument is a `Mode` from probe.rs.
exec 2>/dev/null
shell=${SHELL:-sh}
# All shells parse this line the same way. It is also sent as input, for a profile that ends in `exec fish`.
report="/bin/sh -c 'eval \"\$DAYMARK_REPORT\"'"

if [ "$1" = guarded ]; then
  # A profile that starts a terminal multiplexer first checks that it is not inside one.
  export TMUX=/dev/null/daymark STY=daymark ZELLIJ=daymark
  # A profile may redirect the shell's output. Report through a named pipe, since bash closes spare
  # descriptors.
  folder=$(mktemp -d)
  trap 'rm -rf "$folder"; exit' TERM
  if [ -d "$folder" ] && mkfifo "$folder/report"; then
    exec 8<>"$folder/report" 9<"$folder/report"
    cat <&9 8>&- &
    export DAYMARK_PIPE="$folder/report"
    DAYMARK_REPORT="exec >\"\$DAYMARK_PIPE\"; $DAYMARK_REPORT"
  fi
fi

printf '%s\n' "$report" | case $shell:$1 in
  # csh is a login shell only if it is given no other option.
  (*csh:*) "$shell" -l ;;
  (*:batch) "$shell" -l -c "$report" ;;
  (*) "$shell" -l -i -c "$report" ;;
esac 8>&- 9>&-

if [ "$1" = guarded ]; then
  exec 8>&-
  wait
  rm -rf "$folder"
fi
printf '\ndaymark-shell-ended\n'

# Wait while the host decides whether the processes that the profile started may keep running.
read -r line
