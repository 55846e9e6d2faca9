#pragma once

#include <algorithm>
#include <array>
#include <functional>

#include "cases/sparse/page_pool.hpp"
#include "cases/sparse/sparse_problem.hpp"
#include "harness/worker/bench.hpp"

namespace attndiff {

/// What the stages of one request share. Each adds what it finds to the reply.
struct SparseRig {
  Bench& bench;
  const Case& placement;
  const SparseProblem& problem;
  const RunRequest& request;
  RunReply& reply;
  /// Set where the stage only gives this problem's contents to a call of the same shapes.
  PreparedCall* prepared = nullptr;

  /// Of the logits tensor, which is never empty.
  int64_t logit_columns() const { return std::max<int64_t>(problem.most_rows, 1); }
};

/// Calls `body(i)` for each i in [0, count), in parallel and in few enough tasks for small bodies.
void for_each_index(int64_t count, const std::function<void(int64_t)>& body);

/// Repeated, it is NaN as a scale of either kind, as bf16 and as an OCP code.
inline constexpr uint8_t kNanByte = 0xFF;

/// One stage's call. Its inputs are made only once the plug-in has accepted it.
class StageCall {
 public:
  using Fill = std::function<void(uint8_t* bytes)>;
  /// With `nan_filler`, slots that no query reads get kNanByte, and otherwise plausible keys.
  using FillPages = std::function<void(uint8_t* bytes, bool nan_filler)>;

  /// Runs the same stage alone, on another rig.
  using Again = std::function<void(const SparseRig&)>;

  StageCall(const SparseRig& rig, const char* op, Again again)
      : rig_(rig), op_(op), again_(std::move(again)), call_(op, planned_in()) {}

  Call& call() { return call_; }

  void add_input(const char* name, Format format, const std::vector<int64_t>& shape, Fill fill);
  /// The values must outlive the call.
  void add_floats(const char* name, const std::vector<int64_t>& shape,
                  std::span<const float> values);
  /// An int32 for each token.
  void add_per_token(const char* name, std::function<int64_t(const SparseQuery&)> value);
  /// [pages, page size, record bytes]. `fill` gets the first page in use.
  void add_pages(const char* name, const PagePool& pool, int64_t record_bytes, int64_t page_bytes,
                 const FillPages& fill);

  /// Runs the call, one with other contents, its reruns, and once more with NaN in unread slots.
  /// After each, `read` returns a hash of the output; it should report only on the first. Returns
  /// what the plug-in noted, and leaves the arena clear.
  PluginNotes run(const std::function<uint64_t(bool first)>& read);

  /// An output, valid until the next read of that `slot`.
  template <typename T>
  const T* output(size_t buffer, size_t slot = 0) {
    return reinterpret_cast<const T*>(rig_.bench.arena.on_host(buffer, copies_.at(slot)));
  }

 private:
  struct Input {
    size_t buffer;
    int64_t offset;
    int64_t bytes;
    Fill fill;
  };

  void fill_inputs(const std::vector<Input>& inputs) const;
  /// Buffers are numbered alike in both, since the shapes are the same.
  Arena& planned_in() { return rig_.prepared != nullptr ? never_committed_ : rig_.bench.arena; }
  /// Fills the inputs, runs the call and reports on it.
  Timing run_judged(PreparedCall& prepared) const;
  void run_other(PreparedCall& prepared) const;
  /// In a chain, a fault says which stage it is of.
  std::string at_this_stage(const std::string& fault) const;
  PluginNotes run_prepared(const std::function<uint64_t(bool first)>& read);

  const SparseRig& rig_;
  const char* op_;
  Again again_;
  Arena never_committed_{rig_.bench.device};
  Call call_;
  std::vector<Input> inputs_;
  std::vector<Input> pages_with_nan_;
  std::array<std::vector<uint8_t>, 2> copies_;
};

}  // namespace attndiff
