// Times mir's passes on made-up programs of one shape and size: mir-bench MACHINE SHAPE SIZE.
#include <sys/resource.h>

#include <cstdio>
#include <ctime>
#include <string_view>

#include "compiler/mir/form/flow.h"
#include "compiler/mir/passes.h"
#include "compiler/mir/tests/generator.h"
#include "util/print.h"
#include "util/text.h"

namespace tepui::mir::test {
namespace {

// Arithmetic on a ring of live values, with a vector load now and then.
class Workload {
public:
    Workload(Program& program, const Machine& machine, unsigned live) : b(program), flow(b), machine_(machine) {
        const Operand input = b.input(machine.kinds[0].type);
        for (unsigned i = 0; i < live; ++i) {
            ring_.push_back(b.variable(input.type));
            b.emit(Mix, {ring_.back()}, {input}, i);
        }
    }

    void work(unsigned count) {
        for (; count > 0; --count) {
            const Operand& to = ring_[step_ % ring_.size()];
            Operand other = ring_[(step_ * 7 + 3) % ring_.size()];
            if (++step_ % 16 == 0) {
                const Operand texel = b.value(to.type, machine_.kinds[0].widest_tuple);
                b.emit(Load, {texel}, {other});
                other = b.split(texel, 0);
            }
            b.emit(Mix, {to}, {to, other});
        }
    }

    void begin_if() {
        b.emit(TestLanes, {}, {ring_[0]});
        flow.begin_mask();
        masks_.push_back(b.value(machine_.kinds[1].type));
        b.emit(Narrow, {masks_.back()}, {});
        b.emit(BranchNoLanes, {}, {}).flags |= Instr::Terminator;
        flow.begin_if(true);
    }

    void end_if() {
        flow.end_arm();
        b.emit(Flip, {}, {});
        flow.begin_else();
        work(4);
        flow.end_arm();
        b.emit(Restore, {}, {masks_.back()});
        masks_.pop_back();
        flow.end_if();
    }

    void finish() {
        for (const Operand& value : ring_)
            b.emit(Store, {}, {value});
        b.finish();
    }

    Builder b;
    Flow flow;

private:
    const Machine& machine_;
    std::vector<Operand> ring_;
    std::vector<Operand> masks_;
    unsigned step_ = 0;
};

// `size` is roughly the number of instructions.
Program build(const Machine& machine, std::string_view shape, unsigned size) {
    if (shape == "random")
        return generate(machine, 1, {size / 2, 30, 3});
    Program program(machine.target);
    Workload workload(program, machine, shape == "live" ? size / 5 : 12);
    if (shape == "blocks" || shape == "nesting") {
        const unsigned ifs = size / (shape == "blocks" ? 20 : 40);
        for (unsigned i = 0; i < ifs; ++i) {
            workload.begin_if();
            workload.work(shape == "blocks" ? 11 : 31);
            if (shape == "blocks")
                workload.end_if();
        }
        for (unsigned i = 0; i < ifs && shape == "nesting"; ++i)
            workload.end_if();
    } else {
        workload.work(shape == "live" ? size * 3 / 5 : size);
    }
    workload.finish();
    return program;
}

int run(const Machine& machine, std::string_view shape, unsigned size) {
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    const long idle_kib = usage.ru_maxrss;
    const Program input = build(machine, shape, size);
    double best = 1e9;
    Allocation result;
    for (int repeat = 0; repeat < 5; ++repeat) {
        Program program = input;
        const std::clock_t start = std::clock();
        prepare(program);
        measure_pressure(program);
        schedule(program, TestModel(), {});
        result = allocate(program, {});
        schedule_allocated(program, TestModel());
        best = std::min(best, double(std::clock() - start) * 1000 / CLOCKS_PER_SEC);
    }
    getrusage(RUSAGE_SELF, &usage);
    print_out("{} {}: {} instructions, {:.2f} ms, {} KiB, {} spills, {} fills, {} moves\n", machine.name, shape.data(),
              input.order.size(), best, usage.ru_maxrss - idle_kib, result.spills, result.fills, result.moves);
    return 0;
}

} // namespace
} // namespace tepui::mir::test

int main(int argc, char** argv) {
    namespace test = tepui::mir::test;
    for (const test::Machine* machine : {&test::v3d_like(), &test::adreno_like(), &test::rdna_like()})
        if (argc == 4 && std::string_view(argv[1]) == machine->name)
            if (const int64_t size = tepui::parse_integer(argv[3]).value_or(0); size >= 100)
                return test::run(*machine, argv[2], unsigned(size));
    std::fputs("usage: mir-bench v3d|adreno|rdna block|blocks|live|nesting|random INSTRUCTIONS\n", stderr);
    return 2;
}
