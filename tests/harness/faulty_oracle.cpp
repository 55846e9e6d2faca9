// The GPU oracle as a bad compiler or GPU might leave it.
#include <dlfcn.h>

#include <cstdlib>
#include <string_view>

#include "oracles/gpu/oracle_module.hpp"
#include "tests/harness/oracle_fault.hpp"

namespace attndiff {
namespace {

class FaultyOracle final : public OracleModule {
 public:
  Error open(int wave_size, bool* has_matrix_instructions) override {
    void* library = dlopen(ATTNDIFF_SOUND_ORACLE, RTLD_NOW);
    if (library == nullptr) return dlerror();
    sound_ = reinterpret_cast<decltype(&attndiff_oracle_module)>(
        dlsym(library, "attndiff_oracle_module"))();
    return sound_->open(wave_size, has_matrix_instructions);
  }

  bool screens_on_matrices() const override { return false; }
  bool ran_out_of_memory() const override { return has("memory"); }
  int64_t peak_bytes() const override { return sound_->peak_bytes(); }
  void forget_truth() override { sound_->forget_truth(); }
  void forget_output() override { sound_->forget_output(); }

  Error solve(int64_t slot, const ProblemView& problem, std::span<const RowTile> tiles,
              bool with_octaves) override {
    seed_ = problem.inputs.seed;
    reads_ = 0;
    if (has("crash")) std::_Exit(3);
    if (has("memory")) return "out of memory";
    ProblemView solved = problem;
    solved.scale *= has("scale") ? 1.01 : 1;
    return sound_->solve(slot, solved, tiles, with_octaves);
  }

  Error screen(int64_t slot, const ProblemView& problem, std::span<const RowTile> tiles,
               const AfterScreen& after) override {
    seed_ = problem.inputs.seed;
    ProblemView screened = problem;
    screened.scale *= has("screen-scale") ? 1.001 : 1;
    return sound_->screen(slot, screened, tiles, after);
  }

  Error read_screened(int64_t slot, int64_t row, double* output, RowStats* stats) override {
    const Error error = sound_->read_screened(slot, row, output, stats);
    if (has("screen-budget")) stats->spread *= 2;
    if (has("screen-nan")) output[0] = NAN;
    return error;
  }

  Error solve_rounded(const ProblemView& problem, std::span<const RowTile> tiles,
                      std::span<uint8_t> out, std::span<float> lse) override {
    return sound_->solve_rounded(problem, tiles, out, lse);
  }

  Error read_truth(int64_t slot, int64_t row, double* output, RowStats* stats) override {
    const Error error = sound_->read_truth(slot, row, output, stats);
    if (has("budget")) stats->spread *= 2;
    // Past the rows that each result's audit reads.
    if (has("rare") && ++reads_ == 100) output[0] += 1;
    return error;
  }

  Error write_output(int64_t total, int64_t offset, std::span<const uint8_t> bytes) override {
    return sound_->write_output(total, offset, bytes);
  }

  Error read_output(int64_t offset, std::span<uint8_t> bytes) override {
    return sound_->read_output(offset, bytes);
  }

  std::span<const uint8_t> output_on_device() const override { return sound_->output_on_device(); }

  Error judge(int64_t slot, const Method& method, bool with_lse, ErrorTally* tally) override {
    const Error error = sound_->judge(slot, method, with_lse, tally);
    if (has("blind")) tally->budget_ratio = tally->drift_ratio = 0;
    if (has("screen-blind") && tally->screened_rows > 0) tally->budget_ratio = 0;
    if (has("lse")) tally->lse_ratio = 50;
    if (has("accuses")) tally->budget_ratio = tally->drift_ratio = 50;
    return error;
  }

 private:
  bool has(std::string_view fault) const { return oracle_has_fault(fault, seed_); }

  OracleModule* sound_ = nullptr;
  uint64_t seed_ = 0;
  int64_t reads_ = 0;
};

}  // namespace
}  // namespace attndiff

attndiff::OracleModule* attndiff_oracle_module() {
  static attndiff::FaultyOracle oracle;
  return &oracle;
}
