#include "cases/merge_states/merge_case.hpp"

#include "cases/text.hpp"

namespace attndiff {
namespace {

double elements_of_parts(const Case& c) {
  return static_cast<double>(c.parts * c.head_dim * query_length(c)) *
         static_cast<double>(c.batch * heads_on_rank(c));
}

}  // namespace

std::optional<CaseFault> find_merge_fault(const Case& c) {
  constexpr int64_t kMostElementsOfParts = int64_t{1} << 36;
  if (elements_of_parts(c) > kMostElementsOfParts) {
    return CaseFault{{"q_len", "parts", "heads", "batch"},
                     "the parts are past the limit of " + counted(kMostElementsOfParts, "element")};
  }
  return find_inputs_fault(c, std::array{Generator::normal, Generator::peaked, Generator::offset});
}

double merge_cost(const Case& c) {
  // Each element is generated for several calls, and once more for the oracle.
  return 64 * elements_of_parts(c);
}

NaiveElements merge_elements(const Case& c) {
  return {elements_of_parts(c) / static_cast<double>(c.head_dim), 2 * elements_of_parts(c)};
}

}  // namespace attndiff
