#include "cases/suite/case_list.hpp"

#include <array>
#include <bit>
#include <limits>
#include <stdexcept>

namespace attndiff {
namespace {

using CaseFields = std::array<uint64_t, sizeof(Case) / sizeof(uint64_t)>;
constexpr auto kDefaultFields = std::bit_cast<CaseFields>(Case{});
static_assert(kDefaultFields.size() <= 256, "a field's number must fit a byte");

}  // namespace

void CaseList::push_back(const Case& c) {
  const auto fields = std::bit_cast<CaseFields>(c);
  for (size_t field = 0; field < fields.size(); ++field) {
    if (fields[field] == kDefaultFields[field]) continue;
    bytes_.push_back(static_cast<uint8_t>(field));
    bytes_.push_back(static_cast<uint8_t>((std::bit_width(fields[field]) + 7) / 8));
    for (uint64_t rest = fields[field]; rest != 0; rest >>= 8)
      bytes_.push_back(static_cast<uint8_t>(rest));
  }
  if (bytes_.size() > std::numeric_limits<uint32_t>::max())
    throw std::length_error("too many cases");
  ends_.push_back(static_cast<uint32_t>(bytes_.size()));
}

Case CaseList::operator[](size_t index) const {
  CaseFields fields = kDefaultFields;
  for (size_t at = index == 0 ? 0 : ends_[index - 1]; at < ends_[index];) {
    uint64_t& field = fields[bytes_[at++]];
    const int length = bytes_[at++];
    field = 0;
    for (int byte = 0; byte < length; ++byte) field |= uint64_t{bytes_[at++]} << (8 * byte);
  }
  return std::bit_cast<Case>(fields);
}

std::vector<Case> CaseList::unpacked() const {
  std::vector<Case> cases;
  cases.reserve(size());
  for (const Case& c : *this) cases.push_back(c);
  return cases;
}

}  // namespace attndiff
