// Gives the vertex attributes their final numbers.
//
// An attribute has two: the one by which the API knows it, and the location that it is loaded from. They differ only
// after a 64-bit vector that takes two locations, which Vulkan counts as two and OpenGL as one.
#include <algorithm>
#include <tuple>
#include <utility>

#include "compiler/link/passes.h"

namespace tepui::link {
namespace {

struct AttributeRow {
    Varying row;
    uint32_t attribute; // if the row states no location, any number that both halves of a vector share

    std::tuple<uint32_t, bool> order() const { return {attribute, row.upper_half}; }
};

// Attributes that state no location take the lowest free numbers.
void number_attributes(std::span<AttributeRow> rows) {
    LocationSet taken;
    for (const AttributeRow& entry : rows)
        if (entry.row.has_location)
            taken.set(entry.attribute);
    uint32_t next = 0, number = 0, previous = location::count;
    for (AttributeRow& entry : rows) {
        if (entry.row.has_location)
            continue;
        if (std::exchange(previous, entry.attribute) != entry.attribute) {
            while (taken[next])
                ++next;
            number = next++;
        }
        entry.attribute = number;
    }
}

} // namespace

void place_attributes(nir::Shader& shader) {
    std::vector<Varying>& inputs = shader.interface.inputs;
    const ChannelSet read = find_read_inputs(shader);
    std::vector<AttributeRow> rows;
    for (size_t i = 0; i < inputs.size(); ++i)
        if (has_any_channel(inputs[i], read))
            rows.push_back({inputs[i], inputs[inputs[i].upper_half && i > 0 ? i - 1 : i].location});
    number_attributes(rows);

    std::vector<AttributeRow*> sorted;
    sorted.reserve(rows.size());
    for (AttributeRow& entry : rows)
        sorted.push_back(&entry);
    std::ranges::stable_sort(sorted, {}, &AttributeRow::order);
    std::array<uint32_t, location::count> moved{};
    const AttributeRow* previous = nullptr;
    for (AttributeRow* entry : sorted) {
        // Rows of one attribute share its location.
        const uint32_t lowest =
            previous == nullptr ? 0 : previous->row.location + (previous->order() == entry->order() ? 0 : 1);
        const uint32_t where = std::max(lowest, entry->attribute + (entry->row.upper_half ? 1 : 0));
        if (where >= location::first_builtin)
            fail(ErrorKind::Limit, "the attributes take more than the limit of {} locations", location::first_builtin);
        moved[entry->row.location] = where;
        entry->row.location = where;
        entry->row.location_shift = uint8_t(where - entry->attribute);
        previous = entry;
    }
    inputs.clear();
    for (AttributeRow& entry : rows)
        inputs.push_back(std::move(entry.row));
    for (nir::Instr& instr : shader.instrs)
        if (instr.op == nir::Op::load_input)
            instr.imm[0] = moved[instr.location()];
}

} // namespace tepui::link
