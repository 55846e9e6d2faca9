#include "harness/sweep/merge_shards.hpp"

#include <algorithm>
#include <fstream>
#include <iostream>

#include "cases/text.hpp"
#include "harness/process/interruption.hpp"
#include "harness/sweep/lineup_review.hpp"
#include "harness/sweep/sweep_ending.hpp"
#include "reports/store/shard_set.hpp"
#include "reports/terminal_text.hpp"

namespace attndiff {
namespace {

/// Line for line, so that fields which this build does not know are kept.
void copy_shard(const StoredRun& shard, RunStore& store) {
  std::ifstream results(shard.folder / "results.jsonl", std::ios::binary);
  int64_t copied = 0;
  for (std::string line; std::getline(results, line);) {
    throw_if_interrupted();
    if (trimmed(line).empty()) continue;
    store.append_line(line);
    ++copied;
  }
  if (copied != shard.record.cases * std::ssize(shard.record.implementations))
    throw std::runtime_error(shard.folder.string() + " changed while it was being merged");
  std::ifstream log(shard.folder / "workers.log", std::ios::binary);
  if (const std::string text{std::istreambuf_iterator<char>(log), {}}; !text.empty())
    store.log(text);
}

}  // namespace

int merge_shards(const std::vector<std::string>& folders, const std::string& program,
                 Session& session) {
  const std::vector<StoredRun> shards = load_shards(folders);
  Summary summary(shards.front().policy());
  BitEquality bits;
  read_shards(shards, [&](const Result& result) {
    throw_if_interrupted();
    bits.add(result);
    summary.add(result);
  });
  const RunRecord record = merged_record(shards);
  EarlierResults none;
  session.open_sweep(record, none);
  std::cout << printable(record.suite) << ": " << counted(record.cases, "case") << " on "
            << counted(std::ssize(record.implementations), "implementation") << ", from "
            << counted(std::ssize(shards), "shard") << "\n\n";

  for (const StoredRun& shard : shards) copy_shard(shard, session.store());
  Ending ending = summarise_sweep(summary, bits, session, program);
  const bool named_by_impl = std::ranges::any_of(shards, [](const StoredRun& run) {
    return run.record.shard && run.record.shard->named_by_impl;
  });
  const auto was_tested = [&](const std::string& name) { return summary.tested_by(name) > 0; };
  if (const auto idle = idle_obstacle(record, named_by_impl, was_tested)) ending.untested = {*idle};
  return session.conclude(std::move(ending));
}

}  // namespace attndiff
