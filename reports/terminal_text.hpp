#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace attndiff {

/// False for a control character.
bool is_printable(char32_t character);

/// Valid UTF-8, with \xNN for each byte that is of no character, or of one that is not kept.
std::string escaped_unless(bool (*is_kept)(char32_t), std::string_view text);

/// Control characters as \xNN, so that a name or message from a suite or a plug-in cannot move the
/// cursor, or start a line that a CI system would obey.
std::string printable(std::string_view text);

/// The first line, printable and cut to a readable length.
std::string first_line(std::string_view text);

std::string padded(std::string_view text, size_t width);

/// One word of a POSIX shell command.
std::string shell_word(std::string_view text);

/// Aligned, printable columns. `alignment` has an l or an r for each.
std::string table_text(const std::vector<std::vector<std::string>>& rows,
                       std::string_view alignment);

}  // namespace attndiff
