// A case holds the hash of its activations. This is where a process keeps the path behind each
// hash. Reading a file throws InputError.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "cases/activations/activations.hpp"

namespace attndiff {

/// Whether the text is PATH@HASH, as a case's text has it.
bool is_pinned(std::string_view text);

/// The hash of PATH, which is read now, or of PATH@HASH, which is read only when its values are
/// needed: stored results open without their files. A relative path starts in `folder`.
int64_t name_activations(std::string_view text, const std::filesystem::path& folder = {});

/// PATH@HASH, with an absolute path in which spaces and separators are escaped as in a URL.
std::string activations_text(int64_t hash);

ActivationFacts activation_facts(int64_t hash);

/// Only the last to be asked for stays in memory without an owner.
std::shared_ptr<const Activations> load_activations(int64_t hash);

}  // namespace attndiff
