#include "harness/cli/plan.hpp"

#include <algorithm>
#include <array>

#include "cases/activations/activation_axes.hpp"
#include "cases/activations/known_files.hpp"
#include "cases/input_error.hpp"
#include "cases/suite/quick_part.hpp"
#include "cases/suite/share.hpp"
#include "cases/text.hpp"
#include "harness/cli/device_flag.hpp"
#include "harness/cli/shard_flag.hpp"
#include "harness/config/suite_file.hpp"
#include "harness/process/installation.hpp"
#include "harness/process/interruption.hpp"

namespace attndiff {
namespace {

RowChoice parse_rows(const std::string& text) {
  if (lowercase(text) == "auto") return std::nullopt;
  const int64_t count = lowercase(text) == "all" ? kAllRows : parse_count(text).value_or(0);
  if (count < 1)
    throw InputError("--rows", "expected auto, all or a count, not " + in_quotes(text));
  return count;
}

/// With PATH@HASH the text is one that attndiff printed, where an axis left out has its default and
/// not the activations' value.
std::vector<Field> fields_given_in(const std::string& text) {
  std::vector<Field> fields = {field_of<&Case::inputs>};
  for (const std::string& assignment : split(text, " \t\n")) {
    const auto [name, value] = split_assignment(assignment);
    fields.push_back(axis_named(name).field);
    if (is_pinned(value))
      fields.insert(fields.end(), kFieldsFromFiles.begin(), kFieldsFromFiles.end());
  }
  return fields;
}

OracleChoice parse_oracle(const std::string& text) {
  for (const auto choice : {OracleChoice::automatic, OracleChoice::eigen, OracleChoice::gpu}) {
    if (lowercase(text) == name_of(choice)) return choice;
  }
  throw InputError("--oracle", "expected auto, eigen or gpu, not " + in_quotes(text));
}

/// Gives the matrix the model that the text names, and returns the text's other assignments.
std::string take_model(const std::string& text, const Suite& suite, Matrix& matrix) {
  std::vector<std::string> others;
  for (const std::string& assignment : split(text, " \t\n")) {
    const auto [name, value] = split_assignment(assignment);
    if (name == "model") {
      if (!matrix.selection.models.empty()) throw InputError("model is given twice");
      matrix.selection.models = {model_named(suite.models, value)};
    } else if (find_axis(name) == nullptr) {
      std::vector<std::string> names = axis_names();
      names.emplace_back("model");
      throw InputError(unknown_name("axis", name, names));
    } else {
      others.push_back(assignment);
    }
  }
  return join(others, " ");
}

/// One matrix of one case for each --case, so that --set and the limits apply as to any suite.
Suite suite_of_cases(const Arguments& arguments) {
  Suite suite;
  suite.name = "case";
  suite.models = shipped_models();
  for (const std::string& with_model : arguments.cases) {
    Matrix& matrix = suite.matrices.emplace_back(
        Matrix{std::to_string(suite.matrices.size() + 1), "--case", {}, {}});
    const std::string text =
        located_at("--case", [&] { return take_model(with_model, suite, matrix); });
    const Case c = located_at("--case", [&] { return parse_case(text); });
    const std::vector<Field> given = fields_given_in(text);
    for (const Axis& axis : axis_table()) {
      if (std::ranges::count(given, axis.field) == 0) continue;
      matrix.selection.axes.emplace_back(axis, "--case").add(value_text(axis, axis.value_in(c)));
    }
  }
  for (const std::string& assignment : arguments.overrides) override_axis(suite, assignment);
  return suite;
}

}  // namespace

Seconds parse_duration(const std::string& flag, const std::string& text) {
  constexpr std::array<std::pair<std::string_view, double>, 6> kUnits = {
      {{"ms", 1e-3}, {"s", 1}, {"min", 60}, {"m", 60}, {"h", 3600}, {"", 1}}};
  const std::string lower = lowercase(text);
  const auto& [suffix, seconds] =
      *std::ranges::find_if(kUnits, [&](const auto& unit) { return lower.ends_with(unit.first); });
  const double count = parse_real(lower.substr(0, lower.size() - suffix.size())).value_or(0);
  if (count <= 0)
    throw InputError(flag, "expected a time such as 500ms, 30s or 5m, not " + in_quotes(text));
  return Seconds{count * seconds};
}

Settings read_settings(const Arguments& arguments) {
  Settings settings;
  settings.program = resolved_program("", arguments.program);
  const auto [device, spread] = parse_device(arguments.device);
  if (spread.all_gpus || spread.gpus.size() > 1)
    throw InputError("--device", "only `run` takes several GPUs; name one, as in gpu:0");
  settings.device = device;
  if (!spread.gpus.empty()) settings.lane.gpu = spread.gpus.front();
  if (!arguments.python.empty()) settings.python = resolved_program("", arguments.python);
  if (!arguments.timeout.empty()) settings.timeout = parse_duration("--timeout", arguments.timeout);
  if (!arguments.first_call_timeout.empty()) {
    settings.first_call_timeout =
        parse_duration("--first-call-timeout", arguments.first_call_timeout);
  }
  if (!arguments.load_timeout.empty())
    settings.load_timeout = parse_duration("--load-timeout", arguments.load_timeout);
  settings.rows = parse_rows(arguments.rows);
  settings.oracle = parse_oracle(arguments.oracle);
  settings.repeat = parse_count(arguments.repeat).value_or(-1);
  if (settings.repeat < 0)
    throw InputError("--repeat", "expected a count, not " + in_quotes(arguments.repeat));
  if (!arguments.max_rel_l2.empty()) {
    settings.max_rel_l2 = parse_real(arguments.max_rel_l2);
    if (settings.max_rel_l2.value_or(0) <= 0) {
      throw InputError("--max-rel-l2",
                       "expected a number above 0, not " + in_quotes(arguments.max_rel_l2));
    }
  }
  if (!arguments.max_slowdown.empty()) {
    settings.max_slowdown = parse_real(arguments.max_slowdown);
    if (settings.max_slowdown.value_or(0) <= 1) {
      throw InputError("--max-slowdown",
                       "expected a number above 1, not " + in_quotes(arguments.max_slowdown));
    }
  }
  for (const std::string& name : split(join(arguments.fail_on, ","), ",")) {
    located_at("--fail-on", [&] { settings.policy.fail_on(name); });
  }
  return settings;
}

std::vector<ImplementationConfig> choose_implementations(const Arguments& arguments,
                                                         const std::vector<std::string>& listed,
                                                         const std::filesystem::path& folder,
                                                         const std::string& where) {
  const bool named = !arguments.implementations.empty();
  std::vector<ImplementationConfig> configs;
  for (const std::string& text : named ? arguments.implementations : listed) {
    ImplementationConfig config =
        named ? find_implementation(text, "", "--impl") : find_implementation(text, folder, where);
    if (std::ranges::count(configs, config.reference, &ImplementationConfig::reference) > 0)
      continue;
    if (std::ranges::count(configs, config.name, &ImplementationConfig::name) > 0) {
      throw InputError(named ? "--impl" : where, "two implementations are named " +
                                                     in_quotes(config.name) +
                                                     "; change the `name` in one config");
    }
    configs.push_back(std::move(config));
  }
  if (configs.empty())
    throw InputError(where, "no implementation is listed; add one, or use --impl");
  return configs;
}

Plan make_plan(const Arguments& arguments) {
  if (arguments.subject.empty() == arguments.cases.empty()) {
    throw InputError("give either a suite or --case; `attndiff list` shows the shipped suites");
  }
  Plan plan;
  plan.settings = read_settings(arguments);
  const SuiteFile file = arguments.cases.empty()
                             ? open_suite(arguments.subject, arguments.overrides)
                             : SuiteFile{suite_of_cases(arguments), {}};
  const Suite& suite = file.suite;
  plan.name = suite.name;
  plan.implementations_are_optional = file.is_shipped;
  if (!plan.settings.max_rel_l2) plan.settings.max_rel_l2 = suite.max_rel_l2;
  plan.min_tested = suite.min_tested;
  if (!arguments.min_tested.empty())
    plan.min_tested = located_at("--min-tested", [&] { return parse_share(arguments.min_tested); });
  plan.implementations = choose_implementations(arguments, suite.implementations, file.folder,
                                                suite.implementations_where);
  if (plan.settings.max_slowdown && plan.implementations.size() < 2)
    throw InputError("--max-slowdown", "name two implementations or more; the first sets the pace");
  plan.cases = (arguments.quick ? quick_part : expand)(suite, throw_if_interrupted);
  if (plan.cases.empty()) {
    throw InputError("--quick", "every case of " + in_quotes(suite.name) +
                                    " is too large; shorten them with --set");
  }
  keep_shard(arguments, plan);
  return plan;
}

Plan make_spread_plan(Arguments arguments) {
  auto [device, spread] = parse_device(arguments.device);
  spread.jobs = parse_jobs(arguments.jobs);
  if (device == DeviceChoice::gpu) arguments.device = "gpu";
  Plan plan = make_plan(arguments);
  spread.jobs = std::clamp<int64_t>(std::ssize(plan.cases), 1, spread.jobs);
  plan.spread = std::move(spread);
  return plan;
}

}  // namespace attndiff
