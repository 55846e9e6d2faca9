#include "harness/operators/cache_write/write_reference.hpp"

namespace attndiff {
namespace {

/// A written row is right or wrong with no budget, and the worker, which holds the cache, judges
/// every one.
class WriteReference final : public Reference {
 public:
  const std::vector<RowId>& rows() const override { return none_; }

  Findings judge(const Case& /*c*/, const RunReply& reply, const Method& /*method*/) override {
    return {reply.scan.screened.rows, reply.scan.screened};
  }

  std::unique_ptr<Reference> of_other_contents(const Case& /*c*/) const override {
    return std::make_unique<WriteReference>();
  }

 private:
  std::vector<RowId> none_;
};

}  // namespace

References write_references(const Case& /*c*/, RowWish /*rows*/) {
  References references;
  references.push_back(std::make_unique<WriteReference>());
  return references;
}

}  // namespace attndiff
