#pragma once

#include <string>
#include <vector>

#include "harness/cli/arguments.hpp"

namespace attndiff {

/// The flags that only `needle` has, as typed. One that was not given is empty.
struct NeedleArguments {
  std::string url;
  std::string model;
  std::string key_variable;
  std::string reference_url;
  std::string reference_model;
  std::string reference_key_variable;

  std::string form;
  std::string depths;
  std::string trials;
  std::string control;
  std::string resolution;
  std::string seed;
  std::string max_tokens;
  std::string retries;

  std::string config;
  std::string ranks;
  std::vector<std::string> extras;  // words that are no flag of ours
};

int needle_command(const Arguments& shared, const NeedleArguments& own);

}  // namespace attndiff
