#include "harness/judge/repro_command.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cases/text.hpp"
#include "reports/terminal_text.hpp"

namespace attndiff {

std::string repro_command(const Settings& settings, const std::vector<Case>& cases,
                          const std::vector<const Implementation*>& implementations) {
  std::string command = shell_word(settings.program) + " run";
  const auto add = [&](const char* flag, const std::string& value) {
    command.append(" ").append(flag).append(" ").append(shell_word(value));
  };
  for (const Case& c : cases) {
    const std::string text = case_text(c);
    add("--case", text.empty() ? "kv_len=" + std::to_string(c.kv_len) : text);
  }
  bool on_gpu = false;
  bool uses_python = false;
  for (const Implementation* implementation : implementations) {
    add("--impl", implementation->config().reference);
    on_gpu = on_gpu || implementation->on_gpu();
    uses_python = uses_python || implementation->config().is_python();
  }
  if (std::ranges::all_of(implementations, &Implementation::is_loaded)) {
    const std::optional<int64_t>& gpu = implementations.front()->settings().lane.gpu;
    add("--device", !on_gpu ? "cpu" : gpu ? "gpu:" + std::to_string(*gpu) : "gpu");
  } else if (settings.device != DeviceChoice::automatic) {
    add("--device", settings.device == DeviceChoice::gpu ? "gpu" : "cpu");
  }
  if (uses_python && settings.python != kDefaultPython) add("--python", settings.python);
  if (settings.timeout != kDefaultTimeout)
    add("--timeout", fmt::format("{}s", settings.timeout.count()));
  if (settings.first_call_timeout)
    add("--first-call-timeout", fmt::format("{}s", settings.first_call_timeout->count()));
  if (settings.load_timeout)
    add("--load-timeout", fmt::format("{}s", settings.load_timeout->count()));
  if (settings.rows)
    add("--rows", *settings.rows == kAllRows ? "all" : std::to_string(*settings.rows));
  if (settings.oracle != OracleChoice::automatic) add("--oracle", name_of(settings.oracle));
  if (settings.repeat != 1) add("--repeat", std::to_string(settings.repeat));
  if (settings.max_rel_l2) add("--max-rel-l2", fmt::format("{}", *settings.max_rel_l2));
  if (settings.max_slowdown && implementations.size() > 1)
    add("--max-slowdown", fmt::format("{}", *settings.max_slowdown));
  if (!settings.policy.added().empty()) add("--fail-on", join(settings.policy.added(), ","));
  return command;
}

}  // namespace attndiff
