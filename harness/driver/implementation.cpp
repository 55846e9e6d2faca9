#include "harness/driver/implementation.hpp"

#include <system_error>

#include "harness/driver/installation.hpp"

namespace attndiff {
namespace {

const char* name_of(DeviceChoice device) {
  if (device == DeviceChoice::automatic) return "auto";
  return device == DeviceChoice::gpu ? "gpu" : "cpu";
}

}  // namespace

Implementation::Implementation(ImplementationConfig config, const Settings& settings,
                               const GpuFacts& gpu, LogSink log)
    : config_(std::move(config)), settings_(settings), log_(std::move(log)) {
  const bool has_gpu = gpu.problem.empty();
  const bool wants_gpu = has_gpu || settings.device == DeviceChoice::gpu;
  path_ = for_device(config_.path, wants_gpu);
  load_request_.rounding = config_.rounding.names();
  load_request_.allow_gpu = settings.device != DeviceChoice::cpu;
  Options& options = load_request_.options;
  for (const auto& [name, value] : config_.options)
    options.emplace_back(name, for_device(value, wants_gpu));
  options.emplace_back("attndiff.device", name_of(settings.device));
  if (config_.is_python()) {
    options.emplace_back("attndiff.target", path_);
    options.emplace_back("attndiff.gpu_memory", has_gpu ? gpu.runtime : "none");
    command_ = {config_.python.empty() ? settings.python : config_.python,
                data_folder() / "python" / "run_worker.py", lib_folder() / "libattndiff_worker.so"};
  } else {
    load_request_.library = path_;
    command_ = {lib_folder() / "attndiff-worker"};
  }
}

Implementation::~Implementation() {
  dismiss();
  if (worker_) worker_->await_exit();
}

void Implementation::dismiss() {
  if (worker_) worker_->dismiss();
}

void Implementation::load() {
  loaded_ = start_worker();
}

LoadReply Implementation::start_worker() {
  LoadReply reply;
  has_run_ = false;
  try {
    worker_ = std::make_unique<WorkerProcess>(command_, config_.environment, log_);
    reply = worker_->ask<LoadReply>(load_request_, settings_.load_limit());
  } catch (const WorkerLost& lost) {
    reply.problem = std::string("while loading, ") + lost.what();
  } catch (const std::system_error& error) {
    reply.problem = error.what() +
                    std::string(config_.is_python() ? "; name an interpreter with --python" : "");
  }
  if (!reply.problem.empty()) worker_.reset();
  return reply;
}

RunReply Implementation::run(const RunRequest& request) {
  if (!worker_) {
    const LoadReply again = start_worker();
    if (!again.problem.empty())
      throw WorkerLost(Verdict::crash, "it did not load again: " + again.problem);
    if (again.gpu != loaded_.gpu) {
      worker_.reset();
      throw WorkerLost(Verdict::crash, "after a restart it no longer finds " +
                                           (on_gpu() ? loaded_.gpu : "the CPU"));
    }
  }
  // After a restart the cost of compiling is known, so a run of hangs need not wait the longest.
  Seconds limit = settings_.timeout;
  if (!has_run_) {
    limit = settings_.first_call_limit();
    if (first_call_took_) limit = std::min(limit, settings_.timeout + 2 * *first_call_took_);
  }
  const auto start = std::chrono::steady_clock::now();
  try {
    RunReply reply = worker_->ask<RunReply>(request, limit);
    if (reply.status == RunStatus::done && !std::exchange(has_run_, true) && !first_call_took_) {
      first_call_took_ = std::chrono::steady_clock::now() - start;
    }
    // A device fault spoils the whole process, and so may a write outside the buffers.
    const bool may_have_faulted = reply.status == RunStatus::error && loaded_.uploads_itself;
    if (reply.status == RunStatus::device_fault || may_have_faulted || !reply.guard_damage.empty())
      worker_.reset();
    return reply;
  } catch (...) {
    worker_.reset();
    throw;
  }
}

}  // namespace attndiff
