#pragma once

#include "harness/worker/rig.hpp"

namespace attndiff {

/// Puts any operator's call through every check that a worker makes: it prepares, poisons, calls,
/// scans, disturbs, calls with other contents, reruns and reads the guards. It adds what it finds
/// to the job's reply, after `stage` where a case has several, and throws RunFailure.
PluginNotes exercise(const Job& job, Rig& rig, std::string_view stage = {});

/// Only makes the call, as one that a later call builds on.
void call_once(Bench& bench, Rig& rig);

}  // namespace attndiff
