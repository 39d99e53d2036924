# Runs jobs until its input ends. A job is "MARK SIZE", its lines, "MARK", and SIZE bytes of input.
# A reply is the job's output, then "MARK", its exit code, a space, its error output, and "MARK.".
serve() {
  mark=$1
  # The C locale gives English error messages, which the host matches, and treats names as bytes.
  export LC_ALL=C
  trap '' XFSZ
  ready
  exec 3>&1 2>/dev/null
  while read -r opening size && [ "$opening" = "$mark" ]; do
    job=
    while IFS= read -r line || exit; [ "$line" != "$mark" ]; do
      job="$job$line
"
    done
    if [ "$size" = 0 ]; then
      errors=$( (eval "$job") 2>&1 >&3 </dev/null)
    else
      errors=$(head -c "$size" | consume 2>&1 >&3)
    fi
    printf '%s%s %s%s.' "$mark" "$?" "$errors" "$mark"
  done
}

# Runs a job, then discards its unread input so that it is not parsed as the next job.
consume() {
  (eval "$job")
  code=$?
  cat >/dev/null
  return "$code"
}

check_tools() {
  for tool in awk cat chmod dd df find grep head ln mkdir mkfifo mv od readlink rm rmdir sleep stat sync wc xargs; do
    command -v "$tool" >/dev/null || fail "it has no $tool"
  done
  file_stat / >/dev/null && sha256_of </dev/null >/dev/null
}

# Prints the first of these that is a program.
first_program() {
  for file; do
    if [ -f "$file" ] && [ -x "$file" ]; then
      printf %s "$file"
      return
    fi
  done
}

# save_attachment FOLDER NAME: saves its input as NAME, in a new FOLDER inside a run's folder.
save_attachment() {
  mkdir "$1" && cat >"$1/$2"
}
