#include "driver/launch.h"

#include "util/error.h"

namespace tepui::driver {

const Descriptor& StageState::descriptor(uint32_t row, uint32_t index) const {
    if (row >= resources.size())
        fail(ErrorKind::Fault, "the shader uses resource {}, and has {}", row, resources.size());
    if (index >= resources[row].size())
        fail(ErrorKind::Fault, "the shader uses element {} of {}, which has {}", index, interface->resources[row].name,
             resources[row].size());
    return resources[row][index];
}

uint32_t StageState::uniform_word(uint32_t byte_offset) const {
    uint32_t word = 0;
    if (size_t{byte_offset} + 4 <= uniforms.size())
        std::memcpy(&word, &uniforms[byte_offset], 4);
    return word;
}

} // namespace tepui::driver
