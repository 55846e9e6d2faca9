add_library(attndiff_needle STATIC
  endpoint.cpp http.cpp kernel_command.cpp length_judge.cpp libcurl.cpp needle_search.cpp odds.cpp
  prompt.cpp reply.cpp scoring.cpp secrets.cpp server.cpp shape.cpp trial_runner.cpp
  tried_lengths.cpp)
target_link_libraries(attndiff_needle
  PUBLIC attndiff_harness
  PRIVATE fmt::fmt-header-only nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
# It waits on a server, so all that counts is how soon it builds.
target_compile_options(attndiff_needle PRIVATE $<IF:$<BOOL:${ATTNDIFF_SANITIZE}>,-O0,-Og>)
