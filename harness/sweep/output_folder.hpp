#pragma once

#include <filesystem>
#include <string_view>

#include "reports/store/run_store.hpp"

namespace attndiff {

/// Where a command writes, and what it does with what is there already.
struct OutputFolder {
  std::filesystem::path path;  // empty for a new one
  bool overwrite = false;
  bool resume = false;

  RunStore::Earlier earlier() const {
    if (resume) return RunStore::Earlier::keep;
    return overwrite ? RunStore::Earlier::overwrite : RunStore::Earlier::refuse;
  }
  /// Makes the folder if it is to be a new one, with a name that starts with `stem`.
  std::filesystem::path or_fresh(std::string_view stem) const {
    return path.empty() ? RunStore::fresh_folder(stem) : path;
  }
};

}  // namespace attndiff
