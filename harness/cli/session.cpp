#include "harness/cli/session.hpp"

#include <algorithm>
#include <iomanip>
#include <iostream>

#include "cases/text.hpp"
#include "harness/cli/commands.hpp"
#include "harness/driver/environment.hpp"
#include "reports/terminal_text.hpp"

namespace attndiff {
namespace {

constexpr size_t kMostEarlyLogBytes = 1 << 20;

void warn(const std::string& text) {
  std::cerr << "attndiff: WARNING: " << first_line(text) << '\n';
}

}  // namespace

Session::Session(const std::string& command, const Arguments& arguments, const Plan& plan)
    : arguments_(arguments), plan_(plan) {
  if (!arguments.out.empty()) RunStore::check_usable(arguments.out, arguments.overwrite);
  record_.started = time_now();
  Lineup& lineup = lineup_.emplace(plan.implementations, plan.settings,
                                   [this](std::string_view text) { log(text); });
  check_lineup();

  store_.emplace(arguments.out.empty() ? RunStore::fresh_folder(plan.name)
                                       : std::filesystem::path(arguments.out),
                 arguments.overwrite);
  if (!early_log_.empty()) store_->log(early_log_);
  record_.command = command;
  record_.suite = plan.name;
  record_.cases = std::ssize(plan.cases);
  record_.fail_on = plan.settings.policy.added();
  record_.host = host_facts();
  record_.gpu = gpu_facts(lineup.gpu());
  for (const Implementation& member : lineup.members())
    record_.implementations.push_back(record_of(member));
  store_->replace_file("run.json", run_json(record_));
}

void Session::check_lineup() const {
  const auto& members = lineup_->members();
  const std::string& no_gpu = lineup_->gpu().problem;
  // PyTorch may reach a GPU that this build cannot.
  const bool any_on_gpu = std::ranges::any_of(members, &Implementation::on_gpu);
  if (plan_.settings.device == DeviceChoice::gpu && !no_gpu.empty() && !any_on_gpu) {
    throw std::runtime_error("--device is gpu, but there is no usable GPU: " + no_gpu);
  }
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
      if (std::ranges::count(plan_.implementations, other, &ImplementationConfig::name) > 0)
        continue;
      warn(member.config().name + " promises the same bits as " + in_quotes(other) +
           ", which is not in this run");
    }
  }
  if (plan_.settings.device == DeviceChoice::cpu || on_cpu.empty()) return;
  warn("running " + join(on_cpu, ", ") + " on the CPU" +
       (no_gpu.empty() ? ", not on the " + lineup_->gpu().name : "; NO GPU was found: " + no_gpu));
}

void Session::log(std::string_view text) {
  const std::lock_guard lock(log_mutex_);
  if (store_) {
    store_->log(text);
  } else if (early_log_.size() < kMostEarlyLogBytes) {
    early_log_ += text;
  }
}

int Session::finish(bool found_failure, const std::function<bool(const std::string&)>& was_tested,
                    const std::string& outcome) {
  std::vector<std::string> idle;
  for (const ImplementationConfig& config : plan_.implementations) {
    if (!was_tested(config.name)) idle.push_back(config.name);
  }
  // A suite may list more than this machine can run. What --impl names must be tested.
  const bool could_not_test = idle.size() == plan_.implementations.size() ||
                              (!idle.empty() && !arguments_.implementations.empty());
  const int code = found_failure ? kFailureFound : could_not_test ? kCouldNotTest : kNothingFailed;
  record_.exit_code = code;
  record_.seconds = Seconds(std::chrono::steady_clock::now() - start_).count();
  store_->sync();
  store_->replace_file("run.json", run_json(record_));

  if (!idle.empty()) std::cout << "No case was tested on " << printable(join(idle, ", ")) << ".\n";
  std::cout << (found_failure    ? "FAILED: "
                : could_not_test ? "COULD NOT TEST: "
                                 : "OK: ")
            << outcome << ", in " << std::fixed << std::setprecision(1) << record_.seconds
            << " s. Results: " << printable(store_->folder().string()) << '\n';
  return code;
}

}  // namespace attndiff
