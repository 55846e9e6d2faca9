#pragma once

#include <functional>
#include <optional>

#include "harness/worker/call.hpp"
#include "harness/worker/messages.hpp"

namespace attndiff {

/// Sends the driver those calls that its request asks to have recorded.
class CallRecorder {
 public:
  std::function<void(CallRecord)> send;

  /// The request must outlive the case.
  void begin_case(const RunRequest& request) {
    request_ = &request;
    armed_.reset();
  }

  /// Labels the next run. `is_fixed` says which rows an invariant holds fixed; all, if it is empty.
  void arm(const char* label, const std::function<bool(const RowId&)>& is_fixed = {});

  void before_run(Call& call) const;
  void after_run(Call& call);

 private:
  const RunRequest* request_ = nullptr;
  std::optional<CallRecord> armed_;
};

}  // namespace attndiff
