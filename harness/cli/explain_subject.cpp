#include "harness/cli/explain_subject.hpp"

#include <algorithm>

#include "cases/input_error.hpp"
#include "cases/text.hpp"
#include "harness/explain/stored_failure.hpp"

namespace attndiff {
namespace {

ExplainSubject typed_subject(const Arguments& arguments) {
  if (arguments.implementations.empty()) throw InputError("--case", "it needs --impl");
  const Plan plan = make_plan(arguments);
  return {{plan.cases[0]}, plan.implementations.front(), plan.settings};
}

/// Flags that were not typed take the values that the result was run with.
Arguments with_stored_flags(Arguments arguments, const Result& failure) {
  const Arguments untyped;
  for (const auto& [flag, field] : {std::pair{"--device", &Arguments::device},
                                    {"--python", &Arguments::python},
                                    {"--timeout", &Arguments::timeout},
                                    {"--first-call-timeout", &Arguments::first_call_timeout},
                                    {"--rows", &Arguments::rows},
                                    {"--oracle", &Arguments::oracle},
                                    {"--repeat", &Arguments::repeat},
                                    {"--max-rel-l2", &Arguments::max_rel_l2}}) {
    const std::string stored = explain::repro_flag(failure, flag);
    if (arguments.*field == untyped.*field && !stored.empty()) arguments.*field = stored;
  }
  return arguments;
}

std::optional<ExplainSubject> stored_subject(const Arguments& arguments) {
  const StoredRun run = load_run(arguments.subject);
  std::string name = arguments.implementations.empty() ? "" : arguments.implementations.front();
  std::optional<ImplementationConfig> config;
  if (!name.empty() && run.implementation(name) == nullptr) {
    // A kernel that has moved, or another build of it.
    config = find_implementation(name, "", "--impl");
    name = run.implementation(config->name) != nullptr ? config->name : "";
  }
  const std::vector<const Result*> failures = explain::stored_failures(run, arguments.id, name);
  if (failures.empty()) return std::nullopt;
  const Result& failure = *failures.front();
  if (explain::symptom_of(failure).check == kSameAsPromise) {
    throw std::runtime_error(
        "this result fails only beside another implementation, and `explain` runs one; to see it "
        "again:\n" +
        failure.repro);
  }
  if (!config) {
    try {
      config = find_implementation(explain::repro_flag(failure, "--impl"), "",
                                   (run.folder / "results.jsonl").string());
    } catch (const InputError& error) {
      throw InputError(std::string(error.what()) + "\nsay where it is now with --impl");
    }
  }
  ExplainSubject subject{explain::lead_of(run, failure, config->promises), *config,
                         read_settings(with_stored_flags(arguments, failure))};
  if (failures.size() > 1) {
    subject.note = "Explaining " + hex64(case_id(failure.axes)) + " on " + failure.implementation +
                   ", the smallest of " + counted(std::ssize(failures), "failure") +
                   ". An id or --impl chooses another.";
  }
  return subject;
}

}  // namespace

std::optional<ExplainSubject> choose_subject(const Arguments& arguments) {
  if (arguments.subject.empty() == arguments.cases.empty())
    throw InputError("give either a results folder, or --case and --impl");
  if (arguments.cases.size() > 1) throw InputError("--case", "`explain` takes one case");
  if (arguments.implementations.size() > 1)
    throw InputError("--impl", "`explain` takes one implementation");
  if (arguments.subject.empty()) return typed_subject(arguments);
  return stored_subject(arguments);
}

}  // namespace attndiff
