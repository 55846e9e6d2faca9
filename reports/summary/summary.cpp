#include "reports/summary/summary.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "cases/text.hpp"
#include "reports/gate/speed_limit.hpp"
#include "reports/terminal_text.hpp"

namespace attndiff {
namespace {

constexpr size_t kExamplesShown = 2;
constexpr size_t kReasonsShown = 4;
constexpr size_t kReasonsKept = 200;
constexpr size_t kKernelsKept = 20'000;

using Table = std::vector<std::vector<std::string>>;

void keep_if_small(std::vector<Result>& smallest, const Result& result) {
  const auto size_of = [](const Result& candidate) {
    const Case& c = candidate.axes;
    return std::tuple(c.kv_len, query_length(c), c.batch * c.heads, case_text(c).size());
  };
  smallest.insert(std::ranges::upper_bound(smallest, size_of(result), {}, size_of), result);
  if (smallest.size() > kExamplesShown) smallest.pop_back();
}

bool is_past_speed_limit(const Result& result) {
  return ResultKind(result).outcome_of(kBaselineTimeCheck) == Verdict::slow;
}

/// Reasons that differ only in their numbers are one reason.
std::string words_of(std::string reason) {
  std::erase_if(reason, [](char letter) {
    return (letter >= '0' && letter <= '9') || letter == ',' || letter == '.';
  });
  return reason;
}

void note_kernels(std::map<size_t, bool>& kernels, const Result& result, bool fails) {
  for (const std::string& name : kernels_of(result)) {
    const size_t hash = std::hash<std::string>{}(name);
    if (kernels.size() < kKernelsKept || kernels.contains(hash)) kernels[hash] |= fails;
  }
}

/// "ran 80 kernels, 2 of them in results that failed"
std::string kernels_text(const std::map<size_t, bool>& kernels, bool is_traced) {
  const int64_t failed = std::ranges::count_if(kernels, [](const auto& one) { return one.second; });
  return fmt::format(
      "{} {}{}{}", is_traced ? "ran" : "took", kernels.size() == kKernelsKept ? "at least " : "",
      counted(std::ssize(kernels), is_traced ? "kernel" : "path"),
      failed > 0 ? ", " + with_commas(failed) + " of them in results that failed" : "");
}

std::string share_text(const BitEquality::Count& count) {
  return count.compared == 0 ? "-" : with_commas(count.equal) + "/" + with_commas(count.compared);
}

/// Rounded down, so that 100% means all.
std::string percent_text(int64_t part, int64_t whole) {
  return part > 0 && part * 100 < whole ? "<1%" : fmt::format("{}%", part * 100 / whole);
}

}  // namespace

void Summary::add(const Result& result) {
  auto tally = std::ranges::find(tallies_, result.implementation, &Tally::implementation);
  if (tally == tallies_.end()) {
    tally = tallies_.emplace(tally);
    tally->implementation = result.implementation;
    tally->device = result.device;
  }
  counts_.add(ResultKind(result), policy_);
  never_tested_.add(result.implementation, result.axes, result.was_tested());
  ++tally->results;
  ++tally->verdicts[static_cast<size_t>(result.verdict)];
  if (result.was_tested()) {
    ++tally->tested;
    for (const std::string& name : result.rounding) ++tally->rounding[name];
  }
  if (const std::optional<Measurement>& measured = result.measured) {
    ++tally->measured;
    // Paths say less, so they count only until something is traced.
    const bool is_traced = !measured->kernels.empty();
    if (is_traced && !std::exchange(tally->is_traced, true)) tally->kernels.clear();
    if (is_traced == tally->is_traced)
      note_kernels(tally->kernels, result, policy_.fails(result.verdict));
    tally->budget_ratio = std::max(tally->budget_ratio, measured->errors.budget_ratio);
    tally->rel_l2 = std::max(tally->rel_l2, measured->errors.rel_l2());
    tally->fallbacks += measured->oracle == kEigenInPlaceOfGpu ? 1 : 0;
    tally->called_once += measured->reruns_equal.has_value() ? 0 : 1;
    tally->sampled += measured->errors.rows < measured->rows_total ? 1 : 0;
    tally->reruns.equal += measured->reruns_equal == true ? 1 : 0;
    tally->reruns.compared += measured->reruns_equal.has_value() ? 1 : 0;
    for (const auto& [name, same] : measured->same_bits) {
      if (!same && std::ranges::count(result.checks, name, &CheckOutcome::name) == 0)
        ++tally->unpromised_changes[name];
    }
  }
  if (result.verdict == Verdict::unsupported) {
    const std::string reason = first_line(result.message);
    const std::string words = words_of(reason);
    if (tally->reasons.size() < kReasonsKept || tally->reasons.contains(words)) {
      ++tally->reasons.try_emplace(words, 0, reason).first->second.first;
    }
  } else if (result.verdict != Verdict::pass) {
    keep_if_small(tally->smallest[result.verdict], result);
  }
}

int64_t Summary::tested() const {
  int64_t count = 0;
  for (const Tally& tally : tallies_) count += tally.tested;
  return count;
}

int64_t Summary::tested_by(const std::string& implementation) const {
  const auto tally = std::ranges::find(tallies_, implementation, &Tally::implementation);
  return tally == tallies_.end() ? 0 : tally->tested;
}

std::string Summary::findings_text(bool failing) const {
  std::string text;
  for (const Tally& tally : tallies_) {
    for (const auto& [verdict, examples] : tally.smallest) {
      if (policy_.fails(verdict) != failing) continue;
      const int64_t count = tally.verdicts[static_cast<size_t>(verdict)];
      const bool may_fail = failing || std::ranges::any_of(examples, is_past_speed_limit);
      text += fmt::format(
          "{}: {} {}{}{}\n", printable(tally.implementation), with_commas(count), name_of(verdict),
          may_fail ? "" : fmt::format(" (fails only with --fail-on {})", name_of(verdict)),
          count > std::ssize(examples) ? "; the smallest" : "");
      for (const Result& result : examples) {
        const std::string axes = case_text(result.axes);
        text += fmt::format("  {}\n    {}\n    {}\n",
                            axes.empty() ? "(every axis at its default)" : axes,
                            first_line(result.message), printable(shell_line(result.repro)));
      }
      text += "\n";
    }
  }
  return text;
}

std::string Summary::untested_text() const {
  Table table;
  for (const Tally& tally : tallies_) {
    std::vector<std::pair<int64_t, std::string>> reasons;
    for (const auto& [words, reason] : tally.reasons) reasons.push_back(reason);
    std::ranges::sort(reasons, std::greater());
    reasons.resize(std::min(reasons.size(), kReasonsShown));
    int64_t others = tally.verdicts[static_cast<size_t>(Verdict::unsupported)];
    for (const auto& [count, reason] : reasons) {
      table.push_back({tally.implementation, with_commas(count), reason});
      others -= count;
    }
    if (others > 0)
      table.push_back({tally.implementation, with_commas(others), "for other reasons"});
  }
  return table.empty() ? "" : "Not tested (unsupported)\n" + table_text(table, "lrl") + "\n";
}

std::string Summary::verdict_table() const {
  std::vector<Verdict> columns;
  Table table = {{"implementation", "device", "tested"}};
  for (size_t i = 0; i < kVerdictCount; ++i) {
    const auto verdict = static_cast<Verdict>(i);
    const bool occurs = count_if([&](Verdict other) { return other == verdict; }) > 0;
    if (!occurs && verdict != Verdict::pass && verdict != Verdict::wrong) continue;
    columns.push_back(verdict);
    table[0].emplace_back(name_of(verdict));
  }
  table[0].insert(table[0].end(), {"worst budget ratio", "worst rel L2"});
  for (const Tally& tally : tallies_) {
    auto& row = table.emplace_back();
    row = {tally.implementation, tally.device.empty() ? "-" : tally.device,
           percent_text(tally.tested, tally.results)};
    for (const Verdict verdict : columns)
      row.push_back(with_commas(tally.verdicts[static_cast<size_t>(verdict)]));
    const bool measured = tally.measured > 0;
    row.push_back(measured ? fmt::format("{:.3g}", tally.budget_ratio) : "-");
    row.push_back(measured ? fmt::format("{:.1e}", tally.rel_l2) : "-");
  }
  return table_text(table, "ll" + std::string(table[0].size() - 2, 'r')) + "\n";
}

std::string Summary::bit_table(const BitEquality& bits) const {
  const auto count_of = [&](Variation variation, const std::string& later,
                            const std::string& earlier) {
    const auto found = bits.counts().find({variation, later, earlier});
    return found == bits.counts().end() ? BitEquality::Count{} : found->second;
  };
  Table table = {{"bit-equal across", "reruns", "splits", "layouts", "modes", "batches"}};
  for (size_t i = 0; i < tallies_.size(); ++i) {
    const std::string& name = tallies_[i].implementation;
    if (i + 1 < tallies_.size()) table[0].push_back("vs " + name);
    auto& row = table.emplace_back();
    row = {name,
           share_text(tallies_[i].reruns),
           share_text(count_of(Variation::splits, name, name)),
           share_text(count_of(Variation::layouts, name, name)),
           share_text(count_of(Variation::modes, name, name)),
           share_text(count_of(Variation::batches, name, name))};
    for (size_t j = 0; j < i; ++j) {
      row.push_back(
          share_text(count_of(Variation::implementations, name, tallies_[j].implementation)));
    }
  }
  return table_text(table, "l" + std::string(table[0].size() - 1, 'r')) + "\n";
}

std::string Summary::notes_text() const {
  std::string text;
  for (const std::string& line : never_tested_.lines()) text += printable(line) + "\n";
  int64_t sampled = 0;
  int64_t fallbacks = 0;
  int64_t called_once = 0;
  for (const Tally& tally : tallies_) {
    sampled += tally.sampled;
    fallbacks += tally.fallbacks;
    called_once += tally.called_once;
    if (tally.is_traced || tally.kernels.size() > 1)
      text += printable(tally.implementation) + " " + kernels_text(tally.kernels, tally.is_traced) +
              "\n";
    for (const auto& [name, count] : tally.unpromised_changes) {
      text +=
          fmt::format("{} does not promise `{}`, and its bits changed in {}\n",
                      printable(tally.implementation), printable(name), counted(count, "result"));
    }
    if (tally.rounding.empty()) continue;
    std::vector<std::string> declared;
    for (const auto& [name, count] : tally.rounding)
      declared.push_back(name + (count < tally.tested ? " in " + counted(count, "result") : ""));
    text += fmt::format("{} declares extra rounding: {}\n", printable(tally.implementation),
                        printable(join(declared, ", ")));
  }
  if (sampled > 0)
    text += "In " + counted(sampled, "result") +
            " the budget was checked on a sample of rows; --rows all checks each.\n";
  if (called_once > 0)
    text += "With --repeat 0, " + counted(called_once, "result") +
            " had no rerun and no check of padding, page order or independence.\n";
  if (fallbacks > 0)
    text += "WARNING: Eigen judged " + counted(fallbacks, "result") +
            " in place of the GPU oracle, which was given up or lacked memory; see workers.log.\n";
  return text;
}

std::string Summary::text(const BitEquality& bits, bool with_failures) const {
  if (tallies_.empty()) return {};
  return untested_text() + findings_text(false) + (with_failures ? findings_text(true) : "") +
         verdict_table() + bit_table(bits) + notes_text();
}

}  // namespace attndiff
