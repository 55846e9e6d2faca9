#pragma once

#include <array>

#include "cases/sparse/page_pool.hpp"
#include "cases/sparse/sparse_problem.hpp"
#include "harness/worker/host_inputs.hpp"
#include "harness/worker/rig.hpp"

namespace attndiff {

/// Calls `body(i)` for each i in [0, count), in parallel and in few enough tasks for small bodies.
void for_each_index(int64_t count, const std::function<void(int64_t)>& body);

/// A token's part of a tensor that has a row for each.
template <typename Values>
auto row_of(Values& values, int64_t token, int64_t width) {
  return std::span(values).subspan(token * width, width);
}

/// Of the logits tensor, which is never empty.
inline int64_t logit_columns(const SparseProblem& problem) {
  return std::max<int64_t>(problem.most_rows, 1);
}

/// Repeated, it is NaN as a scale of either kind, as bf16 and as an OCP code.
inline constexpr uint8_t kNanByte = 0xFF;

/// What the stages of one request share.
struct SparseJob : Job {
  SparseProblem own;
  SparseProblem other;
};

/// Whose values a stage's inputs hold.
struct StageContents {
  const SparseProblem& problem;
  const Contents& contents;

  /// The query that the token's values are generated from.
  SparseQuery query(int64_t token) const;
  /// The sequence that those of a row are, if it ends with that token.
  int64_t key_source(int64_t sequence, int64_t last_token) const;
  int64_t row_source(int64_t sequence, int64_t row) const {
    return key_source(sequence, (row + 1) * problem.ratio - 1);
  }
  /// The sequence that slots are filled from if no query reads them, unless they get kNanByte.
  int64_t filler() const;
  bool has_nan_filler() const { return contents.keys.filler == Alteration::Filler::nan; }
};

/// What the rigs of the three stages share. An output's row is a token, with all of its heads.
class StageRig : public Rig {
 public:
  Call& call() final { return call_; }
  CallShape shape() const override;
  void fill(const Contents& contents, void* stream) final;
  void forget_contents() final { inputs_.forget_contents(); }

 protected:
  using Side = HostInputs::Side;
  using Write = std::function<void(const StageContents&, uint8_t* bytes)>;

  StageRig(const SparseJob& job, Operator stage);

  const SparseJob& job() const { return job_; }
  bool holds_other() const { return holds_other_; }
  /// The one whose contents the inputs hold.
  const SparseProblem& held() const { return holds_other_ ? job_.other : job_.own; }

  void add_input(const char* name, Format format, const std::vector<int64_t>& shape, Side side,
                 Write write);

  /// An int32 for each token.
  void add_per_token(const char* name,
                     std::function<int64_t(const SparseProblem&, const SparseQuery&)> value);

  /// [pages, page size, record bytes]. `write` gets the first page in use.
  void add_pages(const char* name, const PagePool& pool, int64_t record_bytes, int64_t page_bytes,
                 Write write);

  /// An output, valid until the next read of that `slot`.
  template <typename T>
  const T* output(size_t buffer, size_t slot = 0) {
    return reinterpret_cast<const T*>(job_.bench.arena.on_host(buffer, copies_.at(slot)));
  }

  /// From one hash for each token. With a reply, they also go into the hash of its output.
  RowHashes row_hashes(std::span<const uint64_t> of_tokens, RunReply* reply) const;

 private:
  HostInputs::Write with_problem(Write write) const;

  const SparseJob& job_;
  Call call_;
  HostInputs inputs_;
  bool holds_other_ = false;
  std::array<std::vector<uint8_t>, 2> copies_;
};

}  // namespace attndiff
