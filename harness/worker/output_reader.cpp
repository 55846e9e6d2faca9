#include "harness/worker/output_reader.hpp"

#include <algorithm>

#include "harness/worker/arena.hpp"
#include "numeric/hash.hpp"
#include "oracles/telescope_oracle.hpp"
#include "runtime/parallel_for.hpp"

namespace attndiff {
namespace {

/// Fixed, so that sums come out the same with any number of threads.
constexpr int64_t kMostTasks = 256;
constexpr int64_t kLeastValuesInTask = 1 << 15;

uint32_t raw_bits(float value) {
  return bits_of(value);
}

template <typename T>
uint32_t raw_bits(T value) {
  return value.bits;
}

std::pair<int64_t, int64_t> logical_start(const TokenRun& run) {
  return {run.sequence, run.position};
}

}  // namespace

OutputReader::OutputReader(const Problem& problem, const TensorLayout& layout)
    : problem_(problem), layout_(layout) {
  std::ranges::copy_if(layout.runs, std::back_inserter(runs_),
                       [](const TokenRun& run) { return run.sequence < kFillerSequence; });
  std::ranges::sort(runs_, {}, logical_start);
}

template <typename T>
void OutputReader::scan_run(const T* output, const TokenRun& run, int64_t head,
                            const Method* screen_as, OutputScan& scan) const {
  constexpr uint32_t kPoisonBits = sizeof(T) == sizeof kPoison ? kPoison : kPoison * 0x10001U;
  const int32_t head_dim = problem_.inputs.head_dim;
  std::vector<float> actual(head_dim);
  std::vector<double> truth(head_dim);
  for (int64_t token = 0; token < run.count; ++token) {
    const RowId row{run.sequence, head, run.position + token};
    const T* elements =
        output + run.offset + head * layout_.strides[1] + token * layout_.strides[2];
    const uint64_t key = hash_of(0, row.sequence, row.head, row.query);
    uint64_t row_hash = 0;
    int32_t poisoned = 0;
    int32_t not_finite = 0;
    for (int32_t c = 0; c < head_dim; ++c) {
      const uint32_t bits = raw_bits(elements[c]);
      row_hash += hash_channel(key ^ (uint64_t{bits} << 32), c);
      actual[c] = to_float(elements[c]);
      poisoned += bits == kPoisonBits ? 1 : 0;
      not_finite += (bits_of(actual[c]) & 0x7F800000U) == 0x7F800000U ? 1 : 0;
    }
    scan.hash += hash_at(key, row_hash);
    if (poisoned > 0) scan.unwritten.add(row);
    if (not_finite > poisoned) scan.not_finite.add(row);
    if (screen_as != nullptr) {
      const RowStats stats = telescope_oracle(problem_, row, truth);
      scan.screened.add(row, actual, truth, row_budget(problem_, stats, *screen_as));
    }
  }
}

OutputScan OutputReader::scan(const std::byte* output, const Method* screen_as) const {
  const int64_t pieces = std::ssize(runs_) * problem_.heads;
  const int64_t tasks =
      std::clamp<int64_t>(problem_.row_count() * problem_.head_dim / kLeastValuesInTask, 1,
                          std::min(pieces, kMostTasks));
  std::vector<OutputScan> parts(tasks);
  with_element_type(problem_.dtype, [&]<typename T>(T) {
    parallel_for(tasks, [&](int64_t task) {
      OutputScan part;
      for (int64_t piece = pieces * task / tasks; piece < pieces * (task + 1) / tasks; ++piece) {
        scan_run(reinterpret_cast<const T*>(output), runs_[piece / problem_.heads],
                 piece % problem_.heads, screen_as, part);
      }
      parts[task] = part;
    });
  });
  OutputScan whole;
  for (const OutputScan& part : parts) {
    whole.hash += part.hash;
    whole.unwritten.merge(part.unwritten);
    whole.not_finite.merge(part.not_finite);
    whole.screened.merge(part.screened);
  }
  return whole;
}

void OutputReader::append_row(const std::byte* output, const RowId& row,
                              std::vector<float>& values) const {
  const TokenRun& run =
      *(std::ranges::upper_bound(runs_, std::pair(row.sequence, row.query), {}, logical_start) - 1);
  const int64_t offset =
      run.offset + row.head * layout_.strides[1] + (row.query - run.position) * layout_.strides[2];
  const size_t start = values.size();
  values.resize(start + problem_.head_dim);
  with_element_type(problem_.dtype, [&]<typename T>(T) {
    const T* elements = reinterpret_cast<const T*>(output) + offset;
    for (int64_t c = 0; c < problem_.head_dim; ++c) values[start + c] = to_float(elements[c]);
  });
}

}  // namespace attndiff
