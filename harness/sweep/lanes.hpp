#pragma once

#include <memory>
#include <vector>

#include "harness/judge/lineup/lineup.hpp"

namespace attndiff {

/// How many lanes there are, and where.
struct Spread {
  std::vector<int64_t> gpus;  // empty where --device names none by number
  bool all_gpus = false;
  int64_t jobs = 1;  // lanes on each GPU, or in all
};

/// Line-ups of the same implementations that work side by side, each with settings of its own.
class Lanes {
 public:
  /// Throws std::runtime_error if --device asks for a GPU that is not there, or the lanes differ.
  /// `cases` are as for a Lineup.
  Lanes(const std::vector<ImplementationConfig>& configs, const Settings& settings,
        const Spread& spread, const LogSink& log, const CaseList& cases = {});
  Lanes(const Lanes&) = delete;
  Lanes& operator=(const Lanes&) = delete;
  ~Lanes();

  size_t size() const { return lanes_.size(); }
  Lineup& operator[](size_t lane) const { return *lanes_[lane]->lineup; }
  /// Those that were chosen by number.
  std::vector<int64_t> gpus() const;

 private:
  struct Lane {
    Settings settings;
    std::optional<Lineup> lineup;
  };

  /// Starts a lane for each entry, all at once.
  void open(const std::vector<std::optional<int64_t>>& gpus, const CaseList& cases);
  void open_all_gpus(const CaseList& cases);
  void check_alike() const;

  const std::vector<ImplementationConfig>& configs_;
  const Settings& settings_;
  int64_t jobs_;
  LogSink log_;
  std::vector<std::unique_ptr<Lane>> lanes_;
};

}  // namespace attndiff
