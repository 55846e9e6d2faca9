#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "cases/problem.hpp"

namespace attndiff {

/// The label of the call whose output is judged. An invariant's call has the invariant's name.
inline constexpr const char* kJudgedCall = "judged";
/// That of the same prepared call, made on other contents. It is also the name of its check.
inline constexpr const char* kOtherCall = "state";

struct RecordedScalar {
  std::string name;
  bool is_real = false;
  int64_t integer = 0;
  double real = 0;
};

/// As in attndiff_tensor, with a place in a buffer for its pointer.
struct RecordedTensor {
  std::string name;
  int32_t format = 0;
  int32_t access = 0;
  std::vector<int64_t> shape;
  std::vector<int64_t> strides;
  uint64_t buffer = 0;
  int64_t byte_offset = 0;
};

struct RecordedBuffer {
  uint64_t bytes = 0;
  uint64_t idle_bytes = 0;  // leading ones that nothing should touch, and that are left out
  bool is_held = false;     // the rest of it is in the record's contents
  uint64_t contents_at = 0;
};

/// One call just as the implementation got it. A worker sends one before the call, with the buffers
/// that are read, so that it outlives a crash; and one after, with those that are written.
struct CallRecord {
  std::string label;
  bool is_after = false;
  bool too_large = false;  // so it holds no buffer
  std::string op;
  std::vector<RecordedScalar> scalars;
  std::vector<RecordedTensor> tensors;
  std::vector<RecordedBuffer> buffers;
  std::vector<RowId> fixed_rows;  // of those asked for, the rows that an invariant holds fixed
  std::vector<char> contents;
};

}  // namespace attndiff
