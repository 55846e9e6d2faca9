#pragma once

#include <filesystem>
#include <vector>

#include "harness/explain/output/reproducer.hpp"

namespace attndiff::explain {

/// Throws InputError if `folder` is no folder or, unless `overwrite`, holds a file that an
/// explanation would replace.
void check_explanation_folder(const std::filesystem::path& folder, bool overwrite);

/// Makes the folder, and removes what is left of an earlier explanation. Other files stay.
void write_explanation_folder(const std::filesystem::path& folder,
                              const std::vector<NamedFile>& files);

}  // namespace attndiff::explain
