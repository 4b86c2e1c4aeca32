// Turns a uniform or a sampler at a computed index into a chain of selects over the elements that the index can name,
// for the chips that cannot index them. An index out of bounds names the first element or the last. nir's optimiser has
// already done the same for private arrays and inputs.
//
// It needs byte offsets and the source's table of uniforms, so it runs before lower_bindings(). An access that it
// cannot take apart, or whose array cannot fit the chip, stays, and the selector refuses it. Each access grows by a
// select for each element.
#include <algorithm>

#include "compiler/nir/form/rewriter.h"
#include "gallium/auxiliary/ntt/nir_passes.h"

namespace tepui::ntt {
namespace {

using nir::Op;
using nir::Value;

// Comparisons with `less` need no absolute value, and merge four to an instruction.
Value select_by_index(nir::Builder& b, Value index, uint32_t count, const std::function<Value(uint32_t)>& element) {
    Value result = element(0);
    for (uint32_t i = 1; i < count; ++i) {
        const Value earlier = b.ilt(index, b.u32(i));
        result = b.bcsel(earlier, result, element(i));
    }
    return result;
}

const Uniform* uniform_at(const Interface& interface, uint64_t offset) {
    for (const Uniform& uniform : interface.uniforms) {
        const uint64_t size = uniform.array_size != 0 ? uint64_t{uniform.array_size} * uniform.array_stride
                              : uniform.columns > 1   ? uniform.columns * uniform.matrix_stride
                                                      : 4 * uniform.rows;
        if (offset - uniform.offset < size)
            return &uniform;
    }
    return nullptr;
}

// "a[2].b" becomes "a].b", which is the same for that member in every element of an array of structs.
std::string without_indices(const std::string& name) {
    std::string stripped;
    bool in_index = false;
    for (const char c : name) {
        in_index = c == '[' || (in_index && c != ']');
        if (!in_index)
            stripped += c;
    }
    return stripped;
}

struct Subscript {
    Value index;
    uint32_t stride = 0;
    uint32_t count = 0;
};

// How many elements lie `stride` bytes apart from `offset` on. The offset no longer shows the array's shape, so it is
// taken from the interface. Counting stops at `most` + 1.
uint32_t count_elements(const Interface& interface, const Uniform& first, uint32_t offset, uint32_t stride,
                        uint32_t most) {
    if (stride < 16)
        return divide_up(4 * first.rows, stride);
    if (first.columns > 1 && stride == first.matrix_stride)
        return first.columns;
    const std::string member = without_indices(first.name);
    uint32_t count = 1;
    for (; count <= most; ++count) {
        const Uniform* next = uniform_at(interface, offset + uint64_t{count} * stride);
        if (next == nullptr || without_indices(next->name) != member)
            break;
    }
    return count;
}

// Outermost first. Empty if the offset is not understood, or if the elements cannot fit in `most` vec4s.
std::vector<Subscript> find_subscripts(nir::Builder& b, const SplitOffset& offset, uint32_t most) {
    const Interface& interface = b.shader().interface;
    const Uniform* first = uniform_at(interface, uint32_t(offset.bytes));
    if (first == nullptr)
        return {};
    std::vector<Subscript> subscripts;
    subscripts.reserve(offset.terms.size());
    for (const auto& [value, factor] : offset.terms)
        subscripts.push_back({factor < 0 ? b.ineg(value) : value, factor < 0 ? 0 - uint32_t(factor) : factor});
    std::stable_sort(subscripts.begin(), subscripts.end(),
                     [](const Subscript& x, const Subscript& y) { return x.stride > y.stride; });
    uint64_t slots = 1;
    for (Subscript& subscript : subscripts) {
        subscript.count = count_elements(interface, *first, offset.bytes, subscript.stride, most);
        if (subscript.count > most)
            return {};
        slots *= subscript.stride < 16 ? 1 : subscript.count;
        if (slots > 4 * uint64_t{most})
            return {};
    }
    return subscripts;
}

Value select_uniform(nir::Builder& b, const nir::Instr& load, uint32_t offset, std::span<const Subscript> subscripts) {
    if (subscripts.empty())
        return b.load_uniform(load.components, load.bit_size, b.u32(offset));
    const Subscript& outer = subscripts[0];
    return select_by_index(b, outer.index, outer.count, [&](uint32_t i) {
        return select_uniform(b, load, offset + i * outer.stride, subscripts.subspan(1));
    });
}

std::optional<Value> lower_indexed_uniform(nir::Builder& b, const nir::Instr& load, Value offset, uint32_t most) {
    const std::optional<SplitOffset> split = split_offset(b.shader(), offset, 4);
    const std::vector<Subscript> subscripts = split ? find_subscripts(b, *split, most) : std::vector<Subscript>();
    if (!split || subscripts.empty())
        return std::nullopt;
    return select_uniform(b, load, split->bytes, subscripts);
}

std::optional<Value> lower_indexed_sampler(nir::Builder& b, const nir::Instr& lookup, nir::Values given,
                                           uint32_t most) {
    const uint32_t count = b.shader().interface.resources[lookup.resource()].array_size;
    if (count > most)
        return std::nullopt;
    nir::TexSources sources;
    std::copy(given.begin(), given.end(), sources.begin());
    const Value index = sources[nir::tex_source::index];
    return select_by_index(b, index, count, [&](uint32_t i) {
        sources[nir::tex_source::index] = b.u32(i);
        if (lookup.sampler() == lookup.resource() && sources[nir::tex_source::sampler_index])
            sources[nir::tex_source::sampler_index] = b.u32(i);
        return b.copy(lookup, sources);
    });
}

} // namespace

const char* lower_indexing(nir::Shader& shader, const tgsi::Limits& limits) {
    nir::OpSet ops{Op::tex, Op::tex_bias, Op::tex_lod, Op::tex_grad};
    if (!limits.indexed_constants)
        ops.add(Op::load_uniform);
    // The first source is the offset, or the sampler's index.
    const auto is_indexed = [](const nir::Code& code, nir::Values sources) {
        return sources[0] && !code.constant(sources[0]);
    };
    if (std::none_of(shader.instrs.begin(), shader.instrs.end(), [&](const nir::Instr& instr) {
            return ops.has(instr.op) && is_indexed(shader, shader.sources(instr));
        }))
        return nullptr;
    const char* found = nullptr;
    nir::lower_instructions(
        shader, ops, [&](nir::Builder& b, const nir::Instr& instr, nir::Values sources) -> std::optional<Value> {
            if (!is_indexed(b.shader(), sources))
                return std::nullopt;
            found = instr.op == Op::load_uniform ? "constants" : "samplers";
            return instr.op == Op::load_uniform ? lower_indexed_uniform(b, instr, sources[0], limits.most.constants)
                                                : lower_indexed_sampler(b, instr, sources, limits.most.samplers);
        });
    return found;
}

} // namespace tepui::ntt
