#include "cases/input_error.hpp"
#include "harness/config/config_secrets.hpp"
#include "harness/needle/endpoint.hpp"
#include "harness/needle/odds.hpp"
#include "harness/needle/scoring.hpp"
#include "harness/needle/url_secrets.hpp"
#include "numeric/hash.hpp"
#include "tests/support/catch.hpp"

#include <cmath>

namespace attndiff {
namespace {

TEST_CASE("the chance of a lead is that of Fisher's tea tasting") {
  CHECK(std::abs(chance_of_lead({4, 0}, {0, 4}) - 1.0 / 70) < 1e-12);
  CHECK(std::abs(chance_of_lead({3, 1}, {1, 3}) - 17.0 / 70) < 1e-12);
  CHECK(std::abs(chance_of_lead({0, 4}, {4, 0}) - 1) < 1e-12);
}

TEST_CASE("the odds of failure follow the rule of succession") {
  // After 8 passes, two failures have the chance 1/10 x 2/11. When broken, 2/2.5 x 3/3.5.
  CHECK(std::abs(odds_of_failure({0, 2}, {8, 0}) - (0.8 * 3 / 3.5) / (0.1 * 2 / 11)) < 1e-9);
}

TEST_CASE("a bracket holds the change about as often as its confidence says") {
  constexpr int64_t kRuns = 300;
  int64_t held = 0;
  int64_t width = 0;
  for (int64_t run = 0; run < kRuns; ++run) {
    const int64_t last_good = 3 + run % 14;
    std::vector<Observation> observations;
    for (int64_t trial = 0; trial < 80; ++trial) {
      const uint64_t percent = trial / 4 <= last_good ? 85 : 20;
      observations.push_back({trial / 4, hash_of(1, run, trial) % 100 < percent});
    }
    const Bracket bracket = locate_change(observations, 0.95).value();
    held += bracket.last_good <= last_good && last_good < bracket.first_bad ? 1 : 0;
    width += bracket.first_bad - bracket.last_good;
  }
  CHECK(held >= kRuns * 94 / 100);
  CHECK(width < 4 * kRuns);
}

TEST_CASE("a code is found only as a whole number, and corrupted only if a near one is there") {
  const auto recall = [](const char* answer) {
    return recall_of("482913", {"482913", "482055"}, answer);
  };
  for (const char* answer : {"482913", "**482,913**.", "4 8 2 9 1 3", "1. 482055,482913"})
    CHECK(recall(answer) == Recall::found);
  for (const char* answer : {"482813", "48913", "4829130", "482"})
    CHECK(recall(answer) == Recall::corrupted);
  for (const char* answer : {"", "none", "777777", "482055"})
    CHECK(recall(answer) == Recall::missing);
}

TEST_CASE("a loop is told from a list and from a ruled line") {
  CHECK(ends_in_loop("!!!!!!!!!!!!!!!!!!!!!!!!", true));
  CHECK(ends_in_loop("So: of the of the of the of the of the of the of the of the of", false));
  CHECK_FALSE(ends_in_loop("Paris: 111111\nTokyo: 222222\nChile: 333333\nKenya: 444444", true));
  CHECK_FALSE(ends_in_loop("111111\n" + std::string(80, '-'), false));
}

TEST_CASE("reasoning is no part of the answer") {
  CHECK(visible_answer("<think>1</think> 2") == "2");
  CHECK(visible_answer("<|channel|>analysis<|message|>1<|channel|>final<|message|>2") == "2");
  CHECK(visible_answer("<think>1").empty());
}

TEST_CASE("a URL keeps its login and query for requests, and shows neither") {
  const Endpoint whole{parse_base_url("HTTP://me:p%2Fw@[::1]:8000/a%2Fb/completions/?k=1#x"), "",
                       ""};
  CHECK(whole.url_of("/models") == "http://me:p%2Fw@[::1]:8000/a%2Fb/models?k=1");
  CHECK(whole.address() == "http://[::1]:8000/a%2Fb");
  CHECK(Endpoint{parse_base_url("https://host.invalid"), "", ""}.address() ==
        "https://host.invalid/v1");
}

TEST_CASE("what is not a whole URL of HTTP is refused") {
  for (const char* url :
       {"", "host:8000", "ftp://host/", "http:///v1", "http:/host", "http://host:/v1",
        "http://:8000", "http://host:99999", "http://me:p/w@host", "http://host/a b"}) {
    INFO(url);
    CHECK_THROWS_AS(parse_base_url(url), InputError);
  }
}

TEST_CASE("a URL's password, login and keys are hidden as a server would see them") {
  Secrets secrets;
  add_url_secrets("http://me:p%2Fw@host/v1?token=abc&tier=2", secrets);
  CHECK(secrets.hidden("me p%2Fw p/w bWU6cC93 abc 2") ==
        "me [hidden] [hidden] [hidden] [hidden] 2");
}

TEST_CASE("a config's secret is hidden whole, in part and escaped") {
  ImplementationConfig config;
  config.options = {
      {"token", "/srv/keys/Zq7Xw9Lm2Vb8"}, {"pass", "a/b+"}, {"weights", "/srv/keys/w"}};
  CHECK(without_secrets("/srv/keys/Zq7Xw9Lm2Vb8, ...Xw9Lm2Vb8, a/b+, a%2Fb%2B", config) ==
        "(hidden), ...(hidden), (hidden), (hidden)");
  CHECK(unless_secret("x=a/b+", config) == "(hidden)");
  CHECK(unless_secret("/srv/keys/w", config) == "/srv/keys/w");
}

}  // namespace
}  // namespace attndiff
