// Binds state to a TGSI shader's slots, as its launch metadata directs. This is all that a driver has to do to follow
// tepui's binding ABI (see ntt/lower_bindings.cpp).
#include "driver/tgsi/shader.h"

#include <algorithm>
#include <cstring>

#include "gallium/auxiliary/tgsi/text.h"
#include "util/archive.h"

namespace tepui::driver {
namespace {

void convert_integer_uniforms(const Interface& interface, std::vector<uint32_t>& words) {
    for (const Uniform& uniform : interface.uniforms) {
        for (uint32_t element = 0; uniform.type != BaseType::Float && element < std::max(uniform.array_size, 1U);
             ++element) {
            for (uint32_t row = 0; row < uniform.rows; ++row) {
                uint32_t& word = words.at((uniform.offset + element * uniform.array_stride) / 4 + row);
                word = as_bits(uniform.type == BaseType::Bool ? float(word != 0) : float(int32_t(word)));
            }
        }
    }
}

std::array<float, 4> state_value(const ntt::StateConstant& constant, const StageState& state, const Launch& whole) {
    if (constant.kind == ntt::StateKind::WindowTransform)
        return state.interface->fragment.origin_upper_left
                   ? std::array{-1.0F, float(whole.framebuffer_height), 1.0F, 0.0F}
                   : std::array{1.0F, 0.0F, 1.0F, 0.0F};
    const runtime::Compare compare = state.descriptor(constant.row, constant.element).sampler.compare;
    const auto result = [&](float reference) { return runtime::passes(compare, reference, 0) ? 1.0F : 0.0F; };
    return {result(-1), result(0), result(1), 0};
}

// A shader that compares for itself is given the depth, whatever the view's swizzle.
void expose_depth(runtime::Texture& texture, const char* chip) {
    if (texture.address != 0 && texture.format.numeric == runtime::Numeric::Float)
        fail(ErrorKind::Unsupported, "{} has no floating-point depth textures", chip);
    texture.swizzle.fill(runtime::Swizzle::R);
}

template <typename T>
T& slot_of(std::vector<T>& table, uint32_t slot) {
    table.resize(std::max<size_t>(table.size(), slot + 1));
    return table[slot];
}

} // namespace

TgsiShader::TgsiShader(const CompiledShader& compiled, const tgsi::Driver& driver)
    : executable(tgsi::parse({reinterpret_cast<const char*>(compiled.code.data()), compiled.code.size()}),
                 driver.limits(compiled.stage)),
      launch(from_archive<ntt::Launch>(compiled.launch)) {}

std::vector<const tgsi::Declaration*> TgsiShader::declared(tgsi::File file) const {
    std::vector<const tgsi::Declaration*> found;
    for (const tgsi::Declaration& entry : program().declarations)
        if (entry.file == file)
            found.push_back(&entry);
    return found;
}

// Builds CONST[0]: the default block, the constant data and the state constants, and of those only the slots that the
// compiler kept.
void TgsiShader::upload_constants(const Launch& whole) {
    const StageState& state = whole.stage(program().stage);
    const Interface& interface = *state.interface;
    std::vector<uint32_t> words(size_t{4} * launch.constant_data_slot);
    for (uint32_t i = 0; i < words.size(); ++i)
        words[i] = state.uniform_word(4 * i);
    if (launch.integers_as_floats)
        convert_integer_uniforms(interface, words);
    words.insert(words.end(), interface.constant_data.begin(), interface.constant_data.end());
    for (const ntt::StateConstant& constant : launch.state_constants) {
        const std::array<float, 4> value = state_value(constant, state, whole);
        for (uint32_t i = 0; i < 4; ++i)
            slot_of(words, 4 * constant.slot + i) = as_bits(value[i]);
    }
    constants_.clear();
    for (const uint32_t slot : launch.constant_slots)
        for (size_t i = size_t{4} * slot; i < size_t{4} * slot + 4; ++i)
            constants_.push_back(i < words.size() ? words[i] : 0);
    if (launch.constant_slots.empty())
        constants_ = std::move(words);
    constants_.resize(align_up(constants_.size(), 4));
    bindings.constants = {{reinterpret_cast<const uint8_t*>(constants_.data()), 4 * constants_.size()}};
}

void TgsiShader::bind(const Launch& whole) {
    const StageState& state = whole.stage(program().stage);
    bindings = {&whole.memory, &whole.counters};
    upload_constants(whole);
    for (const ntt::ResourceSlots& slots : launch.resources) {
        for (uint32_t i = 0; i < state.resources.at(slots.row).size(); ++i) {
            const Descriptor& descriptor = state.descriptor(slots.row, i);
            if (slots.file == tgsi::File::Sampler) {
                const Descriptor& sampler = slots.sampler_row == slots.row
                                                ? descriptor
                                                : state.descriptor(slots.sampler_row, slots.sampler_element);
                slot_of(bindings.samplers, slots.first + i) = {descriptor.texture, sampler.sampler};
                if (!executable.limits.shadow_targets && state.interface->resources.at(slots.row).shadow)
                    expose_depth(bindings.samplers[slots.first + i].texture, executable.limits.chip);
            } else if (slots.file == tgsi::File::Image) {
                slot_of(bindings.images, slots.first + i) = descriptor.texture;
            } else if (slots.file == tgsi::File::Buffer) {
                slot_of(bindings.buffers, slots.first + i) = {descriptor.address, descriptor.size};
            } else if (descriptor.address != 0) {
                const runtime::Region& region = whole.memory.readable(descriptor.address, descriptor.size);
                slot_of(bindings.constants, slots.first + i) =
                    region.bytes().subspan(descriptor.address - region.address(), descriptor.size);
            }
        }
    }
}

} // namespace tepui::driver
