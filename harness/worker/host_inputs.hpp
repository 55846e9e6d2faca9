#pragma once

#include <optional>

#include "harness/worker/bench.hpp"
#include "harness/worker/contents.hpp"

namespace attndiff {

/// The inputs of a call that are made on the host and then uploaded.
class HostInputs {
 public:
  /// Which alteration an input must follow. The keys' takes in filler and the order of pages.
  enum class Side { neither, queries, keys };
  using Write = std::function<void(const Contents&, uint8_t* bytes)>;

  HostInputs(Bench& bench, Call& call) : bench_(bench), call_(call) {}

  /// A contiguous tensor. Inputs are written in the order that they were added.
  void add(const char* name, Format format, const std::vector<int64_t>& shape, Side side,
           Write write);

  /// A buffer that is planned in the bench's arena. `write` starts after its idle bytes.
  void add_buffer(size_t buffer, Side side, Write write) {
    inputs_.push_back({buffer, side, std::move(write)});
  }

  /// Rewrites those that differ from the last contents.
  void fill(const Contents& contents);

  void forget_contents() { held_.reset(); }

 private:
  struct Input {
    size_t buffer;
    Side side;
    Write write;
  };

  bool is_stale(Side side, const Contents& contents) const;

  Bench& bench_;
  Call& call_;
  std::vector<Input> inputs_;
  std::optional<Contents> held_;
};

}  // namespace attndiff
