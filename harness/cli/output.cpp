#include "harness/cli/output.hpp"

#include <unistd.h>

#include <array>
#include <cerrno>
#include <fstream>
#include <iostream>
#include <system_error>

#include "cases/input_error.hpp"
#include "cases/text.hpp"
#include "reports/formats/formats.hpp"
#include "reports/store/whole_file.hpp"
#include "runtime/stop_signal.hpp"

namespace attndiff {
namespace {

/// Devices, pipes and /dev/stdout are written to, and so is a file in a folder that is not ours.
bool can_be_replaced(const std::filesystem::path& file) {
  namespace fs = std::filesystem;
  if (file.empty() || file == "/dev/stdout" || file == "/dev/stderr") return false;
  if (file.native().starts_with("/dev/fd/") || file.native().starts_with("/proc/")) return false;
  std::error_code error;
  if (!fs::exists(fs::symlink_status(file, error))) return true;
  return fs::is_regular_file(file, error) && access(file.c_str(), W_OK) == 0 &&
         access(fs::canonical(file).parent_path().c_str(), W_OK) == 0;
}

bool is_of_stored_run(const std::filesystem::path& file) {
  std::error_code error;
  const std::filesystem::path real = std::filesystem::canonical(file, error);
  const auto is_beside = [&](const char* own, const char* other) {
    return real.filename() == own && std::filesystem::exists(real.parent_path() / other, error);
  };
  return is_beside("results.jsonl", "run.json") || is_beside("run.json", "results.jsonl");
}

void write_in_blocks(const TextSource& text, const TextSink& out) {
  constexpr size_t kBlockBytes = 1 << 18;
  std::string block;
  text([&](std::string_view piece) {
    block += piece;
    if (block.size() < kBlockBytes) return;
    throw_if_interrupted();
    out(block);
    block.clear();
  });
  out(block);
}

}  // namespace

std::span<const ReportFormat> report_formats() {
  static constexpr std::array<ReportFormat, 4> kFormats = {
      {{"html", "report.html", html_report},
       {"markdown", "report.md", markdown_report},
       {"junit", "junit.xml", junit_report},
       {"csv", "results.csv", csv_report}}};
  return kFormats;
}

const ReportFormat& report_format(const std::string& name) {
  std::vector<std::string> names;
  for (const ReportFormat& format : report_formats()) {
    if (format.name == lowercase(name)) return format;
    names.emplace_back(format.name);
  }
  throw InputError(unknown_name("format", name, names));
}

void write_output(const std::filesystem::path& file, const TextSource& text) {
  if (is_of_stored_run(file))
    throw InputError(file.string(), "this is a part of a run's results; choose another --out");
  const TextSource in_blocks = [&](const TextSink& out) { write_in_blocks(text, out); };
  if (can_be_replaced(file)) {
    std::error_code error;
    const bool is_link = std::filesystem::is_symlink(file, error);
    return replace_whole_file(is_link ? std::filesystem::canonical(file) : file, in_blocks);
  }
  std::ofstream stream;
  if (!file.empty()) stream.open(file, std::ios::binary);
  std::ostream& out = file.empty() ? std::cout : stream;
  int code = 0;
  const auto note_failure = [&] {
    if (code == 0 && out.fail()) code = errno;
  };
  note_failure();
  in_blocks([&](std::string_view block) {
    out << block << std::flush;
    note_failure();
  });
  if (stream.is_open()) stream.close();
  note_failure();
  // A reader such as `head` may stop early, which is no error of ours.
  if (out.fail() && code != EPIPE) {
    throw std::system_error(code, std::generic_category(),
                            "cannot write " + (file.empty() ? "the output" : file.string()));
  }
}

}  // namespace attndiff
