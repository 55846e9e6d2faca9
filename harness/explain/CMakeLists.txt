add_library(attndiff_explain STATIC
  axis_study.cpp error_map.cpp explanation.cpp fit.cpp prober.cpp recording.cpp recurrence.cpp
  rounding_advice.cpp sample.cpp shrink.cpp sparse_call.cpp specimens.cpp stored_failure.cpp
  trial.cpp worst_row.cpp
  hypotheses/addresses.cpp hypotheses/cache.cpp hypotheses/formats.cpp hypotheses/hypothesis.cpp
  hypotheses/key_ranges.cpp hypotheses/keys.cpp hypotheses/masks.cpp hypotheses/model.cpp
  hypotheses/options.cpp hypotheses/outputs.cpp hypotheses/softmax.cpp hypotheses/sparse.cpp
  hypotheses/stored_inputs.cpp hypotheses/strides.cpp hypotheses/tiles.cpp
  output/bug_report.cpp output/cause_section.cpp output/expected_rows.cpp
  output/explanation_folder.cpp output/explanation_json.cpp output/reproducer.cpp
  output/reproducer_scripts.cpp output/safetensors.cpp output/sections.cpp)
target_link_libraries(attndiff_explain
  PUBLIC attndiff_harness
  PRIVATE attndiff_formats fmt::fmt-header-only nlohmann_json::nlohmann_json)
# The oracle does the heavy work.
target_compile_options(attndiff_explain PRIVATE ${ATTNDIFF_LIGHT_OPTIMISATION})
