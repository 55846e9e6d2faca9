#include "harness/needle/needle_json.hpp"

#include "harness/needle/needle_extension.hpp"
#include "reports/store/json_fields.hpp"

namespace attndiff {
namespace needle_fields {
namespace {

using namespace codec;

constexpr auto kAnswer = object_of([](auto& json, auto& answer) {
  json.required("prompt_tokens", answer.prompt_tokens);
  json.required("needles", answer.recalls, list_of(one_of(kRecallNames, "word")));
  json.required("repeats", answer.repeats);
  json.required("hit_limit", answer.hit_limit);
  json.field("mispaired", answer.mispaired);
  json.field("must_pair", answer.demands.pairing);
  json.field("must_end", answer.demands.ending);
  json.required("answer_tokens", answer.answer_tokens);
  json.required("token_limit", answer.token_limit);
  json.field("first_token_seconds", answer.first_token_seconds, kPositiveOrNull);
  json.field("tokens_per_second", answer.tokens_per_second, kPositiveOrNull);
  json.required("text", answer.text);
  json.required("retried", answer.retried);
});

constexpr auto kTrial = object_of([](auto& json, auto& trial) {
  json.required("codes", trial.codes);
  json.required("filler", trial.filler);
  json.required("answer", trial.answer, kAnswer);
  json.field("reference", trial.reference, optional_of(kAnswer));
});

constexpr auto kProbe = object_of([](auto& json, auto& probe) {
  json.required("aim", probe.aim);
  json.required("seed", probe.seed);
  json.required("depths", probe.depths);
  json.required("trials", probe.trials, list_of(kTrial));
});

constexpr auto kBracket = object_of([](auto& json, auto& bracket) {
  json.required("last_good", bracket.last_good);
  json.required("first_bad", bracket.first_bad);
  json.field("confidence", bracket.confidence, kOptional);
});

constexpr auto kFinding = object_of([](auto& json, auto& finding) {
  json.required("shape", finding.shape, one_of(kShapeNames, "word"));
  json.required("evidence", finding.evidence);
  json.field("bracket", finding.bracket, optional_of(kBracket));
  json.required("kernel_command", finding.kernel_command);
});

}  // namespace
}  // namespace needle_fields

Json needle_probe_json(const Result& result) {
  return needle_fields::kProbe.write(probe_of(result));
}

Json needle_finding_json(const SearchRecord& search) {
  return needle_fields::kFinding.write(finding_of(search));
}

void read_needle_probe(const JsonValue& json, Result& result) {
  attach(result, {});
  needle_fields::kProbe.read(json, probe_of(result));
  if (result.checks.empty()) throw InputError("'checks' is missing");
}

void read_needle_finding(const JsonValue& json, SearchRecord& search) {
  attach(search, {});
  needle_fields::kFinding.read(json, finding_of(search));
}

}  // namespace attndiff
