# What `cmake --install` puts under a prefix; the wheel and scripts/pack hold the same. The program
# looks for lib/attndiff and share/attndiff beside its own folder, so the prefix can be moved, and
# the folders' names are fixed rather than those of GNUInstallDirs.

set(program_folder bin)
set(prefix .)
if(SKBUILD)
  # pip puts these into the environment's bin and its top, so the command is the program itself.
  set(program_folder "${SKBUILD_SCRIPTS_DIR}")
  set(prefix "${SKBUILD_DATA_DIR}")
endif()

# The compiler's libstdc++ may be newer than that of the machine that runs the program.
if(NOT ATTNDIFF_SANITIZE)
  target_link_options(attndiff PRIVATE -static-libstdc++)
  target_link_options(attndiff_worker_host PRIVATE -static-libstdc++)
endif()

install(TARGETS attndiff RUNTIME DESTINATION "${program_folder}")
install(DIRECTORY "${ATTNDIFF_LIB_DIR}" DESTINATION "${prefix}/lib" USE_SOURCE_PERMISSIONS)
install(DIRECTORY "${ATTNDIFF_DATA_DIR}" DESTINATION "${prefix}/share" PATTERN __pycache__ EXCLUDE)
install(DIRECTORY "${PROJECT_SOURCE_DIR}/include/attndiff" DESTINATION "${prefix}/include"
  COMPONENT plugin)
install(DIRECTORY "${PROJECT_SOURCE_DIR}/examples" DESTINATION "${prefix}/share/attndiff"
  PATTERN __pycache__ EXCLUDE)

# For find_package(attndiff). The plug-in interface is only ever added to, so any newer one serves.
# The component `plugin` can be installed with nothing built.
include(CMakePackageConfigHelpers)
write_basic_package_version_file("${PROJECT_BINARY_DIR}/package/attndiff-config-version.cmake"
  COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)
install(FILES "${PROJECT_SOURCE_DIR}/cmake/attndiff-config.cmake"
  "${PROJECT_BINARY_DIR}/package/attndiff-config-version.cmake"
  DESTINATION "${prefix}/lib/cmake/attndiff" COMPONENT plugin)
# What builds HIP source with nvcc, or for the CPU.
install(DIRECTORY "${PROJECT_SOURCE_DIR}/numeric" "${PROJECT_SOURCE_DIR}/runtime"
  DESTINATION "${prefix}/share/attndiff/hip" COMPONENT plugin
  FILES_MATCHING REGEX "\\.(h|hpp|cpp)$" PATTERN "blas*" EXCLUDE)
