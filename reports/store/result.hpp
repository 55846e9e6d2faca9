#pragma once

#include <any>
#include <optional>
#include <string>
#include <vector>

#include "cases/case.hpp"
#include "oracles/error_tally.hpp"
#include "reports/store/shell_command.hpp"
#include "reports/store/verdict.hpp"

namespace attndiff {

struct Extension;

struct CheckOutcome {
  std::string name;
  Verdict verdict;

  bool operator==(const CheckOutcome&) const = default;
};

/// Inconclusive where an output of zeros would have passed.
inline constexpr const char* kSensitivityCheck = "sensitivity";

inline constexpr const char* kEigenOracle = "eigen";
inline constexpr const char* kClosedFormOracle = "closed-form";
inline constexpr const char* kGpuOracle = "gpu";
/// The GPU oracle should have, but it had been given up or lacked the memory.
inline constexpr const char* kEigenInPlaceOfGpu = "eigen-fallback";

/// What is known of a case that gave an output.
struct Measurement {
  ErrorTally errors{};
  /// The same by output, where there are several.
  std::vector<OutputErrors> outputs{};
  int64_t rows_total = 0;
  uint64_t output_hash = 0;
  uint64_t first_sequence_hash = 0;
  std::optional<bool> reruns_equal{};  // nothing if there was no rerun
  /// For each invariant that was tried, promised or not, whether it kept every bit.
  std::vector<std::pair<std::string, bool>> same_bits{};
  std::string path{};
  int64_t splits = 0;  // 0 if not reported
  double wall_seconds = 0;
  double cpu_seconds = 0;
  double device_seconds = 0;
  /// Which judged it. Empty in a result stored without it.
  std::string oracle = kEigenOracle;
  /// The distinct GPU kernels that its calls launched, in the order of their first launch. Empty
  /// if nothing traced them.
  std::vector<std::string> kernels{};
};

/// One case on one implementation: a line of results.jsonl.
struct Result {
  Case axes;
  std::string implementation;
  std::string device;                // cpu or gpu; empty if the implementation did not load
  std::optional<int64_t> gpu_index;  // as --device numbers them
  std::vector<std::string> rounding;
  bool in_scope = true;  // its config says that it is meant for this case
  Verdict verdict = Verdict::pass;
  std::string message;
  std::vector<CheckOutcome> checks;
  std::optional<Measurement> measured;
  ShellCommand repro;  // runs it again
  /// Null for a kernel. Any other result has `details`, and a server's has no `measured`.
  const Extension* extension = nullptr;
  std::any details{};

  /// Whether it says that the output is right or wrong. One that could not have shown a dropped
  /// option still does, but not one whose budget could not have failed.
  bool was_tested() const;

  /// It gave an output, and no check found that wrong.
  bool has_right_output() const { return measured && !always_fails(verdict); }

  /// The worst check gives the verdict, and the first of the worst gives the message.
  void add_check(std::string name, Verdict outcome, const std::string& finding) {
    checks.push_back({std::move(name), outcome});
    if (outcome <= verdict) return;
    verdict = outcome;
    message = finding;
  }

  /// For a check that fails only under --fail-on. It hides no earlier finding, unless it alone
  /// fails. Returns whether it gave the verdict.
  bool add_remark(std::string name, Verdict outcome, const std::string& finding,
                  const FailurePolicy& policy) {
    checks.push_back({std::move(name), outcome});
    if (verdict != Verdict::pass && (policy.fails(verdict) || !policy.fails(outcome))) return false;
    verdict = outcome;
    message = finding;
    return true;
  }
};

/// The kernels that were traced, or else the reported `path` as the one name, or else nothing.
std::vector<std::string> kernels_of(const Result& result);

}  // namespace attndiff
