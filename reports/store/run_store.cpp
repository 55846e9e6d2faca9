#include "reports/store/run_store.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cerrno>
#include <cstring>
#include <ctime>
#include <fstream>
#include <system_error>

#include "cases/input_error.hpp"
#include "reports/store/json_document.hpp"
#include "reports/store/result_line.hpp"
#include "reports/store/whole_file.hpp"

namespace attndiff {
namespace {

namespace fs = std::filesystem;

constexpr const char* kResults = "results.jsonl";
constexpr const char* kLog = "workers.log";
constexpr std::array kOtherFiles = {"run.json", "bisect.json", "hunt.json", "retries.log", kLog};
/// They would describe results that are gone.
constexpr std::array kReports = {"report.html", "report.md", "junit.xml", "results.csv"};
constexpr size_t kMostLogBytes = size_t{64} << 20;

int64_t results_size(const fs::path& folder) {
  std::error_code error;
  const uintmax_t bytes = fs::file_size(folder / kResults, error);
  return error ? 0 : static_cast<int64_t>(bytes);
}

bool is_json(std::string_view text) try {
  return !JsonDocument(text).root().is_null();
} catch (const InputError&) {
  return false;
}

}  // namespace

void RunStore::check_usable(const fs::path& folder, Earlier earlier) {
  std::error_code error;
  if (fs::exists(folder, error) && !fs::is_directory(folder, error)) {
    throw InputError(folder.string(), "this is not a folder; choose another --out");
  }
  if (earlier == Earlier::refuse && results_size(folder) > 0) {
    throw InputError(folder.string(),
                     "it holds an earlier run's results; choose another --out, or add --overwrite. "
                     "`run`, `bisect` and `needle` also take --resume");
  }
}

RunStore::RunStore(fs::path folder, Earlier earlier) : folder_(std::move(folder)) {
  std::error_code error;
  fs::create_directories(folder_, error);
  if (error) throw InputError(folder_.string(), "cannot make this folder: " + error.message());
  results_ = open((folder_ / kResults).c_str(), O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
  if (results_ < 0)
    throw InputError(folder_.string(), std::string("cannot write here: ") + std::strerror(errno));
  try {
    // Some cluster file systems have no locks at all; only a lock that is taken stops the run.
    if (flock(results_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
      throw InputError(folder_.string(), "another run is writing to this folder");
    }
    check_usable(folder_, earlier);
    results_bytes_ = results_size(folder_);
    if (holds_results()) {
      if (earlier == Earlier::keep) return;
      for (const char* name : kReports) fs::remove(folder_ / name);
    }
    results_bytes_ = 0;
    if (ftruncate(results_, 0) != 0) throw_write_error(errno, folder_ / kResults);
    for (const char* name : kOtherFiles) fs::remove(folder_ / name);
  } catch (...) {
    close(results_);
    throw;
  }
}

RunStore::~RunStore() {
  close(results_);
}

fs::path RunStore::fresh_folder(std::string_view stem) {
  std::string name;
  for (const char letter : stem.substr(0, 60))
    name += std::isalnum(static_cast<unsigned char>(letter)) != 0 ? letter : '-';
  std::array<char, 32> stamp{};
  const std::time_t now = std::time(nullptr);
  std::strftime(stamp.data(), stamp.size(), "-%Y%m%d-%H%M%S", std::localtime(&now));
  const fs::path parent = "attndiff-out";
  std::error_code error;
  fs::create_directories(parent, error);
  for (int attempt = 1; !error; ++attempt) {
    fs::path folder =
        parent / (name + stamp.data() + (attempt > 1 ? "-" + std::to_string(attempt) : ""));
    if (fs::create_directory(folder, error)) return folder;
  }
  throw InputError(parent.string(),
                   "cannot make a folder here (" + error.message() + "); name one with --out");
}

void RunStore::end_last_line() {
  std::string tail;
  int64_t start = results_bytes_;
  for (char last = 0; start > 0; --start) {
    if (pread(results_, &last, 1, start - 1) != 1) throw_write_error(errno, folder_ / kResults);
    if (last == '\n') break;
    tail += last;
  }
  if (tail.empty()) return;
  std::ranges::reverse(tail);
  if (is_json(tail)) return append_lines("\n");
  if (ftruncate(results_, start) != 0) throw_write_error(errno, folder_ / kResults);
  results_bytes_ = start;
}

void RunStore::append(const Result& result) {
  append_line(result_line(result));
}

void RunStore::append_line(std::string line) {
  append_lines(line += '\n');
}

void RunStore::append_lines(std::string_view lines) {
  if (const int code = write_all(results_, lines); code != 0) {
    [[maybe_unused]] const int ignored = ftruncate(results_, results_bytes_);
    throw_write_error(code, folder_ / kResults);
  }
  results_bytes_ += std::ssize(lines);
}

void RunStore::replace_file(const std::string& name, std::string_view content) const {
  replace_whole_file(folder_ / name, content);
}

void RunStore::log(std::string_view text) {
  if (log_bytes_ > kMostLogBytes) return;
  log_bytes_ += text.size();
  std::ofstream(folder_ / kLog, std::ios::app)
      << text << (log_bytes_ > kMostLogBytes ? "\n[the log is full]\n" : "");
}

void RunStore::sync() const {
  if (fdatasync(results_) != 0 && errno != EINVAL) throw_write_error(errno, folder_ / kResults);
}

}  // namespace attndiff
