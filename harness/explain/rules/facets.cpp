#include "harness/explain/rules/facets.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "cases/text.hpp"
#include "harness/explain/rules/rule_trials.hpp"
#include "harness/explain/weights/key_words.hpp"

namespace attndiff::explain {
namespace {

/// More at once are likelier to be the shadow of one fault that is not understood.
constexpr size_t kMostFacets = 3;
constexpr size_t kRowsInExamples = 2;

std::string words_of(const std::vector<Departure>& departures) {
  std::vector<std::string> texts;
  for (const Departure& departure : departures) texts.push_back(departure.text);
  return join(texts, "; ");
}

struct Sighting {
  const RowReading* reading;
  Departure departure;
};

/// Under the commonest name.
Departure by_examples(const std::vector<Sighting>& all) {
  const auto commonness = [&](const Sighting& one) {
    return std::ranges::count(all, one.departure.name,
                              [](const Sighting& s) { return s.departure.name; });
  };
  std::vector<Sighting> own = all;
  std::ranges::stable_sort(own, std::greater(), commonness);
  std::vector<std::string> texts;
  std::set<std::string> seen;
  for (const Sighting& one : own) {
    if (!seen.insert(one.departure.text).second || texts.size() == kRowsInExamples) continue;
    const RowReading& reading = *one.reading;
    texts.push_back("in " + row_text(reading.problem(), reading.row()) + ", " + one.departure.text);
  }
  Departure departure = own.front().departure;
  if (seen.size() > 1)
    departure.text =
        join(texts, "; ") + (seen.size() > texts.size() ? "; and likewise in other rows" : "");
  return departure;
}

}  // namespace

std::optional<Departure> describe_facets(const ReadCalls& calls,
                                         const std::vector<const ReadCall*>& described) {
  const ReadCall& shown = *described.front();
  std::map<Facet, std::vector<Sighting>> sightings;
  size_t most = 0;
  for (size_t row = 0; row < shown.wrong_rows(); ++row) {
    if (!shown.fit(row)) continue;
    for (Departure& departure : departures_of(shown.rows()[row], *shown.fit(row))) {
      std::vector<Sighting>& all = sightings[departure.facet];
      all.push_back({&shown.rows()[row], std::move(departure)});
      most = std::max(most, all.size());
    }
  }
  // A row that sees only a few of the keys concerned can show one fault as another.
  std::erase_if(sightings, [&](const auto& facet) { return 4 * facet.second.size() <= most; });
  if (sightings.empty() || sightings.size() > kMostFacets) return std::nullopt;

  const Rules rules =
      sightings.contains(Facet::detours) ? Rules() : proposed_rules(calls, Base::fit);
  std::vector<Departure> said;
  for (const auto& [facet, all] : sightings) {
    const auto rule = std::ranges::find_if(rules, [&, own = facet](const Rule& one) {
      return one.facet == own && (own != Facet::keys || places_in(described) > 3) &&
             std::ranges::all_of(described, [&](const ReadCall* call) {
               return holds_in_call(one, *call, Base::fit);
             });
    });
    said.push_back(rule != rules.end() ? Departure{facet, rule->name, rule->text + rule->instance}
                                       : by_examples(all));
  }
  return Departure{said.front().facet, said.front().name, words_of(said)};
}

std::string example_of(const ReadCall& call) {
  for (size_t row = 0; row < std::min(call.wrong_rows(), kRowsThatPropose); ++row) {
    if (!call.fit(row)) continue;
    const RowReading& reading = call.rows()[row];
    return "in " + row_text(reading.problem(), reading.row()) + ", " +
           words_of(departures_of(reading, *call.fit(row)));
  }
  return {};
}

}  // namespace attndiff::explain
