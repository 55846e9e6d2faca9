# shellcheck shell=bash
# The compiler, CMake and a build tool. Those the system lacks are unpacked into .deps/tools and
# reached through wrappers in .deps/bin, which tell them where their own files are.

TOOLS="$DEPS/tools"
MULTIARCH="$(uname -m)-linux-gnu"
TOOL_LIBRARIES="$TOOLS/usr/lib/$MULTIARCH:$TOOLS/lib/$MULTIARCH"

# wrap_tool NAME PROGRAM [ARGUMENT]...
wrap_tool() {
  local wrapper="$DEPS/bin/$1"
  mkdir -p "$DEPS/bin"
  cat >"$wrapper" <<WRAPPER
#!/usr/bin/env bash
export LD_LIBRARY_PATH=${TOOL_LIBRARIES@Q}\${LD_LIBRARY_PATH:+:\$LD_LIBRARY_PATH}
export PATH=\$PATH:${TOOLS@Q}/usr/bin
exec ${TOOLS@Q}/usr/bin/$(printf '%q ' "${@:2}")"\$@"
WRAPPER
  chmod +x "$wrapper"
}

wrap_compilers() {
  local libraries="$TOOLS/usr/lib/$MULTIARCH" name
  local flags=(-idirafter "$TOOLS/usr/include/$MULTIARCH" -idirafter "$TOOLS/usr/include"
    -B "$libraries/")
  # Where the system has gcc but no g++, the parts that they share stay in the system's folder.
  for name in "$TOOLS/usr/lib/gcc/$MULTIARCH"/*; do
    flags+=(-B "$name/" -B "${name#"$TOOLS"}/" -B "/usr/libexec/gcc/$MULTIARCH/${name##*/}/")
  done
  # libc.so is a linker script that names its static part by an absolute path.
  if [[ -f $libraries/libc.so ]]; then
    sed -i 's|/[^ ]*/libc_nonshared\.a|libc_nonshared.a|' "$libraries/libc.so"
  fi
  for name in g++ c++; do wrap_tool "$name" g++ "${flags[@]}"; done
  if [[ -e $TOOLS/usr/bin/gcc ]]; then
    for name in gcc cc; do wrap_tool "$name" gcc "${flags[@]}"; done
  fi
  for name in ar ranlib ld nm readelf; do
    if [[ -e $TOOLS/usr/bin/$name ]]; then wrap_tool "$name" "$name"; fi
  done
}

have_recent_cmake() {
  local version
  version=$(cmake --version 2>/dev/null) || return 1
  [[ $version =~ ([0-9]+)\.([0-9]+) ]] && ((BASH_REMATCH[1] * 100 + BASH_REMATCH[2] >= 322))
}

use_build_tools() {
  local missing=() name
  # Wrappers hold absolute paths, so those of a checkout that has moved are made again.
  if ! grep -qsF "${TOOLS@Q}" "$DEPS"/bin/*; then rm -rf "${DEPS:?}/bin"; fi
  export PATH="$DEPS/bin:$PATH"
  [[ -n ${CXX:-} ]] || have c++ || have g++ || have clang++ || missing+=(g++)
  have_recent_cmake || missing+=(cmake)
  have ninja || have make || missing+=(ninja-build)
  if ((${#missing[@]} > 0)); then
    fetch_packages "$TOOLS" "${missing[@]}"
    if [[ -e $TOOLS/usr/bin/g++ ]]; then wrap_compilers; fi
    for name in cmake ctest ninja; do
      if [[ -e $TOOLS/usr/bin/$name ]]; then wrap_tool "$name" "$name"; fi
    done
    hash -r
    have_recent_cmake || die "CMake 3.22 or later is needed; try: pip install cmake"
  fi
  if have ninja; then export CMAKE_GENERATOR=${CMAKE_GENERATOR:-Ninja}; fi
}
