#include "harness/checks/option_effects.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "oracles/row_sample.hpp"
#include "oracles/telescope_oracle.hpp"

namespace attndiff {
namespace {

/// `causal` is not one: it is on by default, and hides nothing in a decode.
struct DroppableOption {
  const char* name;
  int64_t Case::*field;
  bool moves_key_range;
  /// Leaves the inputs as they are.
  void (*drop)(Problem&);
};

constexpr std::array<DroppableOption, 9> kDroppableOptions = {{
    {"align", &Case::top_left, true, [](Problem& p) { p.mask.top_left = false; }},
    {"window", &Case::window, true, [](Problem& p) { p.mask.window = 0; }},
    {"window_right", &Case::window_right, true,
     [](Problem& p) { p.mask.window_right = Mask::kOpen; }},
    {"chunk", &Case::chunk, true, [](Problem& p) { p.mask.chunk = 0; }},
    {"mask", &Case::mask, false, [](Problem& p) { p.inputs.tensor_mask = {}; }},
    {"softcap", &Case::softcap, false, [](Problem& p) { p.softcap = 0; }},
    {"alibi", &Case::alibi, false, [](Problem& p) { p.alibi_slopes.clear(); }},
    {"sinks", &Case::sinks, false, [](Problem& p) { p.sinks.clear(); }},
    {"scale", &Case::scale, false,
     [](Problem& p) { p.scale = 1 / std::sqrt(static_cast<double>(p.head_dim)); }},
}};

/// Most options show in the first few rows, so those are tried alone.
constexpr size_t kFirstRows = 4;
constexpr int64_t kClosedFormRows = 1024;

Truth true_rows(const Problem& problem, std::span<const RowId> rows) {
  if (!problem.has_closed_form()) return eigen_oracle(problem, rows);
  Truth truth{problem.v_head_dim, std::vector<double>(rows.size() * problem.v_head_dim), {}};
  for (size_t i = 0; i < rows.size(); ++i) {
    const auto output = std::span(truth.outputs).subspan(i * truth.channels, truth.channels);
    truth.stats.push_back(telescope_oracle(problem, rows[i], output));
  }
  return truth;
}

/// Whether an exact implementation of `dropped` would be judged wrong on these rows.
bool would_be_wrong(const Problem& problem, const Problem& dropped, std::span<const RowId> rows,
                    const Method& method, bool with_lse) {
  if (rows.empty()) return false;
  const Truth truth = true_rows(problem, rows);
  const Truth without = true_rows(dropped, rows);
  ErrorTally tally;
  for (size_t i = 0; i < rows.size(); ++i) {
    std::vector<float> output(without.output(i).begin(), without.output(i).end());
    if (with_lse) output.push_back(static_cast<float>(without.stats[i].log_sum_exp));
    tally.judge(problem, rows[i], output, truth.output(i), truth.stats[i], method);
  }
  return tally.drift_ratio > 1 || tally.lse_ratio > 1;
}

bool reveals(const Reference& reference, const DroppableOption& option, const Method& method,
             bool with_lse) {
  const Problem& problem = reference.problem();
  if (problem.row_count() == 0) return false;
  Problem dropped = problem;
  option.drop(dropped);
  std::vector<RowId> rows =
      problem.has_closed_form() ? sample_rows(problem, kClosedFormRows) : reference.rows();
  // ALiBi's distances move with the alignment, even where the keys do not.
  if (option.moves_key_range && (problem.alibi_slopes.empty() || option.field != &Case::top_left)) {
    std::erase_if(rows, [&](const RowId& row) {
      const KeyRange with = problem.keys_of(row);
      const KeyRange without = dropped.keys_of(row);
      return with.first == without.first && with.end == without.end;
    });
  }
  const auto spread = [&](size_t count) {
    std::vector<RowId> some(std::min(count, rows.size()));
    for (size_t i = 0; i < some.size(); ++i)
      some[i] = rows[rows.size() - 1 - i * rows.size() / some.size()];
    return some;
  };
  if (would_be_wrong(problem, dropped, spread(kFirstRows), method, with_lse)) return true;
  // Without its window a row may cost far more.
  const size_t affordable = problem.has_closed_form() ? rows.size() : affordable_rows(dropped);
  return rows.size() > kFirstRows &&
         would_be_wrong(problem, dropped, spread(affordable), method, with_lse);
}

}  // namespace

std::optional<std::vector<std::string>> unrevealed_options(const Case& c,
                                                           std::span<const Reference> references,
                                                           const Method& method) {
  const Case asked = normalised(c);
  std::optional<std::vector<std::string>> names;
  for (const DroppableOption& option : kDroppableOptions) {
    if (asked.*option.field == Case{}.*option.field) continue;
    if (!names) names.emplace();
    const auto shows = [&](const Reference& reference) {
      return reveals(reference, option, method, c.lse != 0);
    };
    if (std::ranges::none_of(references, shows)) names->emplace_back(option.name);
  }
  return names;
}

}  // namespace attndiff
