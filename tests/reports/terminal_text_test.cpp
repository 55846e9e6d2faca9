#include "reports/terminal_text.hpp"

#include "tests/support/catch.hpp"

namespace attndiff {
namespace {

TEST_CASE("control characters and broken UTF-8 are shown, not obeyed") {
  CHECK(printable("a\x1b[2J\n::error::\r") == "a\\x1b[2J\\x0a::error::\\x0d");
  CHECK(printable("größe 长") == "größe 长");
  CHECK(printable("\xC2\x9B \xFF \xE9\x95") == "\\xc2\\x9b \\xff \\xe9\\x95");
  // An overlong form, a surrogate, and what lies past the last code point.
  CHECK(printable("\xE0\x80\x9B \xED\xA0\x80 \xF4\x90\x80\x80") ==
        R"(\xe0\x80\x9b \xed\xa0\x80 \xf4\x90\x80\x80)");
  CHECK(first_line("one\ntwo") == "one ...");
}

TEST_CASE("a shell word is quoted only where it must be") {
  CHECK(shell_word("./a-b/c.py:f") == "./a-b/c.py:f");
  CHECK(shell_word("") == "''");
  CHECK(shell_word("it's $(x)") == "'it'\\''s $(x)'");
}

TEST_CASE("table columns line up by characters, not bytes") {
  CHECK(table_text({{"é", "1"}, {"abc", "100"}}, "lr") == "  é      1\n  abc  100\n");
}

}  // namespace
}  // namespace attndiff
