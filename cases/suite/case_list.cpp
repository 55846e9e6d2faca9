#include "cases/suite/case_list.hpp"

#include <bit>
#include <limits>
#include <stdexcept>

#include "cases/axis.hpp"

namespace attndiff {

void CaseList::push_back(const Case& c) {
  const std::span<const Axis> axes = axis_table();
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    if (!axes[axis].is_set_in(c)) continue;
    const auto value = static_cast<uint64_t>(axes[axis].value_in(c));
    bytes_.push_back(static_cast<uint8_t>(axis));
    bytes_.push_back(static_cast<uint8_t>((std::bit_width(value) + 7) / 8));
    for (uint64_t rest = value; rest != 0; rest >>= 8) bytes_.push_back(static_cast<uint8_t>(rest));
  }
  if (bytes_.size() > std::numeric_limits<uint32_t>::max())
    throw std::length_error("too many cases");
  ends_.push_back(static_cast<uint32_t>(bytes_.size()));
}

Case CaseList::operator[](size_t index) const {
  const std::span<const Axis> axes = axis_table();
  Case c;
  for (size_t at = index == 0 ? 0 : ends_[index - 1]; at < ends_[index];) {
    const Axis& axis = axes[bytes_[at++]];
    const int length = bytes_[at++];
    uint64_t value = 0;
    for (int byte = 0; byte < length; ++byte) value |= uint64_t{bytes_[at++]} << (8 * byte);
    axis.set_in(c, static_cast<AxisValue>(value));
  }
  return c;
}

std::vector<Case> CaseList::unpacked() const {
  std::vector<Case> cases;
  cases.reserve(size());
  for (const Case& c : *this) cases.push_back(c);
  return cases;
}

}  // namespace attndiff
