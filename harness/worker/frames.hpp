#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

#include "harness/worker/messages.hpp"

namespace attndiff {

class ProtocolError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A marker, the protocol's version, the body's length, and the body in CBOR.
std::string encode_frame(const Message& message);

/// Turns a byte stream back into messages. Text before a frame is skipped, since a launcher or an
/// interpreter may print a banner before the worker takes over its output.
class FrameDecoder {
 public:
  void feed(std::string_view bytes) { pending_.append(bytes); }
  /// Nothing until a whole frame has arrived. Throws ProtocolError.
  std::optional<Message> next();

 private:
  std::string pending_;
};

}  // namespace attndiff
