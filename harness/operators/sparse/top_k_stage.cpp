#include <sstream>

#include "cases/sparse/stage_inputs.hpp"
#include "harness/operators/sparse/place_text.hpp"
#include "harness/operators/sparse/run_sparse.hpp"
#include "harness/operators/sparse/stages.hpp"
#include "harness/worker/exercise.hpp"
#include "oracles/sparse/top_k_rule.hpp"

namespace attndiff {
namespace {

using Kind = SelectionVerdict::Kind;

std::string fault_text(const SparseProblem& problem, std::span<const float> logits,
                       std::span<const int32_t> list, const SelectionVerdict& verdict) {
  if (verdict.kind == Kind::too_few) {
    return "it chose " + counted(verdict.culprit, "row") + " and not " +
           with_commas(std::min(std::ssize(logits), std::ssize(list)));
  }
  const auto with_logit = [&](int64_t row) {
    std::ostringstream text;
    text.precision(7);
    text << rows_text(problem, row, row) << " with logit " << logits[row];
    return text.str();
  };
  if (verdict.kind == Kind::better_left_out) {
    return "it left out " + with_logit(verdict.culprit) + ", and chose " +
           with_logit(verdict.worst_chosen);
  }
  const int32_t row = list[verdict.culprit];
  const std::string entry = "entry " + with_commas(verdict.culprit);
  if (verdict.kind == Kind::repeated) return entry + " repeats " + rows_text(problem, row, row);
  if (static_cast<uint32_t>(row) == kPoison * 0x10001U) return entry + " was never written";
  return entry + " is " + std::to_string(row) + ", which is neither a visible row nor -1";
}

/// Of the chosen logits in any order, so that neither the order nor the choice among equals counts.
uint64_t hash_of_choice(std::span<const float> logits, std::span<const int32_t> list) {
  uint64_t hash = 0;
  for (const int32_t row : list)
    hash +=
        row >= 0 && row < std::ssize(logits) ? hash_at(1, bits_of(logits[row])) : hash_at(2, row);
  return hash;
}

ErrorTally tally_of(const SparseProblem& problem, const std::vector<SelectionVerdict>& verdicts) {
  ErrorTally tally;
  for (int64_t token = 0; token < problem.tokens(); ++token) {
    ErrorTally one;
    one.rows = 1;
    one.budget_ratio = one.drift_ratio = verdicts[token].ratio;
    one.worst_row = problem.queries[token].row();
    if (verdicts[token].kind != Kind::sound) one.over_budget.add(one.worst_row);
    tally.merge(one);
  }
  return tally;
}

class TopKRig final : public StageRig {
 public:
  TopKRig(const SparseJob& job, const std::vector<float>& logits, std::vector<int32_t>& lists)
      : StageRig(job, Operator::top_k),
        columns_(logit_columns(job.own)),
        width_(job.own.list_width),
        own_logits_(logits),
        kept_lists_(&lists) {
    add_input("logits", Format::fp32, {job.own.tokens(), columns_}, Side::keys,
              [this](const StageContents& held, uint8_t* bytes) {
                write_logits(held, reinterpret_cast<float*>(bytes));
              });
    add_per_token("row_lens", [](const auto&, const SparseQuery& query) { return query.rows; });
    indices_ = call().add_output("indices", Format::int32, {job.own.tokens(), width_});
  }

  /// Its filler is the logits past a row's length.
  CallShape shape() const override {
    const SparseProblem& own = job().own;
    return {.sequences = own.sequences,
            .has_filler = std::ranges::min(own.queries, {}, &SparseQuery::rows).rows < columns_};
  }

  RowHashes hashes() override { return hashes_of_choices(read_lists(), nullptr); }

  RowHashes report(const RunRequest& /*request*/, const Method& method, RunReply& reply) override {
    const SparseProblem& problem = held();
    const std::span<const int32_t> lists = read_lists();
    std::vector<SelectionVerdict> verdicts(problem.tokens());
    for_each_index(problem.tokens(), [&](int64_t token) {
      verdicts[token] =
          judge_selection(visible(token), row_of(lists, token, width_), near_tie(method.rounding));
    });
    const ErrorTally& found = reply.scan.screened = tally_of(problem, verdicts);
    std::string fault;
    if (found.over_budget.count > 0) {
      const int64_t token = problem.token_of(found.worst_row);
      fault = "top-k is wrong for " + with_commas(found.over_budget.count) + " of " +
              counted(problem.tokens(), "token") + "; in " + query_text(problem.queries[token]) +
              ", " +
              fault_text(problem, visible(token), row_of(lists, token, width_), verdicts[token]);
    }
    reply.checks.push_back({kTopKCheck.name, fault});
    if (std::vector<int32_t>* kept = std::exchange(kept_lists_, nullptr))
      kept->assign(lists.begin(), lists.end());
    return hashes_of_choices(lists, &reply);
  }

 private:
  const std::vector<float>& held_logits() const {
    return holds_other() ? other_logits_ : own_logits_;
  }

  std::span<const float> visible(int64_t token) const {
    return row_of(held_logits(), token, columns_).first(held().queries[token].rows);
  }

  /// An altered sequence's logits are turned upside down.
  void write_logits(const StageContents& held, float* logits) {
    if (holds_other()) other_logits_ = given_logits(held.problem);
    for_each_index(held.problem.tokens(), [&](int64_t token) {
      const SparseQuery& query = held.problem.queries[token];
      const std::span row(logits + token * columns_, columns_);
      std::ranges::copy(row_of(held_logits(), token, columns_), row.begin());
      if (held.key_source(query.sequence, 0) != query.sequence) {
        for (float& logit : row.first(query.rows)) logit = -logit;
      }
      if (held.contents.keys.filler == Alteration::Filler::usual) return;
      std::ranges::fill(row.subspan(query.rows), held.has_nan_filler()
                                                     ? std::numeric_limits<float>::quiet_NaN()
                                                     : -kUnseenLogit);
    });
  }

  std::span<const int32_t> read_lists() {
    return {output<int32_t>(indices_), static_cast<size_t>(held().tokens() * width_)};
  }

  RowHashes hashes_of_choices(std::span<const int32_t> lists, RunReply* reply) const {
    std::vector<uint64_t> of_tokens(held().tokens());
    for_each_index(held().tokens(), [&](int64_t token) {
      of_tokens[token] = hash_of_choice(visible(token), row_of(lists, token, width_));
    });
    return row_hashes(of_tokens, reply);
  }

  int64_t columns_;
  int64_t width_;
  const std::vector<float>& own_logits_;
  std::vector<float> other_logits_;
  std::vector<int32_t>* kept_lists_;  // until the first run's are kept
  size_t indices_ = 0;
};

}  // namespace

PluginNotes run_top_k(const SparseJob& job, std::string_view stage,
                      const std::vector<float>& logits, std::vector<int32_t>& lists) {
  TopKRig rig(job, logits, lists);
  return exercise(job, rig, stage);
}

}  // namespace attndiff
