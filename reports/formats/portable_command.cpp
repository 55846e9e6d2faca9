#include "reports/formats/portable_command.hpp"

#include <algorithm>
#include <vector>

#include "cases/text.hpp"

namespace attndiff {
namespace {

/// The pieces between spaces, of a command that shell_word() quoted. Quotes are kept.
std::vector<std::string> quoted_words(const std::string& command) {
  std::vector<std::string> words(1);
  bool quoted = false;
  char previous = ' ';
  for (const char letter : command) {
    if (letter == '\'' && (quoted || previous != '\\')) quoted = !quoted;
    previous = letter;
    if (letter == ' ' && !quoted) {
      words.emplace_back();
    } else {
      words.back() += letter;
    }
  }
  return words;
}

std::string near_path(const std::filesystem::path& path, const std::filesystem::path& folder) {
  const std::filesystem::path relative = path.lexically_relative(folder);
  const int64_t steps_up = std::ranges::count(relative, "..");
  const bool passes_root = steps_up + 1 >= std::ranges::distance(folder);
  if (relative.empty() || steps_up > 1 || (steps_up > 0 && passes_root))
    return "./" + path.filename().string();
  return (steps_up > 0 ? "" : "./") + relative.string();
}

/// A path is a whole word, or follows a `=` as in a case's activations.
std::string with_near_paths(std::string word, const std::filesystem::path& folder) {
  const size_t quotes = word.starts_with('\'') ? 1 : 0;
  const auto replace = [&](size_t start, size_t end) {
    word.replace(start, end - start, near_path(word.substr(start, end - start), folder));
  };
  if (word.size() > 2 * quotes && word[quotes] == '/') {
    replace(quotes, word.size() - quotes);
    return word;
  }
  for (size_t at = word.find("=/"); at != std::string::npos; at = word.find("=/", at + 1))
    replace(at + 1, std::min(word.find(' ', at), word.size() - quotes));
  return word;
}

}  // namespace

std::string portable_command(const std::string& command, const std::filesystem::path& folder) {
  std::vector<std::string> words = quoted_words(command);
  if (words.size() < 2 || (words[1] != "run" && words[1] != "needle")) return command;
  words[0] = "attndiff";
  for (size_t i = 2; i < words.size(); ++i) {
    const std::string near = with_near_paths(words[i], folder);
    // An interpreter from elsewhere is the reader's own.
    const bool is_far_python =
        words[i - 1] == "--python" && near != words[i] && std::ranges::count(near, '/') == 1;
    words[i] = is_far_python ? "python3" : near;
  }
  return join(words, " ");
}

}  // namespace attndiff
