#include "reports/summary/separating_axes.hpp"

#include <algorithm>
#include <functional>

#include "cases/text.hpp"
#include "tests/support/catch.hpp"

namespace attndiff {
namespace {

/// The product of a few axes. `heads` and `head_dim` change together, as a model's do.
std::vector<Result> sweep_where(const std::function<bool(const Case&)>& fails) {
  std::vector<Result> results;
  for (const char* length : {"16", "63", "64", "65", "128", "1000", "1024", "4096"}) {
    for (const char* dtype : {"fp16", "bf16", "fp32"}) {
      for (const char* window : {"none", "8", "32"}) {
        for (const char* model : {"heads=4 head_dim=64", "heads=8 head_dim=128"}) {
          Result& result = results.emplace_back();
          result.axes = parse_case(std::string(model) + " kv_len=" + length + " dtype=" + dtype +
                                   " window=" + window);
          result.implementation = "mine";
          result.verdict = fails(result.axes) ? Verdict::wrong : Verdict::pass;
        }
      }
    }
  }
  return results;
}

std::vector<FailureGroup> groups_in(const std::vector<Result>& results) {
  StoredResults stored;
  for (const Result& result : results) stored.add(result, case_id(result.axes));
  return separating_axes(stored, [](const StoredResult& one) { return camp_under({}, one); });
}

std::string rules_of(const std::vector<Result>& results) {
  std::vector<std::string> rules;
  for (const FailureGroup& group : groups_in(results)) {
    rules.push_back(group.condition + ": " + std::to_string(group.failures) + "/" +
                    std::to_string(group.passes));
  }
  return join(rules, "; ");
}

std::string rules_where(const std::function<bool(const Case&)>& fails) {
  return rules_of(sweep_where(fails));
}

TEST_CASE("the axes that decide are named, and no others") {
  CHECK(rules_where([](const Case& c) { return c.kv_len > 500 && c.dtype == Format::bf16; }) ==
        "kv_len >= 1,000 and dtype = bf16: 18/0");
  CHECK(rules_where([](const Case& c) { return c.window != kUnset; }) ==
        "window is not none: 96/0");
  CHECK(rules_where([](const Case& c) { return c.kv_len % 16 != 0; }) ==
        "kv_len is not a multiple of 16: 54/0");
  CHECK(rules_where([](const Case& c) { return c.kv_len >= 64 && c.kv_len <= 128; }) ==
        "kv_len >= 64 and kv_len <= 128: 54/0");
}

TEST_CASE("two faults give two groups, whatever the order of the results") {
  std::vector<Result> results = sweep_where(
      [](const Case& c) { return c.dtype == Format::fp32 || (c.kv_len == 4096 && c.window == 8); });
  const std::string expected = "dtype = fp32: 48/0; kv_len = 4,096 and window = 8: 4/0";
  CHECK(rules_of(results) == expected);
  std::ranges::reverse(results);
  CHECK(rules_of(results) == expected);
}

TEST_CASE("axes that only change together are both named") {
  CHECK(rules_where([](const Case& c) { return c.head_dim == 128; }) ==
        "heads = 8 (or head_dim = 128): 72/0");
}

TEST_CASE("no rule excepts one number, or is longer than the list of its failures") {
  const std::string rules =
      rules_where([](const Case& c) { return c.kv_len >= 64 && c.kv_len != 1000; });
  CHECK(rules.find("kv_len is not 1,000") == std::string::npos);
  CHECK(rules_where([](const Case& c) {
          return c.kv_len == 65 && c.window == 8 && c.heads == 4 && c.dtype == Format::bf16;
        }) == "no simple rule: 1/143");
}

TEST_CASE("an untested result is no pass") {
  std::vector<Result> results = sweep_where([](const Case& c) { return c.kv_len < 100; });
  for (Result& result : results) {
    if (result.verdict == Verdict::pass) result.verdict = Verdict::unsupported;
  }
  CHECK(rules_of(results) == "every case tested: 72/0");
  CHECK(rules_where([](const Case&) { return false; }).empty());
}

TEST_CASE("failures that follow no rule are all counted, and said to") {
  const std::vector<Result> results =
      sweep_where([](const Case& c) { return case_id(c) % 3 == 0; });
  const std::vector<FailureGroup> groups = groups_in(results);
  int64_t failures = 0;
  for (const FailureGroup& group : groups) failures += group.failures;
  CHECK(failures == std::ranges::count(results, Verdict::wrong, &Result::verdict));
  CHECK(groups.back().condition == "no simple rule");
}

}  // namespace
}  // namespace attndiff
