// Loop rotation, which saves a jump in every turn for one on the way in:
//
//     head: test; branch out; body; jump head; out:    ->    jump head; top: body; head: test; branch top; out:
//
// Every path runs the same instructions in the same order, so the waits stay right. Linear in the code.
#include "amd/compiler/machine_code.h"

namespace tepui::rdna {
namespace {

struct Rotation {
    uint32_t head = 0, exit = 0, jump = 0; // lines
    Label top = no_label;
};

bool falls_into(const std::vector<Line>& lines, size_t from, Label label) {
    for (size_t i = from + 1; i < lines.size() && lines[i].is_label(); ++i)
        if (lines[i].label == label)
            return true;
    return false;
}

} // namespace

void rotate_loops(MachineCode& code) {
    std::vector<Line>& lines = code.lines;
    std::vector<Rotation> loops(code.label_count);
    const uint32_t first_new_label = code.label_count;
    Label open = no_label; // the label before the present run of plain instructions
    for (uint32_t i = 0; i < lines.size(); ++i) {
        const Line& line = lines[i];
        if (line.is_label()) {
            loops[open = line.label].head = i;
        } else if (line.is_branch()) {
            if (open != no_label && line.instr.op != Op::s_branch)
                loops[open].exit = i;
            open = no_label;
            Rotation& loop = loops[line.label];
            if (line.instr.op == Op::s_branch && loop.exit != 0 && falls_into(lines, i, lines[loop.exit].label))
                loop = {loop.head, loop.exit, i, code.new_label()};
        }
    }
    if (code.label_count == first_new_label)
        return;

    std::vector<Line> rotated;
    rotated.reserve(lines.size() + code.label_count - first_new_label);
    for (uint32_t i = 0; i < lines.size(); ++i) {
        const Line& line = lines[i];
        const Rotation loop = line.label == no_label ? Rotation{} : loops[line.label];
        if (loop.top != no_label && i == loop.head) {
            rotated.insert(rotated.end(), {lines[loop.jump], {.label = loop.top}});
            i = loop.exit;
        } else if (loop.top != no_label && i == loop.jump) {
            rotated.insert(rotated.end(), lines.begin() + loop.head, lines.begin() + loop.exit + 1);
            rotated.back().instr.op = info(rotated.back().instr.op).inverse;
            rotated.back().label = loop.top;
        } else {
            rotated.push_back(line);
        }
    }
    lines = std::move(rotated);
}

} // namespace tepui::rdna
