#include "cases/paths.hpp"

#include <cstdlib>

namespace attndiff {

namespace fs = std::filesystem;

fs::path resolved(const fs::path& base, const std::string& path) {
  const char* home = std::getenv("HOME");
  const bool from_home = path.starts_with("~/") && home != nullptr;
  // `..` is kept: behind a symbolic link it is not the folder that it looks like.
  fs::path whole;
  for (const fs::path& part :
       fs::absolute(from_home ? fs::path(home) / path.substr(2) : "." / base / path)) {
    if (part != ".") whole /= part;
  }
  return whole;
}

}  // namespace attndiff
