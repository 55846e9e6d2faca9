# shellcheck shell=bash
# What every CI step starts with. Steps run from the top of the checkout.

# shellcheck source=scripts/lib/build.sh
source "$(dirname "${BASH_SOURCE[0]}")/../../scripts/lib/build.sh"
# shellcheck disable=SC2034  # the steps use it
CI_CACHE="${XDG_CACHE_HOME:-$HOME/.cache}/attndiff-ci"
# shellcheck source=scripts/lib/python.sh
source "$CHECKOUT/scripts/lib/python.sh"
# shellcheck source=.ci/lib/inputs.sh
source "$CHECKOUT/.ci/lib/inputs.sh"
cd "$CHECKOUT" || exit

apt_install() {
  local install=(env DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends "$@")
  "${install[@]}" && return
  # An unrelated source that is out of reach must not stop the install.
  apt-get update -qq || true
  "${install[@]}"
}

# Installs the Debian packages that are missing, system-wide. Only CI does this.
install_packages() {
  local package missing=()
  for package in "$@"; do
    is_installed "$package" || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  ((EUID == 0)) || die "run this as root, or first: sudo apt-get install ${missing[*]}"
  locked "$CI_CACHE/apt.lock" quietly "installing ${missing[*]}" apt_install "${missing[@]}"
}

# fill_folder FOLDER REQUIREMENTS [PIP ARGUMENT]...: installs packages for a PYTHONPATH, apart from
# the venv. REQUIREMENTS is the text of such a file. Does nothing if the folder was made from it.
fill_folder() {
  local folder=$1 requirements=$2 identity
  identity=$(python3 --version && echo "$requirements")
  [[ $(cat "$folder/.requirements" 2>/dev/null) != "$identity" ]] || return 0
  rm -rf "$folder"
  quietly "fetching ${folder##*/} from PyPI" python3 -m pip install --no-compile --target "$folder" \
    --requirement <(echo "$requirements") "${@:3}"
  echo "$identity" >"$folder/.requirements"
}

# end_of_set_up PATHSPEC...: each step calls this once it has fetched what it needs, with every file
# that it may read. .ci/run takes each step this far in the background, so that the network works
# while the first steps compile, and again to learn whether its inputs have changed.
end_of_set_up() {
  [[ -n ${ATTNDIFF_SET_UP_ONLY:-} ]] || return 0
  describe_inputs "$@"
  exit 0
}

# list_files PATHSPEC...: sets FILES to the checkout's files that match. None is an error, since a
# check of no files would pass.
list_files() {
  local file
  FILES=()
  while IFS= read -r -d '' file; do
    if [[ -f $file ]]; then FILES+=("$file"); fi
  done < <(git ls-files -z --cached --others --exclude-standard -- "$@")
  ((${#FILES[@]} > 0)) || die "no files match $*"
}
