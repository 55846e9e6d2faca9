#include "harness/needle/reply.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "cases/text.hpp"
#include "harness/needle/url.hpp"
#include "harness/worker/test_clock.hpp"

namespace attndiff {
namespace {

using Document = nlohmann::ordered_json;
using Kind = Reply::Kind;

constexpr int64_t kMostTokens = int64_t{1} << 24;
/// A stream may ignore a small limit, as long as it ends. Past the limit it is cut off: by its
/// pieces, which a proxy may make smaller than tokens, or by more bytes than its tokens could have.
constexpr int64_t kLeastTokensHeard = 256;
constexpr int64_t kMostPiecesInToken = 2;
constexpr int64_t kMostBytesInToken = 64;
/// Copying or printing a document recurses, so one that is nested without end is not kept.
constexpr int kDeepest = 32;

Document parse_document(std::string_view text) {
  const auto is_shallow = [](int depth, Document::parse_event_t, Document&) {
    return depth < kDeepest;
  };
  return Document::parse(text.begin(), text.end(), is_shallow, false);
}

const Document& member(const Document& object, const char* name) {
  static const Document null;
  const auto found = object.find(name);
  return found == object.end() ? null : *found;
}

std::string string_in(const Document& object, const char* name) {
  const Document& value = member(object, name);
  return value.is_string() ? value.get<std::string>() : "";
}

int64_t count_in(const Document& object, const char* name) {
  const Document& value = member(object, name);
  const int64_t count = value.is_number_integer() ? value.get<int64_t>() : 0;
  return count > 0 && count <= kMostTokens ? count : 0;
}

/// Servers put it in error.message, in error, in message or in detail.
std::string error_words(std::string_view body) {
  const Document document = parse_document(body);
  for (const std::string& words :
       {string_in(member(document, "error"), "message"), string_in(document, "error"),
        string_in(document, "message"), string_in(document, "detail")}) {
    if (!words.empty()) return words;
  }
  // Written out again, so that no escape can disguise a key.
  return document.is_discarded() ? std::string(body) : document.dump();
}

bool speaks_of_length(const std::string& words) {
  const std::string lower = lowercase(words);
  const auto has_any = [&](std::initializer_list<const char*> phrases) {
    return std::ranges::any_of(
        phrases, [&](const char* phrase) { return lower.find(phrase) != std::string::npos; });
  };
  // A wait can be too long as well, and an allocation too large. Neither ends the context.
  const bool is_too_much =
      has_any({"too long", "too large"}) &&
      has_any({"prompt", "input", "token", "context", "message", "sequence"}) &&
      !has_any({"took", "taking", "timeout", "timed out", "memory", "alloc"});
  return is_too_much ||
         has_any({"context length", "context size", "context window", "context_length",
                  "maximum model length", "max_model_len", "max_seq_len", "max_num_tokens",
                  "max_input_len", "maximum allowed length", "too many tokens"});
}

Reply no_answer(Kind kind, std::string cause, std::string detail = {}) {
  Reply reply;
  reply.kind = kind;
  reply.cause = std::move(cause);
  reply.detail = std::move(detail);
  return reply;
}

/// Of kind `answered` if the exchange itself went well.
Reply judge_exchange(const HttpResponse& response) {
  using enum HttpResponse::End;
  const long status = response.status;
  if (response.end == unreachable)
    return no_answer(Kind::failed, "no connection", response.problem);
  if (status < 300) {
    if (response.end == silent) return no_answer(Kind::hung, "no token", response.problem);
    if (response.end == broken)
      return no_answer(Kind::failed, "a dropped connection", response.problem);
    return {};
  }
  const std::string cause = "HTTP " + std::to_string(status);
  if (status < 400) {
    const UrlParts target = split_url(response.redirect).value_or(UrlParts{});
    return no_answer(
        Kind::rejected, cause,
        "redirects are not followed; this one leads to " + target.origin + target.path);
  }
  Reply reply = no_answer(Kind::rejected, cause, error_words(response.body));
  reply.retry_after = response.retry_after;
  if (status == 401 || status == 403) {
    reply.kind = Kind::denied;
  } else if (status == 413 || (status != 429 && speaks_of_length(reply.detail))) {
    reply.kind = Kind::too_long;
  } else if (status >= 500 || status == 408 || status == 409 || status == 429) {
    reply.kind = Kind::failed;
  }
  return reply;
}

/// Gathers a reply from server-sent events, or from one document.
class ReplyReader {
 public:
  explicit ReplyReader(int64_t token_limit)
      : most_tokens_(std::max(token_limit, kLeastTokensHeard)) {}

  /// Only a token is progress, and no comment that keeps the connection open.
  Heard hear(std::string_view bytes, double seconds) {
    const size_t before = reply_.text.size() + reply_.reasoning.size();
    for (size_t end = 0; (end = bytes.find('\n')) != std::string_view::npos;) {
      read_line(line_.append(bytes.substr(0, end)));
      line_.clear();
      bytes.remove_prefix(end + 1);
    }
    line_.append(bytes);
    const bool has_grown = reply_.text.size() + reply_.reasoning.size() > before;
    if (has_grown && before == 0) reply_.first_token_seconds = seconds;
    if (has_grown) reply_.last_token_seconds = seconds;
    if (!has_grown) return Heard::nothing_new;
    const bool is_too_much =
        pieces_ > kMostPiecesInToken * most_tokens_ ||
        std::ssize(reply_.text) + std::ssize(reply_.reasoning) > kMostBytesInToken * most_tokens_;
    return is_too_much ? Heard::too_much : Heard::progress;
  }

  Reply finish(const HttpResponse& response) {
    if (response.end == HttpResponse::End::cut_off && !is_done_) {
      reply_.kind = Kind::endless;
      reply_.cause = "a reply that ignores max_tokens";
      reply_.hit_limit = true;
      return reply_;
    }
    read_line(line_);
    Reply exchange = judge_exchange(response);
    // Once the last event has come, it does not matter how the connection ends.
    if (exchange.kind != Kind::answered && (response.status >= 300 || !is_done_)) {
      return reply_.kind == Kind::answered || response.status >= 300 ? exchange : reply_;
    }
    if (!is_stream_) read_document(response.body);
    if (reply_.kind != Kind::answered) return reply_;
    if (finish_reason_.empty())
      return no_answer(Kind::failed, "a reply that stops short", "it has no finish_reason");
    if (finish_reason_ == "abort" || finish_reason_ == "error" || finish_reason_ == "cancelled" ||
        finish_reason_ == "content_filter" || finish_reason_ == "timeout") {
      return no_answer(Kind::failed, "a reply that the server ended", finish_reason_);
    }
    if (!has_text_field_) return no_answer(Kind::failed, "a malformed reply", "it has no text");
    if (reply_.prompt_tokens == 0)
      return no_answer(Kind::uncounted, "a reply without usage.prompt_tokens");
    reply_.hit_limit = finish_reason_ == "length";
    if (!is_stream_) reply_.whole_seconds = scripted_seconds().value_or(response.seconds);
    return reply_;
  }

 private:
  void read_line(std::string_view line) {
    const bool is_error = line.starts_with("error:");
    if (!line.starts_with("data:") && !is_error) return;
    is_stream_ = true;
    const std::string_view data = trimmed(line.substr(line.find(':') + 1));
    if (is_error) {
      read_error(data);
    } else if (data == "[DONE]") {
      is_done_ = true;
    } else if (!data.empty()) {
      read_document(data);
    }
  }

  void read_error(std::string_view text) {
    const std::string words = error_words(text);
    reply_ = no_answer(speaks_of_length(words) ? Kind::too_long : Kind::failed,
                       "an error in the reply", words);
  }

  void read_document(std::string_view text) {
    if (reply_.kind != Kind::answered) return;
    const Document document = parse_document(text);
    if (!member(document, "error").is_null() || string_in(document, "object") == "error")
      return read_error(text);
    const Document& choices = member(document, "choices");
    const Document& usage = member(document, "usage");
    if (!choices.is_array() && !usage.is_object()) {
      reply_ = no_answer(Kind::failed, "a malformed reply", error_words(text));
      return;
    }
    if (choices.is_array() && !choices.empty()) read_choice(choices.front());
    if (!usage.is_object()) return;
    reply_.prompt_tokens = count_in(usage, "prompt_tokens");
    reply_.answer_tokens = count_in(usage, "completion_tokens");
    reply_.cached_tokens = count_in(member(usage, "prompt_tokens_details"), "cached_tokens");
    reply_.reasoning_tokens =
        count_in(member(usage, "completion_tokens_details"), "reasoning_tokens");
  }

  void read_choice(const Document& choice) {
    const Document& message = member(choice, choice.contains("delta") ? "delta" : "message");
    const Document& text =
        message.is_object() ? member(message, "content") : member(choice, "text");
    if (!text.is_null() && !text.is_string()) {
      reply_ = no_answer(Kind::failed, "a malformed reply", "its text is no string");
      return;
    }
    has_text_field_ = has_text_field_ || message.is_object() || text.is_string();
    const size_t before = reply_.text.size() + reply_.reasoning.size();
    if (text.is_string()) reply_.text += text.get_ref<const std::string&>();
    // vLLM has sent the same words under both names.
    const std::string reasoning = string_in(message, "reasoning_content");
    reply_.reasoning += reasoning.empty() ? string_in(message, "reasoning") : reasoning;
    pieces_ += reply_.text.size() + reply_.reasoning.size() > before ? 1 : 0;
    if (std::string reason = string_in(choice, "finish_reason"); !reason.empty())
      finish_reason_ = std::move(reason);
  }

  int64_t most_tokens_;
  int64_t pieces_ = 0;
  Reply reply_;
  std::string line_;
  std::string finish_reason_;
  bool is_stream_ = false;
  bool is_done_ = false;
  bool has_text_field_ = false;
};

}  // namespace

Reply fetch_reply(const HttpRequest& request, int64_t token_limit) {
  ReplyReader reader(token_limit);
  return reader.finish(http_exchange(request, [&](std::string_view bytes, double seconds) {
    return reader.hear(bytes, scripted_seconds().value_or(seconds));
  }));
}

Reply fetch_models(const HttpRequest& request, std::vector<std::string>& names) {
  const HttpResponse response =
      http_exchange(request, [](std::string_view, double) { return Heard::nothing_new; });
  Reply reply = judge_exchange(response);
  if (reply.kind != Kind::answered) return reply;
  const Document document = parse_document(response.body);
  for (const Document& model : member(document, "data")) {
    if (std::string name = string_in(model, "id"); !name.empty()) names.push_back(std::move(name));
  }
  return reply;
}

}  // namespace attndiff
