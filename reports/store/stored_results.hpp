// A Result takes some 2 KB, so a sweep's stay in their file. Some 120 bytes of each are held: what
// it takes to count, group and compare them.
#pragma once

#include <deque>
#include <limits>
#include <memory>
#include <unordered_set>

#include "cases/suite/case_list.hpp"
#include "reports/store/result_file.hpp"
#include "reports/store/result_kind.hpp"

namespace attndiff {

struct Axis;
struct ResultTable;

struct SharedKind : ResultKind {
  const ResultTable* table;
};

/// One result in brief. It lives as long as the StoredResults that it is of.
struct StoredResult {
  const SharedKind* kind;
  uint64_t id;  // of its case
  int64_t offset;
  uint32_t length;
  uint32_t row;
  // These are as in a Measurement, and mean something only if it has one.
  uint64_t output_hash = 0;
  double rel_l2 = 0;
  double budget_ratio = 0;
  double wall_seconds = 0;
  double device_seconds = 0;
  float cpu_seconds = 0;
  float lse_ratio = 0;
  uint32_t rows_checked = 0;
  uint32_t rows_total = 0;

  /// In place of a count of rows that only whole() has room for.
  static constexpr uint32_t kTooManyRows = std::numeric_limits<uint32_t>::max();

  const std::string& implementation() const { return kind->implementation; }
  Verdict verdict() const { return kind->verdict; }
  Case axes() const;
  /// From the file. Throws InputError if that has been overwritten.
  Result whole() const;
};

struct ResultTable {
  struct KindHash {
    size_t operator()(const ResultKind& kind) const { return kind.hash(); }
  };

  std::deque<StoredResult> rows;  // unlike a vector, it never needs twice its size
  CaseList cases;
  std::unordered_set<SharedKind, KindHash, std::equal_to<ResultKind>> kinds;
  std::shared_ptr<const ResultFile> file;
  ReadMark mark;
};

using StoredVisitor = std::function<void(Result&&, const StoredResult&)>;

/// The results of a run, in the order that they ran. Copies share them.
class StoredResults {
 public:
  /// Adds the lines of the folder's results.jsonl that it does not have yet, and shows each to
  /// `visit`. The arguments and errors are those of ResultFile.
  void read_on(const std::filesystem::path& folder, const Extension* extension, bool is_finished,
               const StoredVisitor& visit = {});

  /// For a line of this length that is to follow the others in the file. `id` is that of its case.
  const StoredResult& add(const Result& result, uint64_t id, int64_t line_length = 0);

  StoredResults of_implementation(const std::string& name) const;

  size_t size() const { return table_->rows.size(); }
  bool empty() const { return table_->rows.empty(); }
  const StoredResult& operator[](size_t row) const { return table_->rows[row]; }
  auto begin() const { return table_->rows.cbegin(); }
  auto end() const { return table_->rows.cend(); }
  /// Of the lines that it has, with their newlines.
  int64_t bytes() const { return table_->mark.bytes; }

  int64_t count_tested() const;
  /// The axes that have more than one value among these rows, in the table's order.
  std::vector<const Axis*> varying_axes(std::span<const uint32_t> rows) const;

  /// Reads them all again, in order.
  void for_each_whole(const std::function<void(const Result&, const StoredResult&)>& visit) const;

 private:
  const StoredResult& keep(const Result& result, uint64_t id, LinePlace place);
  const StoredResult& keep(StoredResult brief, ResultKind kind, const Case& c);

  std::shared_ptr<ResultTable> table_ = std::make_shared<ResultTable>();
};

/// Finds stored results by implementation and case. It has those that there were when it was made.
class ResultLookup {
 public:
  explicit ResultLookup(StoredResults results);

  /// The last, if there are several. Null if there is none.
  const StoredResult* find(std::string_view implementation, uint64_t id) const;
  /// How many results a later one of the same implementation and case follows.
  int64_t count_repeated() const;

 private:
  StoredResults results_;
  std::vector<std::pair<uint64_t, uint32_t>> rows_by_id_;
};

}  // namespace attndiff
