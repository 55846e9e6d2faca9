# Builds block_math.cpp for one instruction set, whatever ATTNDIFF_MARCH is. It is optimised in
# every build type, since a function that is not inlined may share its symbol with other code.
function(attndiff_add_simd_level level)
  string(TOLOWER attndiff_simd_${level} target)
  add_library(${target} OBJECT block_math.cpp)
  target_include_directories(${target} PRIVATE "${PROJECT_SOURCE_DIR}")
  target_link_libraries(${target} PRIVATE Eigen3::Eigen)
  target_compile_definitions(${target} PRIVATE
    Eigen=Eigen${level} EIGEN_NO_DEBUG ATTNDIFF_BLOCK_MATH=kBlockMath${level})
  target_compile_options(${target} PRIVATE
    -O3 -ffp-contract=fast -fno-exceptions -fno-math-errno -fno-trapping-math ${ARGN})
  if(ATTNDIFF_SANITIZE)
    # Accesses are still checked. The rest would keep Eigen's temporaries out of registers, and take
    # five times as long to compile.
    target_compile_options(${target} PRIVATE
      -g0 -fno-sanitize=undefined -fno-sanitize-address-use-after-scope)
  endif()
  target_sources(attndiff_oracles PRIVATE $<TARGET_OBJECTS:${target}>)
  set_property(GLOBAL APPEND PROPERTY ATTNDIFF_SIMD_LEVELS ${level})
endfunction()

target_sources(attndiff_oracles PRIVATE simd_level.cpp wide_inputs.cpp)
# Otherwise GCC does not vectorise the conversion from fp16. No value changes.
target_compile_options(attndiff_oracles PRIVATE -fno-trapping-math)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  target_compile_definitions(attndiff_oracles PRIVATE ATTNDIFF_X86_LEVELS)
  attndiff_add_simd_level(Baseline -march=x86-64)
  attndiff_add_simd_level(Avx2 -march=x86-64 -mavx2 -mfma)
  attndiff_add_simd_level(Avx512 -march=x86-64 -mavx2 -mfma
    -mavx512f -mavx512dq -mavx512vl -mavx512bw -mprefer-vector-width=512
    # GCC 12 warns of its own intrinsics.
    $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized> $<$<CXX_COMPILER_ID:GNU>:-Wno-uninitialized>)
else()
  attndiff_add_simd_level(Baseline)
endif()
