#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace attndiff {

/// A call of attndiff, as data. It becomes text only where it is shown.
struct ShellCommand {
  struct Value {
    std::string text;
    /// `text` then names a shell variable, which stands in for a value that holds a secret.
    bool is_variable = false;
  };
  struct Flag {
    std::string name;  // with its dashes
    Value value;
  };

  std::string program{};
  std::string subcommand{};
  std::vector<std::string> cases{};
  std::vector<std::string> implementations{};
  std::vector<Flag> flags{};
  /// In place of all the above, a stored line that could not be taken apart.
  std::string verbatim{};

  void add(std::string flag, std::string value);
  /// Empty if it has no such flag.
  std::string value_of(std::string_view flag) const;
};

/// Capitals and underscores alone, which need no quoting.
bool is_variable_name(std::string_view text);

/// For a POSIX shell. Empty for a command that has no program.
std::string shell_line(const ShellCommand& command);

}  // namespace attndiff
