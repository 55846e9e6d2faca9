#pragma once

#include <cstdint>
#include <string>

namespace attndiff {

/// The bytes that this process can still take without swapping or breaking its cgroup's limit or
/// its own. ATTNDIFF_MEMORY_LIMIT, in bytes with an optional K, M or G, lowers it.
uint64_t available_host_bytes();

/// Makes allocations fail, which an implementation can report, where the system would kill.
void cap_allocations_at_available_memory();

/// "too large for the memory at hand: it needs 64.0 GiB of host memory, and 21.3 GiB is free".
std::string too_large_message(double needed, uint64_t available, const std::string& kind);

/// Throws RunFailure if that many bytes are not available.
void require_host_bytes(double needed);

}  // namespace attndiff
