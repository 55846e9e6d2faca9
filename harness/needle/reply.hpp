// What an OpenAI-compatible server sent back, streamed or whole.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "harness/needle/http.hpp"

namespace attndiff {

struct Reply {
  enum class Kind {
    answered,
    too_long,   // for the server's context
    rejected,   // the request is at fault, so another try would not help
    denied,     // 401 or 403
    uncounted,  // it lacks the token counts
    failed,     // another try may help
    hung,
    endless  // it went far past its limit, and was cut off: it has its text, but no counts
  };

  Kind kind = Kind::answered;
  std::string cause;   // a few words of ours, such as "HTTP 503"
  std::string detail;  // the server's or libcurl's words
  double retry_after = 0;
  std::vector<std::string> retried;  // the cause of each earlier try's failure

  std::string text;
  std::string reasoning;  // where the server keeps it apart from the text
  bool hit_limit = false;
  int64_t prompt_tokens = 0;
  int64_t cached_tokens = 0;
  int64_t answer_tokens = 0;
  int64_t reasoning_tokens = 0;
  double first_token_seconds = 0;  // both are 0 unless it was streamed
  double last_token_seconds = 0;
  double whole_seconds = 0;  // 0 if it was streamed

  std::string problem() const { return detail.empty() ? cause : cause + ": " + detail; }
};

/// Sends the request and reads what comes. Every failure is a kind of reply.
Reply fetch_reply(const HttpRequest& request, int64_t token_limit);

/// The same for a list of models. `names` stays empty unless it is answered.
Reply fetch_models(const HttpRequest& request, std::vector<std::string>& names);

}  // namespace attndiff
