#include "reports/store/needle_json.hpp"

#include <algorithm>
#include <span>

#include "cases/input_error.hpp"
#include "cases/text.hpp"

namespace attndiff {
namespace {

Json timing_json(double value) {
  return value > 0 ? Json(value) : Json();
}

double read_timing(const Json& value) {
  return value.is_null() ? 0 : value.get<double>();
}

size_t read_name(const Json& value, std::span<const std::string_view> names) {
  const auto& name = value.get_ref<const std::string&>();
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) throw InputError("unknown word " + in_quotes(name));
  return found - names.begin();
}

Json answer_json(const NeedleAnswer& answer) {
  Json recalls = Json::array();
  for (const Recall recall : answer.recalls)
    recalls.push_back(std::string(kRecallNames[static_cast<size_t>(recall)]));
  return {{"prompt_tokens", answer.prompt_tokens},
          {"needles", recalls},
          {"repeats", answer.repeats},
          {"hit_limit", answer.hit_limit},
          {"mispaired", answer.mispaired},
          {"must_pair", answer.demands.pairing},
          {"must_end", answer.demands.ending},
          {"answer_tokens", answer.answer_tokens},
          {"token_limit", answer.token_limit},
          {"first_token_seconds", timing_json(answer.first_token_seconds)},
          {"tokens_per_second", timing_json(answer.tokens_per_second)},
          {"text", answer.text},
          {"retried", answer.retried}};
}

NeedleAnswer read_answer(const Json& json) {
  NeedleAnswer answer;
  json.at("prompt_tokens").get_to(answer.prompt_tokens);
  for (const Json& name : json.at("needles"))
    answer.recalls.push_back(static_cast<Recall>(read_name(name, kRecallNames)));
  json.at("repeats").get_to(answer.repeats);
  json.at("hit_limit").get_to(answer.hit_limit);
  answer.mispaired = json.value("mispaired", false);
  answer.demands = {json.value("must_pair", false), json.value("must_end", false)};
  json.at("answer_tokens").get_to(answer.answer_tokens);
  json.at("token_limit").get_to(answer.token_limit);
  answer.first_token_seconds = read_timing(json.at("first_token_seconds"));
  answer.tokens_per_second = read_timing(json.at("tokens_per_second"));
  json.at("text").get_to(answer.text);
  json.at("retried").get_to(answer.retried);
  return answer;
}

}  // namespace

Json needle_probe_json(const NeedleProbe& probe) {
  Json trials = Json::array();
  for (const NeedleTrial& trial : probe.trials) {
    trials.push_back({{"codes", trial.codes},
                      {"filler", trial.filler},
                      {"answer", answer_json(trial.answer)},
                      {"reference", trial.reference ? answer_json(*trial.reference) : Json()}});
  }
  return {{"aim", probe.aim}, {"seed", probe.seed}, {"depths", probe.depths}, {"trials", trials}};
}

NeedleProbe read_needle_probe(const Json& json) {
  NeedleProbe probe;
  json.at("aim").get_to(probe.aim);
  json.at("seed").get_to(probe.seed);
  for (const Json& depth : json.at("depths")) probe.depths.push_back(depth.get<int64_t>());
  for (const Json& entry : json.at("trials")) {
    NeedleTrial& trial = probe.trials.emplace_back();
    entry.at("codes").get_to(trial.codes);
    entry.at("filler").get_to(trial.filler);
    trial.answer = read_answer(entry.at("answer"));
    if (!entry.at("reference").is_null()) trial.reference = read_answer(entry.at("reference"));
  }
  return probe;
}

Json needle_finding_json(const NeedleFinding& finding) {
  Json bracket;
  if (const std::optional<Bracket>& known = finding.bracket) {
    bracket = {{"last_good", known->last_good},
               {"first_bad", known->first_bad},
               {"confidence", known->confidence ? Json(*known->confidence) : Json()}};
  }
  return {{"shape", std::string(kShapeNames[static_cast<size_t>(finding.shape)])},
          {"evidence", finding.evidence},
          {"bracket", bracket},
          {"kernel_command", finding.kernel_command}};
}

NeedleFinding read_needle_finding(const Json& json) {
  NeedleFinding finding;
  finding.shape = static_cast<Shape>(read_name(json.at("shape"), kShapeNames));
  json.at("evidence").get_to(finding.evidence);
  json.at("kernel_command").get_to(finding.kernel_command);
  if (const Json& entry = json.at("bracket"); !entry.is_null()) {
    Bracket& bracket = finding.bracket.emplace();
    entry.at("last_good").get_to(bracket.last_good);
    entry.at("first_bad").get_to(bracket.first_bad);
    if (!entry.at("confidence").is_null())
      bracket.confidence = entry.at("confidence").get<double>();
  }
  return finding;
}

}  // namespace attndiff
