#include "harness/worker/shared_window.hpp"

#include "tests/support/catch.hpp"

namespace attndiff {
namespace {

TEST_CASE("a window opens by its name, and not where its path leads to another file") {
  SharedWindow made;
  SharedWindow other;
  const std::string name = made.create();
  const std::string other_name = other.create();
  REQUIRE(!made.bytes().empty());
  made.bytes().back() = 7;

  SharedWindow opened;
  opened.open(name);
  REQUIRE(opened.bytes().size() == made.bytes().size());
  CHECK(opened.bytes().back() == 7);

  const std::string label = name.substr(name.find(' '));
  for (const std::string& wrong : {other_name.substr(0, other_name.find(' ')) + label,
                                   "/proc/0/fd/3" + label, std::string()}) {
    opened.open(wrong);
    CHECK(opened.bytes().empty());
  }
}

}  // namespace
}  // namespace attndiff
