// Makes a faulty plug-in out of any sound one, by editing the calls that reach it.
#pragma once

#include <cstdint>
#include <vector>

#include "attndiff/plugin.h"

namespace attndiff {

/// A copy of a call whose scalars can be changed.
class EditedCall {
 public:
  explicit EditedCall(const attndiff_call& original);
  EditedCall(const EditedCall&) = delete;
  EditedCall& operator=(const EditedCall&) = delete;

  /// Replaces or adds a scalar. `name` must outlive the call.
  void set_integer(const char* name, int64_t value);
  const attndiff_call& get() const { return call_; }

 private:
  attndiff_call call_;
  std::vector<attndiff_scalar> scalars_;
};

struct Fault {
  const char* name;
  /// A name that `strike` may add to a call, so the wrapped plug-in must know it.
  const char* needs;
  /// Throws StatusError to decline a call that it cannot spoil.
  void (*strike)(EditedCall& call);
};

/// Each fault's library defines this. The wrapper supplies the entry point.
extern const Fault kFault;

}  // namespace attndiff
