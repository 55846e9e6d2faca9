#include "harness/explain/subject.hpp"

#include "cases/input_error.hpp"
#include "cases/text.hpp"
#include "harness/explain/stored_failure.hpp"

namespace attndiff::explain {

std::optional<Subject> stored_subject(const std::filesystem::path& folder, const std::string& id,
                                      const std::string& implementation,
                                      const std::function<Settings(const Result&)>& settings_for) {
  const StoredRun run = load_run(folder);
  std::string name = implementation;
  std::optional<ImplementationConfig> config;
  if (!name.empty() && run.implementation(name) == nullptr) {
    // A kernel that has moved, or another build of it.
    config = find_implementation(name, "", "--impl");
    name = run.implementation(config->name) != nullptr ? config->name : "";
  }
  const std::vector<const StoredResult*> failures = stored_failures(run, id, name);
  if (failures.empty()) return std::nullopt;
  const Result failure = failures.front()->whole();
  if (symptom_of(failure).check == kSameAsPromise) {
    throw std::runtime_error(
        "this result fails only beside another implementation, and `explain` runs one; to see it "
        "again:\n" +
        shell_line(failure.repro));
  }
  if (!config) {
    const std::vector<std::string>& named = failure.repro.implementations;
    try {
      config = find_implementation(named.empty() ? "" : named.back(), "",
                                   (run.folder / "results.jsonl").string());
    } catch (const InputError& error) {
      throw InputError(std::string(error.what()) + "\nsay where it is now with --impl");
    }
  }
  Subject subject{lead_of(run, *failures.front(), config->promises), *config,
                  settings_for(failure)};
  if (failures.size() > 1) {
    subject.note = "Explaining " + hex64(case_id(failure.axes)) + " on " + failure.implementation +
                   ", the smallest of " + counted(std::ssize(failures), "failure") +
                   ". An id or --impl chooses another.";
  }
  return subject;
}

}  // namespace attndiff::explain
