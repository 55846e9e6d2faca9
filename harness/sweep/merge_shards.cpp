#include "harness/sweep/merge_shards.hpp"

#include <algorithm>
#include <fstream>
#include <iostream>

#include "cases/input_error.hpp"
#include "cases/text.hpp"
#include "harness/process/interruption.hpp"
#include "harness/sweep/lineup_review.hpp"
#include "harness/sweep/sweep_ending.hpp"
#include "reports/store/shard_set.hpp"
#include "reports/terminal_text.hpp"

namespace attndiff {
namespace {

/// Line for line, so that fields which this build does not know are kept. Returns
/// how many bytes that made.
int64_t copy_shard(const StoredRun& shard, RunStore& store) {
  int64_t copied = 0;
  std::string block;
  ResultFile(shard.folder, nullptr)
      .scan_lines({}, true, [&](std::span<const std::string_view> lines) {
        throw_if_interrupted();
        block.clear();
        for (const std::string_view line : lines) {
          if (!trimmed(line).empty()) block.append(line).append("\n");
        }
        store.append_lines(block);
        copied += std::ssize(block);
      });
  std::ifstream log(shard.folder / "workers.log", std::ios::binary);
  if (const std::string text{std::istreambuf_iterator<char>(log), {}}; !text.empty())
    store.log(text);
  return copied;
}

}  // namespace

int merge_shards(const std::vector<std::string>& folders, const std::string& program,
                 Session& session) {
  const std::vector<StoredRun> shards = load_shards(folders);
  if (shards.front().record.fail_slower && !session.gate().baseline)
    throw InputError("the shards ran with --fail-slower; give the --baseline that they ran with");
  Summary summary(shards.front().policy());
  BitEquality bits;
  const StoredResults results = read_shards(shards, [&](const Result& result) {
    throw_if_interrupted();
    bits.add(result);
    summary.add(result);
  });
  const RunRecord record = merged_record(shards);
  session.open_sweep(record);
  std::cout << printable(record.suite) << ": " << counted(record.cases, "case") << " on "
            << counted(std::ssize(record.implementations), "implementation") << ", from "
            << counted(std::ssize(shards), "shard") << "\n\n";

  int64_t copied = 0;
  for (const StoredRun& shard : shards) copied += copy_shard(shard, session.store());
  if (copied != results.bytes())
    throw std::runtime_error("a shard changed while it was being merged");
  session.adopt(results);
  Ending ending = summarise_sweep(summary, bits, session, program);
  const bool named_by_impl = std::ranges::any_of(shards, [](const StoredRun& run) {
    return run.record.shard && run.record.shard->named_by_impl;
  });
  const auto was_tested = [&](const std::string& name) { return summary.tested_by(name) > 0; };
  if (const auto idle = idle_obstacle(record, named_by_impl, was_tested)) ending.untested = {*idle};
  return session.conclude(std::move(ending));
}

}  // namespace attndiff
