#include "harness/needle/libcurl.hpp"

#include <dlfcn.h>

#include <cstdlib>
#include <stdexcept>

#include "harness/process/installation.hpp"

namespace attndiff {
namespace {

void* open_libcurl() {
  std::string problem;
  const auto load = [&](const std::string& name) {
    void* library = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr && problem.empty()) problem = dlerror();
    return library;
  };
  if (const char* chosen = std::getenv("ATTNDIFF_LIBCURL"); chosen != nullptr && *chosen != 0) {
    if (void* library = load(chosen)) return library;
  } else {
    for (const char* name : {"libcurl.so.4", "libcurl-gnutls.so.4"}) {
      if (void* library = load(name)) return library;
    }
    // That of a conda environment into which the wheel was installed.
    if (void* library = load(lib_folder().parent_path() / "libcurl.so.4")) return library;
  }
  throw std::runtime_error("`needle` needs libcurl, which did not load: " + problem +
                           "\ninstall it (Debian's package is libcurl4), or name its file in "
                           "ATTNDIFF_LIBCURL");
}

Libcurl load_libcurl() {
  void* library = open_libcurl();
  const auto bind = [&]<typename Function>(Function*& function, const std::string& name) {
    function = reinterpret_cast<Function*>(dlsym(library, name.c_str()));
    if (function == nullptr)
      throw std::runtime_error("`needle` needs libcurl, and the one that loaded lacks " + name);
  };
  Libcurl curl{};
  bind(curl.easy_init, "curl_easy_init");
  bind(curl.easy_setopt, "curl_easy_setopt");
  bind(curl.easy_getinfo, "curl_easy_getinfo");
  bind(curl.easy_strerror, "curl_easy_strerror");
  bind(curl.easy_cleanup, "curl_easy_cleanup");
  bind(curl.slist_append, "curl_slist_append");
  bind(curl.slist_free_all, "curl_slist_free_all");
  bind(curl.multi_init, "curl_multi_init");
  bind(curl.multi_add_handle, "curl_multi_add_handle");
  bind(curl.multi_perform, "curl_multi_perform");
  bind(curl.multi_wait, "curl_multi_wait");
  bind(curl.multi_info_read, "curl_multi_info_read");
  bind(curl.multi_remove_handle, "curl_multi_remove_handle");
  bind(curl.multi_cleanup, "curl_multi_cleanup");
  bind(curl.url, "curl_url");
  bind(curl.url_set, "curl_url_set");
  bind(curl.url_get, "curl_url_get");
  bind(curl.url_cleanup, "curl_url_cleanup");
  bind(curl.free, "curl_free");
  bind(curl.version, "curl_version");
  return curl;
}

}  // namespace

const Libcurl& libcurl() {
  static const Libcurl curl = load_libcurl();
  return curl;
}

}  // namespace attndiff
