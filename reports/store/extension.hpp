// How a command that tests something other than a kernel in a worker adds to its results, and to
// what is said of them. Its results and searches are ordinary ones, whose `details` only these
// hooks read.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "reports/store/json_document.hpp"
#include "reports/store/result_index.hpp"
#include "reports/store/run_record.hpp"

namespace attndiff {

/// A figure of some results: a table for Markdown, and a grid of cells for the page.
struct Figure {
  struct Column {
    const Result* result;
    std::string label;
  };
  struct Cell {
    std::string text;
    std::string tone{};  // good, warn, bad or untested, and then it opens a result
    std::string description{};
    const Result* result = nullptr;  // null for its column's
  };
  struct Row {
    std::string label;
    std::vector<Cell> cells{};  // one for each column
  };

  std::string title;
  std::vector<std::vector<std::string>> table{};  // its header first
  std::string alignment{};                        // an l or an r for each column of the table
  std::string corner{};                           // what the labels of the grid's columns are
  std::vector<Column> columns{};
  std::vector<Row> rows{};
  std::string note{};
};

/// A command that searches sets every hook but `place`. One that does not sets none that speaks of
/// a search or a baseline. Their texts are raw, and each format escapes them.
struct Extension {
  /// The `command` of its run.json. If it searches, also the key of the details in a line or a
  /// search; otherwise they are members of the line itself.
  std::string_view command;
  /// What it tests: "a server".
  std::string_view subject;
  /// What any search of it may miss, besides a band between two probes.
  std::string_view blind_spot;

  /// The readers are called last, and throw InputError for damage.
  nlohmann::ordered_json (*write_result)(const Result&);
  void (*read_result)(const JsonValue&, Result&);
  nlohmann::ordered_json (*write_search)(const SearchRecord&);
  void (*read_search)(const JsonValue&, SearchRecord&);

  /// The result of the baseline's `earlier` search that `after` is judged against, or null.
  const Result* (*counterpart)(const ResultIndex& baseline, const SearchRecord& earlier,
                               const Result& after, const FailurePolicy& policy);
  /// In words, if `after` takes more than `factor` times as long.
  std::optional<std::string> (*slowdown)(const Result& before, const Result& after, double factor);

  /// For the table of what ran where.
  Facts (*facts)(const ImplementationRecord&);
  /// More columns of CSV, with the same names for any result, even one without details.
  Facts (*columns)(const Result&);
  /// What a search that failed has found, a sentence each.
  std::vector<std::string> (*findings)(const SearchRecord&);
  /// Nothing if the results have nothing to show.
  std::optional<Figure> (*figure)(const std::vector<Result>&);
  /// Where a result lies in its run, as in "layer 17, step 0". The order of results then matters,
  /// and their lengths do not.
  std::string (*place)(const Result&) = nullptr;

  bool searches() const { return write_search != nullptr; }
};

}  // namespace attndiff
