#include "kernels/faults/catalogue.hpp"

#include "kernels/faults/table.hpp"

std::span<const attndiff::faults::Fault> attndiff::faults::catalogue() {
  return FaultTable::kFaults;
}
