#include "harness/needle/needle_extension.hpp"

#include "harness/needle/needle_baseline.hpp"
#include "harness/needle/needle_json.hpp"
#include "harness/needle/needle_report.hpp"

namespace attndiff {

const Extension& needle_extension() {
  static constexpr Extension kExtension{
      .command = "needle",
      .subject = "a server",
      .blind_spot = "a fault that spoils few answers; --trials looks harder",
      .write_result = needle_probe_json,
      .read_result = read_needle_probe,
      .write_search = needle_finding_json,
      .read_search = read_needle_finding,
      .counterpart = needle_counterpart,
      .slowdown = needle_slowdown,
      .facts = server_facts,
      .columns = needle_columns,
      .findings = needle_findings,
      .figure = needle_map};
  return kExtension;
}

}  // namespace attndiff
