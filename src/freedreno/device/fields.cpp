#include "freedreno/device/fields.h"

#include "util/error.h"

namespace tepui::adreno {

Field Words::placed_later(Field field) {
    const Field& later = later_fields[field.later - 1];
    if (later.width == 0)
        fail(ErrorKind::Internal, "this generation lacks a field of {}", find_name(register_names(6), field.word));
    return later;
}

RegisterFile::RegisterFile(uint32_t generation, std::span<const uint32_t> unlisted) : values_(register_count) {
    words_ = values_;
    generation_ = generation;
    for (const uint32_t number : unlisted)
        exists_[number] = true;
    for (const NamedValue& each : register_names(generation))
        if (each.value < register_count)
            exists_[each.value] = true;
}

uint32_t RegisterFile::checked(uint32_t number) const {
    if (number >= register_count || !exists_[number])
        fail(ErrorKind::Fault, "there is no register {:#x}", number);
    return number;
}

void RegisterFile::set(Field field, uint64_t value, unsigned index) {
    field = placed(field);
    const uint32_t number = field.word + index * field.stride;
    const uint64_t mask = low_mask(field.width) << field.low, bits = value >> field.shift << field.low & mask;
    for (unsigned word = 0; word < divide_up(field.low + field.width, 32); ++word)
        write(number + word, (read(number + word) & ~uint32_t(mask >> 32 * word)) | uint32_t(bits >> 32 * word));
}

std::string find_name(std::span<const NamedValue> names, uint32_t value) {
    for (const NamedValue& each : names)
        if (each.value == value)
            return each.name;
    return fmt::format("{:#x}", value);
}

} // namespace tepui::adreno
