# Fails if OBJECT, built for the instruction set LEVEL, has code that could run on a CPU without it:
# a function that the linker may give to other callers, or one that runs at start-up.

execute_process(COMMAND "${NM}" --defined-only "${OBJECT}"
  OUTPUT_VARIABLE symbols COMMAND_ERROR_IS_FATAL ANY)
if(NOT symbols MATCHES "kBlockMath${LEVEL}")
  message(FATAL_ERROR "${OBJECT} does not define kBlockMath${LEVEL}")
endif()
string(REGEX MATCHALL " [TWi] [^\n]+|_GLOBAL__sub_I[^\n]+" shared "${symbols}")
list(FILTER shared EXCLUDE REGEX "Eigen${LEVEL}")
if(SANITIZED)
  # AddressSanitizer adds start-up code of its own.
  list(FILTER shared EXCLUDE REGEX "^_GLOBAL__sub_I")
endif()
if(shared)
  message(FATAL_ERROR "${OBJECT} shares ${shared}")
endif()
