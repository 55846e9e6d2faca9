// Turns the command line into what to run. Every error here is an InputError, and comes before
// any worker starts or any file is touched.
#pragma once

#include <string>
#include <vector>

#include "cases/suite/case_list.hpp"
#include "harness/cli/arguments.hpp"
#include "harness/config/implementation_config.hpp"
#include "harness/process/settings.hpp"
#include "harness/sweep/lanes.hpp"
#include "reports/store/shard_record.hpp"

namespace attndiff {

struct Plan {
  std::string name;
  CaseList cases;
  std::vector<ImplementationConfig> implementations;
  /// A shipped suite lists libraries that few machines have all of.
  bool implementations_are_optional = false;
  Settings settings;
  Spread spread;
  std::optional<double> min_tested;
  std::optional<ShardRecord> shard;
};

Seconds parse_duration(const std::string& flag, const std::string& text);

Settings read_settings(const Arguments& arguments);

/// Those that --impl names, or else `listed`, which a file in `folder` gave at `where`.
std::vector<ImplementationConfig> choose_implementations(const Arguments& arguments,
                                                         const std::vector<std::string>& listed,
                                                         const std::filesystem::path& folder,
                                                         const std::string& where);

Plan make_plan(const Arguments& arguments);
/// For `run`, which also takes --jobs and several GPUs.
Plan make_spread_plan(Arguments arguments);

}  // namespace attndiff
