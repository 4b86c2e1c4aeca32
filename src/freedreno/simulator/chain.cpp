#include "freedreno/simulator/chain.h"

#include <algorithm>

#include "util/error.h"

namespace tepui::adreno {
namespace {

constexpr uint32_t max_patch_vertices = 32;

uint32_t lanes_of_slot(const ChainShape& shape) {
    if (shape.input_vertices == 0 || shape.input_vertices > max_patch_vertices ||
        (shape.is_hull && (shape.outputs == 0 || shape.outputs > max_patch_vertices)))
        fail(ErrorKind::Fault, "a primitive has 1 to {} vertices, but these have {} going in and {} coming out",
             max_patch_vertices, shape.input_vertices, shape.outputs);
    if (shape.max_slots == 0)
        fail(ErrorKind::Fault, "a wave's local memory has no room for one primitive of {} bytes", shape.slot_bytes);
    return std::clamp(shape.outputs, shape.input_vertices, single_wave_lanes);
}

} // namespace

ChainedWaves::ChainedWaves(const ChainShape& shape, uint32_t primitives)
    : shape_(shape), primitives_(primitives), slot_lanes_(lanes_of_slot(shape)),
      local_memory_("local memory", 0,
                    uint64_t{std::min(shape.max_slots, single_wave_lanes / slot_lanes_)} * shape.slot_bytes,
                    runtime::Fill::Zero) {}

bool ChainedWaves::start_next(Wave& wave, ShaderState& first) {
    first_lanes_ = second_lanes_ = 0;
    const uint32_t slots = std::min(shape_.max_slots, single_wave_lanes / slot_lanes_);
    for (uint32_t slot = 0; slot < slots && primitive_ < primitives_; ++slot)
        add_slot(slot, first.core);
    if (first_lanes_ == 0)
        return false;
    wave.start(first, first_lanes_, second_lanes_);
    wave.local_memory = &local_memory_;
    return true;
}

void ChainedWaves::add_slot(uint32_t slot, const Core& core) {
    const uint32_t hull_slot = core.shares_hull_inputs ? slot << header::hull_primitive_shift : 0;
    const uint32_t first = slot * slot_lanes_;
    for (uint32_t place = 0; place < slot_lanes_; ++place) {
        const uint32_t vertex = std::min(place, shape_.input_vertices - 1);
        const uint32_t task = shape_.is_hull ? place << header::invocation_shift | hull_slot
                                             : invocation_ << header::invocation_shift | (first_output_ + place)
                                                                                             << header::output_shift;
        lanes_[first + place] = {primitive_, vertex,
                                 slot << header::primitive_shift | vertex << header::vertex_shift | task};
    }
    first_lanes_ |= first_lanes(shape_.input_vertices) << first;
    // A geometry shader that emits nothing still runs, for what it may store.
    second_lanes_ |= first_lanes(std::clamp(shape_.outputs - first_output_, 1U, slot_lanes_)) << first;

    first_output_ += slot_lanes_;
    if (first_output_ < shape_.outputs)
        return;
    first_output_ = 0;
    if (++invocation_ < shape_.invocations)
        return;
    invocation_ = 0;
    ++primitive_;
}

void ChainedWaves::run(Wave& wave, ShaderState& second) {
    run_stage(wave, Wave::Stop::Chain);
    wave.chain_to(second);
    run_stage(wave);
}

PatchFactors read_patch_factors(runtime::Memory& memory, uint64_t buffer, TessDomain domain, uint32_t patch) {
    const uint64_t record = buffer + uint64_t{4} * patch * factor_record_words(domain);
    const auto level = [&](uint64_t word) { return as_float(memory.load(record + 4 * word)); };
    PatchFactors factors{memory.load(record)};
    for (unsigned i = 0; i < outer_level_count(domain); ++i)
        factors.levels.outer[i] = level(first_outer_level + i);
    for (unsigned i = 0; i < inner_level_count(domain); ++i)
        factors.levels.inner[i] = level(first_inner_level(domain) + i);
    return factors;
}

void run_stage(Wave& wave, Wave::Stop expected) {
    Wave::Stop stop = wave.run();
    while (stop == Wave::Stop::Barrier)
        stop = wave.run();
    if (stop != expected)
        fail(ErrorKind::Fault, "the program does not end as its stage requires");
}

} // namespace tepui::adreno
