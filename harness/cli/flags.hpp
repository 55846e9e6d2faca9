// The two ways in which every subcommand declares a flag that takes a value.
#pragma once

#include <CLI/CLI.hpp>

#include <string>
#include <vector>

namespace attndiff {

/// The last one given counts.
inline CLI::Option* add_value(CLI::App& command, const char* flag, std::string& value,
                              const char* type, const char* help) {
  return command.add_option(flag, value, help)
      ->type_name(type)
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
}

/// One value each time the flag is given, so that it cannot swallow the suite's name.
inline CLI::Option* add_repeatable(CLI::App& command, const char* flag,
                                   std::vector<std::string>& values, const char* type,
                                   const char* help) {
  return command
      .add_option_function<std::string>(
          flag, [](const std::string&) {}, help)
      ->type_name(type)
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll)
      ->each([&values](const std::string& value) { values.push_back(value); });
}

}  // namespace attndiff
