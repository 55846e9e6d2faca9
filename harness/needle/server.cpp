#include "harness/needle/server.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <nlohmann/json.hpp>
#include <thread>

#include "cases/input_error.hpp"
#include "cases/text.hpp"
#include "harness/process/interruption.hpp"
#include "reports/terminal_text.hpp"

namespace attndiff {
namespace {

constexpr double kFirstPause = 0.25;
constexpr double kLongestPause = 60;
constexpr double kLongestListing = 30;

void pause_for(double seconds) {
  constexpr double kStep = 0.05;
  for (auto steps = std::lround(seconds / kStep); steps > 0; --steps) {
    throw_if_interrupted();
    std::this_thread::sleep_for(std::chrono::duration<double>(kStep));
  }
}

}  // namespace

Server::Server(Whose whose, Endpoint endpoint, const NeedleOptions& options)
    : whose_(whose), endpoint_(std::move(endpoint)), options_(options) {
  std::vector<std::string> names;
  const HttpRequest request{endpoint_.url_of("/models"), endpoint_.key, "",
                            std::min(options.timeout, kLongestListing)};
  const Reply reply = with_retries([&] {
    Reply listing = fetch_models(request, names);
    // A mistyped URL should not take a round of retries to show.
    if (listing.cause == "no connection" || listing.kind == Reply::Kind::hung) {
      throw ServerLost(name() + " at " + address() +
                       " is out of reach: " + options_.secrets.hidden(listing.detail));
    }
    // Not every server has this route.
    if (listing.cause == "HTTP 501") listing.kind = Reply::Kind::rejected;
    return listing;
  });
  if (!endpoint_.model.empty()) return;
  if (reply.kind == Reply::Kind::failed)
    throw ServerLost(name() + " did not list its models: " + reply.problem());
  if (names.size() > 1) {
    throw InputError(whose == Whose::server ? "--model" : "--reference-model",
                     "name one of " + first_line(options.secrets.hidden(join(names, ", "))));
  }
  if (!names.empty()) endpoint_.model = names.front();
}

Reply Server::with_retries(const std::function<Reply()>& attempt) const {
  std::vector<std::string> retried;
  for (int64_t hangs = 0;;) {
    Reply reply = attempt();
    reply.detail = first_line(options_.secrets.hidden(reply.detail));
    if (reply.kind == Reply::Kind::denied) {
      const std::string& variable =
          whose_ == Whose::server ? options_.key_variable : options_.reference_key_variable;
      throw ServerLost(name() +
                       (endpoint_.key.empty() ? " wants a key in " : " refused the key in ") +
                       variable + ": " + reply.problem());
    }
    // One timeout is no hang, whatever came before it. Each costs so much that two must do.
    const bool is_first_hang = reply.kind == Reply::Kind::hung && ++hangs == 1;
    const bool may_pass = reply.kind == Reply::Kind::failed ||
                          (reply.kind == Reply::Kind::uncounted && has_answered_);
    if (!is_first_hang && (!may_pass || std::ssize(retried) - hangs >= options_.retries)) {
      reply.retried = std::move(retried);
      return reply;
    }
    const double backoff = kFirstPause * std::exp2(static_cast<double>(retried.size()));
    pause_for(std::min(std::max(backoff, reply.retry_after), kLongestPause));
    retried.push_back(reply.cause);
  }
}

HttpRequest Server::request_for(const std::string& prompt, int64_t token_limit,
                                bool streamed) const {
  using Body = nlohmann::ordered_json;
  Body body = {{"temperature", 0}, {"max_tokens", token_limit}, {"stream", streamed}};
  if (!endpoint_.model.empty()) body["model"] = endpoint_.model;
  if (streamed) body["stream_options"]["include_usage"] = true;
  const bool is_chat = options_.form == Form::chat;
  if (is_chat) {
    body["messages"].push_back({{"role", "user"}, {"content", prompt}});
  } else {
    body["prompt"] = prompt;
    body["stop"] = Body::array({".", "\n"});
  }
  return {endpoint_.url_of(is_chat ? "/chat/completions" : "/completions"), endpoint_.key,
          body.dump(-1, ' ', false, Body::error_handler_t::replace), options_.timeout};
}

Reply Server::ask(const std::string& prompt, int64_t token_limit) {
  const auto send = [&](bool streamed) {
    const HttpRequest request = request_for(prompt, token_limit, streamed);
    return with_retries([&] { return fetch_reply(request, token_limit); });
  };
  Reply reply = send(streams_);
  // Some servers count tokens only in a whole reply, or know no stream_options.
  if (!has_answered_ &&
      (reply.kind == Reply::Kind::uncounted || reply.kind == Reply::Kind::rejected)) {
    reply = send(false);
    streams_ = reply.kind != Reply::Kind::answered;
  }
  has_answered_ = has_answered_ || reply.kind == Reply::Kind::answered;
  return reply;
}

}  // namespace attndiff
