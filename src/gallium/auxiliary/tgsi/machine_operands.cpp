// The interpreter's operands: how an instruction reads its sources and stores its results, with their swizzles,
// modifiers and indices, and which lanes of them are undefined.
#include <algorithm>
#include <cstring>

#include "gallium/auxiliary/tgsi/machine.h"
#include "util/bits.h"

namespace tepui::tgsi {
namespace {

void copy_word(const Lanes& from, unsigned from_lane, Lanes& to, unsigned to_lane) {
    to.words[to_lane] = from.words[from_lane];
    to.undefined = (to.undefined & ~(LaneMask{1} << to_lane)) | (from.undefined >> from_lane & 1) << to_lane;
}

} // namespace

LaneMask Machine::fetch_sources(const Instruction& instruction) {
    LaneMask undefined = 0;
    operands_ = {};
    for (unsigned i = 0; i < instruction.sources.size(); ++i) {
        for_each_bit(executable_.positions_read[current_][i], [&](unsigned position) {
            const Type type = i == offset_source ? Type::Int : instruction.info().sources[i];
            operands_[i][position] = &fetch(instruction.sources[i], position, type, spare_[i][position]);
            undefined |= operands_[i][position]->undefined;
        });
    }
    return undefined;
}

const Lanes& Machine::fetch(const Source& source, unsigned position, Type type, Lanes& spare) {
    const unsigned picked = source.swizzle[position];
    const Lanes* value = &spare;
    if (differs_by_lane(source)) {
        fetch_indexed(source, picked, spare);
    } else if (source.file == File::Constant) {
        std::fill_n(spare.words.begin(), lanes_, constant_word(source.dimension.base, source.index.base, picked));
        spare.undefined = 0;
    } else if (uint32_t(source.dimension.base) < executable_.input_vertices) {
        value = &channel(source.file, source.index.base, picked, source.dimension.base);
    } else {
        fail(ErrorKind::Fault, "the input primitive has no vertex {}", source.dimension.base);
    }
    if (!source.negate && !source.absolute)
        return *value;
    const uint32_t keep = source.absolute ? 0x7fffffff : ~0U, flip = source.negate ? 0x80000000 : 0;
    for (unsigned i = 0; i < lanes_ && type == Type::Float; ++i)
        spare.words[i] = (value->words[i] & keep) ^ flip;
    for (unsigned i = 0; i < lanes_ && type != Type::Float; ++i) {
        const uint32_t word = value->words[i];
        spare.words[i] = (source.absolute && int32_t(word) < 0) != source.negate ? 0 - word : word;
    }
    spare.undefined = value->undefined;
    return spare;
}

void Machine::fetch_indexed(const Source& source, unsigned channel, Lanes& out) {
    out = {};
    for_each_bit(active_, [&](unsigned lane) {
        if (source.file == File::Constant)
            out.words[lane] = constant_word(resolve(source.dimension, lane), resolve(source.index, lane), channel);
        else if (const Element element = indexed_element(source, channel, lane); element.lanes != nullptr)
            copy_word(*element.lanes, element.lane, out, lane);
    });
    // A flattened branch may read through an address that it then ignores.
    out.undefined |= undefined_address(source);
}

LaneMask Machine::undefined_address(const Register& reg) {
    LaneMask undefined = 0;
    for (const Index& index : {reg.index, reg.dimension})
        if (index.indirect())
            undefined |= channel(File::Address, index.address, 0).undefined;
    return undefined;
}

uint32_t Machine::constant_word(uint32_t buffer, uint32_t index, unsigned channel) const {
    const size_t offset = size_t{index} * 16 + channel * 4;
    uint32_t word = 0;
    if (buffer < bindings_.constants.size() && offset + 4 <= bindings_.constants[buffer].size())
        std::memcpy(&word, &bindings_.constants[buffer][offset], 4);
    return word;
}

Machine::Element Machine::indexed_element(const Register& reg, unsigned picked, unsigned lane) {
    const uint32_t index = resolve(reg.index, lane), vertex = resolve(reg.dimension, lane);
    if (index >= executable_.file_sizes[unsigned(reg.file)] || vertex >= executable_.input_vertices)
        return {};
    if (reg.file == File::Temporary) {
        if (reg.array >= executable_.arrays.size())
            fail(ErrorKind::Fault, "array {} is not declared", reg.array);
        if (index < executable_.arrays[reg.array].first || index > executable_.arrays[reg.array].second)
            return {};
    }
    if (is_shared(reg))
        return {&channel(reg.file, index, picked), vertex};
    return {&channel(reg.file, index, picked, vertex), lane};
}

uint32_t Machine::resolve(Index index, unsigned lane) {
    return index.base + (index.indirect() ? channel(File::Address, index.address, 0).words[lane] : 0);
}

void Machine::store_results(const Instruction& instruction, bool replicate) {
    const Destination& to = instruction.destination;
    const bool is_indexed = differs_by_lane(to);
    if (is_indexed)
        require_defined(undefined_address(to), "an address");
    for_each_bit(to.mask, [&](unsigned picked) {
        Lanes& result = results_[replicate ? 0 : picked];
        for (unsigned i = 0; i < lanes_ && instruction.saturate; ++i)
            result.words[i] = as_float(result.words[i]) > 0 ? std::min(result.words[i], as_bits(1)) : 0;
        if (is_indexed) {
            for_each_bit(active_, [&](unsigned lane) {
                if (const Element element = indexed_element(to, picked, lane); element.lanes != nullptr)
                    copy_word(result, lane, *element.lanes, element.lane);
            });
            return;
        }
        Lanes& value = channel(to.file, to.index.base, picked);
        value.undefined = (value.undefined & ~active_) | (result.undefined & active_);
        if (active_ == all_)
            std::copy_n(result.words.begin(), lanes_, value.words.begin());
        else
            for_each_bit(active_, [&](unsigned lane) { value.words[lane] = result.words[lane]; });
    });
}

void Machine::set_result(unsigned lane, const runtime::Texel& texel) {
    for (unsigned i = 0; i < 4; ++i)
        results_[i].words[lane] = texel[i];
}

void Machine::require_defined(LaneMask undefined, const char* use) const {
    if (const LaneMask lanes = undefined & active_ & ~helpers_)
        fail(ErrorKind::Fault, "in lane {}, {} depends on a register that nothing wrote", std::countr_zero(lanes), use);
}

} // namespace tepui::tgsi
