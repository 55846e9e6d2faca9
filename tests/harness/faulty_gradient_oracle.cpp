// The GPU oracle of gradients, with the faults that faulty_oracle.cpp gives the forward one.
#include <dlfcn.h>

#include "oracles/gpu/attention_backward/gradient_module.hpp"
#include "tests/harness/oracle_fault.hpp"

namespace attndiff {
namespace {

class FaultyGradientOracle final : public GradientModule {
 public:
  Error open(int wave_size) override {
    void* library = dlopen(ATTNDIFF_SOUND_ORACLE, RTLD_NOW);
    if (library == nullptr) return dlerror();
    sound_ = reinterpret_cast<decltype(&attndiff_gradient_module)>(
        dlsym(library, "attndiff_gradient_module"))();
    return sound_->open(wave_size);
  }

  bool ran_out_of_memory() const override { return has("memory"); }
  int64_t peak_bytes() const override { return sound_->peak_bytes(); }
  void forget_truth() override { sound_->forget_truth(); }

  Error solve(const ProblemView& problem, Rounding rounding) override {
    seed_ = problem.inputs.seed;
    if (has("memory")) return "out of memory";
    ProblemView solved = problem;
    solved.scale *= has("scale") ? 1.01 : 1;
    return sound_->solve(solved, rounding);
  }

  Error read_truth(Output output, int64_t row, double* values, GradientStats* stats) override {
    const Error error = sound_->read_truth(output, row, values, stats);
    if (has("budget") && output == Output::dk) stats->noise *= 1.1;
    if (has("values") && output == Output::dv) values[0] += 1e-3;
    return error;
  }

  Error read_terms(int64_t first, std::span<QueryTerms> terms) override {
    const Error error = sound_->read_terms(first, terms);
    for (QueryTerms& query : terms) query.log_sum_exp += has("terms") ? 0.01 : 0;
    return error;
  }

  Error judge(Output output, Format format, const void* actual, ErrorTally* tally) override {
    const Error error = sound_->judge(output, format, actual, tally);
    if (has("blind")) {
      tally->budget_ratio = tally->drift_ratio = 0;
      tally->over_budget = {};
    }
    if (has("accuses") && output == Output::dk) {
      tally->budget_ratio = tally->drift_ratio = 50;
      tally->over_budget.add(tally->worst_row);
    }
    return error;
  }

 private:
  bool has(std::string_view fault) const { return oracle_has_fault(fault, seed_); }

  GradientModule* sound_ = nullptr;
  uint64_t seed_ = 0;
};

}  // namespace
}  // namespace attndiff

attndiff::GradientModule* attndiff_gradient_module() {
  static attndiff::FaultyGradientOracle oracle;
  return &oracle;
}
