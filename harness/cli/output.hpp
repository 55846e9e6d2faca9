#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>

#include "reports/gate/comparison.hpp"
#include "reports/store/whole_file.hpp"

namespace attndiff {

struct ReportFormat {
  std::string_view name;
  std::string_view file_name;
  void (*render)(const StoredRun&, const Comparison*, const TextSink&);
};

std::span<const ReportFormat> report_formats();
/// Throws InputError, with a suggestion, for an unknown name.
const ReportFormat& report_format(const std::string& name);

/// To standard output if `file` is empty. Throws std::system_error unless all of it was written,
/// and then leaves an earlier file as it was.
void write_output(const std::filesystem::path& file, const TextSource& text);

}  // namespace attndiff
