#include "reports/store/result_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <utility>

#include "cases/input_error.hpp"
#include "cases/text.hpp"
#include "runtime/parallel_for.hpp"

namespace attndiff {
namespace {

constexpr size_t kBytesInBatch = 1 << 20;

struct ParsedLine {
  std::optional<ParsedResult> result;  // nothing for a blank line
  std::optional<std::string> damage;
};

}  // namespace

ResultFile::ResultFile(const std::filesystem::path& folder, const Extension* extension)
    : path_(folder / "results.jsonl"),
      extension_(extension),
      descriptor_(open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (struct stat facts{}; fstat(descriptor_, &facts) == 0 && S_ISREG(facts.st_mode)) return;
  if (descriptor_ >= 0) close(descriptor_);
  throw InputError(path_, "cannot read this file");
}

ResultFile::~ResultFile() {
  close(descriptor_);
}

size_t ResultFile::read_bytes(char* bytes, size_t size, int64_t offset) const {
  size_t done = 0;
  while (done < size) {
    const ssize_t count =
        pread(descriptor_, bytes + done, size - done, offset + static_cast<int64_t>(done));
    if (count == 0) break;
    if (count < 0 && errno != EINTR) throw InputError(path_, "cannot read this file");
    if (count > 0) done += count;
  }
  return done;
}

ReadMark ResultFile::scan_lines(
    ReadMark from, bool is_finished,
    const std::function<void(std::span<const std::string_view>)>& visit) const {
  std::string buffer(kBytesInBatch, '\0');
  std::vector<std::string_view> lines;
  size_t held = 0;  // of a line that the last batch ended in
  for (bool is_last = false; !is_last;) {
    if (held == buffer.size()) buffer.resize(2 * held);
    held +=
        read_bytes(&buffer[held], buffer.size() - held, from.bytes + static_cast<int64_t>(held));
    is_last = held < buffer.size();
    std::string_view rest(buffer.data(), held);
    lines.clear();
    for (size_t end = rest.find('\n'); end != std::string_view::npos; end = rest.find('\n')) {
      lines.push_back(rest.substr(0, end));
      rest.remove_prefix(end + 1);
    }
    if (is_last && is_finished && !rest.empty()) lines.push_back(std::exchange(rest, ""));
    visit(lines);
    from = {from.bytes + static_cast<int64_t>(held - rest.size()), from.lines + std::ssize(lines)};
    std::memmove(buffer.data(), rest.data(), rest.size());
    held = rest.size();
  }
  return from;
}

ReadMark ResultFile::scan(ReadMark from, bool is_finished, const ResultVisitor& visit) const {
  return scan_lines(from, is_finished, [&](std::span<const std::string_view> lines) {
    // Parsing is most of the time that a report takes, so lines are read side by side.
    std::vector<ParsedLine> parsed(lines.size());
    parallel_for(std::ssize(lines), [&](int64_t i) {
      try {
        if (!trimmed(lines[i]).empty()) parsed[i].result.emplace(lines[i], extension_).check_id();
      } catch (const InputError& error) {
        parsed[i].damage = error.what();
      }
    });
    for (size_t i = 0; i < lines.size(); ++i) {
      auto& [result, damage] = parsed[i];
      ++from.lines;
      if (damage) throw InputError(path_ + ":" + std::to_string(from.lines), *damage);
      if (result) visit(std::move(*result), {from.bytes, std::ssize(lines[i])});
      from.bytes += std::ssize(lines[i]) + 1;
    }
  });
}

ParsedResult ResultFile::read(LinePlace place, const Case& its_case) const {
  std::string line(place.length, '\0');
  line.resize(read_bytes(line.data(), line.size(), place.offset));
  try {
    return {line, extension_, &its_case};
  } catch (const InputError&) {
    throw_changed();
  }
}

void ResultFile::throw_changed() const {
  throw InputError(path_, "it was overwritten while it was being read");
}

}  // namespace attndiff
