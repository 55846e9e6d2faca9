#include "kernels/faults/wrapper.hpp"

#include <dlfcn.h>

#include <deque>
#include <filesystem>
#include <string>
#include <string_view>

#include "kernels/builtin/options.hpp"
#include "kernels/builtin/status.hpp"
#include "kernels/faults/trigger.hpp"

namespace attndiff {

EditedCall::EditedCall(const attndiff_call& original)
    : call_(original), scalars_(original.scalars, original.scalars + original.scalar_count) {
  call_.size = sizeof call_;
}

void EditedCall::set_integer(const char* name, int64_t value) {
  std::erase_if(scalars_, [&](const attndiff_scalar& scalar) {
    return std::string_view(scalar.name) == name;
  });
  scalars_.push_back({name, ATTNDIFF_INTEGER, value, static_cast<double>(value)});
  call_.scalars = scalars_.data();
  call_.scalar_count = static_cast<int64_t>(scalars_.size());
}

namespace {

struct Wrapped {
  const attndiff_plugin* plugin;
  void* self;
  Trigger trigger;
};

/// A relative path is tried beside this library first, where the built-in kernels are.
std::filesystem::path locate(const std::filesystem::path& path) {
  Dl_info here{};
  if (dladdr(&kFault, &here) != 0) {
    auto beside = std::filesystem::path(here.dli_fname).parent_path() / path;
    if (std::filesystem::exists(beside)) return beside;
  }
  return std::filesystem::absolute(path);
}

const attndiff_plugin* load(const std::string& path) {
  void* library = dlopen(locate(path).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr)
    throw StatusError(ATTNDIFF_ERROR, std::string("cannot wrap ") + dlerror());
  const auto entry =
      reinterpret_cast<decltype(&attndiff_plugin_entry)>(dlsym(library, "attndiff_plugin_entry"));
  const attndiff_plugin* plugin = entry != nullptr ? entry(ATTNDIFF_ABI_VERSION) : nullptr;
  if (plugin == nullptr || plugin->abi_version != ATTNDIFF_ABI_VERSION ||
      plugin->describe == nullptr || plugin->enqueue == nullptr) {
    throw StatusError(ATTNDIFF_ERROR,
                      "cannot wrap " + path + ": not a plug-in of this ABI version");
  }
  return plugin;
}

bool lists(const char* const* names, std::string_view name) {
  while (names != nullptr && *names != nullptr) {
    if (*names++ == name) return true;
  }
  return false;
}

int32_t describe(const attndiff_option* given, int64_t count, attndiff_description* description,
                 attndiff_reply* reply) {
  return status_of(reply, [&]() -> int32_t {
    static std::deque<Wrapped> instances;
    PluginOptions options(given, count);
    const Trigger trigger(options);
    const std::string path = options.take("wraps").value_or("");
    if (path.empty()) throw StatusError(ATTNDIFF_ERROR, "option 'wraps' must name a plug-in");

    const attndiff_plugin* plugin = load(path);
    const int32_t status = plugin->describe(
        options.left().data(), static_cast<int64_t>(options.left().size()), description, reply);
    if (status != ATTNDIFF_OK) return status;
    if (!lists(description->names, kFault.needs)) {
      throw StatusError(ATTNDIFF_ERROR, "cannot wrap " + path + ": " + kFault.name +
                                            " needs a plug-in that takes '" + kFault.needs + "'");
    }
    // The other operators' lengths are on the device, where a trigger cannot see them.
    static constexpr const char* kOperators[] = {"attention", nullptr};
    description->operators = kOperators;
    description->name = kFault.name;
    description->self = &instances.emplace_back(Wrapped{plugin, description->self, trigger});
    return ATTNDIFF_OK;
  });
}

/// Calls `step` with the wrapped plug-in and the call as it should see it.
template <typename Step>
int32_t forward(void* self, const attndiff_call* call, attndiff_reply* reply, Step step) {
  return status_of(reply, [&] {
    const Wrapped& inner = *static_cast<const Wrapped*>(self);
    EditedCall edited(*call);
    if (inner.trigger.fires(*call)) kFault.strike(edited);
    return step(inner, &edited.get());
  });
}

int32_t supports(void* self, const attndiff_call* call, attndiff_reply* reply) {
  return forward(self, call, reply, [&](const Wrapped& inner, const attndiff_call* edited) {
    return inner.plugin->supports ? inner.plugin->supports(inner.self, edited, reply) : ATTNDIFF_OK;
  });
}

int32_t prepare(void* self, const attndiff_call* call, void** plan, attndiff_reply* reply) {
  return forward(self, call, reply, [&](const Wrapped& inner, const attndiff_call* edited) {
    return inner.plugin->prepare ? inner.plugin->prepare(inner.self, edited, plan, reply)
                                 : ATTNDIFF_OK;
  });
}

int32_t enqueue(void* self, void* plan, const attndiff_call* call, attndiff_reply* reply) {
  return forward(self, call, reply, [&](const Wrapped& inner, const attndiff_call* edited) {
    return inner.plugin->enqueue(inner.self, plan, edited, reply);
  });
}

void release(void* self, void* plan) {
  const Wrapped& inner = *static_cast<const Wrapped*>(self);
  if (inner.plugin->release != nullptr) inner.plugin->release(inner.self, plan);
}

}  // namespace
}  // namespace attndiff

const attndiff_plugin* attndiff_plugin_entry(uint32_t /*newest_abi*/) {
  static const attndiff_plugin table = {
      ATTNDIFF_ABI_VERSION, sizeof(attndiff_plugin), attndiff::describe, attndiff::supports,
      attndiff::prepare,    attndiff::enqueue,       attndiff::release};
  return &table;
}
