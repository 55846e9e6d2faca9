#include "cases/suite/value_set.hpp"

#include <algorithm>

#include "cases/input_error.hpp"
#include "cases/text.hpp"

namespace attndiff {
namespace {

/// `where` is "file:line" or a flag.
std::string_view folder_of(std::string_view where) {
  return where.starts_with("--") ? "" : where.substr(0, where.rfind('/') + 1);
}

}  // namespace

void ValueSet::add(std::string_view text) {
  const size_t dots = text.find("..");
  if (dots == std::string_view::npos || axis_->takes.kind != AxisKind::integer) {
    const int64_t value = parse_value(*axis_, text, folder_of(where_));
    add_range({value, value, 1});
    return;
  }
  const std::string_view rest = text.substr(dots + 2);
  const size_t sign = rest.find_first_of("+*");
  const int64_t first = parse_value(*axis_, text.substr(0, dots));
  const int64_t last = parse_value(*axis_, rest.substr(0, sign));
  if (find_word(*axis_, first) != nullptr || find_word(*axis_, last) != nullptr || first > last) {
    throw InputError("the range " + in_quotes(text) + " must run from a number up to a number");
  }
  if (sign == std::string_view::npos) {
    add_range({first, last, 1});
    return;
  }
  const int64_t stride = parse_count(rest.substr(sign + 1)).value_or(0);
  if (rest[sign] == '+' && stride >= 1) {
    add_range({first, last, std::min(stride, last + 1)});
  } else if (rest[sign] == '*' && stride >= 2 && first >= 1) {
    for (int64_t value = first;; value *= stride) {
      add_range({value, value, 1});
      if (value > last / stride) break;
    }
  } else {
    throw InputError("the range " + in_quotes(text) + " never advances; write A..B+64 or A..B*2");
  }
}

void ValueSet::add_range(Range range) {
  range.first_index = size();
  ranges_.push_back(range);
  if (range.first == range.last) {
    singles_.insert(range.first);
  } else {
    spans_.push_back(range);
  }
}

int64_t ValueSet::size() const {
  if (ranges_.empty()) return 0;
  const Range& last = ranges_.back();
  return last.first_index + (last.last - last.first) / last.step + 1;
}

bool ValueSet::contains(int64_t value) const {
  return singles_.contains(value) || std::ranges::any_of(spans_, [&](const Range& range) {
           return value >= range.first && value <= range.last &&
                  (value - range.first) % range.step == 0;
         });
}

int64_t ValueSet::at(int64_t index) const {
  const Range& range = *(std::ranges::upper_bound(ranges_, index, {}, &Range::first_index) - 1);
  return range.first + (index - range.first_index) * range.step;
}

}  // namespace attndiff
