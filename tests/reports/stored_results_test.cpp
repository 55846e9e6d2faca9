#include "reports/store/stored_results.hpp"

#include <unistd.h>

#include <fstream>

#include "tests/support/catch.hpp"

namespace attndiff {
namespace {

class ResultsFolder {
 public:
  ResultsFolder() { std::filesystem::create_directory(path); }
  ResultsFolder(const ResultsFolder&) = delete;
  ResultsFolder& operator=(const ResultsFolder&) = delete;
  ~ResultsFolder() { std::filesystem::remove_all(path); }

  void write(const std::string& text, std::ios::openmode mode = std::ios::app) const {
    std::ofstream(path / "results.jsonl", mode) << text;
  }

  const std::filesystem::path path =
      std::filesystem::temp_directory_path() / ("attndiff-results-" + std::to_string(getpid()));
};

std::string line_at_length(int64_t kv_len, const std::string& message = "") {
  Result result;
  result.axes.kv_len = kv_len;
  result.implementation = "mine";
  result.message = message;
  return result_line(result) + "\n";
}

TEST_CASE("each line is found again, however long it is and wherever a batch ends") {
  const ResultsFolder folder;
  const auto message_at = [](int64_t kv_len) {
    return std::string(kv_len == 7 ? 3'000'000 : 20'000 * kv_len, 'x');
  };
  for (int64_t kv_len = 1; kv_len <= 12; ++kv_len)
    folder.write(line_at_length(kv_len, message_at(kv_len)) + (kv_len == 3 ? "\r\n" : ""));
  StoredResults results;
  results.read_on(folder.path, nullptr, true);
  REQUIRE(results.size() == 12);
  results.for_each_whole([&](const Result& result, const StoredResult& brief) {
    CHECK(result.axes.kv_len == brief.row + 1);
    CHECK(result.message.size() == message_at(result.axes.kv_len).size());
  });
}

TEST_CASE("reading goes on from a line that was unfinished, and errors keep count of the lines") {
  const ResultsFolder folder;
  const std::string second = line_at_length(2);
  folder.write(line_at_length(1) + second.substr(0, 50));
  StoredResults results;
  results.read_on(folder.path, nullptr, false);
  CHECK(results.size() == 1);
  folder.write(second.substr(50));
  results.read_on(folder.path, nullptr, false);
  REQUIRE(results.size() == 2);
  CHECK(results[1].whole().axes.kv_len == 2);
  folder.write("[]\n");
  CHECK_THROWS_WITH(results.read_on(folder.path, nullptr, false),
                    (folder.path / "results.jsonl:3: 'case' is missing").string());
}

TEST_CASE("a file that is overwritten is not mistaken for the one that was read") {
  const ResultsFolder folder;
  folder.write(line_at_length(1));
  StoredResults results;
  results.read_on(folder.path, nullptr, true);
  for (const std::string& text : {line_at_length(2), std::string()}) {
    folder.write(text, std::ios::trunc);
    CHECK_THROWS_WITH(results[0].whole(), (folder.path / "results.jsonl").string() +
                                              ": it was overwritten while it was being read");
  }
}

}  // namespace
}  // namespace attndiff
