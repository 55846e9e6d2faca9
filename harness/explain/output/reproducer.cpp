#include "harness/explain/output/reproducer.hpp"
#include "harness/worker/check_info.hpp"

#include "harness/config/config_secrets.hpp"
#include "harness/explain/output/expected_rows.hpp"
#include "harness/explain/output/reproducer_scripts.hpp"
#include "reports/store/json.hpp"

namespace attndiff::explain {
namespace {

bool promises_zeros(const Recording& recording, const Implementation& implementation) {
  const Promises promises = implementation.promises_for(recording.axes);
  return std::ranges::all_of(recording.outputs, [&](const ExpectedRows& output) {
    return output.promise_to_zero == nullptr || promises.makes(output.promise_to_zero);
  });
}

/// attndiff calls an implementation at least this often for each case.
constexpr int64_t kCallsForCase = 4;

/// Formats that older safetensors libraries lack are stored as bytes.
std::string stored_dtype(Format format) {
  for (const auto& [known, name] : {std::pair{Format::fp32, "F32"},
                                    {Format::fp16, "F16"},
                                    {Format::bf16, "BF16"},
                                    {Format::int32, "I32"},
                                    {Format::int8, "I8"},
                                    {Format::boolean, "BOOL"}}) {
    if (format == known) return name;
  }
  return "U8";
}

/// The tensor's own shape if it fills the buffer in that order; otherwise the buffer is flat.
std::vector<int64_t> stored_shape(const RecordedTensor& tensor, int64_t elements) {
  int64_t count = 1;
  for (size_t i = tensor.shape.size(); i-- > 0; count *= tensor.shape[i]) {
    if (tensor.shape[i] != 1 && tensor.strides[i] != count) return {elements};
  }
  return count == elements ? tensor.shape : std::vector{elements};
}

/// A buffer takes the name of the first tensor in it.
Json store_buffers(const CallRecord& record, const std::string& prefix, SafetensorsWriter& file) {
  Json buffers = Json::array();
  for (uint64_t i = 0; i < record.buffers.size(); ++i) {
    const RecordedBuffer& buffer = record.buffers[i];
    const RecordedTensor& tensor = *std::ranges::find(record.tensors, i, &RecordedTensor::buffer);
    buffers.push_back({{"name", prefix + tensor.name},
                       {"bytes", buffer.bytes},
                       {"idle_bytes", buffer.idle_bytes}});
    if (!buffer.is_held) continue;
    const auto format = static_cast<Format>(tensor.format);
    const auto bytes =
        std::span(record.contents).subspan(buffer.contents_at, buffer.bytes - buffer.idle_bytes);
    const int64_t elements = std::ssize(bytes) / (is_ggml_block(format) ? 1 : bytes_of(format));
    file.add(prefix + tensor.name, stored_dtype(format), stored_shape(tensor, elements), bytes);
  }
  return buffers;
}

Json store_call(const CallRecord& record, const std::string& code_path, const std::string& prefix,
                SafetensorsWriter& file) {
  Json scalars = Json::object();
  for (const RecordedScalar& scalar : record.scalars)
    scalars[scalar.name] = scalar.is_real ? Json(scalar.real) : Json(scalar.integer);
  Json tensors = Json::object();
  for (const RecordedTensor& tensor : record.tensors) {
    tensors[tensor.name] = {{"buffer", tensor.buffer}, {"byte_offset", tensor.byte_offset},
                            {"format", tensor.format}, {"access", tensor.access},
                            {"shape", tensor.shape},   {"strides", tensor.strides}};
  }
  return {{"operator", record.op},
          {"code_path", code_path},
          {"scalars", scalars},
          {"tensors", tensors},
          {"buffers", store_buffers(record, prefix, file)}};
}

Json kernel_json(const Implementation& implementation, const Caller& caller) {
  Json options = Json::object();
  for (const auto& [name, value] : implementation.options())
    options[name] = unless_secret(value, implementation.config());
  return {{"kind", caller.kind},
          {"path", caller.path},
          {"version", implementation.loaded().version},
          {"on_gpu", implementation.on_gpu()},
          {"options", options}};
}

}  // namespace

std::vector<NamedFile> reproducer_files(const Recording& recording, const Explanation& explanation,
                                        const Implementation& implementation,
                                        const Settings& settings) {
  SafetensorsWriter file;
  const Caller caller = caller_of(implementation);
  const std::optional<Problem>& problem = recording.problem;
  const Recurrence& recurrence = explanation.recurrence;
  Json manifest = {
      {"case", case_text(recording.axes)},
      {"kernel", kernel_json(implementation, caller)},
      {"verdict", std::string(name_of(explanation.smallest.verdict))},
      {"message", without_secrets(explanation.smallest.message, implementation.config())},
      {"timeout_seconds", implementation.limits().for_first_call().count()},
      {"runs", recurrence.is_flaky ? (kCallsForCase + settings.repeat) * recurrence.attempts() : 2},
      {"reruns_must_agree", implementation.promises_for(recording.axes).makes(kRerunsPromise)},
      {"must_zero", !recording.earlier && promises_zeros(recording, implementation)},
      {"must_refuse", problem && problem->step && problem->step->kind == Step::Kind::refusal},
      {"call", store_call(recording.call, recording.code_path, "", file)}};
  if (recording.earlier) {
    manifest["call"]["has_earlier"] = true;
    store_buffers(*recording.earlier, "earlier.", file);
  }
  if (recording.twin) {
    manifest["twin"] = store_call(*recording.twin, recording.twin_code_path, "twin.", file);
    manifest["twin"]["promise"] = recording.twin->label;
  }
  if (recording.bad_output) store_buffers(*recording.bad_output, "bad.", file);
  store_expected_rows(recording, explanation, file);
  std::vector<NamedFile> files = caller.scripts;
  files.push_back(
      {"tensors.safetensors", file.file({{"format_version", std::to_string(kReproducerVersion)},
                                         {"manifest", dump(manifest, -1)}})});
  return files;
}

}  // namespace attndiff::explain
