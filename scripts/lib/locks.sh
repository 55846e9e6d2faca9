# shellcheck shell=bash
# Fetching goes on beside the build, so two scripts may want the same thing at once.

# locked FILE COMMAND...: runs the command in this shell, once no other holds the file.
locked() {
  local lock status
  mkdir -p "$(dirname "$1")"
  exec {lock}>"$1"
  flock "$lock"
  "${@:2}"
  status=$?
  exec {lock}>&-
  return "$status"
}
