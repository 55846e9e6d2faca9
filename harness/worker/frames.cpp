#include "harness/worker/frames.hpp"

#include <concepts>
#include <cstring>
#include <nlohmann/json.hpp>

namespace attndiff {

using nlohmann::json;

/// Field by field, these would take longer to encode than a small case takes to run.
template <typename T>
concept SentAsBytes = std::is_trivially_copyable_v<T> &&
    (std::same_as<T, OutputScan> || std::same_as<T, ErrorTally>);

// NOLINTBEGIN(misc-use-anonymous-namespace): nlohmann finds these by their argument's namespace.
template <SentAsBytes T>
static void to_json(json& to, const T& value) {
  std::vector<uint8_t> bytes(sizeof value);
  std::memcpy(bytes.data(), &value, sizeof value);
  to = json::binary(std::move(bytes));
}

template <SentAsBytes T>
static void from_json(const json& from, T& value) {
  const json::binary_t& bytes = from.get_binary();
  if (bytes.size() != sizeof value) throw ProtocolError("a frame with a cut record arrived");
  std::memcpy(&value, bytes.data(), sizeof value);
}
// NOLINTEND(misc-use-anonymous-namespace)

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RowId, sequence, head, query, output)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(GpuFacts, problem, name, architecture, runtime, runtime_version,
                                   driver_version, wave_size, total_bytes, takes_one_process)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LoadRequest, library, options, allow_gpu)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LoadReply, problem, name, version, gpu, uploads_itself,
                                   libraries, variables, tracing, operators, architecture,
                                   rocm_backend, buffers)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Phase, in_implementation)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(WorkerCheck, name, fault, basis)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Timing, wall_seconds, cpu_seconds, device_seconds)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RecordedScalar, name, is_real, integer, real)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RecordedTensor, name, format, access, shape, strides, buffer,
                                   byte_offset)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RecordedBuffer, bytes, idle_bytes, is_held, contents_at)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ValueProbe, value, first, width, heads, positions)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(OracleLoad, on_gpu)
// Their long arrays follow the CBOR as raw bytes, each after its size.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RunRequest, case_text, problem_index, reruns, record, tiled_rows,
                                   rounding, reruns_must_agree, probe, window)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CallRecord, label, is_after, too_large, op, scalars, tensors,
                                   buffers, fixed_rows)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RunReply, status, message, path, splits, scan, rerun_equal,
                                   checks, guard_damage, guards_seen, timing, other, declined,
                                   kernels)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(OutputPiece, total_bytes, offset, bytes_in_window)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(OracleRequest, case_text, problem_index, tiled_rows, judges,
                                   rounding, splits, rows_after_screen)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(OracleReply, problem, out_of_memory, has_matrix_instructions,
                                   window, errors, screens_on_matrices, worst_output,
                                   worst_lse_output)

namespace {

constexpr uint32_t kProtocolVersion = 6;
constexpr std::string_view kMarker{"\0attndif", 8};

/// Follows the marker.
struct Header {
  uint32_t version;
  uint32_t type;  // the index in Message
  uint64_t body_bytes;
  uint64_t array_bytes;
};

template <typename T>
std::string_view bytes_of_array(const std::vector<T>& array) {
  return {reinterpret_cast<const char*>(array.data()), array.size() * sizeof(T)};
}

template <typename T>
void take_array(std::vector<T>& array, uint64_t count, std::string_view& bytes) {
  if (count > bytes.size() / sizeof(T)) throw ProtocolError("a frame with a cut array arrived");
  array.resize(count);
  if (count > 0)
    bytes.remove_prefix(bytes.copy(reinterpret_cast<char*>(array.data()), count * sizeof(T)));
}

/// Calls `use` with each of the message's long arrays.
template <typename Content, typename Use>
void with_arrays(Content& message, const Use& use) {
  if constexpr (requires { message.rows; }) use(message.rows);
  if constexpr (requires { message.values; }) use(message.values);
  if constexpr (requires { message.other_rows; }) use(message.other_rows);
  if constexpr (requires { message.other; }) {
    for (auto& other : message.other) {
      use(other.values);
      use(other.kept);
    }
  }
  if constexpr (requires { message.kept; }) use(message.kept);
  if constexpr (requires { message.contents; }) use(message.contents);
  if constexpr (requires { message.bytes; }) use(message.bytes);
  if constexpr (requires { message.truth; }) use(message.truth);
  if constexpr (requires { message.screened; }) use(message.screened);
}

template <size_t Index = 0>
Message decode(uint32_t type, const json& body, std::string_view array) {
  if constexpr (Index == std::variant_size_v<Message>) {
    throw ProtocolError("a frame of an unknown type arrived");
  } else {
    if (type != Index) return decode<Index + 1>(type, body, array);
    using Type = std::variant_alternative_t<Index, Message>;
    Type message;
    if constexpr (!std::is_empty_v<Type>) body.get_to(message);
    with_arrays(message, [&](auto& own) {
      std::vector<uint64_t> count;
      take_array(count, 1, array);
      take_array(own, count[0], array);
    });
    return message;
  }
}

}  // namespace

std::string encode_frame(const Message& message) {
  json body;
  std::string array;
  std::visit(
      [&]<typename Type>(const Type& content) {
        if constexpr (!std::is_empty_v<Type>) body = content;
        with_arrays(content, [&](const auto& own) {
          array.append(bytes_of_array(std::vector<uint64_t>{own.size()}))
              .append(bytes_of_array(own));
        });
      },
      message);
  const std::vector<uint8_t> cbor = json::to_cbor(body);
  const std::vector<Header> header = {
      {kProtocolVersion, static_cast<uint32_t>(message.index()), cbor.size(), array.size()}};
  std::string frame(kMarker);
  frame.append(bytes_of_array(header)).append(bytes_of_array(cbor)).append(array);
  return frame;
}

std::optional<Message> FrameDecoder::next() {
  const size_t marker = pending_.find(kMarker);
  if (marker == std::string::npos) {
    if (pending_.size() > kMarker.size()) pending_.erase(0, pending_.size() - kMarker.size());
    return std::nullopt;
  }
  std::string_view rest = std::string_view(pending_).substr(marker + kMarker.size());
  Header header{};
  if (rest.size() < sizeof header) return std::nullopt;
  std::memcpy(&header, rest.data(), sizeof header);
  if (header.version != kProtocolVersion) {
    throw ProtocolError("the other side speaks worker protocol " + std::to_string(header.version) +
                        ", and this side " + std::to_string(kProtocolVersion));
  }
  rest.remove_prefix(sizeof header);
  if (rest.size() < header.body_bytes || rest.size() - header.body_bytes < header.array_bytes)
    return std::nullopt;
  try {
    const json body = json::from_cbor(rest.substr(0, header.body_bytes));
    Message message = decode(header.type, body, rest.substr(header.body_bytes, header.array_bytes));
    pending_.erase(0, pending_.size() - rest.size() + header.body_bytes + header.array_bytes);
    return message;
  } catch (const json::exception& error) {
    throw ProtocolError(std::string("a damaged frame arrived: ") + error.what());
  }
}

}  // namespace attndiff
