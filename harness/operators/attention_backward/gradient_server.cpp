#include "harness/operators/attention_backward/gradient_server.hpp"

#include "cases/attention_backward/backward_case.hpp"
#include "cases/inputs/from_file.hpp"
#include "harness/worker/device_inputs.hpp"
#include "harness/worker/run_failure.hpp"
#include "oracles/gpu/attention_backward/read_gradients.hpp"

namespace attndiff {
namespace {

class GradientServer final : public OperatorOracle {
 public:
  explicit GradientServer(bool on_gpu)
      : device_(on_gpu ? open_gpu() : open_host()),
        module_(*reinterpret_cast<decltype(&attndiff_gradient_module)>(
            module_entry(on_gpu ? "gpu/libgradient_oracle.so" : "cpu/libgradient_oracle.so",
                         "attndiff_gradient_module"))()) {
    check(module_.open(kUsualHostWave));
  }

  void serve(const Case& c, const OracleRequest& request, OracleModule& holder,
             OracleReply& reply) override {
    const Problem& problem = solve(c, request.rounding);
    const auto checked = [this](GradientModule::Error error) { check(error); };
    const auto send = [&](auto values) {
      const auto* bytes = reinterpret_cast<const uint8_t*>(values.data());
      reply.truth.insert(reply.truth.end(), bytes, bytes + values.size_bytes());
    };
    const Output tensor = request.rows.at(0).output;
    if (tensor == Output::out) {
      const std::vector<QueryTerms> terms = read_terms(module_, problem, request.rows, checked);
      return send(std::span(terms));
    }
    const GradientRows gradient(problem, tensor);
    for (const RowId& row : request.rows) {
      const OtherGradientRow found = read_row(module_, gradient, row, checked);
      send(std::span(&found.stats, 1));
      send(std::span(found.values));
    }
    if (request.judges) judge(problem, gradient, holder, reply);
  }

  void forget() override {
    solved_.reset();
    module_.forget_truth();
  }

 private:
  struct Solved {
    uint64_t id;
    std::vector<std::string> rounding;
    Problem problem;
  };

  void check(GradientModule::Error error) const {
    if (error == nullptr) return;
    throw RunFailure(module_.ran_out_of_memory() ? RunStatus::too_large : RunStatus::device_fault,
                     error);
  }

  const Problem& solve(const Case& c, const std::vector<std::string>& rounding) {
    const uint64_t id = problem_id(c);
    if (solved_ && solved_->id == id && solved_->rounding == rounding) return solved_->problem;
    solved_.reset();
    Problem problem = backward_problem(c);
    ProblemView view = problem;
    DeviceInputs stored(device_);
    view.inputs = stored.on_device(view.inputs);
    check(module_.solve(view, rounding_named(rounding)));
    return solved_.emplace(Solved{id, rounding, std::move(problem)}).problem;
  }

  void judge(const Problem& problem, const GradientRows& gradient, OracleModule& holder,
             OracleReply& reply) {
    const std::vector<GradientRows> gradients = gradients_of(problem);
    const auto place = std::ranges::find(gradients, gradient.output, &GradientRows::output);
    const int64_t offset = packed_offsets(gradients).at(place - gradients.begin());
    const std::span<const uint8_t> output = holder.output_on_device();
    if (offset + gradient.count() * gradient.row_bytes() > std::ssize(output))
      throw std::out_of_range("no gradients have arrived");
    check(module_.judge(gradient.output, gradient.format, output.data() + offset, &reply.errors));
    if (reply.errors.budget_ratio <= 1) return;
    std::vector<uint8_t> worst(gradient.row_bytes());
    check_device(holder.read_output(
        offset + gradient.number_of(reply.errors.worst_row) * gradient.row_bytes(), worst));
    for (int64_t c = 0; c < gradient.channels; ++c)
      reply.worst_output.push_back(stored_value(gradient.format, worst.data(), c));
  }

  Device device_;
  GradientModule& module_;
  std::optional<Solved> solved_;
};

}  // namespace

OperatorOracle& gradient_server(bool on_gpu) {
  static GradientServer server(on_gpu);
  return server;
}

}  // namespace attndiff
