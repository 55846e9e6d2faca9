#pragma once

#include <filesystem>
#include <functional>
#include <span>
#include <string>

#include "reports/store/result_line.hpp"

namespace attndiff {

/// Where a line lies in its file, without its newline.
struct LinePlace {
  int64_t offset = 0;
  int64_t length = 0;
};

/// How much of a file has been read.
struct ReadMark {
  int64_t bytes = 0;
  int64_t lines = 0;
};

using ResultVisitor = std::function<void(ParsedResult&&, LinePlace)>;

/// A results.jsonl that is open for reading. Any thread may read. All errors are InputErrors.
class ResultFile {
 public:
  /// `extension` is that of the run, or null.
  ResultFile(const std::filesystem::path& folder, const Extension* extension);
  ResultFile(const ResultFile&) = delete;
  ResultFile& operator=(const ResultFile&) = delete;
  ~ResultFile();

  /// A line is written with its newline, so unless the run `is_finished`, one without it was cut
  /// short, and is left out. An error names the line that is damaged.
  ReadMark scan(ReadMark from, bool is_finished, const ResultVisitor& visit) const;

  /// The same without parsing, some hundreds of lines at a time. Blank lines are among them.
  ReadMark scan_lines(ReadMark from, bool is_finished,
                      const std::function<void(std::span<const std::string_view>)>& visit) const;

  /// A line that scan() has given.
  ParsedResult read(LinePlace place, const Case& its_case) const;
  [[noreturn]] void throw_changed() const;

 private:
  /// Fewer than `size` bytes only at the end of the file.
  size_t read_bytes(char* bytes, size_t size, int64_t offset) const;

  std::string path_;
  const Extension* extension_;
  int descriptor_;
};

}  // namespace attndiff
