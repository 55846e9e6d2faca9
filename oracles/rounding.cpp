#include "oracles/rounding.hpp"

#include <algorithm>

#include "cases/input_error.hpp"
#include "cases/text.hpp"

namespace attndiff {

const std::vector<std::string>& declaration_names() {
  static const std::vector<std::string> names = {
      "output-truncated",          "split-partials-16bit",
      "normalised-weights-fp16",   "scores-16bit",
      "scaled-q-rounded",          "q-int8",
      "subnormal-weights-flushed", "weights-fp8",
      "fp16-accumulator",          "gradient-sums-16bit",
      "dropout-in-16ths"};
  return names;
}

void Rounding::declare(std::string_view name) {
  const auto found = std::ranges::find(declaration_names(), lowercase(name));
  if (found == declaration_names().end())
    throw InputError(unknown_name("rounding", name, declaration_names()));
  bits_ |= 1U << (found - declaration_names().begin());
}

std::vector<std::string> Rounding::names() const {
  std::vector<std::string> declared;
  for (size_t i = 0; i < declaration_names().size(); ++i) {
    if (has(static_cast<Declaration>(i))) declared.push_back(declaration_names()[i]);
  }
  return declared;
}

Rounding rounding_named(const std::vector<std::string>& names) {
  Rounding rounding;
  for (const std::string& name : names) rounding.declare(name);
  return rounding;
}

}  // namespace attndiff
