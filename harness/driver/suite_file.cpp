#include "harness/driver/suite_file.hpp"

#include "cases/input_error.hpp"
#include "cases/text.hpp"
#include "harness/driver/installation.hpp"

namespace attndiff {
namespace {

namespace fs = std::filesystem;

fs::path suite_path(const std::string& name) {
  // A folder of results named after a shipped suite must not hide it.
  std::error_code error;
  if (fs::exists(name, error) && !fs::is_directory(name, error)) return name;
  if (std::optional<fs::path> shipped = find_shipped("suites", name)) return std::move(*shipped);
  if (name.find_first_of("/.") != std::string::npos) return name;
  throw InputError(unknown_name("suite", name, shipped_names("suites")));
}

}  // namespace

std::vector<Model> shipped_models() {
  return read_models(load_yaml(data_folder() / "models.yaml"));
}

SuiteFile open_suite(const std::string& name, const std::vector<std::string>& overrides) {
  const fs::path path = suite_path(name);
  Suite suite = read_suite(load_yaml(path), shipped_models());
  if (suite.name.empty()) suite.name = path.stem();
  for (const std::string& assignment : overrides) override_axis(suite, assignment);
  return {std::move(suite), path.parent_path()};
}

}  // namespace attndiff
