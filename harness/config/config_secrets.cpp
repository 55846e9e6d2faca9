#include "harness/config/config_secrets.hpp"

#include <cstring>
#include <fstream>

#include "cases/text.hpp"
#include "harness/worker/process_facts.hpp"
#include "numeric/hash.hpp"

namespace attndiff {
namespace {

constexpr std::string_view kHidden = "(hidden)";
/// Hiding every "1" would leave a message unreadable.
constexpr size_t kShortestSecret = 4;

/// Values whose name suggests a secret, and URLs with a login.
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

uint64_t hash_bytes(uint64_t hash, std::string_view bytes) {
  for (size_t at = 0; at < bytes.size(); at += sizeof(uint64_t)) {
    uint64_t word = 0;
    std::memcpy(&word, bytes.data() + at, std::min(sizeof word, bytes.size() - at));
    hash = hash_at(hash, word);
  }
  return hash_at(hash, bytes.size());
}

uint64_t hash_file(uint64_t hash, const std::filesystem::path& path) {
  std::error_code error;
  if (!path.is_absolute() || !std::filesystem::is_regular_file(path, error)) return hash;
  std::ifstream file(path, std::ios::binary);
  std::string block(1 << 16, '\0');
  while (file.read(block.data(), std::ssize(block)).gcount() > 0)
    hash = hash_bytes(hash, std::string_view(block).substr(0, file.gcount()));
  return hash;
}

}  // namespace

Options storable_options(const ImplementationConfig& config) {
  Options options = config.options;
  for (auto& [name, value] : options) {
    if (names_secret(name) || !is_switch(value)) value = kHidden;
  }
  return options;
}

std::string without_secrets(std::string text, const ImplementationConfig& config) {
  if (text.empty()) return text;
  for (const std::string& secret : secrets_of(config))
    text = replaced(std::move(text), secret, kHidden);
  return text;
}

std::string fingerprint_of(const ImplementationConfig& config, bool on_gpu) {
  uint64_t hash = 0;
  const auto add = [&](const std::string& text) {
    const std::string shown = for_device(without_secrets(text, config), on_gpu);
    hash = hash_file(hash_bytes(hash, shown), shown);
  };
  add(config.path);
  if (config.is_python()) add(config.path.substr(0, config.path.rfind(':')));
  add(config.python);
  for (const std::string& word : config.launcher) add(word);
  for (const Options* pairs : {&config.options, &config.environment}) {
    for (const auto& [name, value] : *pairs) {
      add(name);
      add(value);
    }
  }
  return hex64(hash);
}

}  // namespace attndiff
