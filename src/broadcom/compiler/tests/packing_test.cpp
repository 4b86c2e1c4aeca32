// The checker of the packer must notice any operation that is lost, or that reads or writes another register.
#include <gtest/gtest.h>

#include "broadcom/compiler/own_abi.h"
#include "broadcom/compiler/pack.h"
#include "util/error.h"

namespace tepui::v3d {
namespace {

// rf10 = (rf3 + rf4) * (rf3 ^ rf5), and rf11 = that sum - rf5.
MicroProgram product_of_sums() {
    const auto uop = [](qpu::Op op, unsigned dest, unsigned left, unsigned right) {
        return MicroOp{.alu = {op, qpu::rf(dest), {{{qpu::rf(left)}, {qpu::rf(right)}}}}};
    };
    MicroProgram program{.blocks = {{}, {}}, .single_segment = true};
    program.blocks[0].uops = {uop(qpu::Op::Add, 6, 3, 4), uop(qpu::Op::Xor, 7, 3, 5), uop(qpu::Op::Fmul, 10, 6, 7),
                              uop(qpu::Op::Sub, 11, 6, 5)};
    program.blocks[0].live_in = 7 << 3;
    program.blocks[0].live_out = program.blocks[1].live_in = 3 << 10;
    return program;
}

TEST(V3dPacking, TheCheckerCatchesEachDamagedOperation) {
    const std::function<void(qpu::Alu&)> damages[] = {
        [](qpu::Alu& alu) { alu = {}; },
        [](qpu::Alu& alu) { alu.dest = qpu::rf(20); },
        [](qpu::Alu& alu) { alu.sources[1].reg = qpu::rf(20); },
        [](qpu::Alu& alu) { alu.cond = qpu::Cond::IfA; },
    };
    for (const qpu::Device* device : {&qpu::v3d33, &qpu::v3d42, &qpu::v3d71}) {
        const OwnAbi abi({});
        UniformTable uniforms(abi);
        const MachineContext machine{*device, Stage::Vertex, 2, uniforms};
        const MicroProgram program = product_of_sums();
        const std::vector<PackedBlock> sound = pack(machine, program);
        EXPECT_NO_THROW(check_packing(machine, program, sound));
        unsigned operations = 0;
        for (size_t i = 0; i < sound[0].size(); ++i) {
            for (const auto unit : {&qpu::Instruction::add, &qpu::Instruction::mul}) {
                if ((sound[0][i].instruction.*unit).op == qpu::Op::Nop)
                    continue;
                ++operations;
                for (const auto& damage : damages) {
                    std::vector<PackedBlock> damaged = sound;
                    damage(damaged[0][i].instruction.*unit);
                    EXPECT_THROW(check_packing(machine, program, damaged), Error) << device->name << " " << i;
                }
            }
        }
        EXPECT_EQ(operations, 4U);
    }
}

} // namespace
} // namespace tepui::v3d
