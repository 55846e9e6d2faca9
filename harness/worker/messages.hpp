// What the driver and a worker say to each other. Each request gets any number of Phase, Compiling,
// CallRecord and OutputPiece messages, and then one reply.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "cases/problem.hpp"
#include "harness/worker/call_record.hpp"
#include "harness/worker/oracle_messages.hpp"
#include "harness/worker/output_scan.hpp"

namespace attndiff {

using Options = std::vector<std::pair<std::string, std::string>>;

struct ProbeRequest {};

struct GpuFacts {
  std::string problem;  // why there is no usable GPU; empty if there is one
  std::string name;
  std::string architecture;
  std::string runtime;  // hip or cuda
  std::string runtime_version;
  std::string driver_version;
  int64_t wave_size = 0;
  uint64_t total_bytes = 0;
  bool takes_one_process = false;
};

struct LoadRequest {
  std::string library;  // empty where the worker's host supplies the plug-in
  Options options;
  bool allow_gpu = false;
};

struct LoadReply {
  std::string problem;  // why it did not load; empty if it did
  std::string name;
  std::string version;
  std::string gpu;  // empty on the CPU
  /// The plug-in drives the GPU by itself, so the worker cannot tell when that has faulted.
  bool uploads_itself = false;
  Options libraries;
  Options variables;
  /// What records its kernels, or else why nothing does. Empty on the CPU.
  std::string tracing;
  std::vector<std::string> operators;
  // These three are empty unless the worker's host has said them. See HostedNotes.
  std::string architecture;
  std::string rocm_backend;
  std::string buffers;
};

struct RunRequest {
  std::string case_text;
  int64_t problem_index = 0;
  std::vector<RowId> rows;              // those to send back
  int64_t reruns = 1;                   // with none, no invariant is tried either
  std::vector<std::string> record{};    // the labels of the calls to send back
  int64_t tiled_rows = 0;               // unless 0, sample_tiles() of these come back in pieces
  std::vector<std::string> rounding{};  // what is declared for this case
  std::vector<RowId> other_rows{};      // those to send back of the call with other contents
  bool reruns_must_agree = true;
  ValueProbe probe{};    // for the operators whose rows are a softmax over a range of keys
  std::string window{};  // the name of the oracle's SharedWindow, for the pieces; may be empty
};

/// Only time inside the implementation counts towards its time limit.
struct Phase {
  bool in_implementation = false;
};

/// Comes several times a second while a compiler that the worker has started is running.
struct Compiling {};

enum class RunStatus { done, unsupported, too_large, refused, error, device_fault, bad_return };

/// A check that a worker makes by itself, since it needs the buffers.
struct WorkerCheck {
  enum class Basis {
    fact,
    bits,   // compared with the first run's, which says something only if reruns must agree
    scan,   // of a later run's output, which stands in for that where they need not
    blind,  // it could not have failed, for the reason in `fault`, so the result is inconclusive
  };

  std::string name;
  std::string fault;  // empty if it passed
  Basis basis = Basis::fact;
};

struct Timing {
  double wall_seconds = 0;
  double cpu_seconds = 0;  // inside the implementation, without our wait for the device
  double device_seconds = 0;

  /// Far more than it takes to launch kernels, even from Python.
  bool kept_host_busy() const { return cpu_seconds > 0.01 && cpu_seconds > wall_seconds / 2; }
};

/// Starts a message about that call.
inline constexpr const char* kWithOtherContents =
    "called again with the same shapes and addresses, and other contents";

struct RunReply {
  RunStatus status = RunStatus::done;
  std::string message;
  std::string path;
  int64_t splits = 0;  // as the implementation reported; 0 if it did not
  OutputScan scan;
  bool rerun_equal = true;
  std::vector<WorkerCheck> checks;
  std::string guard_damage;
  bool guards_seen = true;  // the kernel wrote its output between the worker's own bands
  Timing timing;            // of the rerun if there is one, since that pays for no compilation
  /// The rows asked for, and then the worst screened row, if any were screened. Each row ends with
  /// its log-sum-exp, if the case asks for that.
  std::vector<float> values;
  /// Under dropout, the mask that was read from the implementation.
  std::vector<uint8_t> kept;
  /// The same of the call with other contents, if there was one.
  std::vector<RunReply> other;
  bool has_output = false;
  /// Why the implementation went no further after it gave an output. That can show it wrong, but
  /// not right.
  std::string declined;
  std::vector<std::string> kernels;  // as in a Measurement
};

using Message = std::variant<ProbeRequest, GpuFacts, LoadRequest, LoadReply, RunRequest, Phase,
                             RunReply, CallRecord, OutputPiece, OracleLoad, OracleRequest,
                             OracleForget, OracleReply, Compiling, PieceTaken>;

}  // namespace attndiff
