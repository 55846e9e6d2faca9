#include "reports/store/stored_run.hpp"

#include <algorithm>
#include <fstream>

#include "cases/input_error.hpp"
#include "reports/store/extension.hpp"
#include "reports/store/search_json.hpp"
#include "runtime/stop_signal.hpp"

namespace attndiff {
namespace {

namespace fs = std::filesystem;

std::string whole_text(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  std::error_code error;
  if (!file || !fs::is_regular_file(path, error))
    throw InputError(path.string(), "cannot read this file");
  return {std::istreambuf_iterator<char>(file), {}};
}

}  // namespace

bool StoredRun::is_bisection() const {
  return record.command == "bisect" || (extension != nullptr && extension->searches());
}

FailurePolicy StoredRun::policy() const {
  FailurePolicy policy;
  for (const std::string& name : record.fail_on) policy.fail_on(name);
  return policy;
}

const ImplementationRecord* StoredRun::implementation(const std::string& name) const {
  const auto found = std::ranges::find(record.implementations, name, &ImplementationRecord::name);
  return found == record.implementations.end() ? nullptr : &*found;
}

StoredRun load_record(const fs::path& folder) {
  std::error_code error;
  const fs::path record_file = folder / "run.json";
  if (!fs::exists(record_file, error)) {
    throw InputError(folder.string(), fs::is_directory(folder, error)
                                          ? "this is not a results folder: it has no run.json"
                                          : "there is no such results folder");
  }
  StoredRun run;
  run.folder = folder;
  const std::string text = whole_text(record_file);
  run.record = located_at(record_file.string(), [&] { return parse_run_json(text); });
  located_at(record_file.string(), [&] { return run.policy(); });
  return run;
}

StoredRun load_run(const fs::path& folder, const Extensions& extensions) {
  StoredRun run = load_record(folder);
  for (const Extension* extension : extensions) {
    if (extension->command == run.record.command) run.extension = extension;
  }
  const bool is_held = run.is_bisection() || run.extension != nullptr;
  // Only a sweep takes long to read, and a hunt or an audit reads its own results after a signal.
  const bool is_sweep = run.record.command == "run";
  run.results.read_on(folder, run.extension, run.finished(), [&](Result&& result, const auto&) {
    if (is_sweep) throw_if_interrupted();
    if (is_held) run.held.push_back(std::move(result));
  });

  std::error_code error;
  const fs::path search_file = folder / "bisect.json";
  if (!run.is_bisection() || (!run.finished() && !fs::exists(search_file, error))) return run;
  const std::string text = whole_text(search_file);
  run.searches = located_at(search_file.string(), [&] { return parse_searches(text, run); });
  return run;
}

}  // namespace attndiff
