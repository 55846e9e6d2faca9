// The groups of flags that several commands have.
#pragma once

#include "harness/cli/flags.hpp"
#include "harness/sweep/gate.hpp"
#include "harness/sweep/lanes.hpp"
#include "harness/sweep/output_folder.hpp"
#include "harness/sweep/plan.hpp"

namespace attndiff {

inline constexpr int64_t kMostJobsAsked = 256;

/// As a command line should name it.
std::string this_program();

/// The suite, --case, and the two below.
void add_case_flags(CLI::App& command, CaseChoice& cases);
/// --set and --quick.
void add_narrowing_flags(CLI::App& command, CaseChoice& cases);

/// --impl, and the flags below. With a `spread`, --device takes several GPUs.
void add_implementation_flags(CLI::App& command, ImplementationChoice& implementations,
                              Spread* spread = nullptr);
/// Where workers run, and how long they may take.
void add_worker_flags(CLI::App& command, Settings& settings, Spread* spread = nullptr);

/// Throws InputError.
RowChoice parse_rows(const std::string& text);

/// How an output is judged.
void add_judging_flags(CLI::App& command, Settings& settings);
/// One of those.
void add_screen_flag(CLI::App& command, Settings& settings);
CLI::Option* add_fail_on_flag(CLI::App& command, FailurePolicy& policy);

/// --out and --overwrite. Returns the first.
CLI::Option* add_output_flags(CLI::App& command, OutputFolder& out);
/// Those, and --resume.
void add_resumable_output_flags(CLI::App& command, OutputFolder& out);

void add_gate_flags(CLI::App& command, GateFiles& gate);
CLI::Option* add_waivers_flag(CLI::App& command, GateFiles& gate);

}  // namespace attndiff
