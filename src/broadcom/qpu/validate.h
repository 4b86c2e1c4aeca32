// Checks a program against the hardware's restrictions on what may be issued together and in what sequence.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "broadcom/qpu/device.h"
#include "broadcom/qpu/effects.h"
#include "broadcom/qpu/instruction.h"

namespace tepui::qpu {

// How a program is launched.
struct Threading {
    uint8_t threads = 2;
    // The program starts in its last segment, so that its first thrsw is its end.
    bool single_segment = false;
};

struct Violation {
    uint32_t index = 0;
    std::string message;
};

std::optional<Violation> find_violation(const Device& device, std::span<const Instruction> program,
                                        Threading threading);
// Throws an internal error that shows the instruction.
void validate(const Device& device, std::span<const Instruction> program, Threading threading);
// "instruction INDEX (TEXT): MESSAGE".
std::string describe(const Device& device, std::span<const Instruction> program, const Violation& violation);

// The most threads that the program's registers allow, and a single segment if it marks no last switch.
Threading infer_threading(const Device& device, std::span<const Instruction> program);

// The rules one at a time, for a scheduler. Each returns why the placement is wrong, or null.

// `later` is issued `distance` instructions after `earlier`, 1 for the next. No rule reaches past max_hazard_distance.
// Delay slots of branches are covered; those of switches are not.
inline constexpr unsigned max_hazard_distance = 3;
const char* find_hazard(const Device& device, const Instruction& earlier, const Effects& earlier_effects,
                        const Instruction& later, const Effects& later_effects, unsigned distance);
// Slot 0 is the instruction with the thrsw, and 1 and 2 are its delay slots.
const char* find_switch_slot_hazard(const Device& device, const Instruction& instruction, const Effects& effects,
                                    unsigned slot);
// The further rules for the slots of the thrsw that ends the program.
const char* find_end_slot_hazard(const Device& device, const Instruction& instruction, const Effects& effects,
                                 unsigned slot);

} // namespace tepui::qpu
