#include "harness/explain/output/explanation_json.hpp"

#include "cases/text.hpp"
#include "harness/explain/output/reproducer.hpp"
#include "reports/store/case_json.hpp"
#include "reports/store/json.hpp"

namespace attndiff::explain {
namespace {

template <typename Items, typename Convert>
Json list_of(const Items& items, Convert convert) {
  Json list = Json::array();
  for (const auto& item : items) list.push_back(convert(item));
  return list;
}

Json probed_json(const Result& result) {
  return {{"id", hex64(case_id(result.axes))}, {"case", axes_json(result.axes)},
          {"text", case_text(result.axes)},    {"verdict", name_of(result.verdict)},
          {"check", symptom_of(result).check}, {"message", result.message},
          {"repro", shell_line(result.repro)}};
}

Json account_json(const Account& account) {
  return {{"name", account.name},
          {"text", account.text},
          {"at", case_text(account.axes)},
          {"partial", account.weakest_fit != Fit::full},
          {"measured", account.is_measured},
          {"cases_reproduced", account.specimens}};
}

Json finding_json(const AxisFinding& finding) {
  const auto text = [&](int64_t value) { return value_text(*finding.axis, value); };
  return {{"axis", finding.axis->name},
          {"finding", finding.matters()        ? "matters"
                      : finding.is_ruled_out() ? "ruled out"
                                               : "not known"},
          {"passing", list_of(finding.passing, text)},
          {"failing", list_of(finding.failing, text)},
          {"failing_otherwise", list_of(finding.failing_otherwise, text)}};
}

Json error_map_json(const ErrorMap& map) {
  return {{"at", case_text(map.axes)},
          {"step", map.step},
          {"output", kind_of(map.output).name},
          {"rows_wrong", map.rows_wrong},
          {"rows_checked", map.rows_checked},
          {"rows_total", map.rows_total},
          {"sequences", map.sequences.wrong},
          {"heads", map.heads.wrong},
          {kind_of(map.output).positions == "keys" ? "keys" : "queries", map.queries.wrong},
          {"channels", map.channels.wrong}};
}

Json picture_row_json(const WeightPicture::Row& row) {
  return {{"sequence", row.id.sequence}, {"head", row.id.head},      {"query", row.id.query},
          {"wrong", row.is_wrong},       {"expected", row.expected}, {"observed", row.observed},
          {"elsewhere", row.elsewhere}};
}

Json weights_json(const Measurement& measurement) {
  if (!measurement.picture) return {};
  const WeightPicture& picture = *measurement.picture;
  return {{"at", case_text(picture.axes)},
          {"step", picture.step},
          {"example", measurement.example},
          {"give_output", measurement.give_output ? Json(*measurement.give_output) : Json()},
          {"calls", measurement.calls},
          {"first_key", picture.keys.first},
          {"keys_in_column", picture.keys_in_column},
          {"rows", list_of(picture.rows, picture_row_json)}};
}

Json advice_json(const RoundingAdvice& advice) {
  return {{"declarations", advice.declarations}, {"budget_ratio", advice.budget_ratio}};
}

}  // namespace

std::string explanation_json(const Explanation& explanation) {
  const Recurrence& recurrence = explanation.recurrence;
  const Diagnosis& diagnosis = explanation.diagnosis;
  const Account* cause = diagnosis.cause();
  return dump({{"format_version", kReproducerVersion},
               {"attndiff_version", ATTNDIFF_VERSION},
               {"impl", recurrence.result.implementation},
               {"given", probed_json(recurrence.result)},
               {"runs", recurrence.runs},
               {"failures", recurrence.failures},
               {"flaky", recurrence.is_flaky},
               {"fails_after", recurrence.after ? Json(case_text(*recurrence.after)) : Json()},
               {"smallest", probed_json(explanation.smallest)},
               {"neighbour", explanation.neighbour ? probed_json(*explanation.neighbour) : Json()},
               {"axes", list_of(explanation.axes, finding_json)},
               {"errors", list_of(explanation.error_maps, error_map_json)},
               {"cause", cause != nullptr ? account_json(*cause) : Json()},
               {"confirmed", list_of(diagnosis.confirmed, account_json)},
               {"unconfirmed", list_of(diagnosis.unconfirmed, account_json)},
               {"rejected", diagnosis.rejected},
               {"cases_compared", diagnosis.specimens},
               {"weights", weights_json(explanation.measurement)},
               {"rounding", list_of(explanation.rounding, advice_json)},
               {"ran_out_of_time", explanation.ran_out_of_time},
               {"probes", explanation.runs}},
              2) +
         "\n";
}

}  // namespace attndiff::explain
