#include "harness/sweep/planned_record.hpp"

#include <fmt/format.h>

#include "harness/sweep/environment.hpp"

namespace attndiff {
namespace {

Facts settings_facts(const Settings& settings) {
  const RowChoice& rows = settings.rows;
  Facts facts = {
      {"--timeout", fmt::format("{}s", settings.limits.for_call().count())},
      {"--first-call-timeout", fmt::format("{}s", settings.limits.for_first_call().count())},
      {"--rows", "auto"}};
  if (rows) facts.back().second = *rows == kAllRows ? "all" : std::to_string(*rows);
  if (settings.max_rel_l2)
    facts.emplace_back("--max-rel-l2", fmt::format("{}", *settings.max_rel_l2));
  if (settings.max_slowdown)
    facts.emplace_back("--max-slowdown", fmt::format("{}", *settings.max_slowdown));
  if (settings.oracle != OracleChoice::automatic)
    facts.emplace_back("--oracle", name_of(settings.oracle));
  if (settings.screen != ScreenChoice::automatic)
    facts.emplace_back("--screen", name_of(settings.screen));
  if (settings.repeat != 1) facts.emplace_back("--repeat", std::to_string(settings.repeat));
  return facts;
}

}  // namespace

RunRecord planned_record(const std::string& command, const Plan& plan, const Lineup& lineup) {
  RunRecord record;
  record.command = command;
  record.suite = plan.name;
  record.started = time_now();
  std::error_code error;
  record.working_folder = std::filesystem::current_path(error);
  record.cases = std::ssize(plan.cases);
  record.cases_hash = hash_of_cases(plan.cases);
  record.shard = plan.shard;
  record.fail_on = plan.settings.policy.added();
  record.settings = settings_facts(plan.settings);
  record.host = host_facts();
  record.gpu = gpu_facts(lineup.gpu());
  for (const Implementation& member : lineup.members()) {
    record.implementations.push_back(record_of(member));
    // The GPU may be in reach only through a launcher.
    if (record.gpu.empty()) record.gpu = record.implementations.back().gpu_facts;
  }
  return record;
}

}  // namespace attndiff
