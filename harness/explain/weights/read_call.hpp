#pragma once

#include "harness/explain/prober.hpp"
#include "harness/explain/weights/row_reading.hpp"

namespace attndiff::explain {

/// Some rows of one wrong call, with their weights. Its parts refer to each other.
class ReadCall {
 public:
  explicit ReadCall(Sample sample) : sample_(std::move(sample)), scorer_(sample_.problem) {}
  ReadCall(const ReadCall&) = delete;
  ReadCall& operator=(const ReadCall&) = delete;
  ~ReadCall() = default;

  /// Chooses the rows, and returns whether a wrong one could be read.
  bool read(Prober& prober);

  const Sample& sample() const { return sample_; }
  /// The wrong ones come first, and the worst of them first of all.
  const std::vector<RowReading>& rows() const { return rows_; }
  size_t wrong_rows() const;
  /// The channels after so many are zero in every row that was read.
  int64_t channels() const { return channels_; }
  int64_t calls() const { return calls_; }
  /// Each row is fitted when it is first asked for.
  const std::optional<RowModel>& fit(size_t row) const;

 private:
  Sample sample_;
  Scorer scorer_;
  std::vector<RowReading> rows_;
  int64_t channels_ = 0;
  int64_t calls_ = 0;
  mutable std::map<size_t, std::optional<RowModel>> fits_;
};

/// A wrong call of the sample's case, on the inputs whose weights are easiest to read. Null if
/// there is none, or if its weights cannot be read.
std::unique_ptr<ReadCall> read_call(const Sample& wrong, Prober& prober);

using ReadCalls = std::vector<std::unique_ptr<ReadCall>>;

}  // namespace attndiff::explain
