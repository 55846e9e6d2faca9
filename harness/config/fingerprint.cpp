#include "harness/config/fingerprint.hpp"

#include <algorithm>
#include <cstring>
#include <fstream>

#include "cases/text.hpp"
#include "harness/config/config_secrets.hpp"
#include "numeric/hash.hpp"

namespace attndiff {
namespace {

/// Hashed in place of a secret. Stored runs resume only while this stays as it is.
constexpr std::string_view kSecretInHash = "(hidden)";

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

std::string fingerprint_of(const ImplementationConfig& config, bool on_gpu) {
  const std::vector<std::string> secrets = secrets_of(config);
  uint64_t hash = 0;
  const auto add = [&](std::string text) {
    for (const std::string& secret : secrets)
      text = replaced(std::move(text), secret, kSecretInHash);
    const std::string shown = for_device(std::move(text), on_gpu);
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
