#pragma once

#include <functional>

#include "harness/worker/bench.hpp"
#include "harness/worker/contents.hpp"
#include "harness/worker/row_hashes.hpp"
#include "harness/worker/run_failure.hpp"

namespace attndiff {

/// What decides which invariants a call has.
struct CallShape {
  std::vector<SequenceLengths> sequences;
  /// The positions that a row may see. Empty where rows have no keys.
  std::function<KeyRange(const RowId&)> keys_of{};
  /// Some slots of its inputs hold nothing that a row may read.
  bool has_filler = false;
  bool filler_can_be_nan = true;
  bool has_shuffled_pages = false;
  /// It is causal, and has rows of padding that could as well be tokens.
  bool has_spare_window = false;
};

/// The buffers of one call of an operator, planned in the bench's arena. exercise() does the rest.
class Rig {
 public:
  Rig() = default;
  Rig(const Rig&) = delete;
  Rig& operator=(const Rig&) = delete;
  virtual ~Rig() = default;

  virtual Call& call() = 0;
  virtual CallShape shape() const = 0;

  /// Gives the inputs these contents, once the arena is committed. It may leave out what they hold
  /// already. An operator that takes the axis `mode` must write its large inputs on the stream.
  virtual void fill(const Contents& contents, void* stream) = 0;

  /// The next fill writes everything.
  virtual void forget_contents() = 0;

  /// Scans the last run's output, and adds that and the rows asked for to the reply.
  virtual RowHashes report(const RunRequest& request, const Method& method, RunReply& reply) = 0;

  /// Of the last run's output.
  virtual RowHashes hashes() = 0;

  /// Makes a run that is judged, and adds any check of the operator's own to the reply.
  virtual void watch(const std::function<void()>& run, RunReply& /*reply*/) { run(); }
};

/// One request for a normalised case, and the reply that its calls add to.
struct Job {
  Bench& bench;
  const Case& axes;
  const RunRequest& request;
  RunReply& reply;
};

}  // namespace attndiff
