#include "reports/store/shard_set.hpp"

#include <algorithm>

#include "cases/input_error.hpp"
#include "cases/text.hpp"
#include "numeric/hash.hpp"
#include "reports/store/run_differences.hpp"

namespace attndiff {
namespace {

constexpr int64_t kMissingShardsNamed = 10;

const ShardRecord& shard_of(const StoredRun& run) {
  if (!run.record.shard)
    throw InputError(run.folder.string(), "this is not a shard: it was not made by `run --shard`");
  return *run.record.shard;
}

RunRecord record_of_whole(const StoredRun& run) {
  RunRecord whole = run.record;
  whole.cases = shard_of(run).all_cases;
  whole.cases_hash = shard_of(run).all_cases_hash;
  whole.shard.reset();
  return whole;
}

void check_same_sweep(const StoredRun& first, const StoredRun& other) {
  std::vector<std::string> conflicts =
      resume_conflicts(record_of_whole(first), record_of_whole(other));
  if (shard_of(first).count != shard_of(other).count)
    conflicts.push_back("it is one of " + counted(shard_of(first).count, "shard"));
  if (conflicts.empty()) return;
  throw InputError(first.folder.string(), "this is of another sweep than " + other.folder.string() +
                                              "\n" + join(conflicts, "\n"));
}

/// `shards` are in order.
void check_each_once(const std::vector<StoredRun>& shards) {
  for (size_t i = 1; i < shards.size(); ++i) {
    if (shard_of(shards[i]).index != shard_of(shards[i - 1]).index) continue;
    throw InputError(shards[i].folder.string(), "shard " + shard_of(shards[i]).text() +
                                                    " is given twice: here and in " +
                                                    shards[i - 1].folder.string());
  }
  const int64_t count = shard_of(shards.front()).count;
  const int64_t missing = count - std::ssize(shards);
  if (missing == 0) return;
  std::vector<std::string> names;
  auto next = shards.begin();
  for (int64_t index = 1; std::ssize(names) < std::min(missing, kMissingShardsNamed); ++index) {
    if (next != shards.end() && shard_of(*next).index == index) {
      ++next;
    } else {
      names.push_back(ShardRecord{index, count}.text());
    }
  }
  if (missing > kMissingShardsNamed) names.emplace_back("...");
  throw InputError("missing " + counted(missing, "shard") + ": " + join(names, ", "));
}

/// The sum of its cases' ids, once its results are seen to be those that it set out to run.
uint64_t read_whole_shard(const StoredRun& run, StoredResults& merged,
                          const std::function<void(const Result&)>& visit) {
  const auto& implementations = run.record.implementations;
  uint64_t hash = 0;
  uint64_t ids_sum = 0;
  uint64_t case_at_hand = 0;
  size_t turn = 0;
  bool whole = !implementations.empty();
  ResultFile(run.folder, nullptr).scan({}, true, [&](ParsedResult&& parsed, LinePlace place) {
    if (!whole) return;
    const auto& [result, id] = parsed;
    merged.add(result, id, place.length);
    if (turn == 0) {
      case_at_hand = id;
      hash = hash_at(hash, id);
      ids_sum += id;
    }
    whole = id == case_at_hand && result.implementation == implementations[turn].name;
    turn = (turn + 1) % implementations.size();
    visit(result);
  });
  if (whole && turn == 0 && hex64(hash) == run.record.cases_hash) return ids_sum;
  throw InputError((run.folder / "results.jsonl").string(),
                   "these are not the results of the shard's " + counted(run.record.cases, "case") +
                       "; run it again with --overwrite");
}

}  // namespace

std::vector<StoredRun> load_shards(const std::vector<std::string>& folders) {
  std::vector<StoredRun> shards;
  for (const std::string& folder : folders) {
    const StoredRun& run = shards.emplace_back(load_record(folder));
    check_same_sweep(shards.front(), run);
    if (!run.ran_every_case()) {
      throw InputError(
          folder, "shard " + shard_of(run).text() + " is unfinished; complete it with --resume");
    }
  }
  std::ranges::stable_sort(shards, {}, [](const StoredRun& run) { return shard_of(run).index; });
  check_each_once(shards);
  return shards;
}

StoredResults read_shards(const std::vector<StoredRun>& shards,
                          const std::function<void(const Result&)>& visit) {
  uint64_t ids_sum = 0;
  StoredResults merged;
  for (const StoredRun& shard : shards) ids_sum += read_whole_shard(shard, merged, visit);
  if (hex64(ids_sum) != shard_of(shards.front()).all_ids_sum) {
    throw InputError(
        "the shards do not hold each of the sweep's cases once; run all with one build of "
        "attndiff");
  }
  return merged;
}

RunRecord merged_record(const std::vector<StoredRun>& shards) {
  RunRecord whole = record_of_whole(shards.front());
  whole.exit_code.reset();
  whole.merged_shards = std::ssize(shards);
  for (size_t i = 1; i < shards.size(); ++i) {
    const RunRecord& part = shards[i].record;
    whole.started = std::min(whole.started, part.started);
    whole.seconds += part.seconds;
    whole.resumed += part.resumed;
    for (const std::string& text : part.untested) {
      if (std::ranges::count(whole.untested, text) == 0) whole.untested.push_back(text);
    }
  }
  return whole;
}

}  // namespace attndiff
