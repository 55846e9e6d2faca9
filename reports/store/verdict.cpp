#include "reports/store/verdict.hpp"

#include <algorithm>

#include "cases/input_error.hpp"
#include "cases/text.hpp"

namespace attndiff {

void FailurePolicy::fail_on(std::string_view name) {
  const std::vector<std::string> choices(kVerdictNames.begin() + 1, kVerdictNames.end());
  const auto found = std::ranges::find(choices, lowercase(name));
  if (found == choices.end()) throw InputError(unknown_name("verdict", name, choices));
  added_[found - choices.begin() + 1] = true;
}

std::vector<std::string> FailurePolicy::added() const {
  std::vector<std::string> names;
  for (size_t i = 0; i < kVerdictCount; ++i) {
    if (added_[i]) names.emplace_back(kVerdictNames[i]);
  }
  return names;
}

}  // namespace attndiff
