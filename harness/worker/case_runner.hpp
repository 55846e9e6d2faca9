#pragma once

#include <functional>
#include <memory>

#include "harness/worker/arena.hpp"
#include "harness/worker/messages.hpp"
#include "harness/worker/plugin.hpp"

namespace attndiff {

class AttentionCall;

/// Runs cases on one plug-in: twice each, with the output and workspace poisoned before each call.
class CaseRunner {
 public:
  CaseRunner(const Plugin& plugin, const Device& device, Rounding rounding,
             std::function<void(Phase)> announce)
      : plugin_(plugin),
        device_(device),
        rounding_(rounding),
        announce_(std::move(announce)),
        arena_(device) {}

  RunReply run(const RunRequest& request);

 private:
  void run_or_throw(const RunRequest& request, RunReply& reply);
  Timing call_once(Plugin::Plan& plan, const AttentionCall& call);
  /// The output in host memory: the buffer itself, or `copy`.
  const std::byte* fetch(size_t buffer, std::unique_ptr<std::byte[]>& copy) const;

  const Plugin& plugin_;
  Device device_;
  Rounding rounding_;
  std::function<void(Phase)> announce_;
  Arena arena_;
};

}  // namespace attndiff
