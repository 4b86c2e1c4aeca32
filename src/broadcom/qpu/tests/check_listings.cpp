// Checks the instruction set against Mesa's own code: qpu-check-listings DEVICE FILE...
// Every word must decode, encode back, print as Mesa prints it and assemble again, and every program must validate.
#include <charconv>
#include <cstdio>

#include "broadcom/qpu/coding.h"
#include "broadcom/qpu/text.h"
#include "broadcom/qpu/validate.h"
#include "util/error.h"
#include "util/file.h"
#include "util/print.h"
#include "util/text.h"

namespace tepui::qpu {
namespace {

struct Listing {
    std::vector<uint64_t> words;
    std::vector<std::string_view> texts;
};

// A line is "[index] [0x]word text [(uniform)]". Any other line starts a new program.
std::vector<Listing> split_listings(std::string_view text) {
    std::vector<Listing> listings(1);
    for (const std::string_view line : split(text, '\n')) {
        const std::vector<std::string_view> columns = split_words(line);
        if (columns.empty())
            continue;
        std::string_view word = columns[columns.size() > 1 && !columns[0].starts_with("0x")];
        word.remove_prefix(word.starts_with("0x") ? 2 : 0);
        uint64_t value = 0;
        if (word.size() == 16 && std::from_chars(word.begin(), word.end(), value, 16).ptr == word.end()) {
            const std::string_view rest = line.substr(word.end() - line.begin());
            listings.back().words.push_back(value);
            listings.back().texts.push_back(trim(rest.substr(0, rest.find('('))));
        } else {
            listings.emplace_back();
        }
    }
    std::erase_if(listings, [](const Listing& listing) { return listing.words.empty(); });
    return listings;
}

// On 7.1, Mesa's disassembler loses two things that its encoder writes: the third unpack bit of the mul ALU's fmov,
// and the unpack of a derivative.
std::string print_as_mesa(const Device& device, Instruction instruction) {
    Unpack& unpack = instruction.mul.sources[0].unpack;
    if (unpack == Unpack::Sat || unpack == Unpack::Nsat || unpack == Unpack::Max0)
        unpack = unpack == Unpack::Sat ? Unpack::Abs : unpack == Unpack::Nsat ? Unpack::None : Unpack::L;
    if (!device.has_accumulators && (instruction.add.op == Op::Fdx || instruction.add.op == Op::Fdy))
        instruction.add.sources[0].unpack = Unpack::None;
    return print(device, instruction);
}

void check_listing(const Device& device, const Listing& listing) {
    const std::vector<Instruction> program = decode_program(device, listing.words);
    for (size_t i = 0; i < program.size(); ++i) {
        const std::string text = print_as_mesa(device, program[i]);
        if (encode(device, program[i]) != listing.words[i] || text != listing.texts[i])
            fail(ErrorKind::Internal, "word {} is '{}' here and '{}' in Mesa", i, text, listing.texts[i]);
    }
    if (assemble(device, disassemble(device, listing.words)).words != listing.words)
        fail(ErrorKind::Internal, "the disassembly assembles to other words");
    validate(device, program, infer_threading(device, program));
}

int check_files(const Device& device, std::span<char*> paths) {
    size_t programs = 0, words = 0, failures = 0;
    for (const char* path : paths) {
        const std::string text = read_text_file(path);
        for (const Listing& listing : split_listings(text)) {
            ++programs;
            words += listing.words.size();
            try {
                check_listing(device, listing);
            } catch (const Error& error) {
                ++failures;
                print_out("{}: {}\n", path, error.describe());
            }
        }
    }
    print_out("{} listings: {} of {} programs ({} words) decode, encode back, assemble and validate\n", device.name,
              programs - failures, programs, words);
    return failures != 0 || programs == 0;
}

} // namespace
} // namespace tepui::qpu

int main(int argc, char** argv) try {
    for (const tepui::qpu::Device* device : {&tepui::qpu::v3d33, &tepui::qpu::v3d42, &tepui::qpu::v3d71})
        if (argc > 2 && std::string_view(argv[1]) == device->name)
            return tepui::qpu::check_files(*device, {argv + 2, argv + argc});
    tepui::fail(tepui::ErrorKind::Usage, "usage: qpu-check-listings DEVICE FILE...");
} catch (const std::exception& error) {
    tepui::print_to(stderr, "{}\n", error.what());
    return 1;
}
