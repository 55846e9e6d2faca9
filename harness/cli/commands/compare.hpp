#pragma once

#include <string>
#include <vector>

#include "cases/text.hpp"
#include "harness/cli/extensions.hpp"
#include "harness/cli/output.hpp"
#include "harness/cli/shared_flags.hpp"
#include "harness/sweep/exit_code.hpp"
#include "reports/gate/comparison_text.hpp"
#include "reports/gate/releases.hpp"
#include "reports/terminal_text.hpp"

namespace attndiff::compare_command {

struct Arguments {
  std::vector<std::string> folders;
  GateFiles gate;
  const ReportFormat* format = nullptr;  // null for text
  std::filesystem::path out;
};

inline const ReportFormat* parse_format(const std::string& name) {
  return lowercase(name) == "text" ? nullptr : &report_format(name);
}

inline void add_flags(CLI::App& command, Arguments& arguments) {
  command
      .add_option("folders", arguments.folders,
                  "Results, oldest first; or one folder, whose implementations are the releases")
      ->required();
  add_waivers_flag(command, arguments.gate);
  add_read(command, "--format", into(arguments.format, parse_format), "FORMAT",
           "text, markdown, junit, html or csv (text)");
  add_value(command, "--out", arguments.out, "FILE", "Where to write it (standard output)");
}

inline std::vector<StoredRun> load_releases(const std::vector<std::string>& folders) {
  std::vector<StoredRun> releases;
  releases.reserve(folders.size());
  for (const std::string& folder : folders) releases.push_back(load_run(folder, all_extensions()));
  if (releases.size() == 1) releases = implementations_as_releases(releases.front());
  if (releases.size() < 2)
    throw InputError("give two folders or more, or one that holds several implementations");
  return releases;
}

/// Everything above the last line.
inline std::string steps_text(const std::vector<StoredRun>& releases,
                              const std::vector<Comparison>& steps, Pairing pairing) {
  // A gate between two sweeps names only what has changed.
  const bool is_gate = steps.size() == 1 && pairing == Pairing::by_name;
  std::string text;
  for (size_t i = 0; i < steps.size(); ++i) {
    text += (is_gate ? "" : "== " + printable(releases[i + 1].folder.string()) + "\n") +
            comparison_text(steps[i]);
  }
  return text + thresholds_text(releases, pairing, is_gate && !releases.back().is_bisection()) +
         (is_gate ? "" : releases_text(releases, steps));
}

inline int execute(const Arguments& arguments) {
  const ReportFormat* format = arguments.format;
  const Gate gate = read_gate(arguments.gate);
  const std::vector<StoredRun> releases = load_releases(arguments.folders);
  if (format != nullptr && releases.size() > 2)
    throw InputError("--format", "only text can show more than two releases");
  const Pairing pairing = arguments.folders.size() == 1 ? Pairing::sole : Pairing::by_name;

  std::vector<Comparison> steps = compare_in_order(releases, pairing);
  bool failed = false;
  std::vector<std::string> obstacles;
  std::vector<std::string> outcomes;
  for (size_t i = 0; i < steps.size(); ++i) {
    const StoredRun& release = releases[i + 1];
    gate.waive(release, steps[i]);
    failed = failed || steps[i].failed();
    const std::string name = printable(release.folder.string());
    for (const std::string& obstacle : steps[i].obstacles)
      obstacles.push_back(std::string(name).append(": ").append(obstacle));
    outcomes.push_back(comparison_outcome(steps[i]) + " in " + name);
  }
  const int code = exit_code_of(failed, obstacles);
  write_output(arguments.out, [&](const TextSink& out) {
    if (format != nullptr) return format->render(releases.back(), &steps.back(), out);
    out(steps_text(releases, steps, pairing) + closing_text(code, obstacles) +
        join(outcomes, "; ") + "\n");
  });
  return code;
}

}  // namespace attndiff::compare_command
