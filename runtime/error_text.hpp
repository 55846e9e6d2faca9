#pragma once

#include <new>
#include <string>

#include "runtime/hip_error.hpp"

namespace attndiff {

/// Turns exceptions into text, at the edge of a library that has its own C++ runtime.
class ErrorText {
 public:
  /// Null if `body` returns. Otherwise the text lasts until the next call.
  template <typename Body>
  const char* operator()(Body body) {
    // A plug-in may share our runtime, and HIP 7 keeps an error until it is read. One that the
    // plug-in has ignored or dealt with would be blamed on our next launch.
    static_cast<void>(hipGetLastError());
    try {
      body();
      return nullptr;
    } catch (const std::exception& error) {
      const auto* from_hip = dynamic_cast<const HipError*>(&error);
      out_of_memory_ = from_hip != nullptr ? from_hip->code == hipErrorOutOfMemory
                                           : dynamic_cast<const std::bad_alloc*>(&error) != nullptr;
      text_ = error.what();
      return text_.c_str();
    }
  }

  bool was_out_of_memory() const { return out_of_memory_; }

 private:
  std::string text_;
  bool out_of_memory_ = false;
};

}  // namespace attndiff
