#include "compiler/link/transplant.h"

#include <algorithm>
#include <utility>

#include "util/bits.h"

namespace tepui::link {
namespace {

using nir::Op;
using nir::Value;

// The other stage gets the whole uniform, so a long array would crowd its constants.
constexpr uint32_t largest_shared_uniform = 256;

uint32_t bytes_of(const Uniform& row) {
    if (row.array_size != 0)
        return row.array_size * row.array_stride;
    return row.columns > 1 ? row.columns * row.matrix_stride : 4 * row.rows;
}

} // namespace

Transplant::Transplant(const nir::Shader& from, bool shares_uniforms)
    : from_(from), cost_(from.size(), varies), copies_(from.size()) {
    for (const nir::InstrId index : from.ids()) {
        const nir::Instr& instr = from[index];
        if (instr.op == Op::constant || (instr.op == Op::load_uniform && shares_uniforms && row_read_by(instr))) {
            cost_[index] = 0;
        } else if (instr.has(nir::trait::alu) && instr.components == 1) {
            unsigned cost = instr.op == Op::fneg || instr.op == Op::fabs ? 0 : instr.has(nir::trait::slow) ? 4 : 1;
            bool is_known = true;
            for (const Value source : from.sources(instr)) {
                cost += cost_[source.index()];
                is_known &= is_uniform(source);
            }
            cost_[index] = is_known ? uint8_t(std::min(cost, varies - 1U)) : varies;
        }
    }
}

// Loose uniforms are listed in the order of their offsets.
const Uniform* Transplant::row_read_by(const nir::Instr& load) const {
    const std::vector<Uniform>& rows = from_.interface.uniforms;
    const uint64_t offset = from_.constant(from_.source(load, 0)).value_or(UINT32_MAX);
    const auto after =
        std::partition_point(rows.begin(), rows.end(), [&](const Uniform& row) { return row.offset <= offset; });
    if (after == rows.begin())
        return nullptr;
    const Uniform& row = after[-1];
    const bool is_inside = offset + load.components * load.bit_size / 8 <= row.offset + bytes_of(row);
    return is_inside && bytes_of(row) <= largest_shared_uniform && !row.name.empty() ? &row : nullptr;
}

Value Transplant::copy_load(nir::Builder& b, const nir::Instr& load) const {
    const Uniform& row = *row_read_by(load);
    Interface& interface = b.shader().interface;
    auto twin = std::find_if(interface.uniforms.begin(), interface.uniforms.end(), [&](const Uniform& other) {
        return other.name == row.name && bytes_of(other) == bytes_of(row) && other.array_size == row.array_size;
    });
    if (twin == interface.uniforms.end()) {
        twin = interface.uniforms.insert(twin, row);
        twin->offset = align_up(interface.uniform_bytes, 16);
        interface.uniform_bytes = align_up(twin->offset + bytes_of(row), 16);
    }
    const auto offset = uint32_t(from_.constant(from_.source(load, 0)).value_or(0));
    return b.copy(load, std::array{b.u32(offset - row.offset + twin->offset)});
}

std::vector<Value> Transplant::copy(nir::Builder& b, nir::Values scalars, const std::function<Value(Value)>& input) {
    auto is_copied = [&](Value value) { return is_uniform(value) || from_.def(value).has(nir::trait::alu); };
    std::vector<nir::InstrId> needed;
    auto need = [&](Value value) {
        if (is_copied(value) && !std::exchange(copies_[value.index()], value))
            needed.push_back(value.index());
    };
    std::for_each(scalars.begin(), scalars.end(), need);
    for (size_t i = 0; i < needed.size(); ++i)
        for (const Value source : from_.sources(from_[needed[i]]))
            need(source);
    std::sort(needed.begin(), needed.end());

    auto translate = [&](Value value) {
        return is_copied(value) ? copies_[value.index()].swizzled_like(value) : input(value);
    };
    for (const nir::InstrId index : needed) {
        const nir::Instr& instr = from_[index];
        if (instr.op == Op::constant) {
            copies_[index] = b.constant(instr.constant_bits(), instr.bit_size);
        } else if (instr.op == Op::load_uniform) {
            copies_[index] = copy_load(b, instr);
        } else {
            std::array<Value, 4> sources;
            std::transform(from_.sources(instr).begin(), from_.sources(instr).end(), sources.begin(), translate);
            copies_[index] = b.copy(instr, nir::Values(sources.data(), instr.source_count));
        }
    }
    std::vector<Value> results(scalars.size());
    std::transform(scalars.begin(), scalars.end(), results.begin(), translate);
    for (const nir::InstrId index : needed)
        copies_[index] = {};
    return results;
}

} // namespace tepui::link
