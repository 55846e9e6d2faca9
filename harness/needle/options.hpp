#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harness/config/secrets.hpp"
#include "harness/needle/endpoint.hpp"
#include "harness/needle/needle_record.hpp"
#include "harness/needle/prompt.hpp"
#include "reports/store/shell_command.hpp"
#include "reports/store/verdict.hpp"

namespace attndiff {

/// What `attndiff needle` was asked to do.
struct NeedleOptions {
  Endpoint server;
  std::optional<Endpoint> reference;
  std::string key_variable;
  std::string reference_key_variable;
  Secrets secrets;

  int64_t first = 0;  // of the range
  int64_t last = 0;
  int64_t control = 0;
  int64_t resolution = 1;
  int64_t least_trials = 0;

  Form form = Form::chat;
  std::vector<int64_t> depths;
  int64_t seed = 0;
  bool seed_was_chosen = false;  // and not drawn
  int64_t most_answer_tokens = 0;

  double timeout = 0;
  int64_t retries = 0;
  FailurePolicy policy;
  ShellCommand command;  // asks the same again, once a --range is added
};

}  // namespace attndiff
