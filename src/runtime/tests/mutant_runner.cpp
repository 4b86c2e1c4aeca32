#include "runtime/tests/mutant_runner.h"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <set>
#include <utility>

#include "util/error.h"

namespace tepui::runtime {
namespace {

constexpr size_t max_mutants_per_program = 40;
constexpr size_t clock_bytes = 8;

bool is_new(std::span<const uint8_t> code, size_t& hash) {
    static std::set<size_t> hashes_seen;
    hash = std::hash<std::string>{}({code.begin(), code.end()});
    return hashes_seen.insert(hash).second;
}

std::string fault_of(const std::function<void()>& job) {
    try {
        job();
    } catch (const Error& error) {
        return error.what();
    }
    return "";
}

bool is_equal(std::span<const uint8_t> a, std::span<const uint8_t> b) {
    return a.empty() || std::memcmp(a.data(), b.data(), a.size()) == 0;
}

} // namespace

MutantRunner::MutantRunner(Memory& memory, Counters& counters, std::function<void()> job)
    : memory_(memory), counters_(counters), job_(std::move(job)) {
    for (const std::unique_ptr<Region>& region : memory.regions())
        if (!region->read_only)
            buffers_.push_back({region->bytes(), {region->bytes().begin(), region->bytes().end()}, {}, {}});
    const uint64_t executed_before = counters.executed_instructions;
    job_();
    // Most buffers are large and stay as they were, so one copy of those is enough.
    for (Buffer& buffer : buffers_)
        if (!is_equal(buffer.live, buffer.before))
            buffer.after.assign(buffer.live.begin(), buffer.live.end());
    counters_after_ = counters;
    // A mutant that loops for ever need not take seconds to show it.
    counters.step_limit = 1'000'000 + 100 * (counters.executed_instructions - executed_before);
}

MutantRunner::~MutantRunner() {
    counters_ = counters_after_;
    restore(&Buffer::after);
}

// A buffer that the job leaves alone is put back only when a mutant is seen to have changed it.
void MutantRunner::restore(std::vector<uint8_t> Buffer::*bytes) const {
    for (const Buffer& buffer : buffers_)
        if (!buffer.after.empty())
            std::ranges::copy(buffer.*bytes, buffer.live.begin());
}

// Drivers have the GPU write time stamps. A second run of the job as it is shows where.
void MutantRunner::find_clocks() {
    if (std::exchange(knows_clocks_, true))
        return;
    restore(&Buffer::before);
    job_();
    for (Buffer& buffer : buffers_)
        for (size_t at = 0; at + clock_bytes <= buffer.after.size(); at += clock_bytes)
            if (std::memcmp(&buffer.live[at], &buffer.after[at], clock_bytes) != 0)
                buffer.clock_offsets.push_back(at);
}

// It also puts the original's results back.
bool MutantRunner::differs_from_original() {
    bool differs = false;
    for (const Buffer& buffer : buffers_) {
        const std::vector<uint8_t>& expected = buffer.after.empty() ? buffer.before : buffer.after;
        for (const size_t at : buffer.clock_offsets)
            std::memcpy(&buffer.live[at], &expected[at], clock_bytes);
        if (!is_equal(buffer.live, expected)) {
            differs = true;
            std::ranges::copy(expected, buffer.live.begin());
        }
    }
    return differs;
}

void MutantRunner::run_patched(uint64_t address, std::span<const uint8_t> code) {
    const std::span<uint8_t> place = memory_.readable(address, code.size()).at(address, code.size());
    const std::vector<uint8_t> original(place.begin(), place.end());
    std::ranges::copy(code, place.begin());
    const std::string fault = fault_of(job_);
    std::ranges::copy(original, place.begin());
    if (!fault.empty())
        fail(ErrorKind::Fault, "{}", fault);
}

void MutantRunner::try_mutants(std::span<const uint8_t> code, const char* stage, size_t count,
                               const std::function<Mutant(size_t)>& make) {
    size_t hash = 0;
    if (!is_new(code, hash))
        return;
    find_clocks();
    const char* path = std::getenv("TEPUI_MUTATIONS");
    std::ofstream log(path != nullptr ? path : "/dev/stderr", std::ios::app);
    const size_t taken = std::min(count, max_mutants_per_program);
    for (size_t i = 0; i < taken; ++i) {
        restore(&Buffer::before);
        const Mutant mutant = make(i * count / taken);
        const std::string fault = fault_of(mutant.run);
        const bool differs = differs_from_original();
        const char* outcome = !fault.empty() ? "fault" : differs ? "differs" : "same";
        log << fmt::format("{:x}\t{}\t{}\t{}\t{}\t{}\n", hash, stage, mutant.kind, mutant.index, outcome,
                           fault.empty() ? mutant.nearby : fault);
    }
}

} // namespace tepui::runtime
