#include "harness/worker/sparse/stage_call.hpp"

#include <cstring>

#include "harness/worker/other_call.hpp"
#include "runtime/parallel_for.hpp"

namespace attndiff {

void for_each_index(int64_t count, const std::function<void(int64_t)>& body) {
  const int64_t tasks = std::min<int64_t>(count, 256);
  parallel_for(tasks, [&](int64_t task) {
    for (int64_t i = count * task / tasks; i < count * (task + 1) / tasks; ++i) body(i);
  });
}

void StageCall::add_input(const char* name, Format format, const std::vector<int64_t>& shape,
                          Fill fill) {
  int64_t bytes = bytes_of(format);
  for (const int64_t size : shape) bytes *= size;
  inputs_.push_back({call_.add_input(name, format, shape, nullptr), 0, bytes, std::move(fill)});
}

void StageCall::add_floats(const char* name, const std::vector<int64_t>& shape,
                           std::span<const float> values) {
  add_input(name, Format::fp32, shape,
            [values](uint8_t* bytes) { std::memcpy(bytes, values.data(), values.size_bytes()); });
}

void StageCall::add_per_token(const char* name, std::function<int64_t(const SparseQuery&)> value) {
  add_input(name, Format::int32, {rig_.problem.tokens()},
            [this, value = std::move(value)](uint8_t* bytes) {
              auto* values = reinterpret_cast<int32_t*>(bytes);
              for (const SparseQuery& query : rig_.problem.queries)
                *values++ = static_cast<int32_t>(value(query));
            });
}

void StageCall::add_pages(const char* name, const PagePool& pool, int64_t record_bytes,
                          int64_t page_bytes, const FillPages& fill) {
  const int64_t idle = pool.first_page() * page_bytes;
  const int64_t used = pool.used_pages() * page_bytes;
  Arena& arena = planned_in();
  const size_t buffer = arena.add(
      {name, static_cast<uint64_t>(idle + used), false, nullptr, static_cast<uint64_t>(idle)});
  const std::array shape = {pool.first_page() + pool.used_pages(), pool.page_size(), record_bytes};
  const std::array strides = {page_bytes, record_bytes, int64_t{1}};
  call_.add_view(name, Format::bytes, ATTNDIFF_IN, shape, strides, {&arena, buffer});
  inputs_.push_back({buffer, idle, used, [fill](uint8_t* bytes) { fill(bytes, false); }});
  pages_with_nan_.push_back({buffer, idle, used, [fill](uint8_t* bytes) { fill(bytes, true); }});
}

void StageCall::fill_inputs(const std::vector<Input>& inputs) const {
  const Bench& bench = rig_.bench;
  for (const Input& input : inputs) {
    uint8_t* target = bench.arena.pointer(input.buffer) + input.offset;
    if (bench.device.is_host()) {
      input.fill(target);
      continue;
    }
    const auto staged = std::make_unique_for_overwrite<uint8_t[]>(input.bytes);
    input.fill(staged.get());
    check_device(bench.device.module->upload(target, staged.get(), input.bytes));
  }
}

Timing StageCall::run_judged(PreparedCall& prepared) const {
  const Arena& arena = rig_.bench.arena;
  fill_inputs(inputs_);
  const std::vector<uint64_t> checksums = arena.input_checksums();
  const Timing timing = prepared.run();
  const std::string changed = arena.changed_input(checksums);
  rig_.reply.has_output = true;
  rig_.reply.checks.push_back(
      {"inputs", changed.empty() ? "" : at_this_stage("it modified its input " + changed)});
  return timing;
}

void StageCall::run_other(PreparedCall& prepared) const {
  const SparseProblem other = sparse_problem(rig_.placement, rig_.request.problem_index, true);
  add_other_call(rig_.bench, rig_.request, rig_.reply,
                 [&](const RunRequest& request, RunReply& reply) {
                   again_({rig_.bench, rig_.placement, other, request, reply, &prepared});
                 });
  fill_inputs(inputs_);
}

std::string StageCall::at_this_stage(const std::string& fault) const {
  const bool in_chain = holds(rig_.placement.op, Operator::sparse_chain);
  return in_chain && !fault.empty() ? op_ + (": " + fault) : fault;
}

PluginNotes StageCall::run_prepared(const std::function<uint64_t(bool first)>& read) {
  Bench& bench = rig_.bench;
  RunReply& reply = rig_.reply;
  PreparedCall prepared(bench, call_);
  bench.arena.commit();
  bench.recorder.arm(kJudgedCall);
  Timing quickest = run_judged(prepared);
  const uint64_t hash = read(true);
  reply.scan.hash = hash_at(reply.scan.hash, hash);

  const bool reruns = rig_.request.reruns > 0;
  if (reruns) run_other(prepared);
  bool equal = true;
  for (int64_t i = 0; i < rig_.request.reruns && equal; ++i) {
    const Timing timing = bench.without_spinning(prepared.run(), [&] { return prepared.run(); });
    if (i == 0 || timing.wall_seconds < quickest.wall_seconds) quickest = timing;
    equal = read(false) == hash;
  }
  reply.rerun_equal = reply.rerun_equal && equal;
  if (reruns && equal && !pages_with_nan_.empty()) {
    fill_inputs(pages_with_nan_);
    prepared.run();
    const char* fault = read(false) == hash
                            ? ""
                            : "filling the slots that no query reads with NaN changed the output";
    reply.checks.push_back({"nan_padding", at_this_stage(fault)});
  }
  for (const auto clock : {&Timing::wall_seconds, &Timing::cpu_seconds, &Timing::device_seconds})
    reply.timing.*clock += quickest.*clock;
  if (reply.guard_damage.empty()) reply.guard_damage = at_this_stage(bench.guard_damage());
  return prepared.notes();
}

PluginNotes StageCall::run(const std::function<uint64_t(bool first)>& read) {
  if (rig_.prepared != nullptr) {
    run_judged(*rig_.prepared);
    read(true);
    rig_.reply.splits = rig_.prepared->notes().splits;
    return rig_.prepared->notes();
  }
  PluginNotes notes = run_prepared(read);
  rig_.bench.arena.clear();
  return notes;
}

}  // namespace attndiff
