#include "harness/checks/output_checks.hpp"

#include <fmt/format.h>

#include <array>

#include "cases/text.hpp"
#include "numeric/hash.hpp"

namespace attndiff {
namespace {

struct Finding {
  Verdict verdict = Verdict::pass;
  std::string message;
};

/// Nothing where the check does not apply.
using Outcome = std::optional<Finding>;

Finding wrong(std::string message) {
  return {Verdict::wrong, std::move(message)};
}

/// "sequence 0, heads 0..3, query 521"
std::string place_text(const RowSpan& rows) {
  const auto part = [&](const char* one, const char* several, int64_t RowId::*coordinate) {
    const int64_t least = rows.least.*coordinate;
    const int64_t most = rows.most.*coordinate;
    return least == most ? fmt::format("{} {}", one, least)
                         : fmt::format("{} {}..{}", several, least, most);
  };
  return part("sequence", "sequences", &RowId::sequence) + ", " +
         part("head", "heads", &RowId::head) + ", " + part("query", "queries", &RowId::query);
}

Finding no_rows_may(const char* fault, const RowSpan& rows, int64_t total) {
  if (rows.count == 0) return {};
  return wrong(fmt::format("{} in {} of {} ({})", fault, with_commas(rows.count),
                           counted(total, "row"), place_text(rows)));
}

Outcome written(const Evidence& evidence, const PassRule& /*rule*/) {
  return no_rows_may("output never written", evidence.unwritten, evidence.measured.rows_total);
}

Outcome finite(const Evidence& evidence, const PassRule& /*rule*/) {
  return no_rows_may("NaN or infinity", evidence.not_finite, evidence.measured.rows_total);
}

Outcome guards(const Evidence& evidence, const PassRule& /*rule*/) {
  return evidence.guard_damage.empty() ? Finding{} : wrong(evidence.guard_damage);
}

Outcome budget(const Evidence& evidence, const PassRule& /*rule*/) {
  const ErrorTally& errors = evidence.measured.errors;
  if (errors.budget_ratio <= 1) return Finding{};
  return Finding{
      errors.drift_ratio <= 1 ? Verdict::drift : Verdict::wrong,
      fmt::format("{} of {} over budget ({}); the worst by {:.4g}x, with relative L2 up to {:.2g}",
                  with_commas(errors.over_budget.count), counted(errors.rows, "checked row"),
                  place_text(errors.over_budget), errors.budget_ratio, errors.worst_row_rel_l2)};
}

Outcome max_rel_l2(const Evidence& evidence, const PassRule& rule) {
  if (!rule.max_rel_l2) return std::nullopt;
  const double rel_l2 = evidence.measured.errors.rel_l2();
  if (rel_l2 <= *rule.max_rel_l2) return Finding{};
  return wrong(fmt::format("relative L2 is {:.3g}, over the suite's max_rel_l2 of {}", rel_l2,
                           *rule.max_rel_l2));
}

Outcome reruns(const Evidence& evidence, const PassRule& rule) {
  if (!rule.promises.reruns) return std::nullopt;
  if (evidence.measured.reruns_equal) return Finding{};
  return wrong(
      "a rerun on the same buffers gave other bits: a race, or an input was modified; if it is "
      "by design, set `promises: {reruns: false}` in the implementation's config");
}

struct Check {
  const char* name;
  Outcome (*run)(const Evidence&, const PassRule&);
};

/// Where several fail, the first gives the message, so causes come before their symptoms.
constexpr std::array kChecks = {Check{"written", written},       Check{"finite", finite},
                                Check{"guards", guards},         Check{"budget", budget},
                                Check{"max_rel_l2", max_rel_l2}, Check{"reruns", reruns}};

}  // namespace

void Evidence::add(const Problem& problem, const RunReply& reply, const ErrorTally& errors) {
  measured.errors.merge(errors);
  measured.rows_total += problem.row_count();
  measured.output_hash = hash_at(measured.output_hash, reply.scan.hash);
  measured.reruns_equal = measured.reruns_equal && reply.rerun_hash == reply.scan.hash;
  measured.path = reply.path;
  measured.splits = reply.splits;
  measured.wall_seconds = reply.timing.wall_seconds;
  measured.cpu_seconds = reply.timing.cpu_seconds;
  measured.device_seconds = reply.timing.device_seconds;
  unwritten.merge(reply.scan.unwritten);
  not_finite.merge(reply.scan.not_finite);
  if (guard_damage.empty()) guard_damage = reply.guard_damage;
}

void check_output(const Evidence& evidence, const PassRule& rule, Result& result) {
  result.measured = evidence.measured;
  for (const Check& check : kChecks) {
    if (const Outcome outcome = check.run(evidence, rule))
      result.add_check(check.name, outcome->verdict, outcome->message);
  }
}

}  // namespace attndiff
