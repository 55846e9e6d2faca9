#include "harness/serve/serve.hpp"

#include <sys/resource.h>

#include <cstdio>
#include <cstdlib>
#include <fstream>

#include "harness/operators/table.hpp"
#include "harness/worker/case_runner.hpp"
#include "harness/worker/driver_link.hpp"
#include "harness/worker/host_memory.hpp"
#include "harness/worker/oracle_server.hpp"
#include "harness/worker/piece_sender.hpp"
#include "harness/worker/process_facts.hpp"
#include "harness/worker/tracing/choose_tracer.hpp"

namespace attndiff {
namespace {

std::string text_or_empty(const char* text) {
  return text != nullptr ? text : "";
}

GpuFacts probe() {
  GpuFacts gpu;
  try {
    const DeviceFacts facts = open_gpu().facts;
    gpu = {"",
           facts.name,
           facts.architecture,
           facts.runtime,
           facts.runtime_version,
           facts.driver_version,
           facts.wave_size,
           facts.total_bytes,
           facts.takes_one_process};
  } catch (const std::exception& error) {
    gpu.problem = error.what();
  }
  return gpu;
}

Device device_for(const attndiff_description& description, bool allow_gpu) {
  if (description.memory == ATTNDIFF_MEMORY_HOST) return open_host();
  const std::string runtime = description.memory == ATTNDIFF_MEMORY_HIP ? "HIP" : "CUDA";
  if (!allow_gpu) throw std::runtime_error("it needs a " + runtime + " GPU, and --device is cpu");
  Device device{};
  try {
    device = open_gpu();
  } catch (const std::exception& error) {
    throw std::runtime_error("it needs a " + runtime + " GPU: " + error.what());
  }
  if (device.facts.memory != description.memory) {
    throw std::runtime_error("it was built for " + runtime + ", and this attndiff for " +
                             device.facts.runtime);
  }
  return device;
}

/// A sweep may crash thousands of workers, and ROCm would dump the GPU's memory for each.
void forbid_core_dumps() {
  const char* wanted = std::getenv("ATTNDIFF_CORE_DUMPS");
  rlimit limit{};
  if (text_or_empty(wanted) == "1" || getrlimit(RLIMIT_CORE, &limit) != 0) return;
  limit.rlim_cur = 0;
  setrlimit(RLIMIT_CORE, &limit);
}

class Worker {
 public:
  Worker(const attndiff_plugin* hosted, const HostedTracer* tracer, const HostedNotes* notes)
      : hosted_(hosted), hosted_tracer_(tracer), notes_(notes) {}

  void serve() {
    while (const std::optional<Message> request = link_.receive()) {
      if (std::holds_alternative<ProbeRequest>(*request)) {
        link_.send(probe());
      } else if (const auto* to_load = std::get_if<LoadRequest>(&*request)) {
        link_.send(load(*to_load));
      } else if (const auto* to_run = std::get_if<RunRequest>(&*request);
                 to_run != nullptr && bench_) {
        link_.send(run_case(*bench_, *to_run, run_calls));
      } else if (const std::optional<OracleReply> reply = oracle_.answer(*request)) {
        link_.send(*reply);
      } else {
        throw ProtocolError("the driver sent a frame out of turn");
      }
    }
  }

 private:
  LoadReply load(const LoadRequest& request) {
    LoadReply reply;
    try {
      const Plugin& plugin = plugin_.emplace(
          hosted_ != nullptr ? hosted_ : open_plugin(request.library), request.options);
      const attndiff_description& description = plugin.description();
      Device device = device_for(description, request.allow_gpu);
      if (notes_ != nullptr) {
        reply.architecture = text_or_empty(notes_->architecture);
        reply.rocm_backend = text_or_empty(notes_->rocm_backend);
        reply.buffers = text_or_empty(notes_->buffers);
        device.on_write = notes_->on_write;
      }
      reply.name = text_or_empty(description.name);
      reply.version = text_or_empty(description.version);
      if (const char* gpu = device.is_host() ? description.gpu : device.facts.name)
        reply.gpu = *gpu != '\0' ? gpu : "unnamed GPU";  // HIP may know no name for one
      reply.uploads_itself = device.is_host() && !reply.gpu.empty();
      reply.operators = plugin.operators();
      reply.libraries = loaded_libraries();
      reply.variables = steering_variables();
      // GPU runtimes reserve far more address space than they use.
      if (reply.gpu.empty()) cap_allocations_at_available_memory();
      bench_.emplace(plugin, device, [this](const Message& message) { link_.send(message); });
      bench_->recorder.send = [this](CallRecord record) { link_.send(std::move(record)); };
      bench_->hosted = notes_;
      bench_->pieces = &pieces_.emplace(device, link_);
      if (!reply.gpu.empty()) tracing_ = choose_tracer(hosted_tracer_);
      if (tracing_.tracer) bench_->tracer = &*tracing_.tracer;
      reply.tracing = tracing_.text;
    } catch (const std::exception& error) {
      reply.problem = error.what();
    }
    return reply;
  }

  const attndiff_plugin* hosted_;
  const HostedTracer* hosted_tracer_;
  const HostedNotes* notes_;
  DriverLink link_;
  Tracing tracing_;
  std::optional<Plugin> plugin_;
  std::optional<PieceSender> pieces_;
  std::optional<Bench> bench_;
  OracleServer oracle_{operator_oracle_of};
};

}  // namespace
}  // namespace attndiff

int attndiff_worker_serve(const attndiff_plugin* hosted, const attndiff::HostedTracer* tracer,
                          const attndiff::HostedNotes* notes) {
  attndiff::forbid_core_dumps();
  // If memory does run out, the system should take a worker and not the driver or a bystander.
  std::ofstream("/proc/self/oom_score_adj") << 1000;
  try {
    attndiff::Worker(hosted, tracer, notes).serve();
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "attndiff worker: %s\n", error.what());
    return 1;
  }
}
