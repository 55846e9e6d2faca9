#include "harness/worker/call_recorder.hpp"

#include <algorithm>
#include <span>

namespace attndiff {
namespace {

/// A record is copied several times on its way to a file.
constexpr uint64_t kMostRecordedBytes = uint64_t{1} << 30;

/// Returns a place in each of the record's buffers.
std::vector<Call::Place> describe_call(Call& call, CallRecord& record) {
  const attndiff_call raw = call.unbound();
  record.op = raw.op;
  for (const attndiff_scalar& scalar : std::span(raw.scalars, raw.scalar_count))
    record.scalars.push_back(
        {scalar.name, scalar.type == ATTNDIFF_REAL, scalar.integer, scalar.real});

  std::vector<Call::Place> distinct;
  for (int64_t i = 0; i < raw.tensor_count; ++i) {
    const attndiff_tensor& tensor = raw.tensors[i];
    const Call::Place& place = call.places()[i];
    const auto known = std::ranges::find_if(distinct, [&](const Call::Place& other) {
      return other.arena == place.arena && other.buffer == place.buffer;
    });
    const auto index = static_cast<uint64_t>(known - distinct.begin());
    if (known == distinct.end()) {
      distinct.push_back(place);
      const Arena::Buffer& buffer = place.arena->planned(place.buffer);
      record.buffers.push_back({buffer.bytes, buffer.idle_bytes});
    }
    if ((tensor.access & (record.is_after ? ATTNDIFF_OUT : ATTNDIFF_IN)) != 0)
      record.buffers[index].is_held = true;
    record.tensors.push_back({tensor.name,
                              tensor.format,
                              tensor.access,
                              {tensor.shape, tensor.shape + tensor.rank},
                              {tensor.strides, tensor.strides + tensor.rank},
                              index,
                              place.byte_offset});
  }
  return distinct;
}

CallRecord with_call(CallRecord record, Call& call) {
  const std::vector<Call::Place> places = describe_call(call, record);
  uint64_t total = 0;
  for (const RecordedBuffer& buffer : record.buffers) total += buffer.bytes - buffer.idle_bytes;
  record.too_large = total > kMostRecordedBytes;
  for (size_t i = 0; i < places.size(); ++i) {
    RecordedBuffer& buffer = record.buffers[i];
    buffer.is_held = buffer.is_held && !record.too_large;
    if (!buffer.is_held) continue;
    buffer.contents_at = record.contents.size();
    const std::vector<uint8_t> bytes =
        places[i].arena->download(places[i].buffer, buffer.idle_bytes);
    record.contents.insert(record.contents.end(), bytes.begin(), bytes.end());
  }
  return record;
}

}  // namespace

void CallRecorder::arm(const char* label, const std::function<bool(const RowId&)>& is_fixed) {
  if (request_ == nullptr || std::ranges::count(request_->record, label) == 0) return;
  CallRecord& record = armed_.emplace();
  record.label = label;
  if (record.label == kJudgedCall || record.label == kOtherCall) return;
  std::ranges::copy_if(request_->rows, std::back_inserter(record.fixed_rows),
                       [&](const RowId& row) { return !is_fixed || is_fixed(row); });
}

void CallRecorder::before_run(Call& call) const {
  if (armed_) send(with_call(*armed_, call));
}

void CallRecorder::after_run(Call& call) {
  if (!armed_) return;
  armed_->is_after = true;
  send(with_call(*armed_, call));
  armed_.reset();
}

}  // namespace attndiff
