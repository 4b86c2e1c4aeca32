// Pairs inputs with outputs: by location where both sides state one, and otherwise by name, as OpenGL does.
#include <algorithm>

#include "compiler/link/passes.h"

namespace tepui::link {
namespace {

using Rows = std::vector<const Varying*>;

void match_rows(ChannelMap& map, const Varying& output, const Varying& input) {
    for (unsigned i = 0; i < std::min(input.components, output.components); ++i)
        map[first_channel(input) + i] = uint16_t(first_channel(output) + i);
}

// Users' variables that found no partner, in the order of their names.
Rows sorted_leftovers(Rows rows) {
    std::erase_if(rows, [](const Varying* row) { return row->has_location || row->name.starts_with("gl_"); });
    std::stable_sort(rows.begin(), rows.end(), [](const Varying* x, const Varying* y) { return x->name < y->name; });
    return rows;
}

} // namespace

ChannelMap match_varyings(const Interface& producer, const Interface& consumer) {
    ChannelMap map;
    map.fill(unmatched);
    ChannelSet located;
    for (const Varying& output : producer.outputs)
        for (unsigned i = 0; i < output.components && output.has_location; ++i)
            located.set(first_channel(output) + i);

    Rows unnamed_inputs, unused_outputs;
    std::vector<uint8_t> used(producer.outputs.size());
    for (const Varying& input : consumer.inputs) {
        if (input.has_location && (located[first_channel(input)] || input.location >= location::first_builtin)) {
            for (uint32_t channel = first_channel(input); channel < first_channel(input) + input.components; ++channel)
                map[channel] = located[channel] ? uint16_t(channel) : unmatched;
            continue;
        }
        const auto output = std::find_if(producer.outputs.begin(), producer.outputs.end(), [&](const Varying& row) {
            return row.element == input.element && (!row.has_location || !input.has_location) && row.name == input.name;
        });
        if (output == producer.outputs.end()) {
            unnamed_inputs.push_back(&input);
        } else {
            match_rows(map, *output, input);
            used[output - producer.outputs.begin()] = 1;
        }
    }
    if (unnamed_inputs.empty() || consumer.stage != Stage::Geometry)
        return map;

    // Separately linked stages may also agree only in the order and the types of their variables.
    for (size_t i = 0; i < used.size(); ++i)
        if (used[i] == 0)
            unused_outputs.push_back(&producer.outputs[i]);
    const Rows inputs = sorted_leftovers(unnamed_inputs), outputs = sorted_leftovers(unused_outputs);
    for (size_t i = 0; i < std::min(inputs.size(), outputs.size()); ++i)
        if (inputs[i]->components == outputs[i]->components && inputs[i]->type == outputs[i]->type)
            match_rows(map, *outputs[i], *inputs[i]);
    return map;
}

} // namespace tepui::link
