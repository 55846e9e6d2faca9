#pragma once

#include <optional>
#include <string>
#include <vector>

namespace attndiff {

/// The command line as typed. Each subcommand reads those that it has flags for.
struct Arguments {
  std::string program;
  std::string subject;  // the suite, what to list, or the folder to report on
  std::vector<std::string> cases;
  std::vector<std::string> overrides;
  bool quick = false;
  std::optional<std::string> shard;  // empty text, as from an unset variable, is an error

  std::vector<std::string> implementations;
  std::string device = "auto";
  std::string jobs = "1";
  std::string python;
  std::string timeout;
  std::string first_call_timeout;
  std::string load_timeout;
  std::string rows = "auto";
  std::string oracle = "auto";
  std::string repeat = "1";
  std::string max_rel_l2;
  std::string max_slowdown;
  std::vector<std::string> fail_on;
  bool fail_fast = false;

  std::string out;
  bool overwrite = false;
  bool resume = false;

  std::string baseline;
  std::string waivers;
  std::string min_tested;
  std::vector<std::string> folders;
  std::string format;

  std::string axis = "kv_len";
  std::string range;
  std::string max_modulus;
  bool thorough = false;

  std::string id;
  std::string time_limit = "5m";
};

}  // namespace attndiff
