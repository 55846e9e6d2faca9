#include "harness/needle/kernel_command.hpp"

#include <algorithm>
#include <filesystem>

#include "cases/axis.hpp"
#include "cases/input_error.hpp"
#include "cases/operator_type.hpp"
#include "cases/suite/yaml_tree.hpp"
#include "cases/text.hpp"
#include "reports/store/shell_command.hpp"

namespace attndiff {
namespace {

using Keys = std::initializer_list<const char*>;

/// JSON is YAML too, and that reader knows each value's line.
class ModelConfig {
 public:
  explicit ModelConfig(const std::filesystem::path& file) : top_(load_yaml(file)) {
    top_.entries();
  }

  /// The first that is there and not null. A model that also sees images nests its text's keys.
  const YamlNode* find(Keys keys) const {
    for (const YamlNode* map : {top_.find("text_config"), &top_}) {
      for (const char* key : keys) {
        const YamlNode* node = map != nullptr ? map->find(key) : nullptr;
        if (node != nullptr && node->kind != YamlNode::Kind::null) return node;
      }
    }
    return nullptr;
  }

  /// 0 if there is none.
  int64_t count(Keys keys) const {
    const YamlNode* node = find(keys);
    return node == nullptr ? 0 : count_of(*node);
  }

  int64_t required_count(Keys keys) const {
    if (count(keys) == 0) top_.fail("this config has no " + in_quotes(*keys.begin()));
    return count(keys);
  }

  std::string text(const char* key) const {
    const YamlNode* node = find({key});
    return node == nullptr ? "" : node->scalar();
  }

  /// Leaves the axis as it is if the config has none of the keys.
  void copy(Keys keys, const char* axis_name, Case& c) const {
    const Axis& axis = axis_named(axis_name);
    if (const YamlNode* node = find(keys))
      axis.set_in(c, located_at(node->where, [&] { return parse_value(axis, node->scalar()); }));
  }

  static int64_t count_of(const YamlNode& node) {
    const std::optional<int64_t> value = parse_count(node.scalar());
    if (!value) node.fail("expected a whole number, not " + in_quotes(node.scalar()));
    return std::max<int64_t>(*value, 0);
  }

 private:
  YamlNode top_;
};

/// DeepSeek V3.2, and V4, whose layers with the least compression are those with an indexer.
void read_sparse_shape(const ModelConfig& config, Case& c) {
  const Axis& op = axis_named("operator");
  op.set_in(c, parse_value(op, "sparse-chain"));
  config.copy({"index_topk"}, "top_k", c);
  config.copy({"index_n_heads"}, "index_heads", c);
  config.copy({"index_head_dim"}, "index_dim", c);
  const YamlNode* ratios = config.find({"compress_ratios"});
  if (ratios == nullptr) return;
  for (const YamlNode* item : ratios->items()) {
    const int64_t ratio = ModelConfig::count_of(*item);
    if (ratio > 1 && (c.compress_ratio == 1 || ratio < c.compress_ratio)) c.compress_ratio = ratio;
  }
  c.record = Record::v4;
  c.sinks = true;
  config.copy({"sliding_window", "window_size"}, "window", c);
}

void read_dense_shape(const ModelConfig& config, KernelShape& shape) {
  Case& c = shape.axes;
  if (config.text("multi_query") == "true" && config.text("new_decoder_architecture") != "true") {
    c.kv_heads = 1;
  } else {
    config.copy({"num_key_value_heads", "num_kv_heads"}, "kv_heads", c);
  }
  c.head_dim = config.count({"qk_nope_head_dim"}) > 0
                   ? config.count({"qk_nope_head_dim"}) + config.count({"qk_rope_head_dim"})
                   : config.count({"head_dim"});
  if (c.head_dim == 0) c.head_dim = config.required_count({"hidden_size", "n_embd"}) / c.heads;
  config.copy({"v_head_dim"}, "v_head_dim", c);
  config.copy({"attn_logit_softcapping"}, "softcap", c);
  c.sinks = config.text("model_type") == "gpt_oss";
  if (config.text("use_sliding_window") != "false") shape.window = config.count({"sliding_window"});
}

}  // namespace

KernelShape read_kernel_shape(const std::string& path, int64_t ranks) {
  KernelShape shape;
  Case& c = shape.axes;
  c.layout = Layout::paged;
  c.dtype = Format::bf16;
  if (path.empty()) return shape;
  std::error_code error;
  const std::string file =
      std::filesystem::is_directory(path, error) ? path + "/config.json" : path;
  const ModelConfig config(file);
  config.required_count({"num_attention_heads", "n_head", "n_heads"});
  config.copy({"num_attention_heads", "n_head", "n_heads"}, "heads", c);
  c.tp = ranks;
  if (config.find({"index_topk"}) != nullptr) {
    read_sparse_shape(config, c);
  } else {
    read_dense_shape(config, shape);
    // A config may name the format of quantised weights here, which is not that of Q.
    const std::string dtype = config.text("torch_dtype") + config.text("dtype");
    if (dtype.starts_with("float16")) c.dtype = Format::fp16;
    if (dtype.starts_with("float32")) c.dtype = Format::fp32;
  }
  // Read back, since that checks each axis against its limits.
  const Case checked = located_at(file, [&] { return parse_case(case_text(c)); });
  if (const std::optional<CaseFault> fault = find_fault(checked))
    throw InputError(file, fault->cause);
  return shape;
}

std::string kernel_command(const std::string& program, const KernelShape& shape,
                           const std::vector<std::string>& implementations,
                           const Bracket& bracket) {
  ShellCommand command{program, "bisect", {case_text(shape.axes)}, implementations};
  // The controls that run by default are those of the default operator.
  if (const std::string_view control = operator_of(shape.axes).control;
      implementations.empty() && control != operator_of({}).control)
    command.implementations.emplace_back(control);
  command.add("--set", "q_len=1,same");
  command.add("--set", "inputs=normal,telescope");
  if (shape.window != kUnset) command.add("--set", "window=none," + std::to_string(shape.window));
  command.add("--axis", "kv_len");
  // The answer's tokens are keys too, and a fault may begin well before it spoils an answer.
  const auto longest = static_cast<int64_t>(axis_named("kv_len").takes.most);
  command.add("--range", std::to_string(std::max<int64_t>(bracket.last_good / 2, 1)) + ".." +
                             std::to_string(std::min(2 * bracket.first_bad, longest)));
  return shell_line(command);
}

}  // namespace attndiff
