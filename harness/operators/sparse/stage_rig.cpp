#include "harness/operators/sparse/stage_rig.hpp"

#include <algorithm>

#include "harness/worker/axis_scalars.hpp"
#include "runtime/parallel_for.hpp"

namespace attndiff {
namespace {

/// Past the sequences of any case, and those of filler.
constexpr int64_t kSparseAltered = 2 * kSparseFiller;

}  // namespace

void for_each_index(int64_t count, const std::function<void(int64_t)>& body) {
  const int64_t tasks = std::min<int64_t>(count, 256);
  parallel_for(tasks, [&](int64_t task) {
    for (int64_t i = count * task / tasks; i < count * (task + 1) / tasks; ++i) body(i);
  });
}

SparseQuery StageContents::query(int64_t token) const {
  SparseQuery source = problem.queries[token];
  if (contents.queries.source(source.sequence, source.index) != source.sequence)
    source.sequence += kSparseAltered;
  return source;
}

int64_t StageContents::key_source(int64_t sequence, int64_t last_token) const {
  return sequence + (contents.keys.source(sequence, last_token) != sequence ? kSparseAltered : 0);
}

int64_t StageContents::filler() const {
  return kSparseFiller + (contents.keys.filler == Alteration::Filler::other ? 1 : 0);
}

StageRig::StageRig(const SparseJob& job, Operator stage)
    : job_(job),
      call_(call_with_scalars(stage, job.axes, job.bench.arena)),
      inputs_(job.bench, call_) {}

CallShape StageRig::shape() const {
  const SparseProblem& problem = job_.own;
  return {.sequences = problem.sequences,
          .keys_of =
              [&problem](const RowId& row) {
                const int64_t position = problem.queries[problem.token_of(row)].position;
                return KeyRange{0, std::max<int64_t>(position + 1, 0)};
              },
          .has_filler = true,
          .has_shuffled_pages = job_.axes.layout == Layout::paged};
}

void StageRig::fill(const Contents& contents, void* /*stream*/) {
  holds_other_ = contents.is_other;
  inputs_.fill(contents);
}

HostInputs::Write StageRig::with_problem(Write write) const {
  return [this, write = std::move(write)](const Contents& contents, uint8_t* bytes) {
    write({held(), contents}, bytes);
  };
}

void StageRig::add_input(const char* name, Format format, const std::vector<int64_t>& shape,
                         Side side, Write write) {
  inputs_.add(name, format, shape, side, with_problem(std::move(write)));
}

void StageRig::add_per_token(
    const char* name, std::function<int64_t(const SparseProblem&, const SparseQuery&)> value) {
  add_input(name, Format::int32, {job_.own.tokens()}, Side::neither,
            [value = std::move(value)](const StageContents& held, uint8_t* bytes) {
              auto* values = reinterpret_cast<int32_t*>(bytes);
              for (const SparseQuery& query : held.problem.queries)
                *values++ = static_cast<int32_t>(value(held.problem, query));
            });
}

void StageRig::add_pages(const char* name, const PagePool& pool, int64_t record_bytes,
                         int64_t page_bytes, Write write) {
  const int64_t pages = pool.first_page() + pool.used_pages();
  Arena& arena = job_.bench.arena;
  const size_t buffer =
      arena.add({.name = name,
                 .bytes = static_cast<uint64_t>(pages * page_bytes),
                 .idle_bytes = static_cast<uint64_t>(pool.first_page() * page_bytes)});
  const std::array shape = {pages, pool.page_size(), record_bytes};
  const std::array strides = {page_bytes, record_bytes, int64_t{1}};
  call_.add_view(name, Format::bytes, ATTNDIFF_IN, shape, strides, {&arena, buffer});
  inputs_.add_buffer(buffer, Side::keys, with_problem(std::move(write)));
}

RowHashes StageRig::row_hashes(std::span<const uint64_t> of_tokens, RunReply* reply) const {
  RowHashes rows(held().sequences, 1);
  std::ranges::copy(of_tokens, rows.data());
  if (reply == nullptr) return rows;
  uint64_t all = 0;
  for (const uint64_t hash : of_tokens) all = hash_at(all, hash);
  reply->scan.hash = hash_at(reply->scan.hash, all);
  return rows;
}

}  // namespace attndiff
