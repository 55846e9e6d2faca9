# Builds block_math.cpp for one instruction set. It is optimised in every build type, since a
# function that is not inlined may share its symbol with other code.
function(attndiff_add_simd_level level)
  string(TOLOWER attndiff_simd_${level} target)
  add_library(${target} OBJECT block_math.cpp)
  target_include_directories(${target} PRIVATE "${PROJECT_SOURCE_DIR}")
  target_link_libraries(${target} PRIVATE Eigen3::Eigen)
  target_compile_definitions(${target} PRIVATE
    Eigen=Eigen${level} EIGEN_NO_DEBUG ATTNDIFF_BLOCK_MATH=kBlockMath${level})
  target_compile_options(${target} PRIVATE -O3 -ffp-contract=fast -fno-trapping-math ${ARGN})
  if(ATTNDIFF_SANITIZE)
    # Accesses are still checked. The rest would keep Eigen's temporaries out of registers, and take
    # five times as long to compile.
    target_compile_options(${target} PRIVATE
      -g0 -fno-sanitize=undefined -fno-sanitize-address-use-after-scope)
  endif()
  target_sources(attndiff_oracles PRIVATE $<TARGET_OBJECTS:${target}>)
endfunction()

target_sources(attndiff_oracles PRIVATE simd_level.cpp wide_inputs.cpp)
# Otherwise GCC does not vectorise the conversion from fp16. No value changes.
target_compile_options(attndiff_oracles PRIVATE -fno-trapping-math)
# What the rest of the program is built for: ATTNDIFF_MARCH.
attndiff_add_simd_level(Baseline)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  target_compile_definitions(attndiff_oracles PRIVATE ATTNDIFF_X86_LEVELS)
  set_property(GLOBAL PROPERTY ATTNDIFF_WIDE_LEVELS Avx2 Avx512)
  set(avx2_flags -march=x86-64 -mavx2 -mfma -fno-exceptions -fno-math-errno)
  attndiff_add_simd_level(Avx2 ${avx2_flags})
  attndiff_add_simd_level(Avx512 ${avx2_flags}
    -mavx512f -mavx512dq -mavx512vl -mavx512bw -mprefer-vector-width=512
    # GCC 12 warns of its own intrinsics.
    $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized> $<$<CXX_COMPILER_ID:GNU>:-Wno-uninitialized>)
endif()
