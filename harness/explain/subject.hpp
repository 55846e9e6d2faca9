#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include "harness/explain/explanation.hpp"

namespace attndiff::explain {

/// The failure that `explain` is asked about, and how to run it.
struct Subject {
  Lead lead;
  ImplementationConfig implementation;
  Settings settings;
  std::string note{};  // on the choice among stored failures
};

/// The smallest failure in the folder with that id and implementation, either of which may be
/// empty. Nothing if there is none. `settings_for` says how to run it. Throws InputError.
std::optional<Subject> stored_subject(const std::filesystem::path& folder, const std::string& id,
                                      const std::string& implementation,
                                      const std::function<Settings(const Result&)>& settings_for);

}  // namespace attndiff::explain
