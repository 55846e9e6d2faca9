// A plug-in that another one loads, and hands calls to.
#pragma once

#include <dlfcn.h>
#include <unistd.h>

#include <string>
#include <string_view>
#include <vector>

#include "kernels/builtin/status.hpp"

namespace attndiff {

/// Passes on a failure of the wrapped plug-in as it is.
inline void require_ok(int32_t status, const attndiff_reply& reply) {
  if (status != ATTNDIFF_OK) throw StatusError(status, reply.message);
}

/// A relative path is tried beside this library and a folder up first, where the built-in ones are.
inline std::string locate(const std::string& path) {
  static const char anchor = 0;
  if (path.starts_with('/')) return path;
  if (Dl_info here{}; dladdr(&anchor, &here) != 0) {
    const std::string library = here.dli_fname;
    const std::string folder = library.substr(0, library.rfind('/') + 1);
    for (const char* step : {"", "../"}) {
      std::string beside = folder;
      if (access(beside.append(step).append(path).c_str(), F_OK) == 0) return beside;
    }
  }
  return "./" + path;
}

struct Wrapped {
  /// Throws StatusError.
  Wrapped(const std::string& path, const std::vector<attndiff_option>& options) {
    void* library = dlopen(locate(path).c_str(), RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr)
      throw StatusError(ATTNDIFF_ERROR, std::string("cannot wrap ") + dlerror());
    const auto entry =
        reinterpret_cast<decltype(&attndiff_plugin_entry)>(dlsym(library, "attndiff_plugin_entry"));
    table = entry != nullptr ? entry(ATTNDIFF_ABI_VERSION) : nullptr;
    if (table == nullptr || table->abi_version != ATTNDIFF_ABI_VERSION ||
        table->describe == nullptr || table->enqueue == nullptr) {
      throw StatusError(ATTNDIFF_ERROR,
                        "cannot wrap " + path + ": not a plug-in of this ABI version");
    }
    attndiff_reply reply{};
    reply.size = sizeof reply;
    description.size = sizeof description;
    require_ok(
        table->describe(options.data(), static_cast<int64_t>(options.size()), &description, &reply),
        reply);
  }

  /// An edit may have added a name that the plug-in would silently ignore.
  void require_support(const attndiff_call& call, attndiff_reply* reply) const {
    for (int64_t i = 0; i < call.scalar_count; ++i) {
      const std::string_view wanted = call.scalars[i].name;
      const char* const* name = description.names;
      while (name != nullptr && *name != nullptr && *name != wanted) ++name;
      if (name != nullptr && *name != nullptr) continue;
      throw StatusError(ATTNDIFF_UNSUPPORTED,
                        "this fault needs a plug-in that takes '" + std::string(wanted) + "'");
    }
    if (table->supports) require_ok(table->supports(description.self, &call, reply), *reply);
  }

  void* prepare(const attndiff_call& call, attndiff_reply* reply) const {
    void* plan = nullptr;
    reply->workspace_bytes = 0;
    if (table->prepare) require_ok(table->prepare(description.self, &call, &plan, reply), *reply);
    return plan;
  }

  void release(void* plan) const {
    if (table->release) table->release(description.self, plan);
  }

  const attndiff_plugin* table = nullptr;
  attndiff_description description{};
};

}  // namespace attndiff
