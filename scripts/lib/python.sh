# shellcheck shell=bash
# The tests' Python: .deps/venv, laid over an interpreter that has PyTorch if one can be had.
# Source build.sh first.

VENV="$DEPS/venv"

has_module() {
  "$1" -c 'import importlib.util, sys; sys.exit(not importlib.util.find_spec(sys.argv[1]))' "$2" \
    2>/dev/null
}

conda_client() {
  type -P micromamba || type -P mamba || type -P conda
}

# make_conda_env FOLDER REQUIREMENTS_FILE: does nothing if the folder was made from the same file.
make_conda_env() {
  cmp -s "$2" "$1/.requirements" && return
  say "fetching ${2#"$CHECKOUT"/} from conda-forge into ${1#"$CHECKOUT"/}"
  rm -rf "$1"
  "$(conda_client)" create --yes --quiet --prefix "$1" --override-channels --channel conda-forge \
    --file "$2" </dev/null >&2 && cp "$2" "$1/.requirements"
}

# Sets BASE_PYTHON. PyPI's PyTorch needs gigabytes of CUDA, so a missing one comes from conda-forge.
choose_base_python() {
  BASE_PYTHON=${ATTNDIFF_PYTHON:-python3}
  if [[ -n ${ATTNDIFF_PYTHON:-} ]]; then
    have "$BASE_PYTHON" || die "ATTNDIFF_PYTHON is '$BASE_PYTHON', which is not a program"
  elif has_module python3 torch; then
    return
  elif conda_client >/dev/null && make_conda_env "$DEPS/torch" "$CHECKOUT/requirements/torch.txt"; then
    BASE_PYTHON="$DEPS/torch/bin/python3"
  elif ! has_module python3 venv; then
    BASE_PYTHON="$TOOLS/usr/bin/python3"
    [[ -e $BASE_PYTHON ]] || fetch_packages "$TOOLS" python3
    export LD_LIBRARY_PATH="$TOOL_LIBRARIES${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
  fi
}

# --system-site-packages would miss the packages of a base that is itself a venv, as in ROCm's images.
make_venv() {
  local site_packages
  "$BASE_PYTHON" -m venv --clear --without-pip "$VENV"
  site_packages=$("$VENV/bin/python3" -c 'import site; print(site.getsitepackages()[0])')
  "$BASE_PYTHON" - >"$site_packages/base.pth" <<'PYTHON'
import sys
for folder in sys.path:
    if folder.endswith("-packages"):
        print(f"import site; site.addsitedir({folder!r})")
PYTHON
}

fill_venv() {
  local file="$CHECKOUT/requirements/$1.txt" pip=(-m pip) wheels
  cmp -s "$file" "$VENV/.$1" && return
  if ! has_module "$VENV/bin/python3" pip; then
    [[ -d $DEPS/pip ]] || fetch_packages "$DEPS/pip" python3-pip-whl
    wheels=("$DEPS"/pip/usr/share/python-wheels/pip-*.whl)
    pip=("${wheels[0]}/pip")
  fi
  quietly "fetching requirements/$1.txt from PyPI into .deps/venv" \
    "$VENV/bin/python3" "${pip[@]}" install --requirement "$file"
  cp "$file" "$VENV/.$1"
}

# install_requirements NAME: installs requirements/NAME.txt into the venv, once.
install_requirements() {
  locked "$DEPS/python.lock" fill_venv "$1"
}

make_test_python() {
  local identity prefix
  choose_base_python
  prefix=$("$BASE_PYTHON" -c 'import sys; print(sys.prefix)')
  identity="$(realpath -m "$VENV") $(realpath "$prefix") $("$BASE_PYTHON" -c 'import sys; print(sys.version)')"
  # The base is the venv itself, under any of its names, when one of these scripts calls another.
  if [[ ! $prefix -ef $VENV && $(cat "$VENV/.base" 2>/dev/null) != "$identity" ]]; then
    quietly "making .deps/venv" make_venv
    echo "$identity" >"$VENV/.base"
  fi
  fill_venv test
}

# Does the slow part of use_test_python, and is safe beside a build. A missing Python is left for
# later, since it is unpacked among the compiler's files.
fetch_test_python() {
  if has_module python3 venv; then locked "$DEPS/python.lock" make_test_python; fi
}

# Makes the venv if need be, and puts it first on the PATH.
use_test_python() {
  locked "$DEPS/python.lock" make_test_python
  export PATH="$VENV/bin:$PATH"

  if [[ ${CI:-} == true ]]; then
    has_module python3 torch || die "PyTorch is needed when CI=true; install it, or micromamba"
  elif ! has_module python3 torch; then
    say "no PyTorch, so its tests will be skipped; install micromamba or set ATTNDIFF_PYTHON"
  fi
}
