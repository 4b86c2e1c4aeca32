// The specification's names for SPIR-V's numbers, for messages. Unknown numbers are printed as they are.
#pragma once

#include <cstdint>
#include <string>

namespace tepui::spirv {

enum class NameKind : uint8_t { Opcode, Capability, BuiltIn, StorageClass, ExecutionModel, ExecutionMode };

std::string name_of(NameKind kind, uint32_t number);

} // namespace tepui::spirv
