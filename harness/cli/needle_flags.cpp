#include "harness/cli/needle_flags.hpp"

#include "harness/cli/flags.hpp"

namespace attndiff {

CLI::App* add_needle_command(CLI::App& app, Arguments& shared, NeedleArguments& own) {
  CLI::App* command = app.add_subcommand(
      "needle", "Find the prompt length past which a live OpenAI-compatible server goes wrong");
  add_value(*command, "--url", own.url, "URL", "The server, as in http://HOST:8000/v1")->required();
  add_value(*command, "--range", shared.range, "FIRST..LAST",
            "Prompt lengths in tokens, as in 1k..128k")
      ->required();
  add_value(*command, "--model", own.model, "NAME", "Needed only if the server lists several");
  add_value(*command, "--api-key-env", own.key_variable, "NAME",
            "The variable that holds the key (ATTNDIFF_API_KEY)");
  add_value(*command, "--reference-url", own.reference_url, "URL",
            "A trusted server that gets the same prompts");
  add_value(*command, "--reference-model", own.reference_model, "NAME",
            "As --model, for the reference");
  add_value(*command, "--reference-api-key-env", own.reference_key_variable, "NAME",
            "The variable that holds its key (ATTNDIFF_REFERENCE_API_KEY)");
  add_value(*command, "--form", own.form, "chat|completion",
            "Small and base models need completion (chat)");
  add_value(*command, "--depths", own.depths, "PERCENTS", "Where the needles lie (10,50,90)");
  add_value(*command, "--trials", own.trials, "N", "The fewest trials at a length (3)");
  add_value(*command, "--control", own.control, "TOKENS",
            "A length that the model must pass (256, or the range's first if that is less)");
  add_value(*command, "--resolution", own.resolution, "TOKENS",
            "Stop narrowing a bracket at this width (1)");
  add_value(*command, "--seed", own.seed, "N", "Of the prompts (a new one for each run)");
  add_value(*command, "--max-tokens", own.max_tokens, "N",
            "The most that a reasoning model may write (16k)");
  add_value(*command, "--timeout", shared.timeout, "TIME",
            "So long without a token is a hang (5m)");
  add_value(*command, "--retries", own.retries, "N",
            "Of a request that fails in a way that may pass (6)");
  add_value(*command, "--config", own.config, "FILE",
            "The model's config.json, for the kernel-level command");
  add_value(*command, "--tp", own.ranks, "N",
            "The server's tensor-parallel ranks, for the same (1)");
  add_repeatable(*command, "--impl", shared.implementations, "NAME",
                 "The server's kernel, for the same");
  add_repeatable(*command, "--fail-on", shared.fail_on, "VERDICTS",
                 "Also fail on slow, inconclusive or unsupported");
  add_value(*command, "--out", shared.out, "DIR", "Results folder (a new one under attndiff-out/)");
  command->add_flag("--overwrite", shared.overwrite, "Replace the results in --out");
  command->add_flag("--resume", shared.resume, "Complete the results in --out");
  add_value(*command, "--baseline", shared.baseline, "DIR",
            "Earlier results; only new failures and lost coverage fail");
  add_value(*command, "--waivers", shared.waivers, "FILE", "Failures to excuse, in YAML");
  // CLI11's own error would quote them, and one may be a key.
  command->allow_extras()->callback([command, &own] { own.extras = command->remaining(); });
  return command;
}

}  // namespace attndiff
