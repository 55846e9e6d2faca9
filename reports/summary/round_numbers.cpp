#include "reports/summary/round_numbers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "cases/operator_type.hpp"
#include "cases/text.hpp"

namespace attndiff {
namespace {

constexpr size_t kBoundariesNoted = 3;
/// Below this, too many numbers are round for it to mean anything.
constexpr int64_t kLeastRound = 16;
/// A size that grows by more than this share in one step crosses a power of two by chance.
constexpr double kCoarsestStep = 1.0 / 256;

std::vector<Extent> extents_of(const Case& c) {
  const auto extents = operator_of(c).extents;
  return extents != nullptr ? extents(c) : std::vector<Extent>();
}

bool is_32_bit_limit(int exponent) {
  return exponent == 31 || exponent == 32;
}

/// The exponent of a power of two that the size reaches or leaves, if that is unlikely to be
/// chance.
std::optional<int> power_met(double below, double above) {
  if (below >= above || below <= 0) return std::nullopt;
  const int exponent = std::ilogb(above);
  const double power = std::ldexp(1, exponent);
  if (power < below || exponent < 15) return std::nullopt;
  const bool telling = power == below || power == above || is_32_bit_limit(exponent) ||
                       above - below <= kCoarsestStep * below;
  return telling ? std::optional(exponent) : std::nullopt;
}

/// Names one size: the widest that meets a 32-bit limit, or else the widest that meets any power.
void add_size_fact(const Case& below, const Case& above, double Extent::*size,
                   std::string_view unit, std::vector<std::string>& facts) {
  const std::vector<Extent> before = extents_of(below);
  std::string fact;
  bool found_limit = false;
  for (const Extent& after : extents_of(above)) {
    const auto same = std::ranges::find(before, after.name, &Extent::name);
    if (same == before.end()) continue;
    const std::optional<int> exponent = power_met((*same).*size, after.*size);
    if (!exponent || (found_limit && !is_32_bit_limit(*exponent))) continue;
    found_limit = is_32_bit_limit(*exponent);
    fact = fmt::format("{} {} 2^{} {}", after.name,
                       after.*size == std::ldexp(1, *exponent) ? "reaches" : "passes", *exponent,
                       unit);
  }
  if (!fact.empty()) facts.push_back(std::move(fact));
}

/// "2^12" or "5 x 1,024". Empty if the count is not round.
std::string round_form(int64_t count) {
  const auto bits = static_cast<uint64_t>(count);
  if (count < kLeastRound) return {};
  if (std::has_single_bit(bits)) return fmt::format("2^{}", std::countr_zero(bits));
  const int64_t power = int64_t{1} << std::countr_zero(bits);
  if (power >= 64 && count / power < power)
    return with_commas(count / power) + " x " + with_commas(power);
  return count % 1000 == 0 ? with_commas(count / 1000) + " x 1,000" : "";
}

void add_count_facts(const Axis& axis, const Case& c, std::vector<std::string>& facts) {
  const int64_t value = axis.value_in(c);
  const std::string number = with_commas(value);
  if (const std::string form = round_form(value); !form.empty())
    facts.push_back(number + " is " + form);
  if (!axis.is<&Case::kv_len>()) return;
  if (c.layout == Layout::paged && !reads(c, axis_of(field_of<&Case::compress_ratio>)) &&
      c.page_size > 1 && value % c.page_size == 0) {
    facts.push_back(fmt::format("{} keys fill {} of {}", number,
                                counted(value / c.page_size, "page"), c.page_size));
  }
}

/// The rows of a compressed cache grow by one in every few keys.
void add_compressed_fact(const Case& below, const Case& above, std::vector<std::string>& facts) {
  if (std::min(below.compress_ratio, above.compress_ratio) < 2) return;
  const int64_t before = below.kv_len / below.compress_ratio;
  const int64_t after = above.kv_len / above.compress_ratio;
  if (before == after && above.kv_len % above.compress_ratio != 1) return;
  const int64_t rows = round_form(before).empty() ? after : before;
  if (const std::string form = round_form(rows); !form.empty())
    facts.push_back(counted(rows, "compressed row") + " are " + form);
}

}  // namespace

std::vector<std::string> round_facts(const Axis& axis, const Case& below, const Case& above) {
  std::vector<std::string> facts;
  add_count_facts(axis, below, facts);
  add_count_facts(axis, above, facts);
  add_compressed_fact(below, above, facts);
  add_size_fact(below, above, &Extent::elements, "elements", facts);
  add_size_fact(below, above, &Extent::bytes, "bytes", facts);
  return facts;
}

std::vector<std::string> round_boundaries(const SearchRecord& search) {
  std::vector<std::string> lines;
  // Only a kernel's case holds the shapes to count bytes or pages by.
  if (search.extension != nullptr) return lines;
  const Probe* previous = nullptr;
  for (const Probe& probe : search.probes) {
    if (!probe.tells()) continue;
    const Probe* below = std::exchange(previous, &probe);
    if (below == nullptr || lines.size() == kBoundariesNoted) continue;
    const Region* starting = region_at(search.regions, probe.value);
    const Region* ending = region_at(search.regions, below->value);
    // A pattern's last run ends where its residues do, and that says nothing more.
    if (starting == ending || (starting == nullptr && ending->kind == RegionKind::periodic))
      continue;
    const std::vector<std::string> facts =
        round_facts(*search.axis, search.case_at(below->value), search.case_at(probe.value));
    if (facts.empty()) continue;
    lines.push_back(fmt::format("from {} to {}: {}", with_commas(below->value),
                                with_commas(probe.value), join(facts, "; ")));
  }
  return lines;
}

}  // namespace attndiff
