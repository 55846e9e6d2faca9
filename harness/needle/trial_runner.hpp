#pragma once

#include <optional>
#include <string>

#include "harness/needle/answer_limit.hpp"
#include "harness/needle/needle_record.hpp"
#include "harness/needle/ruler.hpp"
#include "harness/needle/server.hpp"
#include "reports/store/result.hpp"

namespace attndiff {

/// Why a prompt has no answer to score.
struct Mishap {
  std::string check;
  Verdict verdict;  // unsupported, inconclusive or hang; never wrong
  std::string message;
};

struct TrialOutcome {
  NeedleTrial trial;
  std::optional<Mishap> mishap;  // then `trial` is void
};

/// Puts one prompt at a time to the server, and to the reference if there is one. Anything here may
/// throw ServerLost.
class TrialRunner {
 public:
  TrialRunner(const NeedleOptions& options, Server& server, Server* reference);

  /// Learns how the server counts tokens, and warms both up. It comes first. Returns only a hang.
  std::optional<Mishap> calibrate();
  /// No prompt has fewer tokens.
  int64_t shortest() const { return ruler_.shortest_tokens; }

  /// `number` tells the trials at one length apart. In the control, any model may take more tokens.
  TrialOutcome run(int64_t aim, int64_t number, bool is_control);
  /// Takes up what a length tells of the server, be it a new one or a stored one.
  void learn(const Result& result);

  /// Whether it has had its first control, whose trials show what the model can be held to.
  bool knows_demands() const { return demands_.has_value(); }

  /// Whether the server still answers a short prompt, rightly or not.
  bool is_alive();

 private:
  /// One server's replies to the texts of a prompt.
  struct Reading {
    NeedleAnswer answer;
    std::optional<Reply> failure;
    int64_t cached_tokens = 0;
    bool reasons = false;
    bool lacked_room = false;
    bool came_whole = false;
  };

  void learn(const NeedleTrial& trial);
  /// `aim` stands in for the count of a reply that had to be cut off.
  Reading read(Server& server, const Prompt& prompt, int64_t aim, int64_t token_limit) const;
  Reading read_within_context(const Prompt& prompt, int64_t aim) const;
  void time_first_token(Server& server, int64_t filler, Reading& reading);
  Reply count_tokens(Server& server, int64_t filler);
  std::optional<Mishap> find_mishap(const Reading& reading, int64_t aim, int64_t filler);
  std::optional<NeedleAnswer> ask_reference(const Prompt& prompt, int64_t filler,
                                            const NeedleAnswer& tested);

  const NeedleOptions& options_;
  Server& server_;
  Server* reference_;
  Ruler ruler_;
  AnswerLimit limit_;
  std::optional<NeedleDemands> demands_;  // from the first control
  bool has_reasoned_ = false;             // in an answer that passed
  int64_t most_read_ = 0;                 // the longest prompt that the server was seen to count
  uint64_t counts_made_ = 0;
};

}  // namespace attndiff
