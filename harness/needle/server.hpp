#pragma once

#include <stdexcept>
#include <string>

#include "harness/needle/options.hpp"
#include "harness/needle/reply.hpp"

namespace attndiff {

/// A server cannot be asked any more. What was found until then stands.
class ServerLost : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// An OpenAI-compatible server. No secret is in a problem that it returns or throws.
class Server {
 public:
  /// Asks which model it serves. Throws ServerLost if it is out of reach, and InputError if it
  /// serves several and none was named.
  Server(Whose whose, Endpoint endpoint, const NeedleOptions& options);

  /// At temperature 0, with retries. Throws ServerLost if the key is refused.
  Reply ask(const std::string& prompt, int64_t token_limit);

  /// "the server" or "the reference".
  std::string name() const { return whose_ == Whose::server ? "the server" : "the reference"; }
  std::string address() const { return options_.secrets.hidden(endpoint_.address()); }
  std::string model() const { return options_.secrets.hidden(endpoint_.model); }

 private:
  Reply with_retries(const std::function<Reply()>& attempt) const;
  HttpRequest request_for(const std::string& prompt, int64_t token_limit, bool streamed) const;

  Whose whose_;
  Endpoint endpoint_;
  const NeedleOptions& options_;
  bool has_answered_ = false;
  bool streams_ = true;
};

}  // namespace attndiff
