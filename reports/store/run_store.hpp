#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "reports/store/result.hpp"

namespace attndiff {

/// A run's folder, locked against other runs for as long as this lives. A write that fails throws
/// std::system_error, so a full disk is never a green run.
class RunStore {
 public:
  /// What to do with the results that the folder holds already.
  enum class Earlier { refuse, overwrite, keep };

  /// Throws InputError if the folder is in use, or holds results that are refused.
  RunStore(std::filesystem::path folder, Earlier earlier);
  RunStore(const RunStore&) = delete;
  RunStore& operator=(const RunStore&) = delete;
  ~RunStore();

  /// Throws InputError as the constructor would, but changes nothing.
  static void check_usable(const std::filesystem::path& folder, Earlier earlier);

  /// Makes attndiff-out/STEM-DATE-TIME, with a number added if that exists.
  static std::filesystem::path fresh_folder(std::string_view stem);

  const std::filesystem::path& folder() const { return folder_; }

  bool holds_results() const { return results_bytes_ > 0; }
  /// Cuts off the part of a line that a killed run may have left. A line that lacks only its
  /// newline, as an editor may save it, gets that.
  void end_last_line();

  /// The line is whole in results.jsonl when this returns, or not there at all.
  void append(const Result& result);
  /// The same, for a line without its newline, and for lines that have theirs.
  void append_line(std::string line);
  void append_lines(std::string_view lines);
  /// Readers see the old file or the new one, never a part.
  void replace_file(const std::string& name, std::string_view content) const;
  /// Adds what workers printed to workers.log, up to a limit.
  void log(std::string_view text);
  /// Network file systems report a failed write only here.
  void sync() const;

 private:
  std::filesystem::path folder_;
  int results_ = -1;
  int64_t results_bytes_ = 0;
  size_t log_bytes_ = 0;
};

}  // namespace attndiff
