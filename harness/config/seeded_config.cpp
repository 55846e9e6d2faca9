#include "harness/config/seeded_config.hpp"

#include "cases/input_error.hpp"
#include "cases/text.hpp"
#include "harness/config/seeded_trigger.hpp"
#include "harness/process/installation.hpp"
#include "kernels/faults/catalogue.hpp"
#include "kernels/faults/seeding.hpp"
#include "reports/terminal_text.hpp"

namespace attndiff {
namespace {

/// Two commas stand for one that separates nothing, as a path may hold.
std::vector<std::string> seeded_items(const std::string& text) {
  const std::string stand_in(1, '\0');
  std::vector<std::string> items = split(replaced(text, ",,", stand_in), ",");
  for (std::string& item : items) item = replaced(std::move(item), stand_in, ",");
  return items;
}

const faults::Fault& fault_named(const std::string& name) {
  std::vector<std::string> names;
  for (const faults::Fault& fault : faults::catalogue()) {
    if (fault.name == name) return fault;
    names.emplace_back(fault.name);
  }
  throw InputError(unknown_name("fault", name, names));
}

bool has_seeded_fault(const ImplementationConfig& config) {
  return config.path.ends_with("/libseeded.so");
}

struct SeededOptions {
  int64_t parameter;
  faults::Trigger trigger;
};

/// Reads them as the plug-in will.
SeededOptions read_seeded_options(const Options& options) {
  const faults::Fault* named = nullptr;
  std::vector<attndiff_option> given;
  for (const auto& [name, value] : options) {
    if (name == "fault") named = &fault_named(value);
    given.push_back({name.c_str(), value.c_str()});
  }
  PluginOptions reader(given.data(), std::ssize(given));
  try {
    const faults::Seeding seeding = faults::take_seeding(reader, faults::catalogue());
    return {seeding.parameter, read_trigger(seeding.conditions)};
  } catch (const std::exception& error) {
    std::string cause = error.what();
    if (named != nullptr && !named->parameter.name.empty())
      cause.append("\nThe parameter of ")
          .append(named->name)
          .append(" is ")
          .append(named->parameter.name);
    throw InputError(cause);
  }
}

/// Writes out the parameter, which a seed may have drawn.
void settle_parameter(const faults::Fault& fault, Options& options) {
  const int64_t value = read_seeded_options(options).parameter;
  const std::string parameter(fault.parameter.name);
  if (parameter.empty()) return;
  std::erase_if(options, [&](const auto& option) { return option.first == parameter; });
  options.emplace_back(parameter, std::to_string(value));
}

}  // namespace

ImplementationConfig seeded_config(
    const std::string& text, const std::function<ImplementationConfig(const std::string&)>& find) {
  std::vector<std::string> items = seeded_items(text.substr(kSeededPrefix.size()));
  if (items.empty()) throw InputError("name a fault after seeded:; see `attndiff list faults`");
  const faults::Fault& fault = fault_named(items.front());
  Options options = {{"fault", items.front()}};
  std::vector<std::string> conditions;
  std::optional<ImplementationConfig> wrapped;
  for (size_t i = 1; i < items.size(); ++i) {
    const size_t sign = items[i].find('=');
    const std::string name = sign == std::string::npos ? "" : items[i].substr(0, sign);
    if (name == "wraps") {
      wrapped = find(items[i].substr(sign + 1));
      items[i] = "wraps=" + replaced(wrapped->reference, ",", ",,");
    } else if (name == "seed" || (!name.empty() && name == fault.parameter.name)) {
      options.emplace_back(name, items[i].substr(sign + 1));
    } else {
      conditions.push_back(items[i]);
    }
  }
  if (!conditions.empty()) options.emplace_back("when", join(conditions, ","));
  settle_parameter(fault, options);

  ImplementationConfig config =
      wrapped ? *wrapped : find(std::string(first_operator(fault).control));
  if (config.is_python() || has_seeded_fault(config))
    throw InputError("a fault wraps a library with no fault of its own, not " + config.name);
  options.emplace_back("wraps", config.path);
  config.options.insert(config.options.end(), options.begin(), options.end());
  config.name = text;
  config.description = fault.summary;
  config.reference = std::string(kSeededPrefix) + join(items, ",");
  config.path = lib_folder() / "${device}" / "libseeded.so";
  config.derived_options = derive_seeded_options(config);
  // A trigger may send two cases of one problem down different paths, each of them right.
  config.promises.withdraw_comparisons();
  return config;
}

Options derive_seeded_options(const ImplementationConfig& config) {
  if (!has_seeded_fault(config)) return {};
  return {{faults::kTriggerOption, read_seeded_options(config.options).trigger.encoded()}};
}

const OperatorType& first_operator(const faults::Fault& fault) {
  if (fault.operators == faults::kEveryOperator) return operator_of(kDefaultCase);
  const auto type_called = [&](const std::string& name) -> const OperatorType& {
    for (const OperatorType& type : operator_table()) {
      if (type.call_name != nullptr && type.call_name == name) return type;
    }
    throw std::logic_error(std::string(fault.name) + " strikes '" + name +
                           "', which is no operator's call name");
  };
  const std::vector<std::string> names = split(fault.operators, " ");
  for (const std::string& name : names) type_called(name);
  return type_called(names.at(0));
}

std::string faults_text() {
  std::vector<std::vector<std::string>> table;
  for (const faults::Fault& fault : faults::catalogue()) {
    std::string text(fault.summary);
    if (const faults::Parameter& parameter = fault.parameter; !parameter.name.empty()) {
      text.append(" [").append(parameter.name).append("=").append(std::to_string(parameter.usual));
      text.append(": ").append(parameter.help).append("]");
    }
    if (!fault.usual_trigger.empty()) text.append(" [").append(fault.usual_trigger).append("]");
    table.push_back({std::string(fault.name), std::string(fault.kind), text});
  }
  return "Faults, for --impl 'seeded:FAULT[,CONDITION]...[,PARAMETER=N][,seed=N][,wraps=IMPL]'\n" +
         table_text(table, "lll") +
         "Conditions: kv_len>=4k  kv_len=4k..8k  kv_len%64=1..15  layout=paged  chance=0.1\n";
}

}  // namespace attndiff
