#include <map>

#include "reports/formats/assessment.hpp"
#include "reports/formats/clean_text.hpp"
#include "reports/formats/formats.hpp"
#include "reports/formats/result_text.hpp"

namespace attndiff {
namespace {

std::string attribute(const char* name, std::string_view value) {
  return std::string(" ") + name + "=\"" + markup_text(clean_line(value)) + "\"";
}

constexpr const char* kSuiteOfObstacles = "attndiff";

/// The element that a test case holds. One that passed holds only output.
enum class Outcome { passed, skipped, failure, error };

struct TestCase {
  std::string name;
  double seconds;
  Outcome outcome;
  std::string type;
  std::string message;
  std::string body;
};

struct Totals {
  std::map<Outcome, int64_t> counts;
  int64_t tests = 0;
  double seconds = 0;

  void add(Outcome outcome, double its_seconds) {
    ++counts[outcome];
    ++tests;
    seconds += its_seconds;
  }

  std::string attributes() {
    return attribute("tests", std::to_string(tests)) +
           attribute("failures", std::to_string(counts[Outcome::failure])) +
           attribute("errors", std::to_string(counts[Outcome::error])) +
           attribute("skipped", std::to_string(counts[Outcome::skipped])) +
           attribute("time", std::to_string(seconds));
  }
};

std::string test_xml(const std::string& suite, const TestCase& test) {
  const std::string start = "    <testcase" + attribute("classname", suite) +
                            attribute("name", test.name) +
                            attribute("time", std::to_string(test.seconds));
  if (test.outcome == Outcome::passed && test.body.empty()) return start + "/>\n";
  std::string tag = "system-out";
  std::string attributes;
  if (test.outcome != Outcome::passed) {
    tag = test.outcome == Outcome::skipped ? "skipped"
          : test.outcome == Outcome::error ? "error"
                                           : "failure";
    attributes = attribute("message", short_line(test.message));
    if (test.outcome != Outcome::skipped) attributes += attribute("type", test.type);
  }
  return start + "><" + tag + attributes + ">" + markup_text(test.body) + "</" + tag +
         "></testcase>\n";
}

/// Only what was tested and did not fail is passed: an excused failure is skipped.
Outcome outcome_of(const Assessment& assessment, const ResultKind& kind, const Standing& standing) {
  if (standing.fails) return Outcome::failure;
  const bool is_excused = standing.finding != nullptr && fails_gate(standing.finding->change);
  const bool passed = !is_excused && is_tested(kind.verdict) && kind.was_tested &&
                      !assessment.policy.fails(kind.verdict);
  return passed ? Outcome::passed : Outcome::skipped;
}

double seconds_of(const StoredResult& result, const Standing& standing) {
  const bool vanished = standing.finding != nullptr && standing.finding->after == nullptr;
  return vanished ? 0 : result.wall_seconds;
}

TestCase test_of(const Assessment& assessment, const StoredResult& brief,
                 const Standing& standing) {
  const Finding* finding = standing.finding;
  const bool is_no_verdict = finding != nullptr && (finding->change == Change::coverage_lost ||
                                                    finding->change == Change::too_slow);
  const std::string verdict(name_of(brief.verdict()));
  TestCase test{case_name(brief.axes()),
                seconds_of(brief, standing),
                outcome_of(assessment, *brief.kind, standing),
                is_no_verdict ? std::string(name_of(finding->change)) : verdict,
                verdict + ": ",
                {}};
  if (finding == nullptr && brief.verdict() == Verdict::pass) return test;
  const Result result = brief.whole();
  test.message += result.message;
  if (finding != nullptr) {
    test.message =
        Assessment::label(finding) + ": " + assessment.comparison->detail(*finding, result);
  }
  if (finding == nullptr && result.verdict == Verdict::unsupported) return test;
  test.body = test.message + "\n";
  if (finding != nullptr && finding->waiver)
    test.body += "waiver: " + assessment.waiver_reason(finding) + "\n";
  test.body += "rerun: " + clean_line(shell_line(result.repro));
  return test;
}

void for_each_test(const Assessment& assessment, const auto& visit) {
  for (const StoredResult& result : assessment.run.results)
    visit(result, assessment.standings[result.row]);
  for (const Finding* finding : assessment.vanished)
    visit(*finding->before, Standing{finding->fails(), finding});
}

void write_tests(const Assessment& assessment, const std::string& suite, const TextSink& out) {
  if (suite == kSuiteOfObstacles) {
    for (const std::string& obstacle : assessment.obstacles)
      out(test_xml(suite, {obstacle, 0, Outcome::error, "incomplete", obstacle, obstacle}));
  }
  for_each_test(assessment, [&](const StoredResult& result, const Standing& standing) {
    if (result.implementation() == suite)
      out(test_xml(suite, test_of(assessment, result, standing)));
  });
}

}  // namespace

void junit_report(const StoredRun& run, const Comparison* comparison, const TextSink& out) {
  const Assessment assessment(run, comparison);
  std::map<std::string, Totals> suites;
  Totals all;
  const auto count = [&](const std::string& suite, Outcome outcome, double seconds) {
    suites[suite].add(outcome, seconds);
    all.add(outcome, seconds);
  };
  for (size_t i = 0; i < assessment.obstacles.size(); ++i)
    count(kSuiteOfObstacles, Outcome::error, 0);
  for_each_test(assessment, [&](const StoredResult& result, const Standing& standing) {
    count(result.implementation(), outcome_of(assessment, *result.kind, standing),
          seconds_of(result, standing));
  });

  out("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites" +
      attribute("name", assessment.subject()) + all.attributes() + ">\n");
  for (auto& [name, totals] : suites) {
    out("  <testsuite" + attribute("name", name) + totals.attributes() + ">\n");
    write_tests(assessment, name, out);
    out("  </testsuite>\n");
  }
  out("</testsuites>\n");
}

}  // namespace attndiff
