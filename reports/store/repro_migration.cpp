#include "reports/store/repro_migration.hpp"

#include <vector>

namespace attndiff {
namespace {

std::vector<ShellCommand::Value> repro_words(std::string_view line) {
  std::vector<ShellCommand::Value> words(1);
  bool is_quoted = false;
  for (size_t i = 0; i < line.size(); ++i) {
    if (line[i] == '\'') {
      is_quoted = !is_quoted;
    } else if (is_quoted) {
      words.back().text += line[i];
    } else if (line[i] == ' ') {
      words.emplace_back();
    } else if (line[i] == '"' || line[i] == '$') {
      words.back().is_variable = true;
    } else {
      if (line[i] == '\\' && i + 1 < line.size()) ++i;
      words.back().text += line[i];
    }
  }
  return words;
}

}  // namespace

ShellCommand command_of_repro(const std::string& repro) {
  std::vector<ShellCommand::Value> words = repro_words(repro);
  // After the program and its subcommand, every flag has one value.
  if (words.size() < 4) return {.verbatim = repro};
  ShellCommand command{std::move(words[0].text), std::move(words[1].text)};
  for (size_t i = 2; i + 1 < words.size(); i += 2) {
    std::string& flag = words[i].text;
    ShellCommand::Value& value = words[i + 1];
    if (flag == "--case") {
      command.cases.push_back(std::move(value.text));
    } else if (flag == "--impl") {
      command.implementations.push_back(std::move(value.text));
    } else if (flag.starts_with("--") && (!value.is_variable || is_variable_name(value.text))) {
      command.flags.push_back({std::move(flag), std::move(value)});
    }
  }
  if (shell_line(command) != repro) return {.verbatim = repro};
  return command;
}

}  // namespace attndiff
