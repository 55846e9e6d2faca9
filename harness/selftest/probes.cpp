#include "harness/selftest/probes.hpp"

#include "cases/axis.hpp"
#include "cases/text.hpp"
#include "harness/config/seeded_config.hpp"
#include "kernels/faults/catalogue.hpp"

namespace attndiff::selftest {
namespace {

std::string at_length(std::string text, int64_t length) {
  text = replaced(std::move(text), "$length", std::to_string(length));
  constexpr int64_t kLongestPrefill = 128 << 10;
  const int64_t prefill =
      length <= kLongestPrefill ? length : kLongestPrefill * kLongestPrefill / 2 / length;
  text = replaced(std::move(text), "$prefill", std::to_string(prefill));
  text = replaced(std::move(text), "$half", std::to_string(length / 2));
  text = replaced(std::move(text), "$less", std::to_string(length - 1));
  return replaced(std::move(text), "$more", std::to_string(length + 8));
}

Verdict verdict_of(faults::Symptom symptom) {
  using enum faults::Symptom;
  if (symptom == wrong) return Verdict::wrong;
  return symptom == slow ? Verdict::slow : symptom == hang ? Verdict::hang : Verdict::crash;
}

}  // namespace

std::string Probe::implementation(int64_t length) const {
  return "seeded:" + fault + (options.empty() ? "" : "," + at_length(options, length));
}

Case Probe::case_at(int64_t length, const std::string& generator, std::string_view changes) const {
  const std::string small_case = "heads=2 kv_heads=1 head_dim=32 dtype=bf16 inputs=" + generator +
                                 " kv_len=" + std::to_string(length + written().extra_keys);
  Case c;
  c.op = type->id;
  const auto assign_all = [&](const std::string& text, bool only_if_taken) {
    for (const std::string& assignment : split(at_length(text, length), " ")) {
      const auto [name, value] = split_assignment(assignment);
      const Axis& axis = axis_named(name);
      if (!only_if_taken || axis.operators.has(c.op)) axis.set_in(c, parse_value(axis, value));
    }
  };
  assign_all(small_case, true);
  assign_all(join({axes, std::string(changes)}, " "), false);
  return normalised(c);
}

std::vector<Probe> all_probes(bool small, bool on_gpu) {
  std::vector<Probe> probes;
  for (const faults::Fault& fault : faults::catalogue()) {
    if (fault.kind == "control") continue;
    const faults::ProbeCase& written = fault.probe;
    std::string axes(written.axes);
    if (small) axes.append(" ").append(written.small_axes);
    std::string_view options = written.options;
    if (on_gpu && !written.gpu_options.empty()) options = written.gpu_options;
    if (small && !written.small_options.empty()) options = written.small_options;
    probes.push_back({std::string(fault.name), &fault, &first_operator(fault),
                      verdict_of(written.symptom), axes, std::string(options),
                      written.takes_gigabytes && !small, written.most_keys});
  }
  return probes;
}

}  // namespace attndiff::selftest
