#include "cases/activations/known_files.hpp"

#include <charconv>
#include <map>
#include <mutex>
#include <optional>

#include "cases/input_error.hpp"
#include "cases/paths.hpp"
#include "cases/text.hpp"

namespace attndiff {
namespace {

constexpr size_t kPinLength = 17;  // the sign and 16 digits

struct KnownFile {
  std::string path;
  std::optional<ActivationFacts> facts;  // once it has been read
  std::weak_ptr<const Activations> values;
};

struct KnownFiles {
  std::mutex mutex;
  std::map<int64_t, KnownFile> by_hash;
  std::shared_ptr<const Activations> last_read;

  const Activations& read(const std::string& path) {
    last_read.reset();
    last_read = std::make_shared<const Activations>(read_activations(path));
    return *last_read;
  }

  void load(int64_t hash) {
    KnownFile& known = by_hash.at(hash);
    last_read = known.values.lock();
    if (last_read == nullptr) read(known.path);
    if (last_read->facts.hash != hash) {
      throw InputError(known.path, "its contents have changed: their hash is " +
                                       hex64(last_read->facts.hash) + ", and the case's is " +
                                       hex64(hash) + "; restore the file, or run its suite anew");
    }
    known.facts = last_read->facts;
    known.values = last_read;
  }
};

KnownFiles& known_files() {
  static KnownFiles files;
  return files;
}

/// Negative unless all of the text is hexadecimal digits.
int64_t hexadecimal(std::string_view digits) {
  int64_t number = 0;
  const char* end = digits.data() + digits.size();
  const auto [rest, error] = std::from_chars(digits.data(), end, number, 16);
  return error == std::errc{} && rest == end ? number : -1;
}

std::string escaped_path(std::string_view path) {
  constexpr std::string_view kSeparators = " %,[]";
  std::string text;
  for (const char letter : path) {
    const auto code = static_cast<unsigned char>(letter);
    if (code < ' ' || kSeparators.find(letter) != std::string_view::npos) {
      text.append("%").append(hex64(code).substr(14));
    } else {
      text += letter;
    }
  }
  return text;
}

std::string unescaped_path(std::string_view text) {
  std::string path;
  for (size_t i = 0; i < text.size(); ++i) {
    const int64_t code =
        text[i] == '%' && i + 2 < text.size() ? hexadecimal(text.substr(i + 1, 2)) : -1;
    path += code > 0 ? static_cast<char>(code) : text[i];
    i += code > 0 ? 2 : 0;
  }
  return path;
}

/// A worker may start in another folder.
std::string full_path(const std::filesystem::path& folder, std::string_view path) {
  if (path.empty()) throw InputError("activations needs the path of a file or folder");
  return resolved(folder, std::string(path)).string();
}

}  // namespace

bool is_pinned(std::string_view text) {
  return text.size() > kPinLength && text[text.size() - kPinLength] == '@' &&
         hexadecimal(text.substr(text.size() - kPinLength + 1)) > 0;
}

int64_t name_activations(std::string_view text, const std::filesystem::path& folder) {
  KnownFiles& files = known_files();
  const std::lock_guard lock(files.mutex);
  if (is_pinned(text)) {
    const size_t sign = text.size() - kPinLength;
    const int64_t hash = hexadecimal(text.substr(sign + 1));
    if (!files.by_hash.contains(hash))
      files.by_hash[hash].path = full_path(folder, unescaped_path(text.substr(0, sign)));
    return hash;
  }
  const std::string path = full_path(folder, text);
  const ActivationFacts& facts = files.read(path).facts;
  // A path that has been read beats one that a stored result only named.
  if (KnownFile& known = files.by_hash[facts.hash]; !known.facts)
    known = {path, facts, files.last_read};
  return facts.hash;
}

std::string activations_text(int64_t hash) {
  KnownFiles& files = known_files();
  const std::lock_guard lock(files.mutex);
  return escaped_path(files.by_hash.at(hash).path) + "@" + hex64(hash);
}

ActivationFacts activation_facts(int64_t hash) {
  KnownFiles& files = known_files();
  const std::lock_guard lock(files.mutex);
  if (const std::optional<ActivationFacts>& facts = files.by_hash.at(hash).facts) return *facts;
  files.load(hash);
  return files.last_read->facts;
}

std::shared_ptr<const Activations> load_activations(int64_t hash) {
  KnownFiles& files = known_files();
  const std::lock_guard lock(files.mutex);
  files.load(hash);
  return files.last_read;
}

}  // namespace attndiff
