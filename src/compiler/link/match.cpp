// Pairs inputs with outputs: by location where both sides state one, and otherwise by name, as OpenGL does.
// Of a geometry shader's streams, only the first reaches the next stage.
#include <algorithm>

#include "compiler/link/passes.h"

namespace tepui::link {

ChannelMap match_varyings(const Interface& producer, const Interface& consumer) {
    ChannelMap map;
    map.fill(unmatched);
    ChannelSet located;
    for (const Varying& output : producer.outputs)
        for (unsigned i = 0; i < output.components && output.has_location && output.stream == 0; ++i)
            located.set(first_channel(output) + i);

    for (const Varying& input : consumer.inputs) {
        if (input.has_location && (located[first_channel(input)] || input.location >= location::first_builtin)) {
            for (uint32_t channel = first_channel(input); channel < first_channel(input) + input.components; ++channel)
                map[channel] = located[channel] ? uint16_t(channel) : unmatched;
            continue;
        }
        const auto output = std::find_if(producer.outputs.begin(), producer.outputs.end(), [&](const Varying& row) {
            return row.element == input.element && row.upper_half == input.upper_half &&
                   row.per_patch == input.per_patch && (!row.has_location || !input.has_location) && row.stream == 0 &&
                   row.name == input.name;
        });
        for (unsigned i = 0; output != producer.outputs.end() && i < std::min(input.components, output->components);
             ++i)
            map[first_channel(input) + i] = uint16_t(first_channel(*output) + i);
    }
    return map;
}

} // namespace tepui::link
