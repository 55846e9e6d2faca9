#include "cases/case.hpp"

#include <algorithm>

#include "cases/axis.hpp"
#include "cases/input_error.hpp"
#include "cases/text.hpp"
#include "numeric/hash.hpp"

namespace attndiff {
namespace {

/// Lengths and page tables are int32 in the plug-in interface, as in most libraries.
constexpr int64_t kMostTokens = int64_t{1} << 30;
constexpr int64_t kMostElements = int64_t{1} << 38;

bool is_padded(const Case& c) {
  const auto layout = static_cast<Layout>(c.layout);
  return layout == Layout::right_padded || layout == Layout::left_padded;
}

}  // namespace

bool is_ragged(const Case& c) {
  const auto lengths = static_cast<Lengths>(c.lengths);
  if (c.batch == 1 || lengths == Lengths::equal) return false;
  return lengths == Lengths::ragged || static_cast<Layout>(c.layout) != Layout::dense;
}

Case normalised(Case c) {
  const Case defaults;
  Case automatic = c;
  automatic.lengths = defaults.lengths;
  if (is_ragged(automatic) == is_ragged(c)) c = automatic;
  if (c.kv_heads == c.heads) c.kv_heads = kUnset;
  if (c.kv_dtype == c.dtype) c.kv_dtype = kUnset;
  if (!is_padded(c)) c.padding = defaults.padding;
  if (static_cast<Layout>(c.layout) != Layout::paged) c.page_size = defaults.page_size;
  return c;
}

std::string case_text(const Case& c) {
  const Case defaults;
  const Case canonical = normalised(c);
  std::string text;
  for (const Axis& axis : axis_table()) {
    const int64_t value = canonical.*axis.field;
    if (value == defaults.*axis.field) continue;
    text.append(text.empty() ? "" : " ")
        .append(axis.name)
        .append("=")
        .append(value_text(axis, value));
  }
  return text;
}

Case parse_case(std::string_view text) {
  Case c;
  std::vector<const Axis*> given;
  for (const std::string& assignment : split(text, " \t\n")) {
    const auto [name, value] = split_assignment(assignment);
    const Axis& axis = axis_named(name);
    if (std::ranges::count(given, &axis) > 0) throw InputError(name + " is given twice");
    given.push_back(&axis);
    c.*axis.field = parse_value(axis, value);
  }
  return c;
}

uint64_t case_id(const Case& c) {
  uint64_t id = hash_at(0, 0);
  for (const char letter : case_text(c)) id = hash_at(id, static_cast<unsigned char>(letter));
  return id;
}

uint64_t problem_id(const Case& c) {
  const Case defaults;
  Case problem = c;
  problem.lengths = static_cast<int64_t>(is_ragged(c) ? Lengths::ragged : Lengths::equal);
  for (const Axis& axis : axis_table()) {
    if (axis.part != Part::problem) problem.*axis.field = defaults.*axis.field;
  }
  return case_id(problem);
}

std::optional<CaseFault> find_fault(const Case& c) {
  if (c.heads % kv_head_count(c) != 0) {
    return CaseFault{{"kv_heads", "heads"},
                     "heads (" + std::to_string(c.heads) + ") must be a multiple of kv_heads (" +
                         std::to_string(c.kv_heads) + ")"};
  }
  if (c.kv_dtype != kUnset && c.kv_dtype != c.dtype) {
    return CaseFault{{"kv_dtype", "dtype"}, "kv_dtype must be the same as dtype"};
  }
  if (is_ragged(c) && static_cast<Layout>(c.layout) == Layout::dense) {
    return CaseFault{{"lengths", "layout"}, "the dense layout cannot hold ragged lengths"};
  }
  const int64_t slots = std::max(query_length(c), c.kv_len) + (is_padded(c) ? c.padding : 0);
  if (c.batch * slots > kMostTokens) {
    return CaseFault{{"batch", "kv_len", "q_len"},
                     "batch x length is past the limit of " + counted(kMostTokens, "token")};
  }
  const int64_t rows = c.batch * std::max(query_length(c) * c.heads, c.kv_len * kv_head_count(c));
  if (rows > kMostElements / c.head_dim) {
    return CaseFault{{"kv_len", "q_len", "heads", "batch"},
                     "a tensor is past the limit of " + counted(kMostElements, "element")};
  }
  return std::nullopt;
}

}  // namespace attndiff
