// The hardware only offers counters, and a lock that subgroups take in their order. Under it, one lane adds the
// subgroup's primitives to each stream's counter, and so learns how many came before. Each thread then stores its own
// primitive at its place. The driver ends the buffers' descriptors at the last primitive that fits in all of a stream's
// buffers, so the range check drops the rest.
#include "amd/compiler/abi/ngg_streamout.h"

#include "amd/compiler/abi/driver_values.h"
#include "amd/compiler/lower.h"
#include "util/bits.h"

namespace tepui::rdna {
namespace {

using nir::Builder;
using nir::Value;

Value is_in_stream(Builder& b, Value word, uint32_t stream) {
    const Value mark = b.iand(word, b.u32(stream == 0 ? null_primitive : ~0U << 10));
    return b.ieq(mark, b.u32(stream_mark(stream)));
}

// Each stream has a row of words in LDS: the primitives before the subgroup, then those of each wave.
struct CountTable {
    uint32_t address, waves;

    uint32_t row(uint32_t stream) const { return address + 4 * (waves + 1) * stream; }

    // Of the waves below `limit`.
    Value sum(Builder& b, uint32_t stream, Value limit) const {
        Value total = b.u32(0);
        for (uint32_t wave = 0; wave < waves; ++wave) {
            const Value count = b.load_shared(1, 32, b.u32(row(stream) + 4 * (wave + 1)));
            const Value is_before = b.ult(b.u32(wave), limit);
            total = b.iadd(total, b.bcsel(is_before, count, b.u32(0)));
        }
        return total;
    }
};

void store_captured_vertex(Builder& b, const FeedbackInfo& feedback, uint32_t stream, const HeldPrimitives& held,
                           Value slot, Value vertex) {
    for (const FeedbackOutput& output : feedback.outputs) {
        if (output.stream != stream)
            continue;
        std::array<Value, 4> words;
        for (uint32_t i = 0; i < output.components; ++i) {
            const uint32_t word = 4 * output.location + output.component + i;
            words[i] = held.layout.has(word / 4, word % 4)
                           ? b.load_shared(1, 32, held.layout.address(b, held.address, slot, word / 4, word % 4))
                           : b.u32(0);
        }
        // An offset that wrapped would pass the range check.
        const uint32_t stride = std::max(feedback.strides[output.buffer], 1U);
        const Value clamped = b.umin(vertex, b.u32(UINT32_MAX / stride - 1)), record = b.imul(clamped, b.u32(stride));
        const Value buffer = driver_descriptor(b, TableEntry::Kind::FeedbackBuffer, output.buffer);
        b.store_buffer(buffer, {}, record, {}, b.vec(nir::Values(words.data(), output.components)), BufferStreaming,
                       output.offset, nir::flag::bindless);
    }
}

void reserve_places(Builder& b, const CountTable& table, uint32_t streams) {
    b.begin_if(b.ieq(b.load_local_invocation_index(), b.u32(0)), nir::Hint::Keep);
    const Value waves = bit_field_of(b, b.load_scalar_argument(1, 32, merged_sgpr::wave_info, 0), 28, 4);
    std::array<Value, first_stream_counter + max_streams> counts;
    for_each_bit(streams,
                 [&](unsigned stream) { counts[first_stream_counter + stream] = table.sum(b, stream, waves); });
    const Value subgroup = b.load_scalar_argument(1, 32, merged_sgpr::subgroup_info, 0);
    add_to_ordered_counters(b, bit_field_of(b, subgroup, 0, 12), counts);
    for_each_bit(streams, [&](unsigned stream) {
        b.store_shared(b.u32(table.row(stream)), counts[first_stream_counter + stream]);
    });
    b.end_if();
}

} // namespace

void capture_primitives(Builder& b, const FeedbackInfo& feedback, const HeldPrimitives& held, uint32_t waves,
                        ShaderLaunch& launch) {
    const CountTable table{launch.lds_bytes, waves};
    launch.lds_bytes = table.row(max_streams);
    const auto meet = [&] { b.control_barrier(nir::memory_bit(nir::Memory::Shared), nir::Scope::Workgroup); };
    const Value wave = primitive_wave_index(b), column = b.ishl(wave, b.u32(2));
    std::array<Value, max_streams> in_wave; // how many lanes below have a primitive
    for_each_bit(launch.counted_streams, [&](unsigned stream) {
        const Value lanes = b.ballot(is_in_stream(b, held.word, stream)), low = lanes.channel(0),
                    high = lanes.channel(1);
        in_wave[stream] = b.count_lanes_below(high, b.count_lanes_below(low, b.u32(0), 0), 1);
        const Value in_low = b.bit_count(low), count = b.iadd(in_low, b.bit_count(high));
        b.store_shared(b.iadd(column, b.u32(table.row(stream) + 4)), count);
    });
    meet();
    reserve_places(b, table, launch.counted_streams);
    meet();
    for_each_bit(launch.counted_streams, [&](unsigned stream) {
        const Value before = b.load_shared(1, 32, b.u32(table.row(stream)));
        const Value in_subgroup = b.iadd(in_wave[stream], table.sum(b, stream, wave));
        const Value first = b.imul(b.iadd(before, in_subgroup), held.corners);
        const Value is_ours = is_in_stream(b, held.word, stream);
        for (uint32_t corner = 0; corner < b.shader().constant(held.corners).value_or(3); ++corner) {
            b.begin_if(b.iand(is_ours, b.ult(b.u32(corner), held.corners)));
            const Value slot = bit_field_of(b, held.word, 10 * corner, 9);
            store_captured_vertex(b, feedback, stream, held, slot, b.iadd(first, b.u32(corner)));
            b.end_if();
        }
    });
}

nir::Shader capture_vertices(nir::Shader& shader, ShaderLaunch& launch) {
    const VertexLayout layout(shader, nir::Op::store_output);
    nir::rewrite_outputs(shader, [&](Builder& b, const nir::OutputValues& outputs) {
        layout.for_each([&](uint32_t location, uint32_t component) {
            const Value place = layout.address(b, 0, b.load_local_invocation_index(), location, component);
            const Value value = outputs[4 * location + component];
            b.store_shared(place, value ? value : b.u32(0));
        });
        store_rasterized_outputs(b, outputs, location::first_builtin);
    });
    launch.lds_bytes = launch.max_vertices * layout.bytes();

    nir::Shader capture = empty_part(shader);
    Builder b(capture);
    const Value has_primitive = b.lowest_lanes(b.load_scalar_argument(1, 32, merged_sgpr::wave_info, 0), 8);
    const Value given = b.load_vector_argument(1, 32, primitive_vgpr::primitive, 0);
    const Value word = b.bcsel(has_primitive, given, b.u32(null_primitive));
    capture_primitives(b, shader.interface.feedback, {word, system_sgpr(b, SystemSgpr::CapturedVertices), layout, 0}, 1,
                       launch);
    return capture;
}

} // namespace tepui::rdna
