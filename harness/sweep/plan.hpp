// Turns what was chosen into what to run. Every error here is an InputError, and comes before any
// worker starts or any file is touched.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "cases/suite/case_list.hpp"
#include "harness/config/implementation_config.hpp"
#include "harness/process/settings.hpp"
#include "reports/store/shard_record.hpp"

namespace attndiff {

/// Either a suite or the texts of cases.
struct CaseChoice {
  std::string suite;
  std::vector<std::string> texts;
  std::vector<std::string> overrides;  // each is AXIS=VALUES
  bool quick = false;
};

struct ImplementationChoice {
  std::vector<std::string> names;  // empty for those that the suite lists
  Settings settings;
};

struct Plan {
  std::string name;
  CaseList cases;
  std::vector<ImplementationConfig> implementations;
  bool is_shipped_suite = false;
  /// What --impl names must load, and must be tested.
  bool named_by_impl = false;
  Settings settings;
  std::optional<double> min_tested;
  std::optional<ShardRecord> shard;
  std::optional<double> fail_slower{};
};

/// Those that --impl names, or else `listed`, which a file in `folder` gave at `where`.
std::vector<ImplementationConfig> choose_implementations(const std::vector<std::string>& names,
                                                         const std::vector<std::string>& listed,
                                                         const std::filesystem::path& folder,
                                                         const std::string& where);

/// Whether a run can be green though a config that its suite lists does not load. A shipped suite
/// lists libraries that few machines have all of. Its other kernels are built with attndiff.
bool is_optional(const ImplementationConfig& config, bool in_shipped_suite);

Plan make_plan(const CaseChoice& cases, const ImplementationChoice& implementations);

/// Of their ids, in order.
std::string hash_of_cases(const CaseList& cases);

/// Cuts the plan down to the part that the shard's index and count name.
void keep_shard(ShardRecord shard, Plan& plan);

}  // namespace attndiff
