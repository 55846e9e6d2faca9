# shellcheck shell=bash
# What the scripts say. All of it goes to standard error, which leaves standard output to the program.

say() {
  printf 'attndiff: %s\n' "$*" >&2
}

die() {
  say "error: $*"
  exit 1
}

have() {
  command -v "$1" >/dev/null
}

# quietly DESCRIPTION COMMAND...: shows the command's output only if it fails, and then exits.
# The command runs in a subshell and stops at its first error.
quietly() {
  local description=$1 log status
  shift
  [[ -z $description ]] || say "$description"
  log=$(mktemp)
  set +e
  (
    set -e
    "$@"
  ) </dev/null >"$log" 2>&1
  status=$?
  set -e
  ((status == 0)) || tail -n 60 "$log" >&2
  rm -f "$log"
  ((status == 0)) || die "${description:-$1} failed"
}
