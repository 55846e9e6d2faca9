#include "harness/cli/session.hpp"

#include <algorithm>
#include <iomanip>
#include <iostream>

#include "cases/input_error.hpp"
#include "cases/text.hpp"
#include "harness/cli/commands.hpp"
#include "harness/cli/planned_record.hpp"
#include "harness/cli/sweep_ending.hpp"
#include "reports/gate/compare_runs.hpp"
#include "reports/gate/comparison_text.hpp"
#include "reports/gate/releases.hpp"
#include "reports/store/run_differences.hpp"
#include "reports/terminal_text.hpp"

namespace attndiff {
namespace {

constexpr size_t kMostEarlyLogBytes = 1 << 20;

void warn(const std::string& text) {
  std::cerr << "attndiff: WARNING: " << first_line(text) << '\n';
}

RunStore::Earlier earlier_choice(const Arguments& arguments) {
  if (!arguments.resume)
    return arguments.overwrite ? RunStore::Earlier::overwrite : RunStore::Earlier::refuse;
  if (arguments.out.empty()) throw InputError("--resume", "name the run's folder with --out");
  if (arguments.overwrite) throw InputError("--resume", "it cannot go with --overwrite");
  return RunStore::Earlier::keep;
}

void check_baseline(const StoredRun& baseline, const std::string& command, const std::string& out) {
  if (std::error_code error; std::filesystem::equivalent(baseline.folder, out, error))
    throw InputError("--baseline", "it is the same folder as --out");
  if (baseline.record.command != command) {
    throw InputError("--baseline", "it was made by `" + baseline.record.command +
                                       "`, and this is `" + command + "`");
  }
}

}  // namespace

Session::Session(const std::string& command, const Arguments& arguments)
    : arguments_(arguments), gate_(read_gate(arguments)) {
  const RunStore::Earlier earlier = earlier_choice(arguments);
  if (gate_.baseline) check_baseline(*gate_.baseline, command, arguments.out);
  if (!arguments.out.empty()) RunStore::check_usable(arguments.out, earlier);
}

Session::Session(const std::string& command, const Arguments& arguments, const Plan& plan)
    : Session(command, arguments) {
  plan_ = &plan;
  lanes_.emplace(plan.implementations, plan.settings, plan.spread,
                 [this](std::string_view text) { log(text); });
  check_lineup();
  if (plan.shard && plan.settings.policy.fails(Verdict::slow))
    warn("a cost cliff between cases of different shards is not seen");
  open(planned_record(command, arguments, plan, lineup()));
}

void Session::open(RunRecord record) {
  record_ = std::move(record);
  store_.emplace(arguments_.out.empty()
                     ? RunStore::fresh_folder(plan_ != nullptr ? plan_->name : record_.command)
                     : std::filesystem::path(arguments_.out),
                 earlier_choice(arguments_));
  if (store_->holds_results()) take_up_earlier_results();
  if (!early_log_.empty()) store_->log(early_log_);
  store_->replace_file("run.json", run_json(record_));
}

void Session::take_up_earlier_results() {
  const bool is_sweep = record_.command == "run";
  StoredRun stored = is_sweep ? load_record(store_->folder()) : load_run(store_->folder());
  if (const auto conflicts = resume_conflicts(stored.record, record_); !conflicts.empty()) {
    throw InputError(arguments_.out,
                     "this is another run, so it cannot be resumed\n" + join(conflicts, "\n"));
  }
  if (is_sweep) earlier_of_sweep_.open(stored);
  // Only in a finished run is a last line without its newline read as a result.
  if (store_->drop_torn_line() && stored.finished() && !stored.results.empty())
    stored.results.pop_back();
  record_.started = stored.record.started;
  record_.seconds = stored.record.seconds;
  record_.resumed = stored.record.resumed + 1;
  earlier_ = std::move(stored.results);
  earlier_index_ = ResultIndex(earlier_);
  std::cout << "Resuming after "
            << counted(std::ssize(earlier_) + earlier_of_sweep_.size(), "stored result") << "\n";
}

void Session::check_lineup() const {
  const auto& members = lineup().members();
  const std::string& no_gpu = lineup().gpu().problem;
  for (const Implementation& member : members) {
    if (member.is_loaded()) continue;
    const std::string problem = member.config().name + " did not load: " + member.loaded().problem;
    if (!arguments_.implementations.empty()) throw std::runtime_error(problem);
    warn(problem);
  }
  if (std::ranges::none_of(members, &Implementation::is_loaded))
    throw std::runtime_error("no implementation loaded");

  std::vector<std::string> on_cpu;
  for (const Implementation& member : members) {
    if (member.is_loaded() && !member.on_gpu()) on_cpu.push_back(member.config().name);
    for (const std::string& other : member.config().promises.same_as) {
      if (std::ranges::count(plan_->implementations, other, &ImplementationConfig::name) > 0)
        continue;
      warn(member.config().name + " promises the same bits as " + in_quotes(other) +
           ", which is not in this run");
    }
  }
  if (plan_->settings.device == DeviceChoice::cpu || on_cpu.empty()) return;
  warn("running " + join(on_cpu, ", ") + " on the CPU" +
       (no_gpu.empty() ? ", not on the " + lineup().gpu().name : "; NO GPU was found: " + no_gpu));
}

void Session::log(std::string_view text) {
  const std::lock_guard lock(log_mutex_);
  if (store_) {
    store_->log(text);
  } else if (early_log_.size() < kMostEarlyLogBytes) {
    early_log_ += text;
  }
}

/// A sweep of several kernels is no series of releases, unless each has a set-up of its own. Those
/// of a bisection may be builds of one kernel, unless all are shipped ones.
bool Session::holds_releases() const {
  if (plan_ == nullptr) return false;
  const auto& configs = plan_->implementations;
  const auto same_set_up = [](const ImplementationConfig& a, const ImplementationConfig& b) {
    return a.launcher == b.launcher && a.environment == b.environment && a.python == b.python;
  };
  const auto is_shipped = [](const ImplementationConfig& c) { return c.reference == c.name; };
  if (configs.size() < 2 || std::ranges::all_of(configs, is_shipped)) return false;
  return record_.command == "bisect" ||
         std::ranges::adjacent_find(configs, same_set_up) == configs.end();
}

int Session::finish(bool found_failure, const std::function<bool(const std::string&)>& was_tested,
                    std::string outcome) {
  for (const Implementation& member : lineup().members()) {
    const std::string& name = member.config().name;
    if (member.broke_loading()) {
      record_.untested.push_back(name + ": " + member.loaded().problem);
    } else if (!member.is_loaded() && !plan_->implementations_are_optional) {
      record_.untested.push_back(name + " did not load: " + member.loaded().problem);
    }
  }
  if (record_.stopped_early) return conclude(found_failure, {}, std::move(outcome));
  if (record_.shard) {
    shard_tested_nothing_ =
        record_.cases > 0 &&
        std::ranges::none_of(record_.implementations, was_tested, &ImplementationRecord::name);
    return conclude(found_failure, {}, std::move(outcome));
  }
  return conclude(found_failure,
                  idle_obstacles(record_, !arguments_.implementations.empty(), was_tested),
                  std::move(outcome));
}

/// `run` holds its results only if there is a gate, or there are releases.
std::vector<std::string> Session::obstacles_to(const StoredRun& run) const {
  // How much of a sharded sweep was tested is for `merge` to judge.
  if (!record_.shard && counts_) return obstacles_of(run, *counts_, record_.had_baseline);
  if (!record_.shard && !run.results.empty()) return obstacles_of(run, record_.had_baseline);
  std::vector<std::string> obstacles = record_.untested;
  // Not stored, since other shards may make up for it.
  if (shard_tested_nothing_) obstacles.emplace_back("no case of this shard was tested");
  return obstacles;
}

int Session::conclude(bool found_failure, const std::vector<std::string>& untested,
                      std::string outcome) {
  store_->sync();
  record_.untested.insert(record_.untested.end(), untested.begin(), untested.end());
  record_.had_baseline = gate_.baseline.has_value();
  // From the files, so that `compare` and `report` are sure to say the same later.
  StoredRun run = gate_.is_set() || holds_releases() ? load_run(store_->folder()) : StoredRun{};
  run.record = record_;
  run.record.exit_code = kNothingFailed;
  const std::vector<std::string> obstacles = obstacles_to(run);
  if (holds_releases()) {
    const std::vector<StoredRun> releases = implementations_as_releases(run);
    std::cout << (run.is_bisection() ? "" : "\n")
              << thresholds_text(releases, Pairing::sole, gate_.is_set())
              << releases_text(releases, compare_in_order(releases, Pairing::sole));
  }
  if (gate_.is_set()) {
    const Comparison comparison = gate_.judge(run);
    std::cout << comparison_text(comparison);
    found_failure = comparison.failed();
    outcome = comparison_outcome(comparison);
  }
  if (record_.stopped_early) outcome += " before --fail-fast stopped the run";
  if (record_.shard) outcome += " (shard " + record_.shard->text() + " only)";
  const int code = exit_code_of(found_failure, obstacles);
  record_.exit_code = code;
  record_.seconds += Seconds(std::chrono::steady_clock::now() - start_).count();
  store_->replace_file("run.json", run_json(record_));

  std::cout << closing_text(code, obstacles) << outcome << ", in " << std::fixed
            << std::setprecision(1) << record_.seconds
            << " s. Results: " << printable(store_->folder().string()) << '\n';
  return code;
}

}  // namespace attndiff
