// Checks the instruction set against listings of Mesa's code: a630-check-listings [--stalls] FILE...
// Each word must decode, encode back and survive printing and parsing, and Mesa's text for it must assemble to it. Each
// program must pass the hazard validator, and our counts must equal the statistics that follow it.
// --stalls prints our estimate of each program's stalls, as lines for `tepui report`.
#include <cinttypes>
#include <cstdio>
#include <unordered_set>

#include "freedreno/isa/assembly.h"
#include "freedreno/isa/counts.h"
#include "freedreno/isa/hazards.h"
#include "util/error.h"
#include "util/file.h"
#include "util/print.h"
#include "util/text.h"

namespace tepui::adreno {
namespace {

class ListingChecker {
public:
    explicit ListingChecker(bool prints_stalls) : prints_stalls_(prints_stalls) {}

    void check_file(const std::string& path) {
        path_ = path;
        const std::string text = read_text_file(path);
        for (const std::string_view line : split(text, '\n'))
            check_line(std::string(line));
        finish_program();
    }

    int report() const {
        print_out("{} words ({} distinct) in {} programs, {} counts: {} problems\n", words_, seen_.size(), programs_,
                  counts_, problems_);
        return problems_ == 0 && programs_ != 0 ? 0 : 1;
    }

private:
    void complain(const std::string& message) {
        if (++problems_ <= 20)
            print_out("{}: {}\n", path_, message);
    }

    void check_line(const std::string& line) {
        uint64_t word = 0;
        unsigned instructions = 0;
        unsigned nops = 0;
        int start = 0;
        if (std::sscanf(line.c_str(), "0x%16" SCNx64 " %n", &word, &start) == 1 ||
            std::sscanf(line.c_str(), "%*u %16" SCNx64 " %n", &word, &start) == 1) {
            if (!line.ends_with(':'))
                check_word(word, line.substr(start));
        } else if (std::sscanf(line.c_str(), "; %*s prog %*s %u instr, %u nops", &instructions, &nops) == 2) {
            const std::string stage(split_words(line).at(1));
            const Counts counts = count_program(program_, stage == "FRAG");
            if (prints_stalls_)
                print_out("{} - {} shader: {} sstall, {} systall\n", path_, stage, counts.ss_stalls, counts.sy_stalls);
            ++counts_;
            if (counts.instructions != instructions || counts.nops != nops)
                complain(fmt::format("counted {} and {} for{}", counts.instructions, counts.nops, line.c_str() + 1));
            finish_program();
        }
    }

    void check_word(uint64_t word, const std::string& text) {
        ++words_;
        const std::optional<Instruction> instruction = decode(word, a630_core);
        if (!instruction)
            return complain(fmt::format("{:016x} does not decode: {}", word, text));
        program_.push_back(*instruction);
        // Assembling is the slow part, so of the words that differ only in their result it takes one.
        if (!seen_.insert(word & ~(uint64_t{255} << 32)).second)
            return;
        // Mesa prints the (nopN) of a varying read as (r), and branches with labels.
        const bool same_syntax = !info(instruction->op).is_branch &&
                                 !(info(instruction->op).is_varying && instruction->nop != 0) &&
                                 instruction->op != Op::Getsize;
        const std::string ours = to_text(*instruction);
        try {
            if (encode(assemble(ours).at(0)) != word ||
                (same_syntax && ours != text && encode(assemble(text).at(0)) != word))
                complain(fmt::format("{:016x} is {}, and here {}", word, text, ours));
        } catch (const Error& error) {
            complain(fmt::format("{}, here {}: {}", text, ours, error.what()));
        }
    }

    void finish_program() {
        if (program_.empty())
            return;
        ++programs_;
        if (const std::optional<Hazard> hazard = find_hazard(program_, a630_core))
            complain(fmt::format("instruction {}, {}, {}", hazard->index, to_text(program_[hazard->index]),
                                 hazard->message));
        program_.clear();
    }

    bool prints_stalls_;
    std::string path_;
    std::vector<Instruction> program_;
    std::unordered_set<uint64_t> seen_;
    size_t words_ = 0;
    size_t programs_ = 0;
    size_t counts_ = 0;
    size_t problems_ = 0;
};

} // namespace
} // namespace tepui::adreno

int main(int argc, char** argv) {
    try {
        const bool prints_stalls = argc > 1 && std::string_view(argv[1]) == "--stalls";
        tepui::adreno::ListingChecker checker(prints_stalls);
        for (int i = prints_stalls ? 2 : 1; i < argc; ++i)
            checker.check_file(argv[i]);
        return checker.report();
    } catch (const std::exception& error) {
        tepui::print_to(stderr, "{}\n", error.what());
        return 1;
    }
}
