#include "reports/store/whole_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <system_error>

namespace attndiff {

int write_all(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(descriptor, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) return errno;
    if (count > 0) bytes.remove_prefix(count);
  }
  return 0;
}

void throw_write_error(int code, const std::filesystem::path& path) {
  throw std::system_error(code, std::generic_category(), "cannot write " + path.string());
}

void replace_whole_file(const std::filesystem::path& file, std::string_view content) {
  replace_whole_file(file, [&](const TextSink& out) { out(content); });
}

void replace_whole_file(const std::filesystem::path& file, const TextSource& content) {
  const std::filesystem::path draft =
      file.parent_path() / (".attndiff-" + std::to_string(getpid()) + ".part");
  const int descriptor = open(draft.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
  if (descriptor < 0) throw_write_error(errno, file);
  if (struct stat old{}; stat(file.c_str(), &old) == 0) fchmod(descriptor, old.st_mode & 0777);
  try {
    content([&](std::string_view piece) {
      if (const int code = write_all(descriptor, piece); code != 0) throw_write_error(code, file);
    });
  } catch (...) {
    close(descriptor);
    unlink(draft.c_str());
    throw;
  }
  int code = close(descriptor) != 0 ? errno : 0;
  if (code == 0 && std::rename(draft.c_str(), file.c_str()) != 0) code = errno;
  if (code == 0) return;
  unlink(draft.c_str());
  throw_write_error(code, file);
}

}  // namespace attndiff
