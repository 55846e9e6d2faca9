#include "harness/explain/rules/rule_trials.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "harness/explain/weights/level_runs.hpp"
#include "harness/process/interruption.hpp"

namespace attndiff::explain {
namespace {

constexpr size_t kMostGuides = 12;

/// The fit with one facet put right, for a rule to make wrong again.
RowModel without_facet(RowModel model, Facet facet, const RowReading& reading) {
  if (facet == Facet::source) model.home = reading.truth().home;
  if (facet == Facet::scores) model.scoring = reading.truth().scoring;
  if (facet == Facet::keys) reading.show(reading.problem().keys_of(reading.row()), model);
  if (facet == Facet::factors)
    std::ranges::replace_if(
        model.factors, [](double factor) { return factor > 0; }, 1);
  if (facet == Facet::total) model.gain = 1;
  return model;
}

Rules rules_for(const RowReading& reading, const RowModel& fit) {
  Rules rules;
  // Of rules that fit equally well, the earlier is stated.
  for (const auto propose :
       {propose_source_rules, propose_score_rules, propose_edge_rules, propose_merge_rules,
        propose_range_rules, propose_tile_rules, propose_total_rules})
    propose(reading, fit, rules);
  for (size_t i = 0, count = rules.size(); (fit.keeps_true_sum || fit.gain != 1) && i < count;
       ++i) {
    if (rules[i].facet != Facet::keys && rules[i].facet != Facet::factors) continue;
    Rule rule = rules[i];
    rule.text += ", in the output but not in the softmax's sum";
    rule.apply = [apply = rule.apply](const RowReading& r, const RowModel& guide, RowModel& model) {
      model.keeps_true_sum = true;
      apply(r, guide, model);
    };
    rules.push_back(std::move(rule));
  }
  return rules;
}

}  // namespace

Rules proposed_rules(const ReadCalls& calls, Base base) {
  Rules all;
  std::set<std::string> texts;
  for (const auto& call : calls) {
    const size_t wrong = call->wrong_rows();
    const size_t count = std::min(wrong, kRowsThatPropose);
    for (size_t i = 0; i < count; ++i) {
      throw_if_interrupted();
      const size_t row = i * (wrong - 1) / std::max<size_t>(1, count - 1);
      if (!call->fit(row)) continue;
      const RowReading& reading = call->rows()[row];
      for (Rule& rule : rules_for(reading, *call->fit(row))) {
        if (texts.contains(rule.text) || !holds_in_row(rule, *call, row, base)) continue;
        texts.insert(rule.text);
        if (!rule.instance.empty()) {
          rule.instance = fmt::format(": in sequence {} of {}, {}", reading.row().sequence,
                                      case_text(call->sample().axes), rule.instance);
        }
        all.push_back(std::move(rule));
      }
    }
  }
  return all;
}

bool holds_in_row(const Rule& rule, const ReadCall& call, size_t row, Base base) {
  const RowReading& reading = call.rows()[row];
  const auto holds_with = [&](const RowModel& guide) {
    RowModel model =
        base == Base::fit ? without_facet(*call.fit(row), rule.facet, reading) : reading.truth();
    rule.apply(reading, guide, model);
    return reading.matches(model) && (!reading.is_wrong() || reading.reproduces(model));
  };
  if (!rule.needs_guide) return holds_with(reading.truth());
  // Where two parts happen to have the same factor, only another row shows the cut between them.
  std::vector<size_t> guides;
  for (size_t other = 0; other < call.wrong_rows(); ++other) guides.push_back(other);
  std::ranges::stable_sort(guides, {}, [&](size_t other) {
    const RowId& id = call.rows()[other].row();
    return std::tuple(other != row, id.sequence != reading.row().sequence,
                      std::abs(id.query - reading.row().query));
  });
  guides.resize(std::min(guides.size(), kMostGuides));
  return holds_with(reading.truth()) || std::ranges::any_of(guides, [&](size_t other) {
           return call.fit(other) && holds_with(*call.fit(other));
         });
}

bool holds_in_call(const Rule& rule, const ReadCall& call, Base base) {
  for (size_t row = 0; row < call.wrong_rows(); ++row) {
    if ((base == Base::truth || call.fit(row)) && !holds_in_row(rule, call, row, base))
      return false;
  }
  return true;
}

bool is_fitted(const ReadCall& call) {
  bool has_fit = false;
  for (size_t row = 0; row < call.wrong_rows(); ++row) {
    has_fit = has_fit || call.fit(row);
    const RowReading& reading = call.rows()[row];
    if (!call.fit(row) && (reading.cells().size() >= 2 * kLeastWeightsFitted ||
                           reading.weights_give_output() == false))
      return false;
  }
  return has_fit;
}

size_t places_in(const std::vector<const ReadCall*>& calls) {
  std::set<std::pair<int64_t, int64_t>> places;
  for (const ReadCall* call : calls) {
    for (const RowReading& reading : call->rows()) {
      if (reading.is_wrong()) places.emplace(reading.lengths().kv, reading.row().query);
    }
  }
  return places.size();
}

}  // namespace attndiff::explain
