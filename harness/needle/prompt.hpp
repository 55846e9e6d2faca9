#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace attndiff {

enum class Form { chat, completion };

inline constexpr size_t kMostNeedles = 12;
inline constexpr size_t kCodeDigits = 6;
/// Two sentences, which come before any needle and make the prompt's start its own.
inline constexpr int64_t kLeastFiller = 16;

struct Prompt {
  /// A chat asks for every code at once. A completion has one text for each code, and they differ
  /// only in their last words, so that a small model has one thing to do at a time.
  std::vector<std::string> texts;
  std::vector<std::string> codes;   // one for each depth
  std::vector<std::string> places;  // of each code, in the order asked
};

/// A pure function of its arguments. `filler` counts words and full stops, each of which is one
/// token to the usual tokenizers. `depths` are in percent, and rise.
Prompt make_prompt(uint64_t key, int64_t filler, const std::vector<int64_t>& depths, Form form);

}  // namespace attndiff
