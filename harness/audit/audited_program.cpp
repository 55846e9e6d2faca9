#include "harness/audit/audited_program.hpp"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstring>

#include "cases/input_error.hpp"
#include "harness/process/child_process.hpp"
#include "harness/process/installation.hpp"
#include "harness/process/interruption.hpp"
#include "reports/store/json.hpp"

namespace attndiff::audit {
namespace {

std::atomic<pid_t> audited_process = 0;

/// A server ends by a signal, and its calls are then still to be reported. What the terminal sends
/// has reached it already.
void pass_signal_on(int number, siginfo_t* about, void* /*context*/) {
  if (about->si_code != SI_KERNEL && audited_process > 0) kill(audited_process, number);
}

void pass_stop_signals_on() {
  for (const int number : kStopSignals) {
    struct sigaction action {};
    sigaction(number, nullptr, &action);
    if (action.sa_handler == SIG_IGN) continue;
    action.sa_sigaction = pass_signal_on;
    action.sa_flags = SA_SIGINFO | SA_RESTART;
    sigaction(number, &action, nullptr);
  }
}

/// python/attndiff/auditing/request.py reads it.
Options audit_variables(const ProgramRequest& request, const std::filesystem::path& spool) {
  const Json settings = {{"program", std::filesystem::canonical("/proc/self/exe").string()},
                         {"folder", spool.string()},
                         {"rows", request.rows ? Json(*request.rows) : Json()},
                         {"rounding", request.rounding}};
  std::string path = data_folder() / "python/attndiff/auditing/startup";
  if (const char* given = std::getenv("PYTHONPATH"); given != nullptr && *given != '\0')
    path.append(":").append(given);
  return {{"ATTNDIFF_AUDIT", dump(settings, -1)}, {"PYTHONPATH", path}};
}

}  // namespace

std::string run_audited(const ProgramRequest& request, const std::filesystem::path& spool) {
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t ignored_by_us;
  sigemptyset(&ignored_by_us);
  for (const int number : {SIGPIPE, SIGXFSZ}) sigaddset(&ignored_by_us, number);
  posix_spawnattr_setsigdefault(&attributes, &ignored_by_us);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF);
  pass_stop_signals_on();
  pid_t process = 0;
  const int error = posix_spawnp(
      &process, request.command[0].c_str(), nullptr, &attributes, c_strings(request.command).data(),
      c_strings(environment_with(audit_variables(request, spool))).data());
  posix_spawnattr_destroy(&attributes);
  if (error != 0) throw InputError("cannot start " + request.command[0], std::strerror(error));
  audited_process = process;
  siginfo_t info{};
  waitid(P_PID, process, &info, WEXITED);
  audited_process = 0;
  install_signal_handlers();
  return info.si_code == CLD_EXITED && info.si_status == 0 ? "" : ending_text(info);
}

}  // namespace attndiff::audit
