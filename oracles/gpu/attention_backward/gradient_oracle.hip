#include <map>
#include <optional>

#include "oracles/gpu/attention_backward/gradient_module.hpp"
#include "oracles/gpu/attention_backward/gradient_solver.hpp"
#include "oracles/gpu/problem_on_device.hpp"
#include "runtime/error_text.hpp"

namespace attndiff {
namespace {

/// One index for each row of a gradient.
struct JudgeGradient {
  ProblemView problem;
  GradientRule rule;
  TrueGradient truth;
  int64_t channels;
  Format format;
  const void* actual;

  __device__ void operator()(int64_t index, ErrorTally& tally) const {
    double squared_error = 0;
    double squared_truth = 0;
    for (int64_t at = index * channels; at < (index + 1) * channels; ++at) {
      const double expected = truth.values[at];
      const double error = stored_value(format, actual, at) - expected;
      squared_error += error * error;
      squared_truth += expected * expected;
    }
    const GradientRow& row = truth.rows[index];
    tally.add_squares(
        row.id, squared_error, squared_truth,
        rule.budget(problem, row.id.output, channels, sqrt(squared_truth), row.stats));
  }
};

struct HeldGradient {
  int64_t count = 0;
  int64_t channels = 0;
  DeviceArray<double> values;
  DeviceArray<GradientRow> rows;

  TrueGradient reserve(int64_t row_count, int64_t channel_count) {
    count = row_count;
    channels = channel_count;
    return {values.reserve(count * channels), rows.reserve(count)};
  }
};

struct HeldTruth {
  ProblemOnDevice lists;
  std::map<Output, HeldGradient> gradients;
  DeviceArray<QueryTerms> terms;
  /// Set once the gradients are whole.
  std::optional<ProblemView> problem;
  Rounding rounding;

  int64_t bytes() const {
    int64_t sum = terms.bytes();
    for (const auto& [output, held] : gradients) sum += held.values.bytes() + held.rows.bytes();
    return sum;
  }

  const HeldGradient& of(Output output) const {
    if (!problem) throw std::logic_error("no gradients have been computed");
    return gradients.at(output);
  }
};

class GradientOracle final : public GradientModule {
 public:
  Error open(int host_wave_size) override {
    return guarded_([&] {
      use_host_wave_size(host_wave_size);
      solver_.emplace();
    });
  }

  bool ran_out_of_memory() const override { return guarded_.was_out_of_memory(); }

  int64_t peak_bytes() const override { return peak_bytes_; }

  void forget_truth() override {
    truth_.problem.reset();
    if (truth_.bytes() > kMostKeptForRows) truth_ = {};
  }

  Error solve(const ProblemView& problem, Rounding rounding) override {
    truth_.problem.reset();
    const Error error = guarded_([&] { compute(problem, rounding); });
    if (error != nullptr) truth_ = {};
    // The implementation needs memory too.
    if (error != nullptr || solver_->scratch_bytes() > kMostKeptScratch) solver_->release_scratch();
    return error;
  }

  Error read_truth(Output output, int64_t row, double* values, GradientStats* stats) override {
    return guarded_([&] {
      const HeldGradient& held = truth_.of(output);
      if (row < 0 || row >= held.count) throw std::out_of_range("the gradient has no such row");
      held.values.download({values, static_cast<size_t>(held.channels)}, row * held.channels);
      GradientRow found;
      held.rows.download({&found, 1}, row);
      *stats = found.stats;
    });
  }

  Error read_terms(int64_t first, std::span<QueryTerms> terms) override {
    return guarded_([&] {
      if (first < 0 || first + std::ssize(terms) > truth_.of(Output::dq).count)
        throw std::out_of_range("the problem has no such queries");
      truth_.terms.download(terms, first);
    });
  }

  Error judge(Output output, Format format, const void* actual, ErrorTally* tally) override {
    return guarded_([&] {
      const HeldGradient& held = truth_.of(output);
      const JudgeGradient body{*truth_.problem,
                               {*truth_.problem, truth_.rounding},
                               {held.values.data(), held.rows.data()},
                               held.channels,
                               format,
                               actual};
      *tally = total_over(held.count, body, tallies_);
    });
  }

 private:
  static constexpr int64_t kMostKeptScratch = int64_t{1} << 30;
  static constexpr int64_t kMostKeptForRows = int64_t{128} << 20;

  void compute(const ProblemView& problem, Rounding rounding) {
    if (problem.dropout > 0 || problem.d_mask)
      throw std::invalid_argument("dropout and d_mask are for Eigen");
    int64_t queries = 0;
    int64_t keys = 0;
    for (const SequenceLengths& lengths : problem.sequences) {
      queries += lengths.q * problem.heads;
      keys += lengths.kv * problem.kv_heads;
    }
    auto& gradients = truth_.gradients;
    const Batch scoring{.problem = truth_.lists.upload(problem)};
    const Panel panel{.scoring = scoring,
                      .rule = {problem, rounding},
                      .terms = truth_.terms.reserve(queries),
                      .dq = gradients[Output::dq].reserve(queries, problem.head_dim),
                      .dk = gradients[Output::dk].reserve(keys, problem.head_dim),
                      .dv = gradients[Output::dv].reserve(keys, problem.v_head_dim)};
    solver_->solve(problem, panel);
    const int64_t sinks = problem.d_sinks ? problem.heads : 0;
    for_each_index(sinks * kLanesInLoop,
                   FinishSinks{panel, gradients[Output::d_sinks].reserve(sinks, 1)});
    peak_bytes_ = std::max(peak_bytes_, solver_->scratch_bytes() + truth_.bytes());
    // Waits, since an implementation is about to be timed on this device.
    QueryTerms first;
    truth_.terms.download({&first, queries > 0 ? 1U : 0U});
    truth_.problem = panel.scoring.problem;
    truth_.rounding = rounding;
  }

  ErrorText guarded_;
  int64_t peak_bytes_ = 0;
  std::optional<GradientSolver> solver_;
  HeldTruth truth_;
  DeviceArray<ErrorTally> tallies_;
};

}  // namespace
}  // namespace attndiff

attndiff::GradientModule* attndiff_gradient_module() {
  // Never destroyed: the runtime may be gone by the time that destructors run.
  static auto* const module = new attndiff::GradientOracle;
  return module;
}
