// Small operations on what users type.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace attndiff {

std::string lowercase(std::string_view text);
std::string_view trimmed(std::string_view text);

/// The trimmed, non-empty pieces between any of the `separators`.
std::vector<std::string> split(std::string_view text, std::string_view separators);
std::string join(const std::vector<std::string>& pieces, std::string_view separator);

/// The text in single quotes, cut short if it would swamp a message.
std::string in_quotes(std::string_view text);

/// The fewest characters to insert, delete or replace.
size_t edit_distance(std::string_view a, std::string_view b);

/// "unknown axis 'kvlen'; did you mean 'kv_len'?", or the choices if none is close.
std::string unknown_name(std::string_view kind, std::string_view name,
                         const std::vector<std::string>& known);

/// 1048576 as "1,048,576".
std::string with_commas(int64_t number);

/// "1 case", "2,048 cases".
std::string counted(int64_t number, std::string_view noun);

/// 16 hexadecimal digits.
std::string hex64(uint64_t value);

}  // namespace attndiff
