// An option that is accepted, and then has no effect or the wrong one.
#include <cmath>

#include "harness/explain/hypotheses/model.hpp"

namespace attndiff::explain {
namespace {

Guesses sinks_ignored(const Sample& s, size_t /*row*/) {
  return guess_if(!s.problem.sinks.empty(), "the sinks are ignored",
                  [](Model& m) { m.problem.sinks.clear(); });
}

Guesses sinks_first_query_only(const Sample& s, size_t /*row*/) {
  return guess_if(!s.problem.sinks.empty(), "only a sequence's first query gets the sink",
                  [](Model& m) {
                    m.problem.sinks.clear();
                    m.add_empty_key([&truth = m.sample.problem](const RowId& row) {
                      return row.query == 0 ? truth.sink_of(row.head) : kHiddenScore;
                    });
                  });
}

Guesses sinks_scaled(const Sample& s, size_t /*row*/) {
  return guess_if(!s.problem.sinks.empty(), "the sinks are multiplied by the softmax scale",
                  [](Model& m) {
                    for (float& sink : m.problem.sinks) sink *= static_cast<float>(m.problem.scale);
                  });
}

Guesses sinks_of_other_heads(const Sample& s, size_t /*row*/) {
  return guess_if(!s.problem.sinks.empty() && s.problem.kv_heads > 1,
                  "head h reads the sink of head h mod the group size", [](Model& m) {
                    std::vector<float>& sinks = m.problem.sinks;
                    for (size_t head = 0; head < sinks.size(); ++head)
                      sinks[head] = sinks[head % m.problem.group()];
                  });
}

/// With n sinks in place of one, a row shrinks by 1 + (n - 1) z.
Guesses sinks_repeated(const Sample& s, size_t row) {
  constexpr double kMostTimes = 4096;
  const RowStats& stats = s.truth.stats[row];
  if (s.problem.sinks.empty()) return {};
  double along_truth = 0;
  for (int64_t c = 0; c < s.truth.channels; ++c)
    along_truth += s.output(row)[c] * s.truth.output(row)[c];
  const double shrunk_by = stats.output_norm * stats.output_norm / along_truth;
  const double fitted = std::round(1 + (shrunk_by - 1) / stats.sink_share);
  Guesses guesses;
  for (const double times : {fitted, 2.0, static_cast<double>(s.method.splits)}) {
    if (std::isnan(times) || times < 2 || times > kMostTimes) continue;
    guesses.push_back(altered(
        "each sink is counted " + std::to_string(std::lround(times)) + " times", [times](Model& m) {
          for (float& sink : m.problem.sinks) sink += static_cast<float>(std::log(times));
        }));
  }
  return guesses;
}

Guesses softcap_ignored(const Sample& s, size_t /*row*/) {
  return guess_if(s.problem.softcap > 0, "the softcap is ignored",
                  [](Model& m) { m.problem.softcap = 0; });
}

Guesses alibi_ignored(const Sample& s, size_t /*row*/) {
  return guess_if(!s.problem.alibi_slopes.empty(), "ALiBi is ignored", [](Model& m) {
    if (m.problem.alibi_slopes.empty()) return;
    m.problem.alibi_slopes.clear();
    m.drop_telescope_budget();
  });
}

/// The oracle reads one KV head for each query head, so that any mapping can be tried.
Guess with_head_map(std::string text, int64_t (*kv_head_for)(const Problem&, int64_t head)) {
  return altered(std::move(text), [kv_head_for](Model& m) {
    m.problem.kv_heads = m.problem.heads;
    m.source.read = [&truth = m.sample.problem, kv_head_for](
                        Role role, int64_t sequence, int64_t head, int64_t position, double* out) {
      read_input(truth, role, sequence, role == Role::q ? head : kv_head_for(truth, head), position,
                 out);
    };
    m.drop_telescope_budget();
  });
}

Guesses wrong_head_mapping(const Sample& s, size_t /*row*/) {
  if (s.problem.kv_heads == 1) return {};
  return {
      with_head_map("query head h reads KV head h mod kv_heads, not h / (heads / kv_heads)",
                    [](const Problem& p, int64_t head) { return head % p.kv_heads; }),
      with_head_map("query head h reads KV head h / kv_heads, not h / (heads / kv_heads)",
                    [](const Problem& p, int64_t head) { return head / p.kv_heads % p.kv_heads; }),
      with_head_map("every query head reads KV head 0",
                    [](const Problem&, int64_t) { return int64_t{0}; })};
}

}  // namespace

Hypotheses option_hypotheses() {
  return {{"sinks-ignored", sinks_ignored},   {"sinks-first-query-only", sinks_first_query_only},
          {"sinks-scaled", sinks_scaled},     {"sinks-of-other-heads", sinks_of_other_heads},
          {"sinks-repeated", sinks_repeated}, {"softcap-ignored", softcap_ignored},
          {"alibi-ignored", alibi_ignored},   {"wrong-head-mapping", wrong_head_mapping}};
}

}  // namespace attndiff::explain
