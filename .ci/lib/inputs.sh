# shellcheck shell=bash
# What a step's outcome depends on, as lines of a name, a space and a version.

# shellcheck disable=SC2034  # the steps use it
ALL_BUT_THE_MANUAL=(':!docs' ':(exclude,glob)*.md')

digest() {
  sha256sum | cut -d ' ' -f 1
}

# digest_files PATHSPEC...: the names, contents and execute bits of those files, and of whatever runs
# or installs a step.
digest_files() {
  local files
  list_files .ci scripts requirements
  files=("${FILES[@]}")
  list_files "$@"
  files+=("${FILES[@]}")
  { sha256sum -- "${files[@]}" && stat --format %A -- "${files[@]}" | cut -c 4; } | digest
}

# These change what is built or run by being there or not, so each always has its line.
describe_machine() {
  local name
  for name in cc c++ "${CC:-cc}" "${CXX:-c++}" cmake python3 nvcc hipcc /usr/local/cuda/bin/nvcc \
    /opt/rocm/bin/hipcc; do
    echo "program/$name $("$name" --version 2>/dev/null | digest)"
  done
  echo "has/GPU $(has_gpu && echo yes)"
  echo "has/instructions $(grep -m 1 -E '^(flags|Features)' /proc/cpuinfo | digest)"
  echo "has/variables $(env | grep -E '^(ATTNDIFF_|CMAKE_|PYTEST_|PYTHON|\w*FLAGS=)' | sort | digest)"
}

describe_python_packages() {
  local python
  for python in python3 "${ATTNDIFF_TORCH_231_PYTHON:-}" "$VENV/bin/python3"; do
    have "$python" || continue
    "$python" -c 'import importlib.metadata, sys
for package in importlib.metadata.distributions():
    print(sys.argv[1] + "/" + str(package.metadata["Name"]), package.version)' "${python#"$DEPS"/}"
  done
}

# What was unpacked without root, and what CI keeps: conda's packages, Triton, the model and the roots.
describe_fetched() (
  shopt -s nullglob
  mkdir -p "$DEPS" "$CI_CACHE"
  cd "$DEPS" || exit
  for file in */usr/share/doc/*/changelog.Debian.gz; do echo "$file $(digest <"$file")"; done
  cd "$CI_CACHE" || exit
  printf '%s\n' */conda-meta/*.json */*.dist-info engines/shared/*.dist-info | sed -E 's|-([0-9][^/]*)$| \1|'
  for file in */model.gguf; do stat --format '%n %s %Y' "$file"; done
  for file in roots/*/.packages; do echo "$file $(digest <"${file%/*}/var/lib/dpkg/status")"; done
)

# describe_inputs PATHSPEC...
describe_inputs() {
  printf 'files '
  digest_files "$@"
  describe_machine
  if have dpkg-query; then dpkg-query --show | tr '\t' ' '; fi
  describe_python_packages
  describe_fetched
}

# inputs_agree BEFORE NOW: whether both are known, and no name in both has another version now. A step
# has installed what it needs by the time it is described, so a name in only one is another step's.
inputs_agree() {
  [[ -n $1 && -n $2 ]] && awk '
    NR == FNR { names[$1]; lines[$0]; next }
    ($1 in names) && !($0 in lines) { exit 1 }' <(echo "$2") <(echo "$1")
}
