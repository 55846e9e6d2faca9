#include "harness/worker/attention_call.hpp"

#include <algorithm>

#include "harness/worker/run_failure.hpp"

namespace attndiff {
namespace {

uint64_t byte_count(const attndiff_tensor& tensor) {
  int64_t bytes = bytes_of(static_cast<Format>(tensor.format));
  for (int64_t i = 0; i < tensor.rank; ++i) bytes *= tensor.shape[i];
  return bytes;
}

}  // namespace

AttentionCall::AttentionCall(const Case& c, const Problem& problem, const MemoryLayout& layout)
    : problem_(problem), layout_(layout) {
  add_tensor("q", problem.dtype, ATTNDIFF_IN, layout.queries);
  add_tensor("k", problem.dtype, ATTNDIFF_IN, layout.keys);
  add_tensor("v", problem.dtype, ATTNDIFF_IN, layout.keys);
  add_tensor("out", problem.dtype, ATTNDIFF_OUT, layout.queries);
  if (!problem.sinks.empty())
    add_small_input("sinks", Format::fp32, {problem.heads}, problem.sinks.data());
  for (const IndexTensor& index : layout.indices) {
    add_small_input(index.name, Format::int32, index.shape, index.values.data());
  }

  scalars_.push_back({"scale", ATTNDIFF_REAL, 0, problem.scale});
  if (problem.mask.causal) add_integer("causal", 1);
  if (problem.mask.window > 0) add_integer("window", problem.mask.window);
  if (c.splits != kUnset) add_integer("splits", c.splits);
  if (static_cast<Layout>(c.layout) != Layout::dense) {
    add_integer("max_q_len", problem.longest().q);
    add_integer("max_kv_len", problem.longest().kv);
  }
}

void AttentionCall::add_tensor(const char* name, Format format, int32_t access,
                               const TensorLayout& layout) {
  attndiff_tensor tensor{
      name, nullptr, static_cast<int32_t>(format), access, std::ssize(layout.shape), {}, {}};
  std::ranges::copy(layout.shape, tensor.shape);
  std::ranges::copy(layout.strides, tensor.strides);
  tensors_.push_back(tensor);
  host_values_.push_back(nullptr);
}

void AttentionCall::add_small_input(const char* name, Format format,
                                    const std::vector<int64_t>& shape, const void* values) {
  attndiff_tensor tensor{
      name, nullptr, static_cast<int32_t>(format), ATTNDIFF_IN, std::ssize(shape), {}, {}};
  int64_t stride = 1;
  for (size_t i = shape.size(); i-- > 0; stride *= shape[i]) {
    tensor.shape[i] = shape[i];
    tensor.strides[i] = stride;
  }
  tensors_.push_back(tensor);
  host_values_.push_back(values);
}

void AttentionCall::add_integer(const char* name, int64_t value) {
  scalars_.push_back({name, ATTNDIFF_INTEGER, value, static_cast<double>(value)});
}

attndiff_call AttentionCall::view() const {
  return {.size = sizeof(attndiff_call),
          .op = "attention",
          .scalars = scalars_.data(),
          .scalar_count = std::ssize(scalars_),
          .tensors = tensors_.data(),
          .tensor_count = std::ssize(tensors_),
          .workspace = workspace_,
          .workspace_bytes = workspace_bytes_,
          .stream = nullptr};
}

void AttentionCall::materialise(const Device& device, Arena& arena, uint64_t workspace_bytes) {
  for (const attndiff_tensor& tensor : tensors_) arena.add(tensor.name, byte_count(tensor));
  arena.add("the workspace", workspace_bytes);
  const auto add_runs = [&](const TensorLayout& tensor) {
    return arena.add("a buffer of the harness", tensor.runs.size() * sizeof(TokenRun));
  };
  const size_t query_runs = add_runs(layout_.queries);
  const size_t key_runs = add_runs(layout_.keys);
  arena.commit();

  const auto upload = [&](size_t buffer, const void* values) {
    check_device(device.module->upload(arena.pointer(buffer), values, arena.bytes(buffer)));
  };
  for (size_t i = 0; i < tensors_.size(); ++i) {
    tensors_[i].data = arena.pointer(i);
    if (host_values_[i] != nullptr) upload(i, host_values_[i]);
  }
  workspace_ = workspace_bytes > 0 ? arena.pointer(workspace_buffer()) : nullptr;
  workspace_bytes_ = workspace_bytes;

  upload(query_runs, layout_.queries.runs.data());
  upload(key_runs, layout_.keys.runs.data());
  const auto fill = [&](size_t buffer, Role role, const TensorLayout& tensor, size_t runs) {
    check_device(device.module->fill_tensor(
        {problem_.inputs, role, problem_.dtype, arena.pointer(buffer), tensor.shape[1],
         tensor.strides[1], tensor.strides[2],
         reinterpret_cast<const TokenRun*>(arena.pointer(runs)), std::ssize(tensor.runs)}));
  };
  fill(kQ, Role::q, layout_.queries, query_runs);
  fill(kK, Role::k, layout_.keys, key_runs);
  fill(kV, Role::v, layout_.keys, key_runs);
}

}  // namespace attndiff
