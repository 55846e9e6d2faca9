#include "harness/cli/shard_flag.hpp"

#include <cstdlib>

#include "cases/axis.hpp"
#include "cases/input_error.hpp"
#include "cases/text.hpp"

namespace attndiff {
namespace {

int64_t array_variable(const std::string& suffix) {
  const std::string name = "SLURM_ARRAY_TASK_" + suffix;
  const char* text = std::getenv(name.c_str());
  if (text == nullptr && suffix == "STEP") return 1;
  if (text == nullptr)
    throw InputError(name + " is not set; submit a job array, as in `sbatch --array=1-8`");
  const int64_t value = parse_count(text).value_or(-1);
  if (value < 0) throw InputError(name + " should be a number, not " + in_quotes(text));
  return value;
}

ShardRecord shard_of_job_array() {
  const int64_t id = array_variable("ID");
  const int64_t first = array_variable("MIN");
  const int64_t last = array_variable("MAX");
  const int64_t step = array_variable("STEP");
  const int64_t count = array_variable("COUNT");
  if (step < 1 || id < first || id > last || (id - first) % step != 0 ||
      (last - first) / step != count - 1) {
    throw InputError("the job array's tasks are not one range; submit it as in `--array=1-8`");
  }
  return {(id - first) / step + 1, count};
}

}  // namespace

ShardRecord parse_shard(const std::string& text) {
  if (lowercase(text) == "slurm") return shard_of_job_array();
  if (const size_t slash = text.find('/'); slash != std::string::npos) {
    const int64_t index = parse_count(text.substr(0, slash)).value_or(0);
    const int64_t count = parse_count(text.substr(slash + 1)).value_or(0);
    if (index >= 1 && index <= count) return {index, count};
  }
  throw InputError("expected i/n with i from 1 to n, as in 1/4, or slurm, not " + in_quotes(text));
}

}  // namespace attndiff
