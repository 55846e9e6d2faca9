// What a model's words say of the needles, and of the model's health.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "harness/needle/needle_record.hpp"

namespace attndiff {

/// The text less any reasoning that the server left in it. Empty if the reasoning never ended.
std::string_view visible_answer(std::string_view text);

/// Corrupted means that the answer holds a number near to the code, and that is not one of `codes`.
Recall recall_of(const std::string& code, const std::vector<std::string>& codes,
                 std::string_view answer);

/// Of an answer that holds every code: whether they come in another order than their places do in
/// it, or than was asked for if it does not name them all.
bool is_mispaired(const std::vector<std::string>& codes, const std::vector<std::string>& places,
                  std::string_view answer);

/// Whether the text ends in a loop. One that the token limit cut needs fewer turns to be one.
bool ends_in_loop(std::string_view text, bool was_cut);

}  // namespace attndiff
