// Lowers the arrays that promote_variables() had to leave, because they are indexed at run time.
//
// lower_indexed_variables() makes an array that only holds constants a table in Interface::constant_data, and a small
// one a chain of selects with constant indices, which promote_variables() must then turn into values.
// lower_variables_to_scratch() puts the rest in scratch memory. In all three, an index out of bounds names some element
// of the array and never anything beyond it. Each pass is one copy of the shader.
#include <algorithm>
#include <map>

#include "compiler/nir/form/rewriter.h"
#include "compiler/nir/passes.h"
#include "util/bits.h"

namespace tepui::nir {
namespace {

// A lookup in a table this small is no slower as selects of immediates.
constexpr uint32_t max_select_table_scalars = 4;
constexpr uint64_t max_scratch_bytes = 1U << 24;

// The contents of an array whose every element is only ever given one constant.
struct ConstantTable {
    bool possible = true;
    bool read = false;
    std::vector<std::optional<uint32_t>> words;
};

void note_table_store(const Shader& shader, const Instr& store, ConstantTable& table) {
    const Variable& variable = shader.variables[store.variable()];
    const std::optional<uint64_t> element = shader.constant(shader.source(store, 0));
    table.possible = table.possible && element && *element < variable.length && variable.bit_size == 32;
    for (unsigned i = 0; i < variable.components && table.possible; ++i) {
        const Value part = shader.scalar(shader.source(store, 1), i);
        if ((store.write_mask() >> i & 1) == 0 || shader.def(part).op == Op::undef)
            continue;
        const std::optional<uint64_t> constant = shader.constant(part);
        table.possible = constant.has_value();
        if (!table.possible)
            return;
        table.words.resize(size_t(variable.length) * variable.components);
        std::optional<uint32_t>& word = table.words[*element * variable.components + i];
        table.possible = word.value_or(*constant) == *constant;
        word = uint32_t(*constant);
    }
}

std::vector<ConstantTable> find_constant_tables(const Shader& shader) {
    std::vector<ConstantTable> tables(shader.variables.size());
    for (const Instr& instr : shader.instrs) {
        if (instr.op == Op::store_var)
            note_table_store(shader, instr, tables[instr.variable()]);
        else if (instr.op == Op::load_var)
            tables[instr.variable()].read = true;
    }
    return tables;
}

Value element_offset(Builder& b, const Variable& variable, Value index, uint32_t stride, uint32_t base) {
    const Value clamped = b.umin(index, b.u32(variable.length - 1));
    const Value scaled = b.imul(clamped, b.u32(stride));
    return b.iadd(scaled, b.u32(base));
}

Value table_element(Builder& b, const Variable& variable, const ConstantTable& table, uint64_t element) {
    const uint64_t first = std::min<uint64_t>(element, variable.length - 1) * variable.components;
    std::array<Value, 4> parts;
    for (unsigned i = 0; i < variable.components; ++i)
        parts[i] = b.u32(table.words[first + i].value_or(0));
    return b.vec(Values(parts.data(), variable.components));
}

Value select_element(Builder& b, VariableId variable, Value index) {
    Value result = b.load_var(variable, b.u32(0));
    for (uint32_t element = 1; element < b.shader().variables[variable].length; ++element) {
        const Value position = b.u32(element);
        const Value matches = b.ieq(index, position);
        result = b.bcsel(matches, b.load_var(variable, position), result);
    }
    return result;
}

void store_by_selects(Builder& b, const Instr& store, Value index, Value value) {
    for (uint32_t element = 0; element < b.shader().variables[store.variable()].length; ++element) {
        const Value position = b.u32(element);
        const Value matches = b.ieq(index, position);
        const Value merged = b.bcsel(matches, value, b.load_var(store.variable(), position));
        b.store_var(store.variable(), position, merged, store.write_mask());
    }
}

// Booleans are stored as 32-bit words.
uint32_t stored_bits(const Variable& variable) {
    return variable.bit_size == 1 ? 32 : variable.bit_size;
}

void store_to_scratch(Builder& b, const Instr& store, Value offset, Value value) {
    if (b.bit_size(value) == 1)
        value = b.b2i(value);
    for (uint32_t mask = store.write_mask(); mask != 0;) {
        const unsigned first = std::countr_zero(mask);
        const unsigned count = std::countr_one(mask >> first);
        b.store_scratch(b.iadd(offset, b.u32(first * b.bit_size(value) / 8)), value.channels(first, count));
        mask &= ~uint32_t(low_mask(first + count));
    }
}

} // namespace

bool lower_indexed_variables(Shader& shader, const Tuning& tuning) {
    if (!shader.ops.has(Op::load_var))
        return false;
    constexpr uint32_t kept = ~0U;
    constexpr uint32_t selected = ~1U;
    std::vector<uint32_t> fates(shader.variables.size(),
                                kept); // for each variable: kept, selected, or its table's byte offset
    std::map<std::vector<std::optional<uint32_t>>, uint32_t> placed;
    std::vector<uint32_t>& data = shader.interface.constant_data;
    const std::vector<ConstantTable> tables = find_constant_tables(shader);
    for (size_t i = 0; i < tables.size(); ++i) {
        const uint64_t scalars = uint64_t(shader.variables[i].length) * shader.variables[i].components;
        const bool selectable = scalars <= tuning.select_array_scalars;
        if (!tables[i].read)
            continue;
        if (tuning.has_constant_data && tables[i].possible && !tables[i].words.empty() &&
            !(selectable && scalars <= max_select_table_scalars)) {
            // Equal tables, which inlining makes, are stored once.
            const auto [table, is_new] = placed.emplace(tables[i].words, align_up(uint32_t(data.size()), 4));
            if (is_new) {
                data.resize(table->second);
                for (const std::optional<uint32_t>& word : tables[i].words)
                    data.push_back(word.value_or(0));
            }
            fates[i] = 4 * table->second;
        } else if (selectable) {
            fates[i] = selected;
        }
    }
    if (std::count(fates.begin(), fates.end(), kept) == ptrdiff_t(fates.size()))
        return false;

    lower_instructions(shader, {Op::load_var, Op::store_var},
                       [&](Builder& b, const Instr& access, Values sources) -> std::optional<Value> {
                           const uint32_t fate = fates[access.variable()];
                           const Variable& variable = shader.variables[access.variable()];
                           if (fate == kept || (fate == selected && shader.constant(sources[0])))
                               return std::nullopt;
                           if (access.op == Op::store_var) {
                               if (fate == selected)
                                   store_by_selects(b, access, sources[0], sources[1]);
                               return Value();
                           }
                           if (fate == selected)
                               return select_element(b, access.variable(), sources[0]);
                           if (const std::optional<uint64_t> element = shader.constant(sources[0]))
                               return table_element(b, variable, tables[access.variable()], *element);
                           return b.load_constant(
                               variable.components, 32,
                               element_offset(b, variable, sources[0], 4 * variable.components, fate));
                       });
    return true;
}

void lower_variables_to_scratch(Shader& shader, const std::function<bool(const Variable&)>& chosen) {
    constexpr uint32_t unplaced = ~0U;
    std::vector<uint32_t> bases(shader.variables.size(), unplaced);
    lower_instructions(shader, {Op::load_var, Op::store_var},
                       [&](Builder& b, const Instr& access, Values sources) -> std::optional<Value> {
                           const Variable& variable = shader.variables[access.variable()];
                           if (!chosen(variable))
                               return std::nullopt;
                           const uint32_t stride = variable.components * stored_bits(variable) / 8;
                           uint32_t& base = bases[access.variable()];
                           if (base == unplaced) {
                               // Align to the largest power of two in the stride, so that elements can be loaded as
                               // vectors.
                               base = align_up(shader.scratch_bytes, std::max(4U, stride & (0 - stride)));
                               if (base + uint64_t(stride) * variable.length > max_scratch_bytes)
                                   fail_at(shader.place(access.line), ErrorKind::Limit,
                                           "the private arrays pass the limit of {} MiB for each invocation",
                                           unsigned(max_scratch_bytes >> 20));
                               shader.scratch_bytes = align_up(base + stride * variable.length, 4);
                           }
                           const Value offset = element_offset(b, variable, sources[0], stride, base);
                           if (access.op == Op::store_var) {
                               store_to_scratch(b, access, offset, sources[1]);
                               return Value();
                           }
                           const Value loaded = b.load_scratch(variable.components, stored_bits(variable), offset);
                           return variable.bit_size == 1 ? b.ine(loaded, b.u32(0)) : loaded;
                       });
}

} // namespace tepui::nir
