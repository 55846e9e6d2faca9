# shellcheck shell=bash
# Configures and builds, fetching what is missing. Says nothing when all is up to date.

# shellcheck source=scripts/lib/paths.sh
source "$(dirname "${BASH_SOURCE[0]}")/paths.sh"
# shellcheck source=scripts/lib/messages.sh
source "$CHECKOUT/scripts/lib/messages.sh"
# shellcheck source=scripts/lib/locks.sh
source "$CHECKOUT/scripts/lib/locks.sh"
# shellcheck source=scripts/lib/packages.sh
source "$CHECKOUT/scripts/lib/packages.sh"
# shellcheck source=scripts/lib/tools.sh
source "$CHECKOUT/scripts/lib/tools.sh"

# One job for each core, but no more than one for each GiB of free memory.
job_count() {
  local cores gibibytes
  cores=$(env -u OMP_NUM_THREADS nproc)
  gibibytes=$(awk '/^MemAvailable:/ { print int($2 / 1048576) + 1 }' /proc/meminfo 2>/dev/null) ||
    gibibytes=$cores
  echo "${CMAKE_BUILD_PARALLEL_LEVEL:-$((cores < gibibytes ? cores : gibibytes))}"
}

cached_value() {
  sed -n "s/^$1:[A-Z]*=//p" "$BUILD_DIR/CMakeCache.txt" 2>/dev/null || true
}

is_generated() {
  [[ -e $BUILD_DIR/build.ninja || -e $BUILD_DIR/Makefile ]] &&
    [[ $(cached_value CMAKE_HOME_DIRECTORY) -ef $CHECKOUT ]]
}

# What the drivers of AMD and NVIDIA, and WSL, put there.
GPU_FILES=(/dev/kfd /dev/nvidiactl /proc/driver/nvidia /dev/dxg)

has_gpu() {
  local file
  for file in "${GPU_FILES[@]}"; do
    [[ ! -e $file ]] || return 0
  done
  return 1
}

# Prints the value that the build folder's ATTNDIFF_GPU should take, unless it should stay as it is.
# GPU code takes minutes, so a new folder leaves it for `later`: until there is a GPU to run it, or
# the caller asks. It is never left out again, since what was built would go stale.
next_gpu_setting() {
  local now=""
  if is_generated; then now=$(cached_value ATTNDIFF_GPU); fi
  if [[ -n ${ATTNDIFF_GPU:-} ]]; then
    [[ $ATTNDIFF_GPU == "$now" ]] || echo "$ATTNDIFF_GPU"
  elif has_gpu || [[ -n ${FOR_OTHER_MACHINES:-} ]]; then
    [[ $now != later ]] || echo auto
  elif [[ $PRESET == default ]] && ! is_generated; then
    say "there is no GPU here, so no GPU code is built; ATTNDIFF_GPU=auto builds it anyway"
    echo later
  fi
}

# configure ON|OFF [CMAKE ARGUMENT]...: with or without the tests.
configure() {
  local tests=$1 log="$BUILD_DIR/configure.log" missing=()
  local command=(cmake -S "$CHECKOUT" -B "$BUILD_DIR" "-DATTNDIFF_TESTS=$tests" "${@:2}")
  # The preset applies only to a new folder, so options set there by hand survive.
  if ! is_generated; then
    say "configuring ${BUILD_DIR#"$CHECKOUT"/}"
    rm -rf "$BUILD_DIR/CMakeCache.txt" "$BUILD_DIR/CMakeFiles"
    command+=(--preset "$PRESET")
  fi
  # Without the second of these, ctest would go on running tests that are no longer rebuilt.
  rm -f "$BUILD_DIR/missing-packages.txt" "$BUILD_DIR/CTestTestfile.cmake"
  "${command[@]}" >"$log" 2>&1 && return

  if [[ -e $BUILD_DIR/missing-packages.txt ]]; then
    read -ra missing <"$BUILD_DIR/missing-packages.txt"
  fi
  if ((${#missing[@]} > 0)); then
    fetch_packages "$DEPS/libraries" "${missing[@]}"
    "${command[@]}" >"$log" 2>&1 && return
  fi
  tail -n 40 "$log" >&2
  die "CMake failed; all it said is in $log"
}

# Reads the build tool's output. Says once that there is work, and counts it off on a terminal.
show_progress() {
  local line started=false
  while IFS= read -r line; do
    [[ $line =~ ^(\[[0-9/%\ ]+\])\ (Building|Compiling|Linking) ]] || continue
    $started || say "building (a few minutes, the first time)"
    started=true
    if [[ -t 2 ]]; then printf '\r%s\e[K' "${BASH_REMATCH[1]}" >&2; fi
  done
  if $started && [[ -t 2 ]]; then printf '\r\e[K' >&2; fi
}

compile() {
  local log="$BUILD_DIR/build.log"
  cmake --build "$BUILD_DIR" --parallel "$(job_count)" 2>&1 | tee "$log" | show_progress && return
  grep -v '^\[' "$log" | tail -n 60 >&2
  die "the build failed; all it said is in $log"
}

# build_attndiff ON|OFF|SAME: builds the product with the tests, without, or as it was last built.
build_attndiff() {
  local tests=$1 gpu lock
  mkdir -p "$DEPS" "$BUILD_DIR"
  # Shards of one suite may all start at once.
  exec {lock}>"$DEPS/lock"
  flock -n "$lock" || { say "waiting for another build in this checkout" && flock "$lock"; }
  use_build_tools
  [[ $tests != SAME ]] || tests=$(cached_value ATTNDIFF_TESTS | grep .) || tests=OFF
  gpu=$(next_gpu_setting)
  if ! is_generated || [[ -n $gpu || $(cached_value ATTNDIFF_TESTS) != "$tests" ]] ||
    grep -qs . "$BUILD_DIR/missing-packages.txt"; then
    configure "$tests" ${gpu:+"-DATTNDIFF_GPU=$gpu"}
  fi
  compile
  exec {lock}>&-
}
