#include "reports/run_record.hpp"

#include "reports/json.hpp"

namespace attndiff {
namespace {

Json facts_json(const Facts& facts) {
  Json object;
  for (const auto& [name, value] : facts) object[name] = value;
  return object;
}

}  // namespace

std::string run_json(const RunRecord& run) {
  Json implementations = Json::array();
  for (const ImplementationRecord& record : run.implementations) {
    implementations.push_back({{"name", record.name},
                               {"path", record.path},
                               {"loaded", record.problem.empty()},
                               {"problem", record.problem},
                               {"version", record.version},
                               {"gpu", record.gpu},
                               {"rounding", record.rounding},
                               {"promises", record.promises}});
  }
  return dump({{"format_version", kFormatVersion},
               {"attndiff_version", ATTNDIFF_VERSION},
               {"command", run.command},
               {"suite", run.suite},
               {"started", run.started},
               {"finished", run.exit_code.has_value()},
               {"exit_code", run.exit_code ? Json(*run.exit_code) : Json()},
               {"seconds", run.seconds},
               {"cases", run.cases},
               {"fail_on", run.fail_on},
               {"environment", {{"host", facts_json(run.host)}, {"gpu", facts_json(run.gpu)}}},
               {"implementations", implementations}},
              2) +
         "\n";
}

}  // namespace attndiff
