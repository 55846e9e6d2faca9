#pragma once

#include <optional>

#include "harness/operators/reference.hpp"

namespace attndiff {

/// The GPU oracle's worker, as a GpuJudge needs it.
class OracleLink {
 public:
  virtual ~OracleLink() = default;

  /// Nothing if it failed, or lacks the memory. It has `more_seconds` beyond its usual limit.
  virtual std::optional<OracleReply> ask_patiently(const Message& request, double more_seconds) = 0;
  std::optional<OracleReply> ask(const Message& request) { return ask_patiently(request, 0); }
  /// Says so on standard error and in the run's log. Only the first fault counts.
  virtual void give_up(const std::string& fault) = 0;
  /// For a RunRequest.
  virtual const std::string& window() const = 0;
  /// True once for each name, so that a part of the oracle is tried before its first case.
  virtual bool is_untried(const std::string& part) = 0;
};

/// The truth of one call as the GPU oracle holds it, and Eigen's audit of that. Whatever gives
/// nothing or false here has either given the oracle up or found it short of memory.
class GpuJudge {
 public:
  virtual ~GpuJudge() = default;

  /// What to ask of an implementation's worker, whose pieces then go to take().
  RunRequest request_for(const Case& c) {
    bytes_taken_ = 0;
    return {.case_text = case_text(c),
            .problem_index = request_.problem_index,
            .rows = audited().rows(),
            .tiled_rows = request_.tiled_rows,
            .window = link_->window()};
  }

  void take(OutputPiece piece) {
    const int64_t bytes = std::ssize(piece.bytes) + piece.bytes_in_window;
    if (link_->ask(std::move(piece))) bytes_taken_ += bytes;
  }

  /// Judges those pieces. Eigen judges the audited rows too, and the worst rows if a failure hangs
  /// on them.
  virtual std::optional<Findings> judge(const Case& c, const RunReply& reply,
                                        const Method& method) = 0;

  virtual Reference& audited() = 0;

  /// By Eigen alone.
  virtual Findings judge_audited(const Case& c, const RunReply& reply, const Method& method) = 0;

  /// Compares the audited rows' truth, with no output.
  virtual bool audit(const Rounding& rounding) = 0;

 protected:
  GpuJudge(OracleLink& link, OracleRequest request) : link_(&link), request_(std::move(request)) {}

  OracleLink& oracle_link() const { return *link_; }
  /// What each request to the oracle starts from.
  OracleRequest& usual_request() { return request_; }
  const OracleRequest& usual_request() const { return request_; }
  /// Since request_for().
  int64_t bytes_taken() const { return bytes_taken_; }

 private:
  OracleLink* link_;
  OracleRequest request_;
  int64_t bytes_taken_ = 0;
};

}  // namespace attndiff
