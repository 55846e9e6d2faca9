#include "harness/needle/scoring.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "cases/text.hpp"

namespace attndiff {
namespace {

constexpr size_t kLongestTurn = 400;
constexpr size_t kLeastTurns = 4;
constexpr size_t kLeastCutLoop = 16;
constexpr size_t kLeastWholeLoop = 48;
constexpr size_t kMostWrongDigits = 2;
constexpr size_t kLeastRightStart = 3;

/// Each run of digits. Groups, as in 123,456 or 1 2 3 4 5 6, are also given joined up.
std::vector<std::string> numbers_in(std::string_view text, size_t code_length) {
  constexpr std::string_view kDigits = "0123456789";
  std::vector<std::string> numbers;
  std::string joined;
  for (size_t at = 0, end = 0; (at = text.find_first_of(kDigits, end)) != std::string_view::npos;) {
    const bool follows =
        at == end + 1 && std::string_view(", -").find(text[end]) != std::string_view::npos;
    end = std::min(text.find_first_not_of(kDigits, at), text.size());
    numbers.emplace_back(text.substr(at, end - at));
    if (!follows || joined.size() + numbers.back().size() > code_length) joined.clear();
    joined += numbers.back();
    if (joined.size() == code_length) numbers.push_back(joined);
  }
  return numbers;
}

/// The indices of `positions`, in the order of their values.
std::vector<size_t> order_of(const std::vector<size_t>& positions) {
  std::vector<size_t> order(positions.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](size_t i) { return positions[i]; });
  return order;
}

}  // namespace

std::string_view visible_answer(std::string_view text) {
  // A chat template may hold the opening mark, so that only the closing one is in the reply.
  for (const std::string_view end :
       {"</think>", "</thinking>", "[/THINK]", "<|channel|>final<|message|>", "assistantfinal"}) {
    if (const size_t at = text.rfind(end); at != std::string_view::npos)
      return trimmed(text.substr(at + end.size()));
  }
  for (const std::string_view start : {"<think>", "<thinking>", "[THINK]", "<|channel|>analysis"}) {
    if (const size_t at = text.find(start); at != std::string_view::npos)
      return trimmed(text.substr(0, at));
  }
  return trimmed(text);
}

Recall recall_of(const std::string& code, const std::vector<std::string>& codes,
                 std::string_view answer) {
  const std::vector<std::string> numbers = numbers_in(answer, code.size());
  if (std::ranges::count(numbers, code) > 0) return Recall::found;
  const auto is_near = [&](const std::string& number) {
    if (std::ranges::count(codes, number) > 0) return false;
    return number.starts_with(code.substr(0, kLeastRightStart)) ||
           (number.size() <= 2 * code.size() && edit_distance(number, code) <= kMostWrongDigits);
  };
  return std::ranges::any_of(numbers, is_near) ? Recall::corrupted : Recall::missing;
}

bool is_mispaired(const std::vector<std::string>& codes, const std::vector<std::string>& places,
                  std::string_view answer) {
  const std::vector<std::string> numbers = numbers_in(answer, codes.front().size());
  const std::string words = lowercase(answer);
  std::vector<size_t> given;
  std::vector<size_t> first_named;
  std::vector<size_t> last_named;
  for (size_t i = 0; i < codes.size(); ++i) {
    given.push_back(std::ranges::find(numbers, codes[i]) - numbers.begin());
    first_named.push_back(words.find(lowercase(places[i])));
    last_named.push_back(words.rfind(lowercase(places[i])));
  }
  if (std::ranges::count(first_named, std::string::npos) > 0) return !std::ranges::is_sorted(given);
  // It may repeat the question before it answers, or remark on a place afterwards.
  return order_of(given) != order_of(first_named) && order_of(given) != order_of(last_named);
}

bool ends_in_loop(std::string_view text, bool was_cut) {
  for (size_t turn = 1; turn <= kLongestTurn && turn * kLeastTurns <= text.size(); ++turn) {
    size_t start = text.size() - turn;
    while (start > 0 && text[start - 1] == text[start - 1 + turn]) --start;
    const std::string_view loop = text.substr(start);
    const bool is_rule = loop.find_first_not_of("-=_*| \n") == std::string_view::npos;
    if (loop.size() >= turn * kLeastTurns &&
        (was_cut ? loop.size() >= kLeastCutLoop : loop.size() >= kLeastWholeLoop && !is_rule)) {
      return true;
    }
  }
  return false;
}

}  // namespace attndiff
