// libcurl, loaded when it is first needed, so that the program builds and starts without it. The
// few declarations here are part of the ABI of libcurl.so.4, which has only grown since 2006.
// Use none that came after 7.81, the version of Ubuntu 22.04.
#pragma once

#include <string>

namespace attndiff {

struct Libcurl {
  enum Option : int {
    kNoSignal = 99,
    kConnectTimeoutMs = 156,
    kTcpKeepAlive = 213,
    kWriteData = 10001,
    kUrl = 10002,
    kErrorBuffer = 10010,
    kPostFields = 10015,
    kUserAgent = 10018,
    kHeaders = 10023,
    kCaFile = 10065,
    kNoProxy = 10177,
    kWriteFunction = 20011
  };
  enum Info : int {
    kRedirectUrl = 0x100000 + 31,
    kStatus = 0x200000 + 2,
    kRequestBytes = 0x200000 + 12,
    kRetryAfter = 0x600000 + 57
  };
  enum UrlPart : int {
    kWholeUrl = 0,
    kScheme = 1,
    kUser = 2,
    kPassword = 3,
    kPath = 7,
    kQuery = 8,
    kFragment = 9
  };
  static constexpr unsigned kAnyScheme = 1U << 3;
  static constexpr unsigned kPathAsIs = 1U << 4;
  static constexpr size_t kErrorBytes = 256;

  struct Message {
    int kind;
    void* transfer;
    union {
      void* unused;
      int result;
    };
  };

  void* (*easy_init)();
  int (*easy_setopt)(void*, int, ...);
  int (*easy_getinfo)(void*, int, ...);
  const char* (*easy_strerror)(int);
  void (*easy_cleanup)(void*);
  void* (*slist_append)(void*, const char*);
  void (*slist_free_all)(void*);
  void* (*multi_init)();
  int (*multi_add_handle)(void*, void*);
  int (*multi_perform)(void*, int*);
  int (*multi_wait)(void*, void*, unsigned, int, int*);
  Message* (*multi_info_read)(void*, int*);
  int (*multi_remove_handle)(void*, void*);
  int (*multi_cleanup)(void*);
  void* (*url)();
  int (*url_set)(void*, int, const char*, unsigned);
  int (*url_get)(void*, int, char**, unsigned);
  void (*url_cleanup)(void*);
  void (*free)(void*);
  const char* (*version)();
};

/// Throws std::runtime_error, which says how to get it, if there is none.
const Libcurl& libcurl();

}  // namespace attndiff
