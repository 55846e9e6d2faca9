#pragma once

#include "harness/cli/shared_flags.hpp"
#include "harness/selftest/run_request.hpp"

namespace attndiff::selftest_command {

struct Arguments {
  selftest::Request request;
};

inline void add_flags(CLI::App& command, Arguments& arguments) {
  selftest::Request& request = arguments.request;
  command.add_flag("--quick", request.quick, "The host-sized form, against the quick part of pr");
  add_value(command, "--part", request.part, "all|faults|blind|lengths|honest",
            "Which to run (all)")
      ->transform(one_of({"all", "faults", "blind", "lengths", "honest"}));
  add_repeatable(command, "--fault", appending_to(request.faults), "NAME",
                 "Only this fault; repeatable")
      ->delimiter(',')
      ->allow_extra_args();
  add_read(command, "--lengths", into(request.lengths, selftest::parse_lengths), "LIST",
           "Of the faults' cases (1k,8k,128k,1M; host-sized: 1k,8k)");
  add_value(command, "--honest", request.honest_suite, "SUITE",
            "The cases for honest kernels (honest-kernels)");
  add_repeatable(command, "--impl", appending_to(request.honest_kernels.names), "NAME",
                 "An honest kernel, in place of the suite's; repeatable")
      ->allow_extra_args();
  add_waivers_flag(command, request.gate)
      ->description("Confirmed faults of those kernels, in YAML");
  add_value(command, "--jobs", request.jobs, "N", "Parts that run at once (the cores, up to 12)")
      ->transform(count_between(1, kMostJobsAsked));
  add_worker_flags(command, request.honest_kernels.settings);
  add_screen_flag(command, request.honest_kernels.settings);
  add_output_flags(command, request.out);
}

inline int execute(const Arguments& arguments) {
  return selftest::run_request(arguments.request);
}

}  // namespace attndiff::selftest_command
