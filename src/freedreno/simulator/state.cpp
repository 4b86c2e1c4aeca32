#include "freedreno/simulator/state.h"

#include "util/error.h"

namespace tepui::adreno {

Descriptor Descriptor::buffer(uint64_t address, uint32_t bytes) {
    return {.texture = {.address = address,
                        .format = {runtime::Layout::R32, runtime::Numeric::Uint},
                        .dimension = runtime::Dimension::Buffer,
                        .size = {bytes / 4, 1, 1}}};
}

Descriptor Descriptor::byte_view(uint64_t address, uint32_t bytes) {
    Descriptor view = buffer(address, bytes);
    view.texture.format.layout = runtime::Layout::R8;
    view.texture.size[0] = bytes;
    return view;
}

ShaderState::ShaderState(const Core& runs_on, std::span<const uint8_t> code)
    : core(runs_on), program(decode_program(code)) {
    footprints.reserve(program.size());
    for (const Instruction& instruction : program)
        footprints.emplace_back(instruction);
}

void ShaderState::set_const(uint32_t number, uint32_t value) {
    if (number >= const_words)
        fail(ErrorKind::Fault, "constant {} is outside the constant file", number);
    consts[number] = value;
    const_defined[number] = true;
}

void ShaderState::forget_consts() {
    const_defined.reset();
    preamble_done = false;
}

} // namespace tepui::adreno
