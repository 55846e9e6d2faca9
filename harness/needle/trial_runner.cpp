#include "harness/needle/trial_runner.hpp"

#include <algorithm>

#include "cases/text.hpp"
#include "harness/needle/checks.hpp"
#include "harness/needle/needle_extension.hpp"
#include "harness/needle/scoring.hpp"
#include "numeric/hash.hpp"

namespace attndiff {
namespace {

constexpr int64_t kFirstChatLimit = 256;
constexpr int64_t kFirstCompletionLimit = 24;
constexpr int64_t kMostCacheHits = 3;
constexpr size_t kLongestStoredText = 240;
/// No tokenizer counts two prompts of one size this differently.
constexpr double kLeastShareRead = 0.9;

Mishap mishap_of(const Reply& reply) {
  if (reply.kind == Reply::Kind::too_long)
    return {needle_check::kContext, Verdict::unsupported,
            "the server refused it: " + reply.problem()};
  const std::string tries = reply.retried.empty()
                                ? ""
                                : " (tried " + counted(std::ssize(reply.retried) + 1, "time") + ")";
  return {needle_check::kServer,
          reply.kind == Reply::Kind::hung ? Verdict::hang : Verdict::inconclusive,
          reply.problem() + tries};
}

Mishap truncated(int64_t tokens) {
  return {needle_check::kContext, Verdict::unsupported,
          "the server truncated the prompt to " + counted(tokens, "token")};
}

}  // namespace

TrialRunner::TrialRunner(const NeedleOptions& options, Server& server, Server* reference)
    : options_(options),
      server_(server),
      reference_(reference),
      limit_(options.form == Form::chat ? kFirstChatLimit : kFirstCompletionLimit,
             options.most_answer_tokens) {}

Reply TrialRunner::count_tokens(Server& server, int64_t filler) {
  // No trial has a length of 0, so none shares this prompt's start.
  const uint64_t key = hash_of(options_.seed, 0, counts_made_++);
  return server.ask(make_prompt(key, filler, options_.depths, options_.form).texts.front(), 1);
}

std::optional<Mishap> TrialRunner::calibrate() {
  const auto lost = [](const Server& server, const Reply& reply) {
    return ServerLost(server.name() +
                      " did not answer a short prompt: " + mishap_of(reply).message);
  };
  // The last request is as long as the control, and the one before it makes sure of that.
  for (int step = 0; step < 3; ++step) {
    const int64_t filler =
        step == 2 ? ruler_.filler_for(options_.control) : kLeastFiller * (step + 1);
    const Reply reply = count_tokens(server_, filler);
    if (reply.kind == Reply::Kind::hung) return mishap_of(reply);
    if (reply.kind != Reply::Kind::answered) throw lost(server_, reply);
    if (step == 0) ruler_.shortest_tokens = reply.prompt_tokens;
    if (step == 1 && reply.prompt_tokens <= shortest())
      throw ServerLost("the server's count of tokens does not grow with the prompt");
    ruler_.learn(filler, reply.prompt_tokens);
  }
  if (reference_ != nullptr) {
    const Reply reply = count_tokens(*reference_, kLeastFiller);
    if (reply.kind != Reply::Kind::answered) throw lost(*reference_, reply);
  }
  return std::nullopt;
}

bool TrialRunner::is_alive() {
  return count_tokens(server_, kLeastFiller).kind == Reply::Kind::answered;
}

void TrialRunner::learn(const Result& result) {
  const std::vector<NeedleTrial>& trials = probe_of(result).trials;
  if (!demands_ && !trials.empty()) demands_ = trials.front().answer.demands;
  for (const NeedleTrial& trial : trials) learn(trial);
  if (result.verdict == Verdict::wrong) limit_.learn_from_wrong_length(probe_of(result));
}

void TrialRunner::learn(const NeedleTrial& trial) {
  const NeedleAnswer& answer = trial.answer;
  limit_.learn(answer);
  most_read_ = std::max(most_read_, answer.prompt_tokens);
  if (answer.passed()) ruler_.learn(trial.filler, answer.prompt_tokens);
}

TrialRunner::Reading TrialRunner::read(Server& server, const Prompt& prompt, int64_t aim,
                                       int64_t token_limit) const {
  Reading reading;
  NeedleAnswer& answer = reading.answer;
  answer.token_limit = token_limit;
  std::vector<std::string> said;
  bool is_endless = false;
  int64_t timed_tokens = 0;
  double timed_seconds = 0;
  for (const std::string& text : prompt.texts) {
    Reply reply = server.ask(text, token_limit);
    if (reply.kind == Reply::Kind::endless) {
      is_endless = true;
      reply.prompt_tokens = aim;
      reply.answer_tokens = token_limit;
      reply.last_token_seconds = 0;
    } else if (reply.kind != Reply::Kind::answered) {
      reading.failure = reply;
      return reading;
    }
    if (said.empty()) {
      answer.prompt_tokens = reply.prompt_tokens;
      reading.came_whole = reply.whole_seconds > 0;
      // A second try may find the first one's work in the cache.
      if (reply.retried.empty()) reading.cached_tokens = reply.cached_tokens;
      if (reply.retried.empty() && reply.cached_tokens <= shortest())
        answer.first_token_seconds = reply.first_token_seconds;
    }
    const std::string& visible = said.emplace_back(visible_answer(reply.text));
    answer.answer_tokens = std::max(answer.answer_tokens, reply.answer_tokens);
    answer.hit_limit = answer.hit_limit || reply.hit_limit;
    answer.repeats = answer.repeats || ends_in_loop(reply.reasoning + reply.text, reply.hit_limit);
    answer.retried.insert(answer.retried.end(), reply.retried.begin(), reply.retried.end());
    reading.reasons = reading.reasons || !reply.reasoning.empty() || reply.reasoning_tokens > 0 ||
                      visible != trimmed(reply.text) || (reply.hit_limit && reply.text.empty());
    reading.lacked_room = reading.lacked_room || (reply.hit_limit && reply.answer_tokens > 0 &&
                                                  reply.answer_tokens + 1 < token_limit);
    const int64_t unseen = reply.reasoning.empty() ? reply.reasoning_tokens : 0;
    if (reply.last_token_seconds > reply.first_token_seconds) {
      timed_tokens += std::max<int64_t>(reply.answer_tokens - unseen - 1, 0);
      timed_seconds += reply.last_token_seconds - reply.first_token_seconds;
    }
  }
  if (timed_seconds > 0) answer.tokens_per_second = timed_tokens / timed_seconds;
  for (size_t i = 0; i < prompt.codes.size(); ++i) {
    answer.recalls.push_back(
        recall_of(prompt.codes[i], prompt.codes, said[std::min(i, said.size() - 1)]));
  }
  answer.mispaired = said.size() == 1 && answer.has_every_code() &&
                     is_mispaired(prompt.codes, prompt.places, said.front());
  answer.demands = demands_.value_or(NeedleDemands{});
  // Running into a limit is a symptom only where right answers came nowhere near it.
  if (answer.hit_limit && limit_.is_tight(reading.lacked_room ? answer.answer_tokens : token_limit))
    answer.demands.ending = false;
  answer.demands.ending = answer.demands.ending || is_endless;
  answer.text = options_.secrets.hidden(join(said, " | ")).substr(0, kLongestStoredText);
  return reading;
}

/// Some servers refuse a prompt that fits, if the longest answer allowed would not.
TrialRunner::Reading TrialRunner::read_within_context(const Prompt& prompt, int64_t aim) const {
  for (int64_t limit = limit_.tokens();; limit = limit_.below(limit)) {
    Reading reading = read(server_, prompt, aim, limit);
    const bool is_refused = reading.failure && reading.failure->kind == Reply::Kind::too_long;
    if (is_refused && limit_.below(limit) > 0) continue;
    if (limit < limit_.tokens()) reading.lacked_room = reading.answer.hit_limit;
    return reading;
  }
}

/// A reply that comes whole does not show when it began, but one of a single token does.
void TrialRunner::time_first_token(Server& server, int64_t filler, Reading& reading) {
  if (!reading.came_whole) return;
  const Reply reply = count_tokens(server, filler);
  if (reply.retried.empty() && reply.cached_tokens <= shortest())
    reading.answer.first_token_seconds = reply.whole_seconds;
}

std::optional<Mishap> TrialRunner::find_mishap(const Reading& reading, int64_t aim,
                                               int64_t filler) {
  if (reading.failure) return mishap_of(*reading.failure);
  const NeedleAnswer& answer = reading.answer;
  const int64_t tokens = answer.prompt_tokens;
  if (tokens < kLeastShareRead * aim) return truncated(tokens);
  if (answer.passed()) return std::nullopt;
  // A few tokens short may be the tokenizer's doing, or the question may have been cut off. Only
  // in the first case is a longer prompt counted as longer.
  if (tokens < aim && tokens >= most_read_) {
    const Reply longer = count_tokens(server_, filler + filler / 16 + kLeastFiller);
    if (longer.kind == Reply::Kind::answered) {
      if (longer.prompt_tokens <= tokens) return truncated(tokens);
      most_read_ = longer.prompt_tokens;
    }
  }
  if (answer.repeats || !reading.lacked_room || limit_.is_far_too_long(answer.answer_tokens))
    return std::nullopt;
  return Mishap{
      needle_check::kContext, Verdict::unsupported,
      "the server had room for only " + counted(answer.answer_tokens, "token") + " of the answer"};
}

std::optional<NeedleAnswer> TrialRunner::ask_reference(const Prompt& prompt, int64_t filler,
                                                       const NeedleAnswer& tested) {
  if (reference_ == nullptr) return std::nullopt;
  const int64_t tokens = tested.prompt_tokens;
  Reading reading = read(*reference_, prompt, tokens, tested.token_limit);
  if (reading.failure && reading.failure->kind != Reply::Kind::too_long) {
    throw ServerLost("the reference did not answer at " + counted(tokens, "token") + ": " +
                     mishap_of(*reading.failure).message);
  }
  if (reading.failure || reading.answer.prompt_tokens < kLeastShareRead * tokens ||
      (reading.lacked_room && !reading.answer.passed())) {
    return std::nullopt;
  }
  time_first_token(*reference_, filler, reading);
  return reading.answer;
}

TrialOutcome TrialRunner::run(int64_t aim, int64_t number, bool is_control) {
  for (int64_t draw = 0, cache_hits = 0;; ++draw) {
    const int64_t filler = ruler_.filler_for(aim);
    const Prompt prompt = make_prompt(hash_of(options_.seed, aim, number, draw), filler,
                                      options_.depths, options_.form);
    Reading reading = read_within_context(prompt, aim);
    if (std::optional<Mishap> mishap = find_mishap(reading, aim, filler)) return {{}, mishap};
    // A chat template's own words may be cached, and they are fewer than the shortest prompt's.
    if (reading.cached_tokens > shortest()) {
      if (++cache_hits < kMostCacheHits) continue;
      return {{},
              Mishap{needle_check::kCache, Verdict::inconclusive,
                     "the server had the prompts in its cache; leave out --seed"}};
    }
    const NeedleAnswer& answer = reading.answer;
    const bool was_cut =
        answer.hit_limit && !answer.passed() && !answer.repeats && !reading.lacked_room;
    // Only with more room does it show whether such an answer would have ended.
    const bool may_run_on =
        answer.hit_limit && answer.passed() && !reading.lacked_room && demands_ && demands_->ending;
    if (may_run_on && limit_.grow()) continue;
    // Where the template holds the opening mark, reasoning that is cut off has no mark at all.
    const bool reasons = reading.reasons || has_reasoned_;
    const bool is_wordy =
        options_.form == Form::chat && (is_control || limit_.is_tight(answer.token_limit));
    if (was_cut && (reasons || is_wordy) && limit_.grow()) continue;
    if (was_cut && reasons && !limit_.is_far_too_long(answer.token_limit)) {
      return {{},
              Mishap{needle_check::kBudget, Verdict::inconclusive,
                     "the model was still reasoning after " + counted(answer.token_limit, "token") +
                         "; raise --max-tokens"}};
    }
    has_reasoned_ = has_reasoned_ || (reading.reasons && answer.passed());
    time_first_token(server_, filler, reading);
    NeedleTrial trial{prompt.codes, filler, answer, ask_reference(prompt, filler, answer)};
    learn(trial);
    return {std::move(trial), std::nullopt};
  }
}

}  // namespace attndiff
