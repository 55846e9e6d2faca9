#include "harness/explain/output/bug_report.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "harness/explain/output/reproducer.hpp"
#include "harness/explain/output/sections.hpp"
#include "harness/explain/output/weights_drawing.hpp"
#include "harness/sweep/environment.hpp"

namespace attndiff::explain {
namespace {

/// Nothing inside an indented block can end it, so users' text stays text.
std::string markdown_of(const Section& section) {
  return "\n## " + section.title + "\n\n" + section.body("    ");
}

const char* headline(Verdict verdict) {
  if (verdict == Verdict::crash) return "Attention kernel crashes";
  if (verdict == Verdict::hang) return "Attention kernel hangs";
  if (verdict == Verdict::error) return "Attention kernel fails a valid call";
  return verdict == Verdict::slow ? "Attention kernel is slow"
                                  : "Attention kernel gives a wrong result";
}

Section call_section(const Recording& recording) {
  Section section{"The call", {{"operator", recording.call.op}}};
  if (!recording.code_path.empty()) section.rows.push_back({"code path", recording.code_path});
  for (const RecordedTensor& tensor : recording.call.tensors) {
    const Word* format = find_word(axis_named("kv_dtype"), tensor.format);
    section.rows.push_back(
        {tensor.name, fmt::format("{}{}, strides {}",
                                  format != nullptr ? std::string(format->spellings[0]) + " " : "",
                                  tensor.shape, tensor.strides)});
  }
  for (const RecordedScalar& scalar : recording.call.scalars) {
    section.rows.push_back({scalar.name, scalar.is_real ? fmt::format("{}", scalar.real)
                                                        : std::to_string(scalar.integer)});
  }
  return section;
}

Section environment_section(const Implementation& implementation) {
  const ImplementationRecord record = record_of(implementation);
  Section section{"Environment", {{"device", record.gpu.empty() ? "CPU" : record.gpu}}};
  if (!record.version.empty()) section.rows.push_back({"version", record.version});
  for (const Facts& facts : {record.gpu_facts, record.libraries, record.variables, host_facts()}) {
    for (const auto& [name, value] : facts) section.rows.push_back({name, value});
  }
  return section;
}

std::string how_to_run(const Recording& recording) {
  std::string text = "\n## To reproduce\n\n";
  if (!recording.obstacle.empty())
    return text + "There is no script: " + recording.obstacle + ".\n";
  text +=
      "    python3 repro.py\n\n"
      "It needs NumPy and the kernel, and exits 1 if the failure shows. A path as its argument "
      "replaces the kernel's.\n`tensors.safetensors` holds the inputs";
  if (!recording.rows.empty() || !recording.outputs.empty()) {
    text +=
        ", the expected rows in fp64, and for each a budget: the L2 error that rounding\nin a "
        "flash "
        "kernel can explain, with a margin";
  }
  text += ".\n";
  if (recording.earlier) {
    text +=
        "\nThe call is prepared once and made twice, at the same addresses and with other "
        "contents.\nThe second is the one that fails.\n";
  }
  for (const std::string& caveat : recording.caveats) text += "\n" + caveat + "\n";
  return text + markdown_of(call_section(recording));
}

}  // namespace

std::string bug_report(const Explanation& explanation, const Recording& recording,
                       const Implementation& implementation) {
  std::string text = fmt::format(
      "# {}\n\nFound by attndiff {} (reproducer format {}). A case lists only what differs from "
      "its "
      "defaults:\n`batch=1 q_len=1 kv_len=128 heads=4 head_dim=64 dtype=fp16 causal=true`. The "
      "last "
      "query lines up with\nthe last key, a window includes the query's own key, and indices start "
      "at 0.\n",
      headline(explanation.smallest.verdict), ATTNDIFF_VERSION, kReproducerVersion);
  for (const Section& section : explanation_sections(explanation)) text += markdown_of(section);
  if (const std::optional<WeightPicture>& picture = explanation.measurement.picture)
    text += "\n## The weights\n\n" + weights_as_text(*picture, "    ");
  return text + how_to_run(recording) + markdown_of(environment_section(implementation));
}

}  // namespace attndiff::explain
