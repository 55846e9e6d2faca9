// How a worker sends the sparse stages' outputs to the driver, in RunReply::values.
#pragma once

#include <array>
#include <bit>
#include <span>
#include <stdexcept>
#include <vector>

namespace attndiff {

struct SampledQuery {
  enum class Stage : int32_t { indexer, attention };

  Stage stage;
  int64_t token;
  /// The logits of its visible rows. Or each head's output, followed by its log-sum-exp if asked
  /// for.
  std::vector<float> values;
  /// The rows that attention was given. In a chain they are the implementation's own choice.
  std::vector<int32_t> list;

  void append_to(std::vector<float>& stream) const {
    const auto append = [&](auto number) {
      stream.push_back(std::bit_cast<float>(static_cast<int32_t>(number)));
    };
    append(stage);
    append(token);
    append(values.size());
    append(list.size());
    stream.insert(stream.end(), values.begin(), values.end());
    for (const int32_t row : list) append(row);
  }

  /// Takes one from the front of the stream.
  static SampledQuery take(std::span<const float>& stream) {
    const auto next = [&](size_t count) {
      if (count > stream.size()) throw std::runtime_error("a worker sent back a broken sample");
      const std::span<const float> taken = stream.first(count);
      stream = stream.subspan(count);
      return taken;
    };
    std::array<uint32_t, 4> header{};
    for (uint32_t& field : header) field = std::bit_cast<uint32_t>(next(1)[0]);
    const std::span<const float> numbers = next(header[2]);
    SampledQuery query{
        static_cast<Stage>(header[0]), header[1], {numbers.begin(), numbers.end()}, {}};
    for (const float row : next(header[3])) query.list.push_back(std::bit_cast<int32_t>(row));
    return query;
  }
};

}  // namespace attndiff
