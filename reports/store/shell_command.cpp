#include "reports/store/shell_command.hpp"

#include <algorithm>

#include "reports/terminal_text.hpp"

namespace attndiff {

void ShellCommand::add(std::string flag, std::string value) {
  flags.push_back({std::move(flag), {std::move(value)}});
}

std::string ShellCommand::value_of(std::string_view flag) const {
  const auto found = std::ranges::find(flags, flag, &Flag::name);
  return found == flags.end() ? "" : found->value.text;
}

std::string shell_line(const ShellCommand& command) {
  if (command.program.empty()) return command.verbatim;
  constexpr size_t kUsualLength = 256;
  std::string line = shell_word(command.program);
  line.reserve(kUsualLength);
  const auto add = [&](std::string_view word) { line.append(" ").append(shell_word(word)); };
  add(command.subcommand);
  for (const std::string& c : command.cases) line.append(" --case ").append(shell_word(c));
  for (const std::string& name : command.implementations)
    line.append(" --impl ").append(shell_word(name));
  for (const auto& [name, value] : command.flags) {
    add(name);
    if (value.is_variable) {
      line.append(" \"$").append(value.text).append("\"");
    } else {
      add(value.text);
    }
  }
  return line;
}

bool is_variable_name(std::string_view text) {
  constexpr std::string_view kLetters = "ABCDEFGHIJKLMNOPQRSTUVWXYZ_";
  return !text.empty() && text.find_first_not_of(kLetters) == std::string_view::npos;
}

}  // namespace attndiff
