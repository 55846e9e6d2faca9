#include "harness/worker/oracle_server.hpp"

#include <utility>

#include "cases/inputs/from_file.hpp"
#include "harness/worker/run_failure.hpp"

namespace attndiff {
namespace {

struct OracleError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

void check_oracle(OracleModule::Error error) {
  if (error != nullptr) throw OracleError(error);
}

}  // namespace

std::optional<OracleReply> OracleServer::answer(const Message& message) {
  OracleReply reply;
  const auto* piece = std::get_if<OutputPiece>(&message);
  const auto* request = std::get_if<OracleRequest>(&message);
  try {
    if (const auto* to_load = std::get_if<OracleLoad>(&message)) {
      load(*to_load, reply);
    } else if (module_ != nullptr && piece != nullptr) {
      take(*piece);
    } else if (module_ != nullptr && request != nullptr) {
      serve(*request, reply);
    } else if (module_ != nullptr && std::holds_alternative<OracleForget>(message)) {
      forget();
      module_->forget_output();
    } else {
      return std::nullopt;
    }
  } catch (const OracleError& error) {
    reply.problem = error.what();
    reply.out_of_memory = module_->ran_out_of_memory();
  } catch (const RunFailure& failure) {
    reply.problem = failure.what();
    reply.out_of_memory = failure.status() == RunStatus::too_large;
  } catch (const std::exception& error) {
    reply.problem = error.what();
  }
  return reply;
}

void OracleServer::load(const OracleLoad& request, OracleReply& reply) {
  on_gpu_ = request.on_gpu;
  module_ = reinterpret_cast<decltype(&attndiff_oracle_module)>(
      module_entry(on_gpu_ ? "gpu/liboracle.so" : "cpu/liboracle.so", "attndiff_oracle_module"))();
  check_oracle(module_->open(kUsualHostWave, &reply.has_matrix_instructions));
  reply.screens_on_matrices = module_->screens_on_matrices();
  reply.window = window_.create();
  module_->pin(window_.bytes());
}

void OracleServer::take(const OutputPiece& piece) {
  std::span<const uint8_t> bytes = piece.bytes;
  if (const auto count = static_cast<size_t>(piece.bytes_in_window); count > 0) {
    if (count > window_.bytes().size()) throw std::out_of_range("a piece outgrows the window");
    bytes = window_.bytes().first(count);
  }
  check_oracle(module_->write_output(piece.total_bytes, piece.offset, bytes));
}

void OracleServer::forget() {
  solved_.clear();
  module_->forget_truth();
  if (operator_oracle_ != nullptr) operator_oracle_->forget();
}

const OracleServer::Solved& OracleServer::solve(const Case& c, const OracleRequest& request,
                                                bool with_octaves) {
  if (const uint64_t id = problem_id(c); std::exchange(problem_id_, id) != id) forget();
  const int64_t index = request.problem_index;
  const auto known = solved_.find(index);
  const bool screens = request.rows_after_screen > 0;
  const std::vector<RowId> audited = screens ? request.rows : std::vector<RowId>{};
  if (known != solved_.end() && known->second.tiled_rows == request.tiled_rows &&
      known->second.rows_after_screen == request.rows_after_screen &&
      known->second.audited == audited && (known->second.with_octaves || !with_octaves))
    return known->second;
  solved_.erase(index);
  Solved solved{problems_of(c).at(index),
                request.tiled_rows,
                with_octaves,
                {},
                request.rows_after_screen,
                audited};
  solved.tiles = sample_tiles(solved.problem, request.tiled_rows);
  ProblemView view = solved.problem;
  if (view.inputs.has_files()) {
    solved.stored = std::make_unique<DeviceInputs>(on_gpu_ ? open_gpu() : open_host());
    view.inputs = solved.stored->on_device(view.inputs);
  }
  if (screens) {
    const std::vector<RowTile> sample = sample_tiles(solved.problem, request.rows_after_screen);
    std::vector<int64_t> numbers(audited.size());
    std::ranges::transform(audited, numbers.begin(),
                           [&](const RowId& row) { return solved.number_of(row); });
    check_oracle(module_->screen(index, view, solved.tiles, {sample, numbers}));
  } else {
    check_oracle(module_->solve(index, view, solved.tiles, with_octaves));
    solved.stored.reset();
  }
  return solved_.emplace(index, std::move(solved)).first->second;
}

void OracleServer::serve(const OracleRequest& request, OracleReply& reply) {
  const Case c = normalised(parse_case(request.case_text));
  if (OperatorOracle* own = operator_oracles_(c, on_gpu_)) {
    operator_oracle_ = own;
    return own->serve(c, request, *module_, reply);
  }
  const Method method{rounding_named(request.rounding), request.splits};
  const Solved& solved = solve(c, request, method.rounding.counts_weights());

  const auto read_rows = [&](decltype(&OracleModule::read_truth) read, std::vector<uint8_t>& sent) {
    std::vector<double> output(solved.problem.v_head_dim);
    const auto append = [&](auto values) {
      const auto* bytes = reinterpret_cast<const uint8_t*>(values.data());
      sent.insert(sent.end(), bytes, bytes + values.size_bytes());
    };
    for (const RowId& row : request.rows) {
      RowStats stats;
      check_oracle(
          (module_->*read)(request.problem_index, solved.number_of(row), output.data(), &stats));
      append(std::span(&stats, 1));
      append(std::span(output));
    }
  };
  if (request.judges)
    check_oracle(module_->judge(request.problem_index, method, c.lse, &reply.errors));
  const bool screens = request.rows_after_screen > 0;
  if (screens) read_rows(&OracleModule::read_screened, reply.screened);
  if (!screens || reply.errors.screened_rows < reply.errors.rows)
    read_rows(&OracleModule::read_truth, reply.truth);
  if (!request.judges) return;
  reply.worst_output = output_row(solved, reply.errors.worst_row, c.lse);
  if (reply.errors.lse_ratio > 1)
    reply.worst_lse_output = output_row(solved, reply.errors.worst_lse_row, true);
}

std::vector<float> OracleServer::output_row(const Solved& solved, const RowId& row,
                                            bool with_lse) const {
  const Problem& problem = solved.problem;
  const PackedRows packing(problem, rows_in(solved.tiles), with_lse);
  const int64_t number = solved.number_of(row);
  std::vector<uint8_t> bytes(packing.row_bytes);
  check_oracle(module_->read_output(number * packing.row_bytes, bytes));
  std::vector<float> values(problem.v_head_dim);
  for (int64_t c = 0; c < problem.v_head_dim; ++c)
    values[c] = problem.out_scale * stored_value(problem.out_format(), bytes.data(), c);
  if (!with_lse) return values;
  bytes.resize(sizeof(float));
  check_oracle(module_->read_output(packing.lse_offset() + number * std::ssize(bytes), bytes));
  values.push_back(stored_value(Format::fp32, bytes.data(), 0));
  return values;
}

}  // namespace attndiff
