#include "harness/config/seeded_config.hpp"

#include "cases/input_error.hpp"
#include "cases/text.hpp"
#include "harness/process/installation.hpp"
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

const faults::Entry& fault_named(const std::string& name) {
  if (const faults::Entry* entry = faults::find_entry(name)) return *entry;
  std::vector<std::string> names;
  for (const faults::Entry& entry : faults::catalogue()) names.emplace_back(entry.name);
  throw InputError(unknown_name("fault", name, names));
}

/// Checks the options as the plug-in will, and writes out the parameter that a seed draws.
void settle_parameter(const faults::Entry& entry, Options& options) {
  std::vector<attndiff_option> given;
  for (const auto& [name, value] : options) given.push_back({name.c_str(), value.c_str()});
  PluginOptions reader(given.data(), std::ssize(given));
  const std::string parameter(entry.parameter.name);
  int64_t value = 0;
  try {
    value = faults::take_seeding(reader).value;
  } catch (const std::exception& error) {
    throw InputError(error.what() +
                     (parameter.empty()
                          ? ""
                          : "\nThe parameter of " + std::string(entry.name) + " is " + parameter));
  }
  if (parameter.empty()) return;
  std::erase_if(options, [&](const auto& option) { return option.first == parameter; });
  options.emplace_back(parameter, std::to_string(value));
}

}  // namespace

ImplementationConfig seeded_config(
    const std::string& text, const std::function<ImplementationConfig(const std::string&)>& find) {
  std::vector<std::string> items = seeded_items(text.substr(kSeededPrefix.size()));
  if (items.empty()) throw InputError("name a fault after seeded:; see `attndiff list faults`");
  const faults::Entry& entry = fault_named(items.front());
  Options options = {{"fault", items.front()}};
  std::vector<std::string> conditions;
  std::optional<ImplementationConfig> wrapped;
  for (size_t i = 1; i < items.size(); ++i) {
    const size_t sign = items[i].find('=');
    const std::string name = sign == std::string::npos ? "" : items[i].substr(0, sign);
    if (name == "wraps") {
      wrapped = find(items[i].substr(sign + 1));
      items[i] = "wraps=" + replaced(wrapped->reference, ",", ",,");
    } else if (name == "seed" || (!name.empty() && name == entry.parameter.name)) {
      options.emplace_back(name, items[i].substr(sign + 1));
    } else {
      conditions.push_back(items[i]);
    }
  }
  if (!conditions.empty()) options.emplace_back("when", join(conditions, ","));
  settle_parameter(entry, options);

  ImplementationConfig config = wrapped ? *wrapped : find(entry.is_sparse() ? "sparse" : "splitkv");
  if (config.is_python() || config.path.ends_with("/libseeded.so") ||
      config.path.ends_with("/liblost_key.so"))
    throw InputError("a fault wraps a library with no fault of its own, not " + config.name);
  options.emplace_back("wraps", config.path);
  config.options.insert(config.options.end(), options.begin(), options.end());
  config.name = text;
  config.description = entry.summary;
  config.reference = std::string(kSeededPrefix) + join(items, ",");
  config.path = lib_folder() / "${device}" / "libseeded.so";
  // A trigger may send two cases of one problem down different paths, each of them right.
  config.promises.withdraw_comparisons();
  return config;
}

std::string faults_text() {
  std::vector<std::vector<std::string>> table;
  for (const faults::Entry& entry : faults::catalogue()) {
    std::string text(entry.summary);
    if (const faults::Parameter& parameter = entry.parameter; !parameter.name.empty()) {
      text.append(" [").append(parameter.name).append("=").append(std::to_string(parameter.usual));
      text.append(": ").append(parameter.help).append("]");
    }
    if (!entry.usual_trigger.empty()) text.append(" [").append(entry.usual_trigger).append("]");
    table.push_back({std::string(entry.name), std::string(entry.kind), text});
  }
  return "Faults, for --impl 'seeded:FAULT[,CONDITION]...[,PARAMETER=N][,seed=N][,wraps=IMPL]'\n" +
         table_text(table, "lll") +
         "Conditions: kv_len>=4k  kv_len=4k..8k  kv_len%64=1..15  layout=paged  chance=0.1\n";
}

}  // namespace attndiff
