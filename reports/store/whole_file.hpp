#pragma once

#include <filesystem>
#include <functional>
#include <string_view>

namespace attndiff {

/// Takes a text piece by piece.
using TextSink = std::function<void(std::string_view)>;
/// Gives a text that may be too large to hold.
using TextSource = std::function<void(const TextSink&)>;

/// Writes all of the bytes. Returns 0, or errno.
int write_all(int descriptor, std::string_view bytes);

[[noreturn]] void throw_write_error(int code, const std::filesystem::path& path);

/// Readers see the old file or the new one, never a part. It keeps the old one's permissions.
/// Throws std::system_error.
void replace_whole_file(const std::filesystem::path& file, std::string_view content);
void replace_whole_file(const std::filesystem::path& file, const TextSource& content);

}  // namespace attndiff
