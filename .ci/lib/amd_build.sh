#!/usr/bin/env bash
# The part of .ci/amd that runs beside hipcc: amd_build.sh HIP_MAJOR BUILD_DIR "ARCH;..." JOBS
set -euo pipefail
# shellcheck source=scripts/lib/messages.sh
source scripts/lib/messages.sh

wanted=$1 build=$2 jobs=$4
IFS=';' read -ra archs <<<"$3"

launches_kernels() {
  grep -qa __hipRegisterFunction "$1"
}

# Looks for the target in each code object's own metadata, which a bare label in the bundle lacks.
check_code_objects() {
  local arch
  for arch in "${archs[@]}"; do
    LC_ALL=C grep -qaP "amdhsa\\.target.{1,2}amdgcn-amd-amdhsa--$arch(?![0-9a-z])" "$1" ||
      die "$1 holds no code for $arch"
  done
  echo "${1#"$build"/} holds code for ${archs[*]}"
}

# HIP 7's root has hipBLASLt. HIP 6's has none, and shows that the rest builds without it.
check_decomposed() {
  local library="$build/lib/attndiff/gpu/libdecomposed.so"
  if [[ $wanted == 6 ]]; then
    grep -qa "hipBLASLt was not found" "$library" || die "$library does not say why it is left out"
    return
  fi
  launches_kernels "$library" || die "decomposed was left out"
  readelf --dynamic "$library" | grep 'NEEDED.*libhipblaslt' || die "$library does not link hipBLASLt"
}

build_libraries() {
  local library checked=0 blas=required
  [[ $wanted != 6 ]] || blas=auto
  quietly "" cmake --preset hip -B "$build" -G Ninja -DATTNDIFF_TESTS=OFF \
    "-DATTNDIFF_GPU_ARCHS=${archs[*]}" "-DATTNDIFF_BLAS=$blas"
  cmake --build "$build" --target attndiff_gpu --parallel "$jobs"
  for library in "$build"/lib/attndiff/gpu/*.so; do
    launches_kernels "$library" || continue
    check_code_objects "$library"
    checked=$((checked + 1))
  done
  ((checked > 0)) || die "no library in $build/lib/attndiff/gpu holds a kernel"
}

# Runs the line that the header gives, as it stands. With no GPU to ask, hipcc is told the targets.
build_example() {
  local folder="$build/example" line
  line=$(sed -n 's/^ \* *\(hipcc .*\)/\1/p' include/attndiff/plugin.h)
  [[ -n $line ]] || die "include/attndiff/plugin.h gives no hipcc line"
  rm -rf "$folder"
  mkdir -p "$folder/ATTNDIFF"
  cp -r include "$folder/ATTNDIFF"
  cp examples/hip/mine.hip "$folder"
  (cd "$folder" && bash -xc "$line ${archs[*]/#/--offload-arch=}")
  check_code_objects "$folder/libmine.so"
  nm --dynamic --defined-only "$folder/libmine.so" | grep -w attndiff_plugin_entry >/dev/null ||
    die "the example does not export attndiff_plugin_entry"
}

build_example_with_cmake() {
  local folder="$build/example"
  quietly "" cmake --install "$build" --component plugin --prefix "$folder/prefix"
  quietly "" cmake -S examples/hip -B "$folder/cmake" -G Ninja "-DCMAKE_PREFIX_PATH=$folder/prefix" \
    "-DCMAKE_HIP_ARCHITECTURES=${archs[0]}"
  cmake --build "$folder/cmake"
  launches_kernels "$folder/cmake/libmine.so" || die "the example's CMake project built no kernel"
}

version=$(hipconfig --version)
echo "HIP $version"
[[ $version == "$wanted".* ]] || say "warning: Debian no longer serves HIP $wanted in this suite"
build_libraries
check_decomposed
build_example
[[ $wanted != 6 ]] || build_example_with_cmake
