#include "harness/cli/needle_flags.hpp"

namespace attndiff {

CLI::App* add_needle_command(CLI::App& app, Arguments& shared, NeedleArguments& own) {
  CLI::App* command = app.add_subcommand(
      "needle", "Find the prompt length past which a live OpenAI-compatible server goes wrong");
  const auto value = [&](const char* flag, std::string& text, const char* type, const char* help) {
    return command->add_option(flag, text, help)
        ->type_name(type)
        ->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
  };
  value("--url", own.url, "URL", "The server, as in http://HOST:8000/v1")->required();
  value("--range", shared.range, "FIRST..LAST", "Prompt lengths in tokens, as in 1k..128k")
      ->required();
  value("--model", own.model, "NAME", "Needed only if the server lists several");
  value("--api-key-env", own.key_variable, "NAME",
        "The variable that holds the key (ATTNDIFF_API_KEY)");
  value("--reference-url", own.reference_url, "URL", "A trusted server that gets the same prompts");
  value("--reference-model", own.reference_model, "NAME", "As --model, for the reference");
  value("--reference-api-key-env", own.reference_key_variable, "NAME",
        "The variable that holds its key (ATTNDIFF_REFERENCE_API_KEY)");
  value("--form", own.form, "chat|completion", "Small and base models need completion (chat)");
  value("--depths", own.depths, "PERCENTS", "Where the needles lie (10,50,90)");
  value("--trials", own.trials, "N", "The fewest trials at a length (3)");
  value("--control", own.control, "TOKENS",
        "A length that the model must pass (256, or the range's first if that is less)");
  value("--resolution", own.resolution, "TOKENS", "Stop narrowing a bracket at this width (1)");
  value("--seed", own.seed, "N", "Of the prompts (a new one for each run)");
  value("--max-tokens", own.max_tokens, "N", "The most that a reasoning model may write (16k)");
  value("--timeout", shared.timeout, "TIME", "So long without a token is a hang (5m)");
  value("--retries", own.retries, "N", "Of a request that fails in a way that may pass (6)");
  value("--config", own.config, "FILE", "The model's config.json, for the kernel-level command");
  value("--tp", own.ranks, "N", "The server's tensor-parallel ranks, for the same (1)");
  const auto list = [&](const char* flag, std::vector<std::string>& texts, const char* type,
                        const char* help) {
    command->add_option(flag, texts, help)->type_name(type)->allow_extra_args(false);
  };
  list("--impl", shared.implementations, "NAME", "The server's kernel, for the same");
  list("--fail-on", shared.fail_on, "VERDICTS", "Also fail on slow, inconclusive or unsupported");
  value("--out", shared.out, "DIR", "Results folder (a new one under attndiff-out/)");
  command->add_flag("--overwrite", shared.overwrite, "Replace the results in --out");
  command->add_flag("--resume", shared.resume, "Complete the results in --out");
  value("--baseline", shared.baseline, "DIR",
        "Earlier results; only new failures and lost coverage fail");
  value("--waivers", shared.waivers, "FILE", "Failures to excuse, in YAML");
  // CLI11's own error would quote them, and one may be a key.
  command->allow_extras()->callback([command, &own] { own.extras = command->remaining(); });
  return command;
}

}  // namespace attndiff
