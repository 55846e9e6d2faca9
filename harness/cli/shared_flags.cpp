#include "harness/cli/shared_flags.hpp"

#include <cerrno>
#include <limits>

#include "cases/text.hpp"
#include "harness/cli/device_flag.hpp"
#include "harness/process/installation.hpp"

namespace attndiff {
namespace {

std::string parse_python(const std::string& text) {
  return resolved_program("", text);
}

}  // namespace

RowChoice parse_rows(const std::string& text) {
  if (lowercase(text) == "auto") return std::nullopt;
  const int64_t count = lowercase(text) == "all" ? kAllRows : parse_count(text).value_or(0);
  if (count < 1) throw InputError("expected auto, all or a count, not " + in_quotes(text));
  return count;
}

std::string this_program() {
  return resolved_program("", program_invocation_name);
}

void add_case_flags(CLI::App& command, CaseChoice& cases) {
  command.add_option("suite", cases.suite, "A YAML file or a shipped suite's name");
  add_repeatable(command, "--case", appending_to(cases.texts), "TEXT",
                 "One case in place of a suite, as in 'kv_len=4k dtype=bf16'; repeatable");
  add_narrowing_flags(command, cases);
}

void add_narrowing_flags(CLI::App& command, CaseChoice& cases) {
  add_repeatable(command, "--set", appending_to(cases.overrides), "AXIS=VALUES",
                 "Replace an axis in every matrix, as in kv_len=1,127..129,4k");
  command.add_flag("--quick", cases.quick, "Only the part that a laptop's CPU runs in seconds");
}

void add_implementation_flags(CLI::App& command, ImplementationChoice& implementations,
                              Spread* spread) {
  add_repeatable(command, "--impl", appending_to(implementations.names), "NAME",
                 "A shipped name, CONFIG.yaml, ./libmine.so or FILE.py:FUNCTION; repeatable");
  add_worker_flags(command, implementations.settings, spread);
}

void add_worker_flags(CLI::App& command, Settings& settings, Spread* spread) {
  settings.program = this_program();
  const auto device = [&settings, spread](const std::string& text) {
    read_device(text, settings, spread);
  };
  add_read(command, "--device", device, "auto|cpu|gpu[:N]",
           spread != nullptr ? "Where to run (auto); gpu:0,1 and gpu:all name several GPUs"
                             : "Where to run (auto)");
  add_read(command, "--python", into(settings.python, parse_python), "PATH",
           "Interpreter for Python implementations (python3)");
  add_read(command, "--timeout", into(settings.limits.call, parse_duration), "TIME",
           "A call that takes longer is a hang (30s, unless its config says otherwise)");
  add_read(command, "--first-call-timeout", into(settings.limits.first_call, parse_duration),
           "TIME", "The same for a worker's first call, which may compile (4 x --timeout)");
  add_read(command, "--load-timeout", into(settings.limits.load, parse_duration), "TIME",
           "The same for loading an implementation (120s, or --first-call-timeout if longer)");
}

void add_screen_flag(CLI::App& command, Settings& settings) {
  add_value(command, "--screen", settings.screen, "auto|always|never",
            "Clear rows of 16-bit cases in fp32, before fp64 judges the rest (auto: large ones)")
      ->transform(one_of({"auto", "always", "never"}));
}

void add_judging_flags(CLI::App& command, Settings& settings) {
  add_read(command, "--rows", into(settings.rows, parse_rows), "auto|all|N",
           "Rows of each case that the oracle checks (auto)");
  add_value(command, "--oracle", settings.oracle, "auto|eigen|gpu",
            "Which fp64 oracle judges dense cases (auto: the GPU's, for large ones)")
      ->transform(one_of({"auto", "eigen", "gpu"}));
  add_screen_flag(command, settings);
  add_value(
      command, "--repeat", settings.repeat, "N",
      "Reruns of each call, to hunt rare races; 0 also skips the padding and other invariants (1)")
      ->transform(count_between(0, std::numeric_limits<int32_t>::max()));
  add_value(command, "--max-rel-l2", settings.max_rel_l2, "NUMBER",
            "Also fail above this relative L2")
      ->transform(number_above(0));
}

CLI::Option* add_fail_on_flag(CLI::App& command, FailurePolicy& policy) {
  const auto add_verdicts = [&policy](const std::string& text) {
    for (const std::string& name : split(text, ",")) policy.fail_on(name);
  };
  return add_repeatable(command, "--fail-on", add_verdicts, "VERDICTS",
                        "Also fail on drift, slow, inconclusive or unsupported");
}

CLI::Option* add_output_flags(CLI::App& command, OutputFolder& out) {
  CLI::Option* folder = add_value(command, "--out", out.path, "DIR",
                                  "Results folder (a new one under attndiff-out/)");
  command.add_flag("--overwrite", out.overwrite, "Replace what an earlier run left in --out");
  return folder;
}

void add_resumable_output_flags(CLI::App& command, OutputFolder& out) {
  CLI::Option* folder = add_output_flags(command, out);
  command.add_flag("--resume", out.resume, "Complete the results in --out")
      ->needs(folder)
      ->excludes("--overwrite");
}

void add_gate_flags(CLI::App& command, GateFiles& gate) {
  add_value(command, "--baseline", gate.baseline, "DIR",
            "Earlier results; only new failures and lost coverage fail");
  add_waivers_flag(command, gate);
}

CLI::Option* add_waivers_flag(CLI::App& command, GateFiles& gate) {
  return add_value(command, "--waivers", gate.waivers, "FILE", "Failures to excuse, in YAML");
}

}  // namespace attndiff
