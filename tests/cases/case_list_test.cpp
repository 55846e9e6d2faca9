#include "cases/suite/case_list.hpp"

#include <limits>

#include "cases/axis.hpp"
#include "tests/support/catch.hpp"

namespace attndiff {
namespace {

TEST_CASE("a list gives back each case as it was, with any value on any axis") {
  std::vector<Case> cases(2);
  for (const int64_t value : {int64_t{0}, int64_t{-1}, int64_t{255}, int64_t{256}, int64_t{1} << 40,
                              std::numeric_limits<int64_t>::min() + 1}) {
    Case every_axis;
    for (const Axis& axis : axis_table()) {
      axis.set_in(cases.emplace_back(), value);
      axis.set_in(every_axis, value);
    }
    cases.push_back(every_axis);
  }
  CaseList list;
  for (const Case& c : cases) list.push_back(c);
  const std::vector<Case> unpacked = list.unpacked();
  REQUIRE(unpacked.size() == cases.size());
  // By value, since some of those bits are NaN as a real.
  for (size_t i = 0; i < cases.size(); ++i) {
    CHECK(std::ranges::all_of(axis_table(), [&](const Axis& axis) {
      return axis.value_in(unpacked[i]) == axis.value_in(cases[i]);
    }));
  }
}

}  // namespace
}  // namespace attndiff
