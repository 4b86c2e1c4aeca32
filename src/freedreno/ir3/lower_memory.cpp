// Uniforms go to the constant file block by block, as far as it has room, and the rest are read with ldc. A block that
// is indexed at run time must fit whole. Two linear walks, and vectorize_memory() between them.
#include <map>

#include "compiler/nir/analysis/analysis.h"
#include "compiler/nir/form/rewriter.h"
#include "compiler/nir/passes.h"
#include "freedreno/ir3/lower.h"
#include "freedreno/ir3/machine.h"

namespace tepui::ir3 {
namespace {

using nir::Op;
using nir::Value;

// Arrays stay in registers up to this many scalars in all.
constexpr uint32_t register_array_scalars = 112;
// The greatest constant that can be added to a0.x is 511.
constexpr uint32_t relative_reach = 508;

// offset >> shift, where the form of the offset shows that no bits are lost.
Value divide_exactly(nir::Builder& b, Value offset, unsigned shift, unsigned depth = 0) {
    const nir::Shader& shader = b.shader();
    offset = shader.scalar(offset);
    if (const auto constant = shader.constant(offset))
        return *constant % (1U << shift) == 0 ? b.u32(uint32_t(int32_t(*constant) >> shift)) : Value{};
    const nir::Instr instr = shader.def(offset);
    if (depth == 4 || (instr.op != Op::iadd && instr.op != Op::ishl && instr.op != Op::imul && instr.op != Op::iand))
        return {};
    Value first = shader.source(instr, 0);
    Value second = shader.source(instr, 1);
    if (instr.op == Op::ishl) {
        const uint32_t count = uint32_t(shader.constant(second).value_or(0)) & 31;
        return count >= shift ? b.ishl(first, b.u32(count - shift)) : Value{};
    }
    if (shader.constant(first))
        std::swap(first, second);
    const Value divided = divide_exactly(b, second, shift, depth + 1);
    if (!divided || instr.op != Op::iadd)
        return !divided ? Value{} : instr.op == Op::imul ? b.imul(first, divided) : b.ishr(offset, b.u32(shift));
    const Value other = divide_exactly(b, first, shift, depth + 1);
    return other ? b.iadd(other, divided) : Value{};
}

Value word_index(nir::Builder& b, Value offset) {
    const Value exact = divide_exactly(b, offset, 2);
    return exact ? exact : b.ishr(offset, b.u32(2));
}

// Brings out the constant of (i + 1) * stride too, so that neighbouring elements share a value of a0.x.
nir::SplitOffset split_scaled_offset(nir::Builder& b, Value offset) {
    const nir::SplitOffset outer = nir::split_offset(b.shader(), offset);
    const nir::Instr scale = b.shader().def(outer.base);
    if (!outer.base || (scale.op != Op::ishl && scale.op != Op::imul))
        return outer;
    const Value amount = b.shader().source(scale, 1);
    const nir::SplitOffset inner = nir::split_offset(b.shader(), b.shader().source(scale, 0));
    const std::optional<uint64_t> operand = b.shader().constant(amount);
    if (!operand || !inner.base || inner.constant <= 0 || inner.constant > 64 ||
        *operand > (scale.op == Op::ishl ? 10 : 1024))
        return outer;
    const auto stride = int64_t(scale.op == Op::ishl ? uint64_t{1} << *operand : *operand);
    return {b.alu(scale.op, inner.base, amount), outer.constant + inner.constant * stride};
}

bool loads_uniforms(const nir::Instr& instr) {
    return instr.op == Op::load_uniform || instr.op == Op::load_constant || instr.op == Op::load_ubo;
}

uint32_t buffer_row(const Interface& interface, const nir::Instr& load) {
    if (load.op == Op::load_ubo)
        return load.resource();
    return uint32_t(interface.resources.size()) + (load.op == Op::load_uniform ? default_block_row : constant_data_row);
}

class UniformPlan {
public:
    explicit UniformPlan(Context& context) : robust_(context.key.robust_buffer_access) {
        const nir::Shader& shader = context.shader;
        for (const nir::Instr& instr : shader.instrs)
            if (loads_uniforms(instr))
                note(shader, instr, shader.sources(instr));
        // Directly read words first: they are the most used for their size.
        uint32_t room = context.consts.room();
        for (auto& entry : blocks_) {
            Block& block = entry.second;
            block.end = std::min(align_up(block.end, 4), block.first + room);
            room -= block.words();
        }
        for (auto& [key, block] : blocks_) {
            block.whole = block.indexed_words != 0 && std::max(block.indexed_words, block.end) - block.words() <= room;
            if (block.whole) {
                room -= std::max(block.indexed_words, block.end) - block.words();
                block.first = 0;
                block.end = std::max(block.indexed_words, block.end);
            }
            if (block.words() == 0)
                continue;
            block.first_const = context.consts.take_range(block.words());
            context.launch.uploads.push_back({key.first, key.second, block.first, block.words(), block.first_const});
        }
    }

    std::optional<Value> lower(nir::Builder& b, const nir::Instr& load, nir::Values sources) const {
        const std::optional<Key> key = key_of(b.shader(), load, sources);
        const auto found = key ? blocks_.find(*key) : blocks_.end();
        if (found == blocks_.end())
            return std::nullopt;
        const Block& block = found->second;
        const nir::SplitOffset offset = split_scaled_offset(b, sources.back());
        const int64_t word = offset.constant / 4;
        if (offset.base ? !block.whole || offset.constant % 4 != 0
                        : word < block.first || word + load.components > block.end)
            return std::nullopt;
        auto slot = uint32_t(block.first_const + word - block.first);
        Value index;
        if (offset.base) {
            const uint32_t excess = slot > relative_reach ? slot & ~255U : 0;
            index = b.u2u(b.iadd(word_index(b, offset.base), b.u32(excess)), 16);
            slot -= excess;
        }
        std::array<Value, 4> words;
        for (unsigned i = 0; i < load.components; ++i)
            words[i] = b.load_const_file(index, slot + i);
        return b.vec(nir::Values(words.data(), load.components));
    }

private:
    using Key = std::pair<uint32_t, uint32_t>; // row and element
    struct Block {
        uint32_t first = 1U << 30; // in words
        uint32_t end = 0;
        uint32_t indexed_words = 0;
        bool whole = false;
        uint32_t first_const = 0;

        uint32_t words() const { return end - std::min(first, end); }
    };

    static std::optional<Key> key_of(const nir::Shader& shader, const nir::Instr& load, nir::Values sources) {
        const std::optional<uint64_t> element = load.op == Op::load_ubo && sources[0] ? shader.constant(sources[0]) : 0;
        const bool in_range =
            element && (load.op != Op::load_ubo || *element < shader.interface.resources[load.resource()].array_size);
        if (!in_range || load.bit_size != 32)
            return std::nullopt;
        return Key(buffer_row(shader.interface, load), *element);
    }

    void note(const nir::Shader& shader, const nir::Instr& load, nir::Values sources) {
        const std::optional<Key> key = key_of(shader, load, sources);
        if (!key)
            return;
        Block& block = blocks_[*key];
        if (const std::optional<uint64_t> offset = shader.constant(sources.back())) {
            block.first = std::min(block.first, uint32_t(*offset / 16 * 4));
            block.end = std::max(block.end, uint32_t(*offset / 4 + load.components));
            return;
        }
        // ldc checks an index against the buffer's size. In the constant file it could reach other blocks.
        if (robust_ && load.op == Op::load_ubo)
            return;
        const Interface& interface = shader.interface;
        const uint32_t bytes = load.op == Op::load_ubo       ? interface.resources[load.resource()].size
                               : load.op == Op::load_uniform ? interface.uniform_bytes
                                                             : uint32_t(4 * interface.constant_data.size());
        block.indexed_words = 4 * divide_up(bytes, 16);
    }

    bool robust_;
    std::map<Key, Block> blocks_;
};

// ldc reads within one row of 16 bytes.
Value load_from_rows(nir::Builder& b, const nir::Instr& load, Value index, Value offset) {
    const uint32_t row = buffer_row(b.shader().interface, load);
    const nir::SplitOffset split = nir::split_offset(b.shader(), offset);
    const Value base_row = split.base ? divide_exactly(b, split.base, 4) : b.u32(0);
    std::array<Value, 4> words;
    for (unsigned i = 0; i < load.components;) {
        const auto bytes = int32_t(split.constant + 4 * i);
        if (base_row) {
            const uint32_t component = uint32_t(bytes) / 4 % 4;
            const unsigned count = std::min(load.components - i, 4 - component);
            const Value part =
                b.load_ubo_row(count, 32, index, b.iadd(base_row, b.u32(uint32_t(bytes >> 4))), row, component);
            for (unsigned k = 0; k < count; ++k)
                words[i++] = part.channel(k);
            continue;
        }
        const Value place = b.iadd(offset, b.u32(4 * i));
        const Value all = b.load_ubo_row(4, 32, index, b.ushr(place, b.u32(4)), row, 0);
        const auto pick = [&](uint32_t bit, Value low, Value high) {
            return b.bcsel(b.ine(b.iand(place, b.u32(bit)), b.u32(0)), high, low);
        };
        const Value low = pick(4, all.channel(0), all.channel(1));
        words[i++] = pick(8, low, pick(4, all.channel(2), all.channel(3)));
    }
    return b.vec(nir::Values(words.data(), load.components));
}

void choose_register_arrays(Context& context) {
    const Stress& stress = context.options.stress;
    if (!context.shader.ops.has_any({Op::load_var, Op::store_var}))
        return;
    std::vector<bool> used(context.shader.variables.size());
    for (const nir::Instr& instr : context.shader.instrs)
        if (instr.op == Op::load_var || instr.op == Op::store_var)
            used[instr.variable()] = true;
    // Where a barrier leaves each wave fewer registers, arrays get fewer too.
    const uint32_t vec4s = vec4s_for_waves(context.barrier_waves(), context.lanes());
    uint32_t room =
        stress.spill_all || stress.tight_registers ? 0 : register_array_scalars * vec4s / max_register_vec4s;
    std::vector<bool> in_memory(used.size());
    for (size_t i = 0; i < used.size(); ++i) {
        const nir::Variable& variable = context.shader.variables[i];
        const uint64_t scalars = uint64_t{variable.length} * variable.components;
        in_memory[i] = used[i] && scalars > room;
        room -= used[i] && !in_memory[i] ? scalars : 0;
    }
    nir::lower_variables_to_scratch(context.shader, [&](const nir::Variable& variable) {
        return bool(in_memory[&variable - context.shader.variables.data()]);
    });
}

bool is_legal_access(const nir::MemoryAccess& access, bool robust) {
    // A vector that starts before its buffer is out of range as a whole, so it must not be able to cross offset 0.
    if (robust && (access.op == Op::load_ssbo || access.op == Op::store_ssbo) && access.components > 1 &&
        access.align_offset + access.components * access.bit_size / 8 > access.align)
        return false;
    if (access.op == Op::load_ubo || access.op == Op::load_uniform || access.op == Op::load_constant)
        return access.components == 1 || (access.align >= 16 && access.align_offset % 16 + 4 * access.components <= 16);
    return access.components == 1 || access.bit_size >= 16;
}

} // namespace

void lower_memory(Context& context) {
    nir::Shader& shader = context.shader;
    const nir::OpSet uniform_loads = {Op::load_uniform, Op::load_constant, Op::load_ubo};
    if (shader.ops.has_any(uniform_loads)) {
        const UniformPlan plan(context);
        nir::lower_instructions(shader, uniform_loads,
                                [&](nir::Builder& b, const nir::Instr& instr, nir::Values sources) {
                                    return plan.lower(b, instr, sources);
                                });
    }
    choose_register_arrays(context);
    nir::vectorize_memory(shader, [&](const nir::MemoryAccess& access) {
        return is_legal_access(access, context.key.robust_buffer_access);
    });

    nir::OpSet ops = {Op::load_ssbo, Op::store_ssbo, Op::atomic_ssbo, Op::load_var, Op::store_var};
    ops.add(uniform_loads);
    nir::lower_instructions(shader, ops, [&](nir::Builder& b, const nir::Instr& instr, nir::Values translated) {
        std::array<Value, 4> sources;
        std::copy(translated.begin(), translated.end(), sources.begin());
        if (loads_uniforms(instr))
            return std::optional(
                load_from_rows(b, instr, instr.op == Op::load_ubo ? sources[0] : Value{}, translated.back()));
        // An index out of range must not reach other registers.
        if (instr.info().memory == nir::Memory::Variable)
            sources[0] = b.u2u(b.umin(sources[0], b.u32(shader.variables[instr.variable()].length - 1)), 16);
        else
            sources[1] = word_index(b, sources[1]);
        return std::optional(b.copy(instr, nir::Values(sources.data(), translated.size())));
    });
}

} // namespace tepui::ir3
