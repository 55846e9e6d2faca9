#include <CLI/CLI.hpp>

#include <iostream>
#include <utility>

#include "cases/input_error.hpp"
#include "cases/text.hpp"
#include "harness/cli/commands.hpp"
#include "harness/cli/explain_flags.hpp"
#include "harness/cli/flags.hpp"
#include "harness/cli/needle_flags.hpp"
#include "harness/cli/selftest_command.hpp"
#include "harness/process/interruption.hpp"
#include "reports/terminal_text.hpp"

namespace attndiff {
namespace {

void add_case_flags(CLI::App& command, Arguments& arguments) {
  add_repeatable(command, "--set", arguments.overrides, "AXIS=VALUES",
                 "Replace an axis in every matrix, as in kv_len=1,127..129,4k");
  command.add_flag("--quick", arguments.quick, "Only the part that a laptop's CPU runs in seconds");
}

void add_implementation_flags(CLI::App& command, Arguments& arguments) {
  add_repeatable(command, "--impl", arguments.implementations, "NAME",
                 "A shipped name, CONFIG.yaml, ./libmine.so or FILE.py:FUNCTION; repeatable");
  add_value(command, "--device", arguments.device, "auto|cpu|gpu[:N]",
            "Where to run (auto); `run` also takes gpu:0,1 and gpu:all");
  add_value(command, "--python", arguments.python, "PATH",
            "Interpreter for Python implementations (python3)");
  add_value(command, "--timeout", arguments.timeout, "TIME",
            "A call that takes longer is a hang (30s)");
  add_value(command, "--first-call-timeout", arguments.first_call_timeout, "TIME",
            "The same for a worker's first call, which may compile (4 x --timeout)");
  add_value(command, "--load-timeout", arguments.load_timeout, "TIME",
            "The same for loading an implementation (120s, or --first-call-timeout if longer)");
}

void add_gate_flags(CLI::App& command, Arguments& arguments) {
  add_value(command, "--baseline", arguments.baseline, "DIR",
            "Earlier results; only new failures and lost coverage fail");
  add_value(command, "--waivers", arguments.waivers, "FILE", "Failures to excuse, in YAML");
}

void add_sweep_flags(CLI::App& command, Arguments& arguments) {
  command.add_option("suite", arguments.subject, "A YAML file or a shipped suite's name");
  add_repeatable(command, "--case", arguments.cases, "TEXT",
                 "One case in place of a suite, as in 'kv_len=4k dtype=bf16'; repeatable");
  add_case_flags(command, arguments);
  add_implementation_flags(command, arguments);
  add_value(command, "--rows", arguments.rows, "auto|all|N",
            "Rows of each case that the oracle checks (auto)");
  add_value(command, "--oracle", arguments.oracle, "auto|eigen|gpu",
            "Which fp64 oracle judges dense cases (auto: the GPU's, for large ones)");
  add_value(
      command, "--repeat", arguments.repeat, "N",
      "Reruns of each call, to hunt rare races; 0 also skips the padding and other invariants (1)");
  add_value(command, "--max-rel-l2", arguments.max_rel_l2, "NUMBER",
            "Also fail above this relative L2");
  add_repeatable(command, "--fail-on", arguments.fail_on, "VERDICTS",
                 "Also fail on drift, slow, inconclusive or unsupported");
  add_value(command, "--out", arguments.out, "DIR",
            "Results folder (a new one under attndiff-out/)");
  command.add_flag("--overwrite", arguments.overwrite, "Replace the results in --out");
  command.add_flag("--resume", arguments.resume, "Complete the results in --out");
  add_gate_flags(command, arguments);
}

void add_compare_flags(CLI::App& command, Arguments& arguments) {
  command
      .add_option("folders", arguments.folders,
                  "Results, oldest first; or one folder, whose implementations are the releases")
      ->required();
  add_value(command, "--waivers", arguments.waivers, "FILE", "Failures to excuse, in YAML");
  add_value(command, "--format", arguments.format, "FORMAT",
            "text, markdown, junit, html or csv (text)");
  add_value(command, "--out", arguments.out, "FILE", "Where to write it (standard output)");
}

void add_merge_flags(CLI::App& command, Arguments& arguments) {
  command.add_option("folders", arguments.folders, "The results of every shard")->required();
  add_value(command, "--out", arguments.out, "DIR", "The folder to write");
  command.add_flag("--overwrite", arguments.overwrite, "Replace the results in --out");
  add_gate_flags(command, arguments);
}

void add_report_flags(CLI::App& command, Arguments& arguments) {
  command.add_option("folder", arguments.subject, "The results of a run or a bisection")
      ->required();
  add_gate_flags(command, arguments);
  add_value(command, "--format", arguments.format, "FORMAT",
            "html, markdown, junit or csv (all four, into the folder)");
  add_value(command, "--out", arguments.out, "FILE",
            "Where to write that format (standard output)");
}

int dispatch(int argc, char** argv) {
  Arguments arguments;
  arguments.program = argv[0];
  CLI::App app("Finds silent corruption in attention kernels.", "attndiff");
  app.set_version_flag("--version", "attndiff " ATTNDIFF_VERSION);
  app.require_subcommand(0, 1);
  app.footer(
      "Exit codes: 0 nothing failed; 1 a failure was found; 2 bad usage or input; 125 could not "
      "test.");

  CLI::App* run =
      app.add_subcommand("run", "Run a suite's cases and judge each against the fp64 oracle");
  add_sweep_flags(*run, arguments);
  add_value(*run, "--jobs", arguments.jobs, "N",
            "Cases that run at once; with several GPUs, on each (1)");
  add_value(*run, "--max-slowdown", arguments.max_slowdown, "FACTOR",
            "A result is slow past this many times the first implementation's time");
  add_value(*run, "--min-tested", arguments.min_tested, "SHARE",
            "Exit 125 unless each implementation is tested on this share of the cases, as in 90%");
  run->add_flag("--fail-fast", arguments.fail_fast,
                "Stop at the first result that would fail the run; --resume completes it");
  run->add_option_function<std::string>(
         "--shard", [&](const std::string& text) { arguments.shard = text; },
         "Run one part of the sweep, as in 1/4; `merge` joins the parts")
      ->type_name("I/N|slurm");

  CLI::App* merge = app.add_subcommand("merge", "Join the shards of a sweep, and judge the whole");
  add_merge_flags(*merge, arguments);

  CLI::App* bisect = app.add_subcommand(
      "bisect", "Find the thresholds, bands, patterns and flaky regions along an axis");
  add_sweep_flags(*bisect, arguments);
  add_value(*bisect, "--axis", arguments.axis, "AXIS", "An integer axis (kv_len)");
  bisect->add_option("--range", arguments.range, "Where to search, as in 1..1M")
      ->type_name("FIRST..LAST")
      ->required();
  add_value(*bisect, "--max-modulus", arguments.max_modulus, "N",
            "Seek periodic patterns up to this modulus; 1 seeks none, and is quickest (256)");
  bisect->add_flag(
      "--thorough", arguments.thorough,
      "Scan for patterns where probes are dear, and around what looks like one threshold");

  CLI::App* explain = add_explain_command(app, arguments);
  add_implementation_flags(*explain, arguments);

  NeedleArguments needle_arguments;
  CLI::App* needle = add_needle_command(app, arguments, needle_arguments);

  CLI::App* compare =
      app.add_subcommand("compare", "Say what changed from one run or release to the next");
  add_compare_flags(*compare, arguments);

  CLI::App* report = app.add_subcommand("report", "Rebuild the reports from stored results");
  add_report_flags(*report, arguments);

  SelftestFlags selftest_flags;
  const CLI::App* selftest = add_selftest(app, arguments, selftest_flags);

  CLI::App* schema = app.add_subcommand("schema", "Print the JSON schema of suites, for editors");

  CLI::App* list =
      app.add_subcommand("list", "Show suites, implementations, axes, models, or a suite's cases");
  list->add_option("subject", arguments.subject,
                   "A suite, or: suites, implementations, axes, models, faults");
  add_case_flags(*list, arguments);

  CLI::App* doctor = app.add_subcommand(
      "doctor", "Say what device and implementations are here, and why any is missing");
  add_implementation_flags(*doctor, arguments);

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& success) {
    return app.exit(success);
  } catch (const CLI::ParseError& error) {
    throw InputError(std::string(error.what()) + "; see --help");
  }
  install_signal_handlers();
  if (run->parsed()) return run_command(arguments);
  if (merge->parsed()) return merge_command(arguments);
  if (bisect->parsed()) return bisect_command(arguments);
  if (explain->parsed()) return explain_command(arguments);
  if (needle->parsed()) return needle_command(arguments, needle_arguments);
  if (compare->parsed()) return compare_command(arguments);
  if (report->parsed()) return report_command(arguments);
  if (selftest->parsed()) return selftest_command(arguments, selftest_flags);
  if (schema->parsed()) return schema_command(arguments);
  if (list->parsed()) return list_command(arguments);
  if (doctor->parsed()) return doctor_command(arguments);
  std::cerr << app.help();
  return kBadInput;
}

int report(const std::exception& error, int code) {
  std::cout.flush();
  const char* lead = "attndiff: ";
  for (const std::string& line : split(error.what(), "\n"))
    std::cerr << std::exchange(lead, "  | ") << printable(line) << '\n';
  return code;
}

}  // namespace
}  // namespace attndiff

int main(int argc, char** argv) {
  using namespace attndiff;
  try {
    const int code = dispatch(argc, argv);
    if (code == 0 && !std::cout.flush())
      throw std::runtime_error("cannot write to standard output");
    return code;
  } catch (const InputError& error) {
    return report(error, kBadInput);
  } catch (const Interrupted& interrupted) {
    return report(interrupted, 128 + interrupted.signal_number);
  } catch (const std::exception& error) {
    return report(error, kCouldNotTest);
  }
}
