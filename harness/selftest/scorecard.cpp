#include "harness/selftest/scorecard.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cases/axis.hpp"
#include "cases/text.hpp"
#include "kernels/faults/catalogue.hpp"
#include "reports/terminal_text.hpp"

namespace attndiff::selftest {
namespace {

using TextTable = std::vector<std::vector<std::string>>;
using TrialTest = std::function<bool(const FaultTrial&)>;

constexpr std::array kOutcomeNames = {"inactive", "untested", "missed", "caught"};
constexpr size_t kMostAlarmsShown = 20;

bool is_caught(const FaultTrial& trial) {
  return trial.outcome == FaultTrial::Outcome::caught;
}

bool is_active(const FaultTrial& trial) {
  return trial.outcome != FaultTrial::Outcome::inactive;
}

std::vector<std::string> length_headings(const Findings& findings, const char* first) {
  std::vector<std::string> headings = {first};
  for (const int64_t length : findings.lengths) {
    const int shift = length % (1 << 20) == 0 ? 20 : length % (1 << 10) == 0 ? 10 : 0;
    headings.push_back(std::to_string(length >> shift) + (shift == 20   ? "M"
                                                          : shift == 10 ? "K"
                                                                        : ""));
  }
  return headings;
}

/// The first check that failed, or else the verdict.
std::string catcher(const Result& result) {
  const auto check = std::ranges::find(result.checks, result.verdict, &CheckOutcome::verdict);
  return check != result.checks.end() ? check->name : std::string(name_of(result.verdict));
}

std::string trial_cell(const FaultTrial& trial) {
  if (!is_active(trial)) return "-";
  if (!is_caught(trial))
    return trial.outcome == FaultTrial::Outcome::missed ? "MISSED" : "UNTESTED";
  const Axis& inputs = axis_named("inputs");
  const AxisValue generator = inputs.value_in(trial.result.axes);
  return catcher(trial.result) +
         (generator == inputs.usual() ? "" : " (" + value_text(inputs, generator) + ")");
}

/// The trials against one suite.
struct BlindPart {
  int64_t count(FaultTrial::Outcome outcome) const {
    return std::ranges::count(trials, outcome, &BlindTrial::outcome);
  }

  std::string suite;
  std::vector<BlindTrial> trials{};
};

/// Without the suites that have no trials.
std::vector<BlindPart> blind_parts(const Findings& findings) {
  std::vector<BlindPart> parts;
  for (const std::string& suite : findings.blind_suites) {
    BlindPart part{suite};
    std::ranges::copy_if(findings.blind_trials, std::back_inserter(part.trials),
                         [&](const BlindTrial& trial) { return trial.suite == suite; });
    if (!part.trials.empty()) parts.push_back(std::move(part));
  }
  return parts;
}

std::string blind_cell(const BlindTrial& trial) {
  using enum FaultTrial::Outcome;
  if (trial.outcome == inactive) return "not run: " + trial.reason;
  if (trial.outcome == caught) return catcher(*trial.result);
  return trial.outcome == missed ? "MISSED" : "UNTESTED";
}

std::string blind_table(const BlindPart& part) {
  TextTable table = {{"Fault, against " + part.suite, "caught by", "at case"}};
  for (const faults::Fault& fault : faults::catalogue()) {
    const auto trial = std::ranges::find(part.trials, fault.name, &BlindTrial::fault);
    if (trial == part.trials.end()) continue;
    table.push_back(
        {trial->fault, blind_cell(*trial), trial->result ? with_commas(trial->cases_run) : "-"});
  }
  return table_text(table, "llr") + "\n";
}

std::string blind_headline(const BlindPart& part) {
  using enum FaultTrial::Outcome;
  const int64_t not_run = part.count(inactive);
  std::string text = fmt::format(
      "Blind: `{}` catches {} of {} of correctness, with no case chosen for any.", part.suite,
      part.count(caught), counted(std::ssize(part.trials) - not_run, "fault"));
  if (not_run > 0) text += fmt::format(" Not run here: {}.", not_run);
  return text + "\n";
}

std::string blind_json(const BlindPart& part) {
  std::vector<std::string> trials;
  for (const BlindTrial& trial : part.trials) {
    std::string fields =
        fmt::format(R"("fault": "{}", "outcome": "{}", "cases_run": {})", trial.fault,
                    kOutcomeNames[static_cast<size_t>(trial.outcome)], trial.cases_run);
    if (const std::optional<Result>& result = trial.result) {
      fields += fmt::format(R"(, "impl": "{}", "id": "{}", "check": "{}")", result->implementation,
                            hex64(case_id(result->axes)), catcher(*result));
    }
    trials.push_back("\n  {" + fields + "}");
  }
  std::ranges::sort(trials);
  return fmt::format(R"({{"suite": "{}", "caught": {}, "trials": [{}]}})", part.suite,
                     part.count(FaultTrial::Outcome::caught), join(trials, ","));
}

std::string fault_table(const Findings& findings) {
  TextTable table = {length_headings(findings, "Fault, on a case chosen for it")};
  for (const faults::Fault& fault : faults::catalogue()) {
    std::vector<std::string> row(findings.lengths.size() + 1);
    for (const FaultTrial& trial : findings.trials) {
      if (trial.fault != fault.name) continue;
      row[0] = trial.fault;
      row[1 + std::ranges::find(findings.lengths, trial.length) - findings.lengths.begin()] =
          trial_cell(trial);
    }
    if (!row[0].empty()) table.push_back(std::move(row));
  }
  return table_text(table, std::string(findings.lengths.size() + 1, 'l')) +
         "  Inputs are normal unless named. A dash marks a fault that is not active there.\n\n";
}

std::string totals_table(const Findings& findings) {
  TextTable table = {length_headings(findings, "Faults caught")};
  const auto add = [&](const std::string& label, const TrialTest& among, const TrialTest& counts) {
    std::vector<std::string>& row = table.emplace_back(1, label);
    for (const int64_t length : findings.lengths) {
      int64_t all = 0;
      int64_t some = 0;
      for (const FaultTrial& trial : findings.trials) {
        if (trial.length != length || !among(trial)) continue;
        ++all;
        some += counts(trial) ? 1 : 0;
      }
      row.push_back(fmt::format("{}/{}", some, all));
    }
  };
  const auto has_rules = [](const FaultTrial& trial) { return trial.rules.has_value(); };
  add("attndiff", is_active, is_caught);
  add("attndiff, dense operators", has_rules, is_caught);
  add("attndiff, normal inputs", has_rules, [](const FaultTrial& t) { return t.caught_on_normal; });
  for (size_t i = 0; i < kCommonRuleNames.size(); ++i) {
    add(std::string(kCommonRuleNames[i]) + ", normal inputs", has_rules,
        [i](const FaultTrial& trial) { return (*trial.rules)[i]; });
  }
  return table_text(table, "l" + std::string(findings.lengths.size(), 'r')) + "\n";
}

int64_t sum_honest(const Findings& findings, int64_t HonestTally::*count,
                   std::string_view prefix = "") {
  int64_t sum = 0;
  for (const auto& [name, tally] : findings.honest)
    sum += name.starts_with(prefix) ? tally.*count : 0;
  return sum;
}

std::string honest_table(const Findings& findings) {
  TextTable table = {{"Honest kernel", "tested", "past 32K", "drift", "slow", "unsupported",
                      "worst pass / budget", "false alarms"}};
  for (const auto& [name, tally] : findings.honest) {
    std::vector<std::string> row = {name, with_commas(tally.tested),
                                    with_commas(tally.long_tested)};
    for (const Verdict verdict : {Verdict::drift, Verdict::slow, Verdict::unsupported})
      row.push_back(with_commas(tally.verdicts[static_cast<size_t>(verdict)]));
    row.push_back(fmt::format("{:.2f}", tally.budget_ratio));
    row.push_back(
        with_commas(std::ranges::count(findings.false_alarms, name, &Result::implementation)));
    table.push_back(std::move(row));
  }
  const auto share = [&](int64_t count) {
    return fmt::format("{} ({}%)", with_commas(count),
                       100 * count / std::max<int64_t>(honest_results(findings), 1));
  };
  return table_text(table, "lrrrrrrr") +
         fmt::format("  Of {} tested, {} are PyTorch's and {} are past 32K keys.\n\n",
                     with_commas(honest_results(findings)),
                     share(sum_honest(findings, &HonestTally::tested, "torch-")),
                     share(sum_honest(findings, &HonestTally::long_tested)));
}

std::string failure_lines(const std::string& lead, const Result& result) {
  return fmt::format("{}: {}{}{}\n    {}\n", printable(lead), name_of(result.verdict),
                     result.message.empty() ? "" : ": ", first_line(result.message),
                     printable(shell_line(result.repro)));
}

}  // namespace

int64_t count_trials(const Findings& findings, FaultTrial::Outcome outcome) {
  return std::ranges::count(findings.trials, outcome, &FaultTrial::outcome) +
         std::ranges::count(findings.blind_trials, outcome, &BlindTrial::outcome);
}

int64_t honest_results(const Findings& findings) {
  return sum_honest(findings, &HonestTally::tested);
}

std::string scorecard_text(const Findings& findings) {
  std::string text;
  const std::vector<BlindPart> blind = blind_parts(findings);
  for (const BlindPart& part : blind) text += blind_table(part);
  if (!findings.trials.empty()) text += fault_table(findings) + totals_table(findings);
  if (!findings.honest.empty()) text += honest_table(findings);
  for (const FaultTrial& trial : findings.trials) {
    if (is_active(trial) && !is_caught(trial))
      text += failure_lines(trial_cell(trial) + " " + trial.fault, trial.result);
  }
  for (const BlindTrial& trial : findings.blind_trials) {
    using enum FaultTrial::Outcome;
    if (trial.outcome == inactive || trial.outcome == caught) continue;
    const std::string lead = blind_cell(trial) + " " + trial.fault;
    text += trial.result ? failure_lines(lead, *trial.result)
                         : fmt::format("{}: no case of `{}` failed{}\n", lead, trial.suite,
                                       trial.outcome == untested ? ", but some could not run" : "");
  }
  for (size_t i = 0; i < std::min(findings.false_alarms.size(), kMostAlarmsShown); ++i) {
    const Result& alarm = findings.false_alarms[i];
    text += failure_lines("FALSE ALARM on " + alarm.implementation, alarm);
  }
  for (const std::string& note : findings.notes) text += printable(note) + "\n";
  for (const BlindPart& part : blind) text += blind_headline(part);
  if (!blind.empty() && !findings.faults_of_speed.empty()) {
    text += "Faults of speed fail no plain run, and are tried only by length: " +
            join(findings.faults_of_speed, ", ") + ".\n";
  }
  return text;
}

// Every string here is a name from the program's own tables, so none needs escaping.
std::string scorecard_json(const Findings& findings) {
  std::vector<std::string> trials;
  for (const FaultTrial& trial : findings.trials) {
    std::string fields =
        fmt::format(R"("fault": "{}", "kv_len": {}, "outcome": "{}")", trial.fault, trial.length,
                    kOutcomeNames[static_cast<size_t>(trial.outcome)]);
    if (is_active(trial)) {
      fields += fmt::format(R"(, "impl": "{}", "id": "{}")", trial.result.implementation,
                            hex64(case_id(trial.result.axes)));
    }
    if (is_caught(trial)) fields += fmt::format(R"(, "check": "{}")", catcher(trial.result));
    if (const std::optional<RuleAlarms>& rules = trial.rules) {
      fields += fmt::format(
          R"(, "on_normal": {{"attndiff": {}, "allclose": {}, "rel_l2": {}, "twice_naive": {}}})",
          trial.caught_on_normal, (*rules)[0], (*rules)[1], (*rules)[2]);
    }
    trials.push_back("\n  {" + fields + "}");
  }
  std::ranges::sort(trials);
  const std::vector<BlindPart> blind = blind_parts(findings);
  const auto part_json = [&](size_t i) { return i < blind.size() ? blind_json(blind[i]) : "null"; };
  return fmt::format(
      "{{\"version\": 1, \"honest\": {{\"tested\": {}, \"torch\": {}, \"past_32k\": {}, "
      "\"false_alarms\": {}, \"waived\": {}}}, \"blind\": {}, \"blind_training\": {}, \"trials\": "
      "[{}\n]}}\n",
      honest_results(findings), sum_honest(findings, &HonestTally::tested, "torch-"),
      sum_honest(findings, &HonestTally::long_tested), findings.false_alarms.size(),
      findings.waived, part_json(0), part_json(1), join(trials, ","));
}

}  // namespace attndiff::selftest
