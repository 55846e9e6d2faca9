target_sources(attndiff_cases PRIVATE
  activation_axes.cpp activations.cpp known_files.cpp npy.cpp safetensors.cpp tensor_file.cpp)
target_link_libraries(attndiff_cases PRIVATE nlohmann_json::nlohmann_json)
# JSON is slow to optimise, and a header is short.
set_source_files_properties(safetensors.cpp TARGET_DIRECTORY attndiff_cases
  PROPERTIES COMPILE_OPTIONS -O0)
