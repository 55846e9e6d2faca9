#include "harness/worker/shared_window.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <filesystem>
#include <random>

namespace attndiff {
namespace {

/// Copying this much takes far longer than the messages about it do.
constexpr size_t kWindowBytes = 16 << 20;

}  // namespace

/// A name is the path of the maker's descriptor, a space, and the label of the memory behind it.
std::string SharedWindow::create() {
  close();
  std::random_device random;
  const std::string label = fmt::format("attndiff-{:08x}{:08x}", random(), random());
  descriptor_ = memfd_create(label.c_str(), MFD_CLOEXEC | MFD_ALLOW_SEALING);
  // If it could shrink, one worker could make another fault.
  if (descriptor_ >= 0 && ftruncate(descriptor_, kWindowBytes) == 0 &&
      fcntl(descriptor_, F_ADD_SEALS, F_SEAL_SHRINK) == 0)
    map();
  return bytes_.empty() ? "" : fmt::format("/proc/{}/fd/{} {}", getpid(), descriptor_, label);
}

void SharedWindow::open(const std::string& name) {
  close();
  const size_t space = name.find(' ');
  if (space == std::string::npos) return;
  const std::string path = name.substr(0, space);
  // In a container or on another machine, that path may lead to any file of another process.
  std::error_code error;
  const std::string target = std::filesystem::read_symlink(path, error);
  if (target.find(name.substr(space + 1)) == std::string::npos) return;
  descriptor_ = ::open(path.c_str(), O_RDWR | O_CLOEXEC);
  if (descriptor_ >= 0) map();
}

void SharedWindow::map() {
  void* first = mmap(nullptr, kWindowBytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor_, 0);
  if (first != MAP_FAILED) bytes_ = {static_cast<uint8_t*>(first), kWindowBytes};
}

void SharedWindow::close() {
  if (!bytes_.empty()) munmap(bytes_.data(), bytes_.size());
  if (descriptor_ >= 0) ::close(descriptor_);
  bytes_ = {};
  descriptor_ = -1;
}

}  // namespace attndiff
