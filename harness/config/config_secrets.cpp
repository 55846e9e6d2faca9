#include "harness/config/config_secrets.hpp"

#include "harness/config/secrets.hpp"
#include "harness/worker/process_facts.hpp"

namespace attndiff {
namespace {

constexpr std::string_view kHidden = "(hidden)";
/// Hiding every "1" would leave a message unreadable.
constexpr size_t kShortestSecret = 4;

}  // namespace

std::vector<std::string> secrets_of(const ImplementationConfig& config) {
  Options pairs = config.options;
  pairs.insert(pairs.end(), config.environment.begin(), config.environment.end());
  for (size_t i = 1; i < config.launcher.size(); ++i) {
    const std::string& word = config.launcher[i];
    const std::string& previous = config.launcher[i - 1];
    if (previous.starts_with('-') && previous.find('=') == std::string::npos)
      pairs.emplace_back(previous, word);
    for (size_t at = word.find('='); at != std::string::npos; at = word.find('=', at + 1))
      pairs.emplace_back(word.substr(0, at), word.substr(at + 1));
  }
  std::vector<std::string> secrets;
  for (const auto& [name, value] : pairs) {
    const bool has_login = value.find('@', value.find("://")) != std::string::npos;
    if (value.size() >= kShortestSecret && !is_switch(value) && (names_secret(name) || has_login))
      secrets.push_back(value);
  }
  return secrets;
}

Options storable_options(const ImplementationConfig& config) {
  Options options = config.options;
  for (auto& [name, value] : options) {
    if (names_secret(name) || !is_switch(value)) value = kHidden;
  }
  return options;
}

std::string unless_secret(const std::string& value, const ImplementationConfig& config) {
  for (const std::string& secret : secrets_of(config)) {
    if (value.find(secret) != std::string::npos) return std::string(kHidden);
  }
  return value;
}

std::string without_secrets(std::string_view text, const ImplementationConfig& config) {
  if (text.empty()) return {};
  Secrets secrets(kHidden);
  for (const std::string& secret : secrets_of(config)) secrets.add(secret);
  return secrets.hidden(text);
}

}  // namespace attndiff
